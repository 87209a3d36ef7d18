"""A stretch of one searcher's time, turned into a lattice and back into a track.

The lattice moves with the mean drift, so a pattern that is square on it stays square to the target.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reasoner.model.arrays import Flags, Floats
from reasoner.questions.searching.planning.lattice import Lattice
from reasoner.questions.searching.planning.problem import Belief, Grid, Searcher, Track, distances, length_of
from reasoner.questions.searching.planning.routes import navigate, waters

_KINDS = 4  # the most sweep widths that steer a plan; all of them score it
_SAMPLES = 5  # moments at which a drifting belief is looked at
_PARTICLES = 25  # to a patch, below which a plan would chase single particles
_FOLLOW = 0.7  # of a searcher's speed: the fastest that a lattice drifts
_CLOSE = 0.01  # of the range: a track that is this near to it is not planned again


@dataclass(frozen=True, eq=False)
class Stint:
    belief: Belief
    searcher: Searcher
    water: Flags | None  # the cells that it can get to, unless it can get anywhere
    start_time: float
    end_time: float
    start: Floats | None
    end: Floats | None
    waypoints: int

    @property
    def range(self) -> float:
        return self.searcher.speed * (self.end_time - self.start_time)

    def on_scene(self, mass: Floats) -> tuple[float, float]:
        """About when it is searching, rather than in transit."""
        step = self.belief.step((self.start_time + self.end_time) / 2)
        is_likely = mass >= np.vdot(mass, mass) / mass.sum() / 2
        places = self.belief.places(step)[is_likely]
        lead, tail = (
            0.0 if point is None else float(np.quantile(np.hypot(*(places - point).T), 0.1))
            for point in (self.start, self.end)
        )
        shrink = 1 / max(1, (lead + tail) / self.range / 0.9) / self.searcher.speed
        return self.start_time + lead * shrink, self.end_time - tail * shrink

    def steered(self, points: Floats) -> Floats:
        """With detours round the land."""
        if self.water is None:
            return points
        grid = self.belief.grid
        route = grid.metres(navigate(self.water, grid.scaled(points)))
        return np.where(np.isclose(route, points[0], 1e-12), points[0], route)  # a base stays exactly where it is

    def cut(self, points: Floats) -> Floats:
        """As much of some legs as fits, with the way to the end."""
        track = Track.flown(points, 1)

        def upto(length: float) -> Floats:
            kept = track.between(-1, length) if length < track.length else points
            return kept if self.end is None else np.vstack([kept, self.steered(np.stack([self.end, kept[-1]]))[-2::-1]])

        def fits(legs: Floats) -> bool:
            return length_of(legs) <= self.range and len(legs) <= self.waypoints

        low, high = 0.0, track.length
        if fits(whole := upto(high)):
            return whole
        while high - low > 1e-5 * self.range:
            middle = (low + high) / 2
            low, high = (middle, high) if fits(upto(middle)) else (low, middle)
        return upto(low) if low else points[:0]


@dataclass(frozen=True, eq=False)
class Scene:
    """A stint's lattice, with where it lies as time passes."""

    stint: Stint
    grid: Grid
    drift: Track
    lattice: Lattice

    @classmethod
    def of(cls, stint: Stint, left: Floats) -> Self | None:
        """`left` is the mass to look for, as (hypothesis, place). None if none of it can be reached."""
        belief, searcher = stint.belief, stint.searcher
        widths, masses = _kinds(searcher.widths, left)
        mass = masses.sum(0)
        if not mass.any() or (stint.water is not None and not stint.water.any()):
            return None
        arrive, leave = stint.on_scene(mass)
        drift = _drift(belief, mass, arrive, leave, searcher.speed)
        moments = arrive + (leave - arrive) * (np.arange(_SAMPLES) + 0.5) / _SAMPLES
        moments = moments if len(belief.changes) else moments[:1]
        seen = [belief.places(belief.step(moment))[mass > 0] - drift.at(moment) for moment in moments]
        typical = float(widths @ masses.sum(1) / mass.sum())
        grid = _coarser(belief.grid, max(round(typical / belief.grid.cell), 1), np.vstack(seen))
        cells = grid.index(np.vstack(seen)) + 1
        sums = [np.bincount(cells, np.tile(row, len(seen)), grid.size + 1)[1:] for row in masses[:, mass > 0]]
        start, end = (
            None if point is None else grid.scaled(point - drift.at(time))
            for point, time in ((stint.start, arrive), (stint.end, leave))
        )
        lattice = Lattice(
            np.reshape(sums, (-1, *grid.shape)) / len(seen),
            widths / grid.cell,
            stint.range / grid.cell,
            max(stint.waypoints - (start is not None) - (end is not None), 2),
            np.zeros(grid.shape, bool),
            start,
            end,
        )
        if belief.positions is not None:
            crowd = np.average(np.bincount(cells)[cells], weights=np.tile(mass[mass > 0], len(seen))) / len(seen)
            lattice = lattice.smoothed(np.sqrt(_PARTICLES / crowd))
        if stint.water is not None:
            lattice = _afloat(lattice, belief.grid, stint.water, grid.centres() + drift.at(moments)[:, None])
            lattice = _past_headlands(lattice, stint, grid, drift.at([arrive, leave]))
        return cls(stint, grid, drift, lattice) if lattice.promise.any() else None

    def fly(self, draw: Callable[[Lattice], Floats], tries: int) -> tuple[Floats, Floats]:
        """The legs over the ground, and as drawn. Drift and detours change the length, so they are drawn again."""
        lattice, stint = self.lattice, self.stint
        for attempt in range(tries, 0, -1):
            drawn = draw(lattice)
            points = self._grounded(drawn)
            spare = stint.range - length_of(points)
            if stint.end is not None:
                spare -= length_of(stint.steered(np.stack([stint.end, points[-1]])))
            lattice = replace(lattice, budget=max(lattice.budget + spare / self.grid.cell, lattice.budget / 2))
            if abs(spare) <= _CLOSE * stint.range / attempt**2 or not lattice.promise.any():
                break
        return stint.cut(points), drawn * self.grid.cell

    def _grounded(self, drawn: Floats) -> Floats:
        """Each waypoint is where the lattice has carried it by the time that the searcher gets there."""
        stint, still = self.stint, self.grid.metres(drawn)
        base = np.empty((0, 2)) if stint.start is None else stint.start[None]
        points = np.vstack([base, still])
        for _ in range(12):
            times = stint.start_time + distances(points) / stint.searcher.speed
            points = np.vstack([base, still + self.drift.at(times[len(base) :])])
        return stint.steered(points)


