"""Ways round blocked cells. Positions are in cells, and everything off the grid is open."""

from itertools import pairwise

import numpy as np
from numba import njit

from reasoner.model.arrays import Flags, Floats, Ints
from reasoner.questions.searching.planning.detection import crossings

_BERTH = 0.02  # in cells: so that no leg slips between two blocked cells that touch at a corner
_STEPS = ((1, 0), (0, 1), (-1, 0), (0, -1))


def waters(blocked: Flags, point: Floats) -> Flags:
    """The cells that can be reached from a point. From off the grid, that is by the nearest open cell in sight."""
    entry = _entry(~blocked, point)
    return np.zeros_like(blocked) if entry is None else _flood(blocked, *entry, -1, -1) >= 0


def walk_round(blocked: Flags, start: tuple[int, int], end: tuple[int, int]) -> list[tuple[int, int]]:
    """The cells, as column and row, of a shortest walk between two that are joined. It turns only when it must."""
    steps, walk, heading = _flood(blocked, *end, *start), [start], _STEPS[0]
    rows, columns = blocked.shape
    while walk[-1] != end:
        x, y = walk[-1]
        heading = next(
            (east, north)
            for east, north in (heading, *_STEPS)
            if 0 <= x + east < columns and 0 <= y + north < rows and steps[y + north, x + east] == steps[y, x] - 1
        )
        walk.append((x + heading[0], y + heading[1]))
    return walk


def navigate(water: Flags, points: Floats) -> Floats:
    """The legs with detours, to keep to one body of water. A waypoint outside it moves to the nearest cell."""
    blocked = ~water
    kept = [_nearest(water, point) if _is_aground(blocked, point) else point for point in points]
    route = kept[:1]
    for point in kept[1:]:
        if is_clear(blocked, route[-1], point):
            route.append(point)
        elif (start := _entry(water, route[-1])) and (end := _entry(water, point)):
            walk = np.vstack([route[-1], np.add(walk_round(blocked, start, end), 0.5), point])
            route += _pulled(blocked, walk)[1:]
    return np.reshape(route, (-1, 2))


def _pulled(blocked: Flags, walk: Floats) -> list[Floats]:
    """Pull a walk taut, from each end in turn."""
    taut = _shortcuts(blocked, walk)
    dense = [np.linspace(a, b, int(np.hypot(*(b - a))) + 1, endpoint=False) for a, b in pairwise(taut)]
    return _shortcuts(blocked, np.vstack([*dense, taut[-1]])[::-1])[::-1]


def _shortcuts(blocked: Flags, walk: Floats) -> list[Floats]:
    kept = [0]
    while kept[-1] < len(walk) - 1:
        seen = kept[-1] + 1
        for stride in 2 ** np.arange(len(walk).bit_length())[::-1]:
            ahead = min(seen + stride, len(walk) - 1)
            if is_clear(blocked, walk[kept[-1]], walk[ahead], _BERTH):
                seen = ahead
        kept.append(seen)
    return list(walk[kept])


def is_clear(blocked: Flags, start: Floats, end: Floats, berth: float = 0.0) -> bool:
    shifts = berth * np.array([(1, 1), (1, -1), (-1, 1), (-1, -1), (0, 0)] if berth else [(0, 0)])
    legs = (np.stack([start, end]) + shift for shift in shifts)
    return not any(blocked.ravel()[crossings(leg, *blocked.shape)[0]].any() for leg in legs)


def _is_aground(blocked: Flags, point: Floats) -> bool:
    x, y = point
    return bool(0 <= x < blocked.shape[1] and 0 <= y < blocked.shape[0] and blocked[int(y), int(x)])


def _nearest(water: Flags, point: Floats) -> Floats:
    for radius in 2 ** np.arange(1, max(water.shape).bit_length() + 2):
        (west, south), (east, north) = np.maximum(point - radius, 0).astype(int), (point + radius).astype(int)
        centres = np.argwhere(water[south:north, west:east])[:, ::-1] + (west + 0.5, south + 0.5)
        if len(centres):
            break
    return centres[np.hypot(*(centres - point).T).argmin()]


def _entry(water: Flags, point: Floats) -> tuple[int, int] | None:
    """The cell of a point. For one off the grid, the nearest open cell on the edge that it can head straight for."""
    x, y = point
    if 0 <= x < water.shape[1] and 0 <= y < water.shape[0]:
        return int(x), int(y)
    blocked, edge = ~water, water.copy()
    edge[1:-1, 1:-1] = False
    cells = np.argwhere(edge)[:, ::-1]
    nearest = cells[np.argsort(np.hypot(*(cells + 0.5 - point).T))]
    return next(((int(c[0]), int(c[1])) for c in nearest if is_clear(blocked, point, c + 0.5)), None)


@njit(cache=True)
def _flood(blocked: Flags, x: int, y: int, last_x: int, last_y: int) -> Ints:
    """The steps from one cell to each other, or -1. It stops at the last cell."""
    rows, columns = blocked.shape
    steps, queue = np.full((rows, columns), -1), np.empty(rows * columns, np.int64)
    steps[y, x], queue[0], done, count = 0, y * columns + x, 0, 1
    while done < count and (x != last_x or y != last_y):
        y, x = divmod(queue[done], columns)
        done += 1
        for east, north in _STEPS:
            column, row = x + east, y + north
            if 0 <= column < columns and 0 <= row < rows and steps[row, column] < 0 and not blocked[row, column]:
                steps[row, column], queue[count] = steps[y, x] + 1, row * columns + column
                count += 1
    return steps
