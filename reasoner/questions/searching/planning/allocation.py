"""The best use of effort that can be divided freely: Charnes and Cooper for a still target, Brown for a moving one."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from reasoner.model.arrays import Floats, Ints

_NEWTON_STEPS = 30
_DEEPEST = 40.0  # a coverage that leaves nothing to speak of, and can still be divided out again


def allocate(weights: ArrayLike, rates: ArrayLike, budget: float) -> Floats:
    """The efforts z that sum to the budget and maximise Σ weight (1 − exp(−rate z)).

    The last axis is the cell. With a first axis, each cell's detection is a mixture over it.
    """
    masses, slopes = np.broadcast_arrays(np.atleast_2d(weights), np.asarray(rates, float))
    efforts, returns = np.zeros(masses.shape[1]), masses * slopes
    marginal = returns.sum(0)
    cells = np.flatnonzero(marginal > 0)
    if budget <= 0 or not len(cells):
        return efforts
    if len(cells) < len(efforts):
        returns, slopes, marginal = returns[:, cells], slopes[:, cells], marginal[cells]
    used = _level(np.log(marginal), (returns / marginal * slopes).sum(0), budget)
    if len(masses) > 1:
        # The log of a mixture's marginal return is convex, so a cell that its tangent leaves out stays out.
        kept = used > 0
        cells, used = cells[kept], _refine(returns[:, kept], slopes[:, kept], used[kept], budget)
    efforts[cells] = used
    return efforts


def _level(logs: Floats, slopes: Floats, budget: float) -> Floats:
    """Pour the budget in until every log return, which falls along a line, is at or below one level."""
    heights, widths = logs - logs.max(), 1 / slopes
    active, spans = heights, widths
    while True:
        level = ((active * spans).sum() - budget) / spans.sum()
        is_above = active >= level
        if is_above.all():
            return np.maximum(heights - level, 0) * widths
        active, spans = active[is_above], spans[is_above]


def _refine(returns: Floats, rates: Floats, efforts: Floats, budget: float) -> Floats:
    with np.errstate(divide="ignore"):
        logs = np.log(returns)
    for _ in range(_NEWTON_STEPS):
        terms = logs - rates * efforts
        top = terms.max(0)
        parts = np.exp(terms - top)
        slopes = (parts * rates).sum(0) / parts.sum(0)
        before, efforts = efforts, _level(top + np.log(parts.sum(0)) + slopes * efforts, slopes, budget)
        if np.abs(efforts - before).sum() < 1e-6 * budget:
            break
    return efforts


@dataclass(frozen=True, eq=False)
class Share:
    """The effort that one searcher has in one step."""

    budget: float
    cells: Ints  # the cell that each of the target's paths is in, numbered from 0
    rates: Floats  # (kind, cell): the coverage that a unit of effort gives
    kinds: Ints  # the row of `rates` for each hypothesis

    def gather(self, mass: Floats) -> Floats:
        """Sum (hypothesis, path) into (kind, cell)."""
        return _gather(mass, self.kinds, self.cells, np.zeros(self.rates.shape))

    def misses(self, efforts: Floats) -> Floats:
        return np.exp(-np.minimum(self.rates * efforts, _DEEPEST))


class Allocation:
    """Brown's method: each share in turn is allocated as if the target were still, given that all the others miss.

    The target follows one of many weighted paths, so its motion need not be Markov. The first sweep is the myopic plan.
    """

    def __init__(self, mass: Floats, shares: Sequence[Share]) -> None:
        self.mass, self.shares, self.left = mass, shares, mass.copy()
        self.efforts = [np.zeros(share.rates.shape[1]) for share in shares]

    def sweep(self) -> None:
        for index, share in enumerate(self.shares):
            before = share.misses(self.efforts[index])
            self.efforts[index] = allocate(share.gather(self.left) / before, share.rates, share.budget)
            _scale(self.left, share.kinds, share.cells, share.misses(self.efforts[index]) / before)

    @property
    def success(self) -> float:
        return float(self.mass.sum() - self.left.sum())

    def tangent(self) -> tuple[float, list[Floats]]:
        """Success is concave, so for any efforts it is at most a constant plus Σ left × coverage over the shares.

        Returns the constant, and what is left as each share's (kind, cell).
        """
        lefts = [share.gather(self.left) for share in self.shares]
        spent = zip(self.shares, self.efforts, lefts, strict=True)
        return self.success + sum(float((left * np.log(s.misses(z))).sum()) for s, z, left in spent), lefts

    def bound(self) -> float:
        """Washburn's bound: no allocation does better, whether or not the sweeps have converged."""
        constant, lefts = self.tangent()
        return constant + sum(
            s.budget * (s.rates * left).sum(0).max() for s, left in zip(self.shares, lefts, strict=True)
        )


@njit(cache=True)
def _gather(mass: Floats, kinds: Ints, cells: Ints, sums: Floats) -> Floats:
    for hypothesis in range(len(mass)):
        row, into = mass[hypothesis], sums[kinds[hypothesis]]
        for path in range(len(cells)):
            into[np.uint64(cells[path])] += row[path]
    return sums


@njit(cache=True)
def _scale(mass: Floats, kinds: Ints, cells: Ints, factors: Floats) -> None:
    for hypothesis in range(len(mass)):
        row, by = mass[hypothesis], factors[kinds[hypothesis]]
        for path in range(len(cells)):
            row[path] *= by[np.uint64(cells[path])]
