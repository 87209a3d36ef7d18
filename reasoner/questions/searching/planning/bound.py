"""A chance of success that no tracks can beat.

Success is concave in coverage, so its tangent at any allocation lies above it. Brown's method finds an allocation at
which the tangent is low. Each searcher is then granted, at every moment, the best cell that it could be in.
"""

from dataclasses import dataclass, replace
from itertools import pairwise
from math import ceil, inf, sqrt

import numpy as np

from reasoner.model.arrays import Flags, Floats, Ints
from reasoner.questions.searching.planning.allocation import Allocation, Share
from reasoner.questions.searching.planning.detection import spread, totals
from reasoner.questions.searching.planning.problem import Problem, Searcher

_TOLERANCE = 4e-3
_SWEEPS = range(2, 40)
_WORK = 40_000_000  # masses visited, past which a looser bound is accepted
_SLIGHT = 1e-7  # the least likely places are simply granted as found, up to this much in all


@dataclass(frozen=True, eq=False)
class _Reach:
    """Where one searcher can be in one step, on the window of the grid that is near the target."""

    cells: Ints  # the window's cells that the share numbers
    sides: Floats  # the sweep width of each kind, in cells
    open: Flags  # (row, column)
    available: Floats  # (row, column): the length of track, in cells, that it can fly this far out or farther

    def on_scene(self, efforts: Floats) -> float:
        """The length that is left on reaching the nearest cell that has effort."""
        available = self.available.ravel()[self.cells]
        return float(available[efforts > 0].max() if efforts.any() else available.max())

    def best(self, left: Floats) -> float:
        """The most that any track collects, if each unit of coverage collects all that is `left` (kind, cell)."""
        returns = np.zeros(self.open.shape)
        for side, masses in zip(self.sides, left, strict=True):
            if side:
                returns += side * spread(totals(self.cells, masses, returns.size).reshape(returns.shape), side)
        order = np.argsort(-self.available, axis=None, kind="stable")
        records = np.maximum.accumulate((returns * self.open).ravel()[order])
        return float(np.diff(records, prepend=0) @ self.available.ravel()[order])


def upper_bound(problem: Problem) -> float:
    belief = problem.belief
    is_detectable = np.any([searcher.widths > 0 for searcher in problem.searchers], 0)
    chances = is_detectable @ belief.mass * (belief.cells >= 0).any(0) / belief.total
    order = np.argsort(chances)
    slight, places = np.split(order, [np.searchsorted(chances[order].cumsum(), _SLIGHT, "right")])
    places.sort()
    mass = belief.mass.take(places, 1) * (is_detectable[:, None] / belief.total)
    parts = [
        _share(problem, searcher, belief.cells[step, places], start, end)
        for searcher in problem.searchers
        for step, (start, end) in enumerate(pairwise([-inf, *belief.changes, inf]))
        if start < searcher.end_time and end > searcher.start_time and (belief.cells[step, places] >= 0).any()
    ]
    allocation = Allocation(mass, [share for share, _ in parts])
    for _ in range(np.clip(_WORK // max(mass.size * len(parts), 1), _SWEEPS.start, _SWEEPS.stop)):
        allocation.sweep()
        before = [share.budget for share in allocation.shares]
        # Any budgets give a true bound. Those that are left after transit give a low one.
        allocation.shares = [
            replace(share, budget=reach.on_scene(efforts[:-1]))
            for (share, reach), efforts in zip(parts, allocation.efforts, strict=True)
        ]
        is_settled = np.allclose(before, [share.budget for share in allocation.shares], _TOLERANCE)
        if is_settled and allocation.bound() <= allocation.success * (1 + _TOLERANCE):
            break
    constant, lefts = allocation.tangent()
    collected = sum(reach.best(left[:, :-1]) for (_, reach), left in zip(parts, lefts, strict=True))
    return min(min(constant + collected, float(mass.sum())) + float(chances[slight].sum()), 1.0)


def _share(problem: Problem, searcher: Searcher, cells: Ints, start: float, end: float) -> tuple[Share, _Reach]:
    """The last of the share's cells stands for everywhere off the grid."""
    grid = problem.belief.grid
    sides, kinds = np.unique(searcher.widths / grid.cell, return_inverse=True)
    occupied, numbers = np.unique(np.where(cells < 0, grid.size, cells), return_inverse=True)
    inside = np.stack(np.divmod(occupied[occupied < grid.size], grid.columns))
    window, local = grid.window(inside, ceil(sides[-1] / 2))
    obstacles = problem.obstacles(searcher)
    available = _available(problem, searcher, window, start, end)
    is_open = (available > 0) if obstacles is None else (available > 0) & ~obstacles[window]
    reach = _Reach(np.ravel_multi_index(tuple(local), is_open.shape), sides, is_open, available)
    is_seen = spread(is_open.astype(float), sides[-1]).ravel()[reach.cells] > 0
    return Share(available.max(), numbers, np.outer(sides, np.append(is_seen, False)), kinds), reach


def _available(problem: Problem, searcher: Searcher, window: tuple[slice, slice], start: float, end: float) -> Floats:
    grid = problem.belief.grid
    rows, columns = np.ogrid[window]
    away = np.zeros((rows.size, columns.size))
    if searcher.start is not None:
        x, y = grid.scaled(searcher.start)
        away = np.maximum(np.hypot(columns + 0.5 - x, rows + 0.5 - y) - sqrt(0.5), 0) * grid.cell / searcher.speed
    first = np.maximum(start, searcher.start_time + away)
    last = np.minimum(end, searcher.end_time - away * searcher.returns)
    return np.maximum(last - first, 0) * searcher.speed / grid.cell