def _kinds(widths: Floats, left: Floats) -> tuple[Floats, Floats]:
    """A few sweep widths that stand for all those above 0, and the mass at each place for each."""
    chances = left.sum(1) * (widths > 0)
    distinct = np.unique(widths[chances > 0])
    if len(distinct) > _KINDS:
        distinct = np.geomspace(distinct[0], distinct[-1], _KINDS, endpoint=False)
    members = (np.searchsorted(distinct, widths, "right") == np.arange(1, len(distinct) + 1)[:, None]) * (chances > 0)
    members = members[members.any(1)].astype(float)
    return members @ (chances * widths) / (members @ chances), members @ left


def _drift(belief: Belief, mass: Floats, arrive: float, leave: float, speed: float) -> Track:
    """How far the mean of the mass is from where it is halfway through the search."""
    if belief.times is None or belief.positions is None:
        return Track(np.zeros((1, 2)), np.zeros(1))
    mean = Track(mass @ belief.positions / mass.sum(), belief.times)
    pace = length_of(mean.at([arrive, leave])) / (leave - arrive)
    return Track((mean.points - mean.at((arrive + leave) / 2)) / max(1, pace / speed / _FOLLOW), belief.times)


def _coarser(grid: Grid, factor: int, points: Floats) -> Grid:
    """Blocks of the grid's cells, over the part of it that holds the points."""
    whole = Grid(grid.west, grid.south, grid.cell * factor, -(-grid.rows // factor), -(-grid.columns // factor))
    ends = np.clip(whole.scaled([points.min(0), points.max(0)])[:, ::-1], 0, np.subtract(whole.shape, 1))
    (rows, columns), _ = whole.window(ends.astype(int).T, 2)
    west, south = whole.metres((columns.start, rows.start))
    return Grid(west, south, whole.cell, int(rows.stop - rows.start), int(columns.stop - columns.start))


def _afloat(lattice: Lattice, grid: Grid, water: Flags, centres: Floats) -> Lattice:
    """Block the cells whose `centres` (moment, cell, 2) are mostly aground, and those that these cut off."""
    blocked = (np.append(water, True)[grid.index(centres)].mean(0) < 0.5).reshape(lattice.shape)
    row, column = divmod(int((lattice.promise * ~blocked.ravel()).argmax()), lattice.shape[1])
    blocked |= ~waters(blocked, np.array([column + 0.5, row + 0.5]))
    return replace(lattice, mass=lattice.mass * ~blocked, blocked=blocked)


def _past_headlands(lattice: Lattice, stint: Stint, grid: Grid, shifts: Floats) -> Lattice:
    """A lattice's transits are straight, so move its ends to the last turns on the way to the most promising cell."""
    goal, ends, toll, whole = grid.centres(np.array(lattice.promise.argmax())), [], 0.0, 0.0
    for point, shift in zip((stint.start, stint.end), shifts, strict=True):
        route = goal[None] if point is None else stint.steered(np.stack([point, goal + shift]))
        ends.append(grid.scaled(route[-2] - shift) if len(route) > 1 else None)
        toll, whole = toll + length_of(route[:-1]), whole + length_of(route)
    if not toll or whole >= stint.range:
        return lattice
    return replace(lattice, start=ends[0], end=ends[1], budget=lattice.budget - toll / grid.cell)
