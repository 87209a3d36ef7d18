"""From the passes that are wanted in each cell to one walk: long straight runs, joined in a short order.

A walk is its corners, as the columns and rows of cells. Each leg runs along a row or a column.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from reasoner.model.arrays import Floats, Ints, ranges
from reasoner.questions.searching.planning.allocation import allocate
from reasoner.questions.searching.planning.lattice import Lattice
from reasoner.questions.searching.planning.routes import walk_round

_REVERSAL = 400  # the most runs that the tour turns round at once


class Passes(NamedTuple):
    """Passes over cells, the most rewarding first. The nth pass over a cell is in layer n."""

    cells: Ints
    layers: Ints
    gains: Floats

    @classmethod
    def best(cls, lattice: Lattice, cells: Ints) -> "Passes":
        """Enough of them, among some cells, to use the budget."""
        wanted = allocate(lattice.flat[:, cells], lattice.rates[:, None], lattice.budget)
        owner, layers = ranges(np.zeros(len(cells), int), np.maximum(np.ceil(wanted), 1).astype(int))
        gains = -np.expm1(-lattice.rates) @ lattice.left(cells[owner], layers.astype(float))
        return cls.merged([cls(cells[owner], layers, gains)])

    @classmethod
    def merged(cls, parts: list["Passes"]) -> "Passes":
        cells, layers, gains = map(np.concatenate, zip(*parts, strict=True))
        order = np.argsort(-gains, kind="stable")
        return cls(cells[order], layers[order], gains[order])

    def first(self, count: int, layers: float = np.inf) -> "Passes":
        kept = np.flatnonzero(self.layers[: max(count, 1)] < layers)
        return Passes(self.cells[kept], self.layers[kept], self.gains[kept])

    def runs(self, shape: tuple[int, int], axis: int) -> Ints:
        """The ends of each layer's unbroken runs, as (run, end, 2). Axis 0 is east and west."""
        cells = np.stack(np.divmod(self.cells, shape[1])[::-1], 1)
        stride = max(shape) + 1
        keys = (self.layers * stride + cells[:, 1 - axis]) * stride + cells[:, axis]
        order = np.argsort(keys)
        breaks = np.flatnonzero(np.diff(keys[order]) != 1)
        return cells[order[np.stack([np.append(0, breaks + 1), np.append(breaks, -1)], 1)]]


def tour(lattice: Lattice, runs: Ints) -> Ints:
    """The runs in the order and the direction in which to fly them."""
    ends = runs.reshape(-1, 2)
    lead, tail = (distances[ends[:, 1] * lattice.shape[1] + ends[:, 0]] for distances in lattice.transits)
    x, y = np.ascontiguousarray(ends.T, float)
    return ends[_tour(x, y, lead, tail)].reshape(-1, 2, 2)


def mow(lattice: Lattice, runs: Ints, axis: int) -> Ints:
    """The walk along the runs of a tour."""
    leaves, enters = runs[:-1, 1], runs[1:, 0]
    # A link first carries on along the run, unless that would mean turning back.
    carries_on = (enters - leaves)[:, axis] * (leaves - runs[:-1, 0])[:, axis] > 0
    elbows = np.where(carries_on[:, None] == (np.arange(2) == axis), enters, leaves)
    links = np.stack([leaves, elbows, enters], 1)
    if not lattice.has_blocks:
        return corners(np.vstack([runs[0, 0], links.reshape(-1, 2), runs[-1, 1]]))
    return corners(np.vstack([runs[0, 0], *(_afloat(lattice, link) for link in links), runs[-1, 1]]))


def _afloat(lattice: Lattice, link: Ints) -> Ints:
    start, elbow, end = map(tuple, link.tolist())
    for (x, y), (u, v) in ((start, elbow), (elbow, end)):
        if lattice.blocked[min(y, v) : max(y, v) + 1, min(x, u) : max(x, u) + 1].any():
            return np.array(walk_round(lattice.blocked, start, end))
    return link


def corners(walk: Ints) -> Ints:
    """Without the points at which a walk does not turn."""
    walk = walk[np.append(True, np.diff(walk, axis=0).any(1))]
    turns = np.diff(np.sign(np.diff(walk, axis=0)), axis=0).any(1)
    return walk[np.concatenate([[True], turns, [True]])[: len(walk)]]


@njit(cache=True)
def _tour(x: Floats, y: Floats, lead: Floats, tail: Floats) -> Ints:
    """Ends 2i and 2i + 1 are those of run i. Take the nearest run next, then turn stretches round while that helps."""
    count = len(x)
    order = np.arange(count)
    for at in range(0, count, 2):
        nearest, least = at, np.inf
        for other in range(at, count):
            end, last = order[other], order[at - 1]
            gap = abs(x[end] - x[last]) + abs(y[end] - y[last]) if at else lead[end]
            if gap < least:
                nearest, least = other, gap
        end = order[nearest]
        order[nearest], order[nearest ^ 1] = order[at], order[at + 1]
        order[at], order[at + 1] = end, end ^ 1
    has_improved = True
    while has_improved:
        has_improved = False
        for low in range(0, count, 2):
            for high in range(low + 1, min(count, low + 2 * _REVERSAL), 2):
                before, first, last, after = order[low - 1], order[low], order[high], order[(high + 1) % count]
                saved = _nearer(x, y, before, first, last) if low else lead[first] - lead[last]
                saved += _nearer(x, y, after, last, first) if high + 1 < count else tail[last] - tail[first]
                if saved > 1e-9:
                    has_improved = True
                    for step in range((high - low + 1) // 2):
                        order[low + step], order[high - step] = order[high - step], order[low + step]
    return order


@njit(cache=True)
def _nearer(x: Floats, y: Floats, end: int, old: int, new: int) -> float:
    return abs(x[end] - x[old]) + abs(y[end] - y[old]) - abs(x[end] - x[new]) - abs(y[end] - y[new])
