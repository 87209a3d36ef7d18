"""Running a method on some data, and what it found."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reasoner.analysis.learning import em, genetic
from reasoner.analysis.learning.beliefs import Beliefs
from reasoner.analysis.learning.data import Data
from reasoner.analysis.learning.information import MOST_ENTRIES, effective_cases
from reasoner.analysis.learning.options import Options, Search
from reasoner.model.arrays import Flags, Floats, groups
from reasoner.model.progress import progress

_NO_CASES = 1e-9
_WEAK, _NEGLIGIBLE = 0.1, 1e-4  # shares of its cases that a parameter's information is worth
_BLURRED, _HALF_A_CASE = 3, 0.5


class Note(NamedTuple):
    parameter: str
    reason: str
    place: str = ""


class Naming(NamedTuple):
    """A parameter, a name for each of its entries, and where it is written."""

    parameter: str
    entries: Sequence[str]
    place: str = ""


@dataclass(frozen=True)
class Estimate:
    """`seen` is the number of cases in the data, or its expectation. `cases` adds the prior's, and is the new `@ n`."""

    parameter: str
    before: dict[str, float]
    after: dict[str, float]
    seen: float
    cases: float
    place: str


@dataclass(frozen=True)
class Start:
    """One search. `history` is the log likelihood plus the prior's weight, at first and after each step."""

    history: list[float]
    converged: bool | None
    is_kept: bool


class Fit:
    """What was learned. `method` is "counting" where EM had nothing to infer. Online, `starts` are every update's."""

    def __init__(
        self, data: Data, prior: Beliefs, options: Options, naming: Callable[[int], Naming], fixed: list[Note]
    ) -> None:
        self.episodes, self.fixed, self.starts = len(data.episodes), fixed, list[Start]()
        self._data, self._naming, self.prior, self.posterior = data, naming, prior, prior
        self._seen, kept, rng = np.zeros(len(prior)), list[Search](), np.random.default_rng(options.seed)
        updates = [replace(data, episodes=[one]) for one in data.episodes] if options.online else [data]
        with progress() as show:
            for number, some in enumerate(updates, 1):

                def tell(text: str, number: int = number) -> None:
                    show("Learning: " + f"episode {number} of {len(updates)}, " * options.online + text)

                belief = self.posterior.faded(options.forget)
                if options.method == "genetic":
                    every = [best := genetic.evolve(some, belief, options.max_iterations, rng, tell)]
                else:
                    best, every = em.searches(some, belief, options, rng, tell)
                self.posterior = belief.after(best.values, best.counts)
                self._seen += belief.totals(best.counts)
                self.starts += [Start(one.history, one.converged, one is best) for one in every]
                kept.append(best)
        self.method = max(one.method for one in kept)
        self.iterations = sum(len(one.history) - 1 for one in kept)
        self.converged = None if options.method == "genetic" else all(one.converged for one in kept)

    def __repr__(self) -> str:
        learned = int(self.is_learned.sum())
        return f"Fit({self.method}: {learned:,} parameter{'s' * (learned != 1)}, {self.outcome})"

    @property
    def outcome(self) -> str:
        if self.method == "counting":
            return "exact"
        steps = f"{self.iterations:,} {'generation' if self.method == 'genetic' else 'iteration'}"
        opening = {None: "", True: "converged in ", False: "not converged after "}[self.converged]
        return opening + steps + "s" * (self.iterations != 1)

    @property
    def is_learned(self) -> Flags:
        return self._seen > _NO_CASES

    @cached_property
    def log_likelihood(self) -> float:
        return self._data.log_likelihood(self.posterior.values)

    @cached_property
    def log_likelihood_before(self) -> float:
        return self._data.log_likelihood(self.prior.values)

    @cached_property
    def estimates(self) -> list[Estimate]:
        """The parameters that the data bear on."""
        found, entries = [], groups(self.prior.owner)
        for i in np.flatnonzero(self.is_learned).tolist():
            name, states, place = self._naming(i)
            before, after = (
                dict(zip(states, beliefs.values[entries[i]].tolist(), strict=False))
                for beliefs in (self.prior, self.posterior)
            )
            found.append(Estimate(name, before, after, float(self._seen[i]), float(self.posterior.cases[i]), place))
        return found

    @cached_property
    def unidentified(self) -> list[Note]:
        """The parameters that the data leave open. Finding them takes a pass over the data for each number."""
        reasons = dict.fromkeys(np.flatnonzero(~self.is_learned).tolist(), "no case in the data uses it")
        with progress() as tell:
            worth = self._seen if self.method == "counting" else effective_cases(self._data, self.posterior, tell)
        for i in np.flatnonzero(self._is_open(self._seen if worth is None else worth)).tolist():
            reasons[i] = "other values fit the data about as well, so the prior and the start decide it"
        notes = [Note(named.parameter, reasons[i], named.place) for i in sorted(reasons) for named in [self._naming(i)]]
        return notes + [Note("the others", f"not checked, as there are over {MOST_ENTRIES:,} numbers")] * (
            worth is None
        )

    def _is_open(self, worth: Floats) -> Flags:
        # The prior holds the estimate a little off a ridge's crest, where the likelihood curves by about its cases.
        is_slight = (worth < _WEAK * self._seen) & (worth < _BLURRED * np.maximum(self.prior.cases, 1))
        return self.is_learned & (is_slight | (worth < np.maximum(_NEGLIGIBLE * self._seen, _HALF_A_CASE)))
