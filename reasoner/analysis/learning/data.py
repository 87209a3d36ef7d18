"""Independent episodes, and their likelihood as a function of the parameters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from reasoner.analysis.learning.formulas import Formulas
from reasoner.engine.counts import Likelihood
from reasoner.model.arrays import Floats, Ints


@dataclass(frozen=True)
class Episode:
    """`formulas` has one for each entry that the likelihood takes. `has_hidden`: a variable is never observed."""

    likelihood: Likelihood
    formulas: Ints
    has_hidden: bool


@dataclass(frozen=True)
class Data:
    formulas: Formulas
    episodes: Sequence[Episode]

    def log_likelihood(self, entries: Floats) -> float:
        values = self.formulas.evaluate(entries)
        return sum(episode.likelihood.log(values[episode.formulas]) for episode in self.episodes)

    def counts(self, entries: Floats) -> tuple[float, Floats]:
        """The log likelihood, and how often each entry is expected to have been drawn."""
        values, slopes, log_likelihood = self.formulas.evaluate(entries), np.zeros(len(self.formulas)), 0.0
        for episode in self.episodes:
            log, gradient = episode.likelihood.with_gradient(values[episode.formulas])
            np.add.at(slopes, episode.formulas, gradient)
            log_likelihood += log
        return log_likelihood, entries * self.formulas.gradient(values, slopes)
