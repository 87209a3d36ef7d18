"""The answer to a question about one node."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from reasoner.model.arrays import Floats
from reasoner.model.errors import QueryError, listing, suggest


class UnknownState(QueryError, KeyError):
    def __str__(self) -> str:
        return str(self.args[0])


class Posterior(Mapping[str, float]):
    """A mapping from state name to probability, lowest state first. `method` says how it was computed."""

    __slots__ = ("_probabilities", "method", "query")

    def __init__(
        self, query: str, states: Iterable[str], probabilities: Iterable[float], method: str = "exact"
    ) -> None:
        self.query, self.method = query, method
        self._probabilities = dict(zip(states, probabilities, strict=True))

    def __getitem__(self, state: str | bool) -> float:
        name = str(state).lower() if isinstance(state, bool) else state
        if name not in self._probabilities:
            raise UnknownState(
                f"{name} is not a state of {self.query}, which has {listing(self)}{suggest(str(name), self)}"
            )
        return self._probabilities[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._probabilities)

    def __len__(self) -> int:
        return len(self._probabilities)

    def __repr__(self) -> str:
        return f"Posterior({self.query}: {', '.join(f'{state} {p:.4g}' for state, p in self.items())})"

    @property
    def most_likely(self) -> str:
        """The likeliest state; of equals, the first."""
        return max(self._probabilities, key=self._probabilities.__getitem__)

    @property
    def entropy(self) -> float:
        """In bits."""
        return float(entropy(np.array(list(self.values()))))


def entropy(probabilities: Floats) -> Floats:
    return 0.0 - (probabilities * np.log2(np.where(probabilities > 0, probabilities, 1))).sum(axis=-1)
