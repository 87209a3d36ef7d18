"""The detection law, which updates, plans and bounds all share: Koopman's random search.

A length z of track in a cell of side c gives it the coverage W z / c², and a target there is missed with probability
exp(-coverage). A sweep width W above c spreads that coverage evenly over a square of side W. So finer cells tend to
the answer for cells of side W, and no effort is lost by piling up in the cells under the keel.
"""

from collections.abc import Sequence
from itertools import pairwise
from math import ceil, floor, hypot, inf

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from reasoner.model.arrays import Floats, Ints
from reasoner.questions.searching.planning.problem import Belief, Grid, Track, length_of, require_crossings

_GRAZE = 1e-9  # in cells: rounding at a corner must not count as a visit


def miss_factors(belief: Belief, track: Track, widths: ArrayLike) -> Floats:
    """The chance that a track misses the target, for each hypothesis and place. `widths` has one a hypothesis."""
    miss, (places, factors) = np.ones_like(belief.mass), near_misses(belief, track, widths)
    miss[:, places] = factors
    return miss


def near_misses(belief: Belief, track: Track, widths: ArrayLike) -> tuple[Ints, Floats]:
    """As `miss_factors`, for only the places that the track comes near, which are returned too."""
    if len(track.times):
        belief.require_cover("the track", track.times[0], track.times[-1])
    distinct, kinds = np.unique(widths, return_inverse=True)
    total = np.zeros((len(distinct), belief.mass.shape[1]))
    for start, end in pairwise([-inf, *belief.changes, inf]):
        places, coverage = _coverage(belief, belief.step(end), track.between(start, end), distinct)
        total[:, places] += coverage
    places = np.flatnonzero(total.any(0))
    return places, np.exp(-total[:, places])[kinds]


def success_curve(belief: Belief, flown: Sequence[tuple[Track, Floats]], times: Floats) -> Floats:
    """The chance that each track, with its widths, has been the first to find the target, as (time, track)."""
    left, edges = belief.mass.copy(), np.union1d(times, belief.changes)
    found = np.zeros((len(edges), len(flown)))
    for index, (start, end) in enumerate(pairwise([-inf, *edges])):
        for which, (track, widths) in enumerate(flown):
            distinct, kinds = np.unique(widths, return_inverse=True)
            places, coverage = _coverage(belief, belief.step(end), track.between(start, end), distinct)
            before, factors = left[:, places], np.exp(-coverage)[kinds]
            found[index, which] = (before * (1 - factors)).sum()
            left[:, places] = before * factors
    return found.cumsum(0)[np.searchsorted(edges, times)] / belief.total


def lengths(grid: Grid, points: Floats) -> Floats:
    """The length of a line of legs in each cell, as (row, column)."""
    cells, parts = crossings(grid.scaled(points), *grid.shape)
    return totals(cells, parts * grid.cell, grid.size).reshape(grid.shape)


def totals(cells: Ints, values: Floats, size: int = 0) -> Floats:
    return np.asarray(np.bincount(cells, values, size), float)


def spread(values: Floats, side: float) -> Floats:
    """Share each cell's value evenly over a square round it, whose side is in cells. This is its own transpose."""
    if side <= 1:
        return values
    for _ in range(2):
        sums = np.vstack([np.zeros_like(values[:1]), values.cumsum(0)])
        ends = np.clip(np.arange(len(values)) + 0.5 + np.array([[-side / 2], [side / 2]]), 0, len(values))
        whole = np.minimum(ends.astype(int), len(values) - 1)
        low, high = sums[whole] + values[whole] * (ends - whole)[..., None]
        values = np.maximum(high - low, 0).T / side
    return values


def _coverage(belief: Belief, step: int, points: Floats, widths: Floats) -> tuple[Ints, Floats]:
    """The places near some legs flown within one step, and their coverage for each of some increasing widths."""
    grid = belief.grid
    sides = widths / grid.cell
    require_crossings("the track", length_of(points) / grid.cell)
    cells, parts = crossings(grid.scaled(points), *grid.shape)
    if not len(cells):
        return cells, np.zeros((len(sides), 0))
    (rows, columns), crossed = grid.window(np.stack(np.divmod(cells, grid.columns)), ceil(sides[-1] / 2))
    flown = np.zeros((rows.stop - rows.start, columns.stop - columns.start))
    np.add.at(flown, tuple(crossed), parts)
    coverage = np.stack([side * spread(flown, side) for side in sides])
    row, column = np.nonzero(coverage.any(0))
    swept, coverage = (row + rows.start) * grid.columns + column + columns.start, coverage[:, row, column]
    if belief.positions is None:
        return swept, coverage
    numbers = np.zeros(grid.size + 1, np.int32)  # the last is for off the grid
    numbers[swept] = np.arange(1, len(swept) + 1)
    numbers = numbers[belief.cells[step]]
    places = np.flatnonzero(numbers)
    return places, coverage[:, numbers[places] - 1]


@njit(cache=True)
def crossings(points: Floats, rows: int, columns: int) -> tuple[Ints, Floats]:
    """The cells that a line of legs crosses, in order, and its length in each. Everything is measured in cells."""
    most = 0
    for leg in range(len(points) - 1):
        most += int(abs(points[leg + 1, 0] - points[leg, 0]) + abs(points[leg + 1, 1] - points[leg, 1])) + 4
    cells, parts, count = np.empty(most, np.int64), np.empty(most), 0
    for leg in range(len(points) - 1):
        x, y = points[leg, 0], points[leg, 1]
        east, north = points[leg + 1, 0] - x, points[leg + 1, 1] - y
        column, row, length, done = floor(x), floor(y), hypot(east, north), 0.0
        while done < 1:
            next_column = (column + (east > 0) - x) / east if east else inf
            next_row = (row + (north > 0) - y) / north if north else inf
            until = min(next_column, next_row, 1.0)
            if (until - done) * length > _GRAZE and 0 <= row < rows and 0 <= column < columns:
                cells[count], parts[count] = row * columns + column, (until - done) * length
                count += 1
            done = until
            if next_column < next_row:
                column += 1 if east > 0 else -1
            else:
                row += 1 if north > 0 else -1
    return cells[:count], parts[:count]
