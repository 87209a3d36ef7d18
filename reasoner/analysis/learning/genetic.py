"""The genetic algorithm of the paper on threats to an underwater vehicle, with its stated settings."""

from collections.abc import Callable

import numpy as np

from reasoner.analysis.learning.beliefs import Beliefs
from reasoner.analysis.learning.data import Data
from reasoner.analysis.learning.options import Search
from reasoner.model.arrays import Flags, Floats, places

BITS, POPULATION, CUTS, CROSSOVER, MUTATION = 8, 100, 8, 0.9, 0.03


def evolve(
    data: Data, prior: Beliefs, generations: int, rng: np.random.Generator, tell: Callable[[str], None]
) -> Search:
    """Roulette selection on the log likelihood, shifted positive. The best of each generation is kept."""
    code = _Code(prior, prior.totals(data.counts(prior.values)[1]) > 0)

    def fitness(population: Flags) -> Floats:
        return np.array([data.log_likelihood(values) + prior.log_weight(values) for values in code.read(population)])

    population = rng.random((POPULATION, code.length)) < 0.5
    scores = fitness(population)
    history = [float(scores.max())]
    for generation in range(1, generations + 1 if code.length else 0):
        tell(f"generation {generation} of {generations}")
        shifted = scores - scores.min() + 1e-9
        children = _crossed(population[rng.choice(POPULATION, POPULATION, p=shifted / shifted.sum())], rng)
        children ^= rng.random(children.shape) < MUTATION
        children[0] = population[scores.argmax()]
        population, scores = children, fitness(children)
        history.append(float(scores.max()))
    best = code.read(population)[scores.argmax()]
    return Search("genetic", best, data.counts(best)[1], history, None)


def _crossed(parents: Flags, rng: np.random.Generator) -> Flags:
    """Each pair swaps every other stretch between its cut points."""
    mothers, fathers = parents[::2], parents[1::2]
    is_cut = np.zeros(mothers.shape, bool)
    is_cut[:, 1 : CUTS + 1] = True
    is_cut[:, 1:] = rng.permuted(is_cut[:, 1:], axis=1)
    swaps = (is_cut.cumsum(axis=1) % 2 == 1) & (rng.random((len(mothers), 1)) < CROSSOVER)
    return np.vstack([np.where(swaps, fathers, mothers), np.where(swaps, mothers, fathers)])


class _Code:
    """A gene is the share that an entry takes of what those before it left. Unused parameters have no genes."""

    def __init__(self, prior: Beliefs, is_used: Flags) -> None:
        self._values, self._place, self._is_used = prior.values, places(prior.owner), is_used[prior.owner]
        self._has_gene = self._is_used & (np.diff(prior.owner, append=-1) == 0)
        self.length = BITS * int(self._has_gene.sum())

    def read(self, population: Flags) -> Floats:
        genes = population.reshape(len(population), self.length // BITS, BITS) @ 2 ** np.arange(BITS)[::-1]
        shares, left = np.ones((2, len(population), len(self._values)))
        # The middle of each step, as 0 or 1 could make the data impossible.
        shares[:, self._has_gene] = (genes + 0.5) / 2**BITS
        for place in range(1, self._place.max(initial=0) + 1):
            at = np.flatnonzero(self._place == place)
            left[:, at] = left[:, at - 1] * (1 - shares[:, at - 1])
        return np.where(self._is_used, shares * left, self._values)
