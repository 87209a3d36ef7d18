"""The cells and the times of a map, from its layers and what the user asks for."""

import re
from collections.abc import Sequence
from datetime import date
from typing import TypeAlias

import numpy as np

from reasoner.graph.times import format_time, parse_time
from reasoner.model.arrays import Floats
from reasoner.model.errors import InputError, TooLargeError, listing
from reasoner.sea.base import Layer
from reasoner.sea.grids import Bounds, Grid, metres_per_degree

MOST_CELLS = 10**9
_USUAL_CELLS = 4_000_000  # at most, where neither a layer nor the user sets the size of a cell
When: TypeAlias = "str | date | np.datetime64 | tuple[When, When] | None"
"""An instant, a period as "first..last" or as a pair, a month as "2026-07", or None for all that the layers share."""


def choose_grid(layers: Sequence[Layer], bounds: Bounds | None, resolution: float | None) -> Grid:
    """The finest layer's, unless a resolution is given, in metres. Every layer must overlap it."""
    gridded = [(layer.grid, layer) for layer in layers if layer.grid]
    grid, leader = min(gridded, key=lambda pair: np.prod(pair[0].cell_size), default=(None, None))
    if leader is None:
        leader = min(layers, key=lambda layer: layer.everywhere)
        resolution = resolution or _fitting(layers, bounds or leader.bounds)
    if bounds and not bounds.intersection(leader.bounds) and not resolution:
        raise InputError(f"the area {bounds} is outside the finest layer. {_covers(layers)}")
    if resolution:
        box = bounds or leader.bounds
        northward, eastward = metres_per_degree((box.south + box.north) / 2)
        grid = Grid.regular(box, resolution / float(northward), resolution / float(eastward))
    elif grid and bounds:
        grid = grid.clipped(bounds)
    assert grid
    if apart := [layer.name for layer in layers if not layer.bounds.intersection(grid.bounds)]:
        raise InputError(
            f"{listing(apart)} and the map do not overlap. The map covers {grid.bounds}. {_covers(layers)}"
        )
    if grid.size > MOST_CELLS:
        raise TooLargeError(
            f"the map would have {grid}, and the limit is {MOST_CELLS:,} cells. Give bounds, or a coarser resolution"
        )
    return grid


def _fitting(layers: Sequence[Layer], box: Bounds) -> float:
    """A cell's side for layers without a grid. One stray AIS report can stretch them over an ocean."""
    northward, eastward = metres_per_degree((box.south + box.north) / 2)
    area = (box.north - box.south) * northward * (box.east - box.west) * eastward
    return max(min(layer.spacing for layer in layers if layer.spacing), float(np.sqrt(area / _USUAL_CELLS)))


def _covers(layers: Sequence[Layer]) -> str:
    return ". ".join(f"The {layer.name} layer covers {layer.bounds}" for layer in layers)


def choose_times(layers: Sequence[Layer], when: When) -> Floats:
    """One instant, or the layers' own stamps within a period. There is none if no time is asked for or needed."""
    timed = [layer for layer in layers if layer.periods]
    stamps = np.unique(np.concatenate([[], *(layer.periods.times for layer in timed if layer.periods)]))
    shared = np.array([stamp for stamp in stamps if all(layer.covers(stamp) for layer in timed)])
    if when is None:
        if timed and not len(shared):
            raise InputError(f"the layers have no time in common. {_periods(timed)}")
        return shared
    if isinstance(when, str) and re.fullmatch(r"\s*\d{4}-(0[1-9]|1[0-2])\s*", when):
        within = shared[shared.astype("datetime64[s]").astype("datetime64[M]") == np.datetime64(when.strip())]
        if timed and not len(within):
            raise InputError(f"the layers share no time in {when.strip()}. {_periods(timed)}")
        return within
    first, last = _ends(when)
    for time in (first, last):
        if lacking := [layer for layer in timed if not layer.covers(time)]:
            raise InputError(f"{format_time(time)} is outside the data. {_periods(lacking)}")
    within = shared[(first <= shared) & (shared <= last)]
    return within if len(within) else np.array([(first + last) / 2])


def _ends(when: When) -> tuple[float, float]:
    ends = when.split("..") if isinstance(when, str) else when if isinstance(when, tuple | list) else [when]
    seconds = [parse_time(end.isoformat() if isinstance(end, date) else str(end)) for end in ends]
    if not 1 <= len(seconds) <= 2 or seconds[-1] < seconds[0]:
        raise InputError(f"a period is written first..last, as in 2026-07-01T06:00..2026-07-02T18:00, not {when}")
    return seconds[0], seconds[-1]


def _periods(layers: Sequence[Layer]) -> str:
    return ". ".join(f"The {layer.name} layer covers {layer.periods}" for layer in layers)


def shares_of(times: Floats) -> Floats:
    """The part of a period for which each stamp stands. One beside a gap in the data does not stand for the gap."""
    if len(times) < 2:
        return np.ones(1)
    steps = np.diff(times)
    lengths = np.minimum(np.append(steps, np.inf), np.append(np.inf, steps))
    return lengths / lengths.sum()
