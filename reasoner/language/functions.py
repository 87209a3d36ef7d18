"""The functions of derived readings. Angles are in degrees, and an undefined result is NaN."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from reasoner.model.arrays import Floats

if TYPE_CHECKING:
    from pyproj import Geod


class Function(NamedTuple):
    usage: str
    apply: Callable[..., Floats]

    @property
    def arity(self) -> int:
        return self.usage.count(",") + 1


def angle(one: Floats, other: Floats) -> Floats:
    """The smaller angle between two directions, from 0 to 180."""
    return np.abs((one - other + 180) % 360 - 180)


def distance(lat1: Floats, lon1: Floats, lat2: Floats, lon2: Floats) -> Floats:
    """The length of the geodesic on WGS 84, in metres."""
    return _inverse(lat1, lon1, lat2, lon2)[1]


def bearing(lat1: Floats, lon1: Floats, lat2: Floats, lon2: Floats) -> Floats:
    """The direction of the second point from the first, clockwise from north. A point has none from itself."""
    azimuth, length = _inverse(lat1, lon1, lat2, lon2)
    # Rounding comes first so that a hair west of north is 0, not 360.
    return np.where(length > 0, np.round(azimuth, 10) % 360, np.nan)


def _inverse(lat1: Floats, lon1: Floats, lat2: Floats, lon2: Floats) -> tuple[Floats, Floats]:
    # One more point keeps pyproj from taking an array of one for a scalar.
    lat1, lon1, lat2, lon2 = (np.append(part, 0.0) for part in (lat1, lon1, lat2, lon2))
    azimuth, _, length = _ellipsoid().inv(lon1, lat1, lon2, lat2)
    return azimuth[:-1], length[:-1]


@cache
def _ellipsoid() -> "Geod":
    from pyproj import Geod

    return Geod(ellps="WGS84")


ELAPSED = "elapsed"
"""The one function that is applied to the times of its arguments, which are readings, and not to their numbers."""

FUNCTIONS = {
    ELAPSED: Function("reading1, reading2", lambda one, other: np.round(other - one, 6)),
    "abs": Function("x", np.abs),
    "sqrt": Function("x", np.sqrt),
    "angle": Function("direction1, direction2", angle),
    "distance": Function("lat1, lon1, lat2, lon2", distance),
    "bearing": Function("lat1, lon1, lat2, lon2", bearing),
}
