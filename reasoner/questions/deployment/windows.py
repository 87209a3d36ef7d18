"""The best times to launch in each area."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from reasoner.model.arrays import Floats
from reasoner.model.cluster import spread
from reasoner.questions.deployment.areas import LaunchArea
from reasoner.questions.deployment.scoring import Scorer


class Window(NamedTuple):
    """`area` is a rank, and the times are in POSIX seconds. `lowest` and `mean` are of the area's suitability."""

    area: int
    start: float
    end: float
    lowest: float
    mean: float


def profiles(scorer: Scorer, areas: Sequence[LaunchArea]) -> Floats:
    """(areas, times): the mean suitability. It is 0 while any cell breaks a limit, and NaN while one has no score."""
    return np.array(list(spread(partial(_profile, scorer), areas))).reshape(len(areas), len(scorer.times))


def _profile(scorer: Scorer, area: LaunchArea) -> list[float]:
    maps = (scores.suitability for scores, _ in scorer.through_time(area.grid))
    return [0.0 if (values[area.cells] == 0).any() else area.mean(values) for values in maps]


def best_windows(times: Floats, profiles: Floats, is_joined: np.ndarray, duration: float, count: int) -> list[Window]:
    """Those whose worst moment is best, and of equals the earliest. An area's windows do not overlap.

    `is_joined` says whether the data runs on from each time to the next.
    """
    windows = [
        window
        for rank, profile in enumerate(profiles, 1)
        for window in _windows(rank, times, profile, is_joined, duration, count)
    ]
    return sorted(windows, key=_order)[:count]


def _order(window: Window) -> tuple[float, ...]:
    return -round(window.lowest, 6), -round(window.mean, 6), window.start, window.area


def _windows(
    rank: int, times: Floats, profile: Floats, is_joined: np.ndarray, duration: float, count: int
) -> Iterator[Window]:
    candidates = []
    for first, last in enumerate(np.searchsorted(times, times + duration - 0.5).tolist()):
        values = profile[first : last + 1]
        if last < len(times) and values.min() > 0 and is_joined[first:last].all():
            ends = float(times[first]), float(times[last])
            candidates.append(Window(rank, *ends, float(values.min()), float(values.mean())))
    candidates.sort(key=_order)
    for _ in range(count):
        if candidates:
            yield (best := candidates[0])
            candidates = [one for one in candidates[1:] if one.end <= best.start or one.start >= best.end]
