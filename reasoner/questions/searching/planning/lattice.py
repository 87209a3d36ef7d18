"""One searcher's task, as the optimisers see it: a still target on cells that are about one sweep wide.

Positions and lengths here are in cells, and a pass is one cell's length of track.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numba import njit

from reasoner.model.arrays import Flags, Floats, Ints
from reasoner.questions.searching.planning.detection import crossings, spread
from reasoner.questions.searching.planning.problem import length_of

_POOL = 8  # cells worth considering, for each pass in the budget


@dataclass(frozen=True, eq=False)
class Lattice:
    mass: Floats  # (kind, row, column)
    rates: Floats  # the coverage that a pass gives, for each kind of hypothesis
    budget: float  # the length of the track, with its transits
    waypoints: int
    blocked: Flags  # (row, column)
    start: Floats | None = None
    end: Floats | None = None
    turn: float = 0.2  # what a corner must earn, in passes of the least rewarding kind

    @property
    def shape(self) -> tuple[int, int]:
        return self.mass.shape[1], self.mass.shape[2]

    @cached_property
    def flat(self) -> Floats:
        return np.ascontiguousarray(self.mass.reshape(len(self.rates), -1))

    @cached_property
    def promise(self) -> Floats:
        """What a first pass finds in each cell, marked down by the part of the budget that going there takes."""
        first = -np.expm1(-self.rates) @ self.flat
        if self.start is None and self.end is None:
            return first
        return first * np.maximum(1 - sum(self.transits) / self.budget, 0)

    @cached_property
    def pool(self) -> Ints:
        """The most promising cells."""
        cells, most = np.flatnonzero(self.promise > 0), int(_POOL * self.budget) + 50
        return cells if len(cells) <= most else np.sort(cells[np.argpartition(-self.promise[cells], most)[:most]])

    @cached_property
    def has_blocks(self) -> bool:
        return bool(self.blocked.any())

    @cached_property
    def transits(self) -> tuple[Floats, Floats]:
        """The distance of each cell from the start, and from the end."""
        rows, columns = np.ogrid[: self.shape[0], : self.shape[1]]
        lead, tail = (
            np.zeros(self.shape) if point is None else np.hypot(columns + 0.5 - point[0], rows + 0.5 - point[1])
            for point in (self.start, self.end)
        )
        return lead.ravel(), tail.ravel()

    @cached_property
    def _scratch(self) -> Floats:
        return np.zeros(self.flat.shape[1])

    def joined(self, points: Floats) -> Floats:
        """With the transits."""
        return np.vstack([part for part in (self.start, points, self.end) if part is not None])

    def spare(self, points: Floats) -> float:
        return self.budget - length_of(self.joined(points))

    def value(self, points: Floats) -> float:
        """The mass that a line of legs finds, with its transits."""
        return _found(*crossings(self.joined(points), *self.shape), self.flat, self.rates, self._scratch)

    def left(self, cells: Ints, passes: Floats) -> Floats:
        """The mass, as (kind, cell), that some passes leave in some cells."""
        return self.flat[:, cells] * np.exp(-np.outer(self.rates, passes))

    def confined(self, cells: Ints) -> Self:
        """With no mass in the other cells."""
        mass = np.zeros_like(self.flat)
        mass[:, cells] = self.flat[:, cells]
        return replace(self, mass=mass.reshape(self.mass.shape))

    def smoothed(self, side: float) -> Self:
        if side <= 1:
            return self
        return replace(self, mass=np.stack([spread(mass, side) for mass in self.mass]) * ~self.blocked)


@njit(cache=True)
def _found(cells: Ints, parts: Floats, mass: Floats, rates: Floats, passes: Floats) -> float:
    """`passes` is all 0, before and after."""
    for index in range(len(cells)):
        passes[cells[index]] += parts[index]
    found = 0.0
    for cell in cells:
        if passes[cell]:
            for kind in range(len(rates)):
                found += mass[kind, cell] * (1 - np.exp(-rates[kind] * passes[cell]))
            passes[cell] = 0
    return found
