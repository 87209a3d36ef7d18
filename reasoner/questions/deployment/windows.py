"""The best times to launch in each area."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

import numpy as np

from reasoner.model.arrays import Flags, Floats
from reasoner.model.cluster import spread
from reasoner.questions.deployment.areas import LaunchArea
from reasoner.questions.deployment.scoring import Scorer

_ALIKE = 1e-6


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


def best_windows(times: Floats, profiles: Floats, is_joined: Flags, duration: float, count: int) -> list[Window]:
    """Those whose worst moment is best, and of equals the longest. An area's windows do not overlap.

    Each lasts `duration` seconds, and longer for as long as it gets no worse. `is_joined` says whether the data runs
    on from each time to the next.
    """
    windows = [
        window
        for rank, profile in enumerate(profiles, 1)
        for window in islice(_windows(rank, times, profile, is_joined, duration), count)
    ]
    return sorted(windows, key=_order)[:count]


def _order(window: Window) -> tuple[float, ...]:
    return -round(window.lowest, 6), -round(window.mean, 6), window.start - window.end, window.start, window.area


def _windows(rank: int, times: Floats, profile: Floats, is_joined: Flags, duration: float) -> Iterator[Window]:
    def window(first: int, last: int) -> Window:
        values = profile[first : last + 1]
        return Window(rank, float(times[first]), float(times[last]), float(values.min()), float(values.mean()))

    spans = [
        (first, last)
        for first, last in enumerate(np.searchsorted(times, times + duration - 0.5).tolist())
        if last < len(times) and profile[first : last + 1].min() > 0 and is_joined[first:last].all()
    ]
    spans.sort(key=lambda span: _order(window(*span)))
    is_free = is_joined.copy()  # of each step from one time to the next
    for first, last in spans:
        if is_free[first:last].all():
            is_as_good = profile >= profile[first : last + 1].min() - _ALIKE
            while first and is_free[first - 1] and is_as_good[first - 1]:
                first -= 1
            while last < len(is_free) and is_free[last] and is_as_good[last + 1]:
                last += 1
            is_free[first:last] = False
            yield window(first, last)
