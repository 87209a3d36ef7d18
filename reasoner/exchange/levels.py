"""States that NET and DNE files give as numbers: one value for each state, or the bounds of intervals."""

from itertools import pairwise

import numpy as np

from reasoner.model.arrays import Floats, Ints


def value_names(levels: Floats) -> list[str]:
    return [repr(level + 0.0).removesuffix(".0") for level in levels.tolist()]


def interval_names(bounds: Floats) -> list[str]:
    """Names such as `[0, 1.5)`. The bounds may rise or fall, and two equal bounds make a point."""
    pairs = pairwise(value_names(bounds))
    ordered = (pair[::-1] for pair in pairs) if _falls(bounds) else pairs
    return [low if low == high else f"{'(' if low == '-inf' else '['}{low}, {high})" for low, high in ordered]


def are_ordered(bounds: Floats) -> bool:
    rising = bounds[::-1] if _falls(bounds) else bounds
    return bool((rising[:-1] <= rising[1:]).all())


def intervals_of(values: Floats, bounds: Floats) -> Ints:
    """The interval that holds each value, or -1. The highest interval includes its upper bound."""
    last = len(bounds) - 2
    rising = bounds[::-1] if _falls(bounds) else bounds
    below, above = np.searchsorted(rising, values, "left"), np.searchsorted(rising, values, "right")
    found = np.minimum(np.where(above - below > 1, below, above - 1), last)
    return np.where((rising[0] <= values) & (values <= rising[-1]), last - found if _falls(bounds) else found, -1)


def _falls(bounds: Floats) -> bool:
    return len(bounds) > 1 and bounds[0] > bounds[-1]
