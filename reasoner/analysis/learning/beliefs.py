"""What is believed of the parameters: a Dirichlet for each, held as its mean and the cases that it is worth."""

from dataclasses import dataclass, replace

import numpy as np

from reasoner.model.arrays import Floats, Ints


@dataclass(frozen=True)
class Beliefs:
    """Parameters are distributions, laid end to end without their zeros: entry i belongs to parameter `owner[i]`."""

    values: Floats
    owner: Ints
    cases: Floats

    def __len__(self) -> int:
        return len(self.cases)

    @property
    def pseudocounts(self) -> Floats:
        return self.values * self.cases[self.owner]

    def totals(self, entries: Floats) -> Floats:
        return np.bincount(self.owner, entries, len(self)).astype(float)

    def normalised(self, entries: Floats) -> Floats:
        """Each parameter's entries scaled to sum to 1. One with none above zero keeps its present values."""
        totals = self.totals(entries)[self.owner]
        return np.divide(entries, totals, out=self.values.copy(), where=totals > 0)

    def mean_after(self, counts: Floats) -> Floats:
        return self.normalised(self.pseudocounts + counts)

    def log_weight(self, values: Floats) -> float:
        """What the prior adds to the log likelihood, so that the maximum of their sum is `mean_after`.

        It is the log likelihood of the cases that the belief is worth, less its highest value.
        """
        held = self.pseudocounts > 0
        with np.errstate(divide="ignore"):
            return float(self.pseudocounts[held] @ np.log(values[held] / self.values[held]))

    def faded(self, share: float) -> "Beliefs":
        return replace(self, cases=self.cases * (1 - share))

    def after(self, values: Floats, counts: Floats) -> "Beliefs":
        return Beliefs(values, self.owner, self.cases + self.totals(counts))
