"""From layers to scores, a tile of the map at a time. A `Scorer` holds no graph, so it can be sent to a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from math import isqrt
from typing import NamedTuple

import numpy as np

from reasoner.api.placeholder import Placeholder
from reasoner.graph.terms import plain
from reasoner.model.arrays import Array, Flags, Floats, Ints
from reasoner.model.errors import ContradictionError
from reasoner.questions.deployment.extent import shares_of
from reasoner.questions.deployment.theory import Factor, Limit
from reasoner.sea.base import Layer
from reasoner.sea.grids import Grid

LAND, UNKNOWN, NOTHING = -2, -1, 0
"""The causes of cells without a score, and of one that no factor holds back. The factors and the limits follow."""
TILE = 2**20
_NEGLIGIBLE = 1e-6


class Scores(NamedTuple):
    """For each cell its suitability, the cause that limits it, and how many layers have a value there.

    `is_checked` says that every limit had a value to be checked against. `losses` is, for each factor, the suitability
    that it costs, summed over the cells.
    """

    suitability: Array
    cause: Array
    known: Array
    is_checked: Flags
    losses: Floats


def tiles(shape: tuple[int, int]) -> Iterator[tuple[slice, slice]]:
    """Square ones, since a flat one would inflate each chunk of a compressed file many times."""
    width = min(shape[1], isqrt(TILE))
    height = TILE // width
    for row, column in product(range(0, shape[0], height), range(0, shape[1], width)):
        yield slice(row, row + height), slice(column, column + width)


@dataclass(frozen=True)
class Scorer:
    placeholder: Placeholder
    layers: Sequence[tuple[Factor, Layer]]
    limits: Sequence[Limit]
    times: Floats

    @property
    def factors(self) -> list[str]:
        """The layers that are banded, and the readings that follow from layers."""
        names = {factor.term: factor.name for factor, _ in self.layers}
        return [names.get(axis.term, plain(axis.term)) for axis in self.placeholder.axes]

    @property
    def causes(self) -> list[str]:
        """By their numbers, from `NOTHING`."""
        return ["nothing", *self.factors, *(limit.name for limit in self.limits)]

    @cached_property
    def _chances(self) -> Array:
        return self.placeholder.table[..., self.placeholder.states.index("true")].astype(np.float32).ravel()

    def __call__(self, grid: Grid) -> Scores:
        """Over several times, the mean suitability, the cause that costs most, and the fewest layers known."""
        if len(self.times) < 2:
            return next(self.through_time(grid))[0]
        total, duration, cells = np.zeros(grid.shape), np.zeros(grid.shape), np.arange(grid.size)
        costs, losses = np.zeros((len(self.causes), grid.size), np.float32), np.zeros(len(self.factors))
        known, is_land = np.full(grid.shape, len(self.layers), np.uint8), np.zeros(grid.shape, bool)
        is_checked = np.ones(grid.shape, bool)
        for share, (scores, cost) in zip(shares_of(self.times), self.through_time(grid, with_costs=True), strict=True):
            is_scored = scores.cause >= NOTHING
            total += share * np.where(is_scored, scores.suitability, 0)
            duration += share * is_scored
            costs[scores.cause.clip(NOTHING).ravel(), cells] += share * cost * is_scored.ravel()
            losses += share * scores.losses
            is_checked &= scores.is_checked
            known, is_land = np.minimum(known, scores.known), is_land | (scores.cause == LAND)
        cause = np.where(duration > 0, costs.argmax(0).reshape(grid.shape), np.where(is_land, LAND, UNKNOWN))
        mean = np.divide(total, duration, out=np.full(grid.shape, np.nan), where=duration > 0)
        return Scores(mean.astype(np.float32), cause.astype(np.int8), known, is_checked, losses)

    def through_time(self, grid: Grid, with_costs: bool = False) -> Iterator[tuple[Scores, Array]]:
        """At each time the scores, and with `with_costs`, what its cause costs each cell."""
        readings: dict[str, _Reading] = {}
        for time in self.times.tolist() or [None]:
            for factor, layer in self.layers:
                if layer.periods or factor.term not in readings:
                    readings[factor.term] = self._read(factor, layer, grid, time)
            yield self._scored(grid, readings, with_costs)

    def _read(self, factor: Factor, layer: Layer, grid: Grid, time: float | None) -> "_Reading":
        values, breaches = layer.read(grid, time).ravel(), {}
        # A limit is broken by the worst of the values that share a cell, not by their mean.
        is_finer = layer.grid is None or _is_finer(layer.grid, grid)
        for number, limit in enumerate(self.limits, 1 + len(self.placeholder.axes)):
            if limit.layer == factor.name:
                worst = layer.read(grid, time, "max" if limit.is_cap else "min").ravel() if is_finer else values
                breaches[number] = worst > limit.value if limit.is_cap else worst < limit.value
        return _Reading(values, values == values, breaches)

    def _scored(self, grid: Grid, readings: dict[str, "_Reading"], with_costs: bool) -> tuple[Scores, Array]:
        def where(cell: int) -> str:
            row, column = divmod(cell, grid.shape[1])
            return f"in the cell at {grid.window(slice(row, row + 1), slice(column, column + 1)).bounds}"

        known, is_land, is_sea, is_checked = self._surveyed(grid.size, readings)
        columns = {term: reading.values for term, reading in readings.items()}
        places = self.placeholder.places(columns, is_sea, where)

        counts = np.bincount(places, minlength=len(self._chances) + 1)[:-1]
        used = np.flatnonzero(counts)
        for place in used[np.isnan(self._chances[used])][:1]:
            cell = int(np.argmax(places == place))
            raise ContradictionError(f"{where(cell)}: the model rules out {self.placeholder.describe(place)}")
        gains = self._gains(used)
        causes, costs = np.full(len(counts) + 1, UNKNOWN, np.int8), np.zeros(len(counts) + 1, np.float32)
        causes[used], costs[used] = gains.argmax(0), gains.max(0)
        suitability, cause = np.append(self._chances, np.float32("nan")).take(places), causes.take(places)
        cost = costs.take(places) if with_costs else costs[:0]
        for number, is_broken in (pair for reading in readings.values() for pair in reading.breaches.items()):
            broken = np.flatnonzero(is_broken & is_sea)
            if with_costs:
                cost[broken] = 1  # more than any factor costs
            suitability[broken], cause[broken] = 0, number
        cause += (LAND - UNKNOWN) * is_land.view(np.int8)
        maps: list[Array] = [array.reshape(grid.shape) for array in (suitability, cause, known, is_checked)]
        return Scores._make([*maps, gains[1:] @ counts[used]]), cost

    def _surveyed(self, size: int, readings: dict[str, "_Reading"]) -> tuple[Array, Flags, Flags, Flags]:
        """How many layers know each cell, whether it is land, whether it is sea, and whether its limits are checked."""
        known, is_checked = np.zeros(size, np.uint8), np.ones(size, bool)
        is_land, is_sea = np.zeros((2, size), bool)
        is_sea_shown = any(layer.shows_sea for _, layer in self.layers)
        for factor, layer in self.layers:
            reading = readings[factor.term]
            known += reading.is_known
            if layer.shows_sea or not is_sea_shown:
                is_sea |= reading.is_known
            if factor.land is not None:
                is_land |= reading.values <= factor.land
            if reading.breaches:
                is_checked &= reading.is_known
        return known, is_land, is_sea & ~is_land, is_checked

    def _gains(self, places: Ints) -> Floats:
        """How much higher each place would be with one observed factor at its best band: (1 + factors, places)."""
        shape, here = self.placeholder.table.shape[:-1], self._chances[places]
        gains, stride = np.zeros((1 + len(shape), len(places))), len(self._chances)
        for gain, size in zip(gains[1:], shape, strict=True):
            stride //= size
            band = places // stride % size
            others = places + (np.arange(size - 1)[:, None] - band) * stride
            gain[:] = np.where(band < size - 1, np.fmax.reduce(self._chances[others]) - here, 0)
        return np.where(gains > _NEGLIGIBLE, gains, 0)


def _is_finer(one: Grid, other: Grid) -> bool:
    pairs = (one.latitude_edges, other.latitude_edges), (one.longitude_edges, other.longitude_edges)
    return any(np.diff(own).min() < 0.99 * np.diff(theirs).max() for own, theirs in pairs)


class _Reading(NamedTuple):
    """A layer on a tile, and where it breaks each of its limits, by their numbers as causes."""

    values: Array
    is_known: Flags
    breaches: dict[int, Flags]
