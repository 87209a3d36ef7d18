"""What drives a drift: the current, the wind and the shore, each steady or on a grid."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from reasoner.graph.times import format_time
from reasoner.model.arrays import Array, Floats
from reasoner.model.errors import InputError
from reasoner.sea.drift_kernel import Cube, fill_states


@dataclass(frozen=True)
class Flow:
    """Velocities in m/s, as (time, latitude, longitude, east and north), with NaN on land.

    The axes ascend, and one of length 1 holds everywhere. Longitudes may be in any convention, and may pass 180.
    """

    times: Floats
    latitudes: Floats
    longitudes: Floats
    velocities: Array
    name: str = "the forcing"

    def __post_init__(self) -> None:
        axes = (self.times, self.latitudes, self.longitudes)
        if np.shape(self.velocities) != (*map(len, axes), 2) or not all((np.diff(axis) > 0).all() for axis in axes):
            raise InputError(f"{self.name}: velocities are (time, latitude, longitude, 2), on axes that ascend")

    @classmethod
    def steady(cls, speed: float = 0.0, *, toward: float = 0.0) -> "Flow":
        """The same everywhere. `toward` is clockwise from north, as a current's set is."""
        if not (0 <= speed < math.inf and math.isfinite(toward)):
            raise InputError(f"a speed of {speed:g} m/s toward {toward:g}° is not a flow")
        angle, anywhere = math.radians(toward), np.zeros(1)
        return cls(anywhere, anywhere, anywhere, speed * np.array([[[[math.sin(angle), math.cos(angle)]]]]))

    @classmethod
    def wind(cls, speed: float, *, blowing_from: float) -> "Flow":
        return cls.steady(speed, toward=blowing_from + 180)

    def cube(self) -> Cube:
        longitudes, velocities = np.array(self.longitudes, float), np.asarray(self.velocities)
        gap = longitudes[0] + 360 - longitudes[-1]
        if len(longitudes) > 1 and 0 < gap < 1.5 * np.diff(longitudes).max():  # the whole globe, but for its seam
            longitudes = np.append(longitudes, longitudes[0] + 360)
            velocities = np.concatenate([velocities, velocities[:, :, :1]], axis=2)
        values = np.require(velocities, np.float32, ["C", "W"])
        return np.array(self.times, float), np.array(self.latitudes, float), longitudes, values


@dataclass(frozen=True)
class Forcing:
    """A particle strands where the current or the `shore` is NaN. The shore's other values are not used."""

    current: Flow = field(default_factory=Flow.steady)
    wind: Flow = field(default_factory=Flow.steady)
    shore: Flow = field(default_factory=Flow.steady)

    @cached_property
    def cubes(self) -> tuple[Cube, Cube, Cube]:
        return self.current.cube(), self.wind.cube(), self.shore.cube()

    @cached_property
    def has_land(self) -> bool:
        return any(np.isnan(flow.velocities).any() for flow in (self.current, self.shore))

    def states(self, time: Floats | float, latitude: Floats, longitude: Floats) -> Array:
        """AFLOAT, STRANDED or OUTSIDE, for a particle at each place."""
        places = np.stack(np.broadcast_arrays(time, latitude, longitude), axis=-1, dtype=float)
        states = np.empty(places.shape[:-1], np.int8)
        fill_states(*self.cubes, places.reshape(-1, 3), states.reshape(-1))
        return states

    def require_times(self, first: float, last: float) -> None:
        for flow in (self.current, self.wind):
            if len(flow.times) > 1 and not flow.times[0] <= first <= last <= flow.times[-1]:
                raise InputError(
                    f"{flow.name} covers {format_time(flow.times[0])} to {format_time(flow.times[-1])}, "
                    f"but the drift runs from {format_time(round(first))} to {format_time(round(last))}"
                )

    def coverage(self) -> str:
        """The areas of the gridded flows, for a message."""
        areas = "; ".join(
            f"{flow.name} covers latitudes {flow.latitudes[0]:g} to {flow.latitudes[-1]:g} "
            f"and longitudes {flow.longitudes[0]:g} to {flow.longitudes[-1]:g}"
            for flow in (self.current, self.wind)
            if len(flow.latitudes) > 1
        )
        return areas or "there is no drift within a degree of a pole"
