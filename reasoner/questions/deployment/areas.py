"""Connected launch areas of a given size.

Finding the best connected set of cells is NP-hard. So centres are picked where the mean over a square is highest, and
an area grows from each through the best water beside it, with a slight pull towards the centre to keep it compact.
"""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import shapely
from numba import njit
from scipy.ndimage import uniform_filter

from reasoner.model.arrays import Array, Flags, Floats
from reasoner.questions.deployment.scoring import TILE
from reasoner.sea.grids import Grid, wrapped

_PULL = 0.05  # the suitability that a cell may lack, for each side of the square that it is nearer the centre
_REACH = 2.5  # sides of the square, past which an area does not grow
_SAMPLES = 6  # along a side of the square, for its mean
_SHARED = 0.3  # the most of its water that an area may lose to better ones, and still be another place
_TRIES = 8  # centres for each area that is wanted


@dataclass(frozen=True, eq=False)
class LaunchArea:
    """`cells` marks it within `box` of the map. `suitability` is its mean, and `lowest` that of its worst cell.

    `size` is in km². `latitude` and `longitude` are those of its cell nearest to its middle.
    """

    box: tuple[slice, slice]
    grid: Grid
    cells: Flags
    suitability: float
    lowest: float
    size: float
    latitude: float
    longitude: float
    rank: int = 0
    known: float = math.nan
    limiting: str = ""

    def __repr__(self) -> str:
        where = f"{self.latitude:.4f}, {self.longitude:.4f}"
        return f"LaunchArea({self.rank}: {self.size:.3g} km² at {where}, suitability {self.suitability:.4f})"

    @property
    def summary(self) -> dict[str, float | str]:
        names = ("rank", "latitude", "longitude", "size", "suitability", "lowest", "known", "limiting")
        return {name: getattr(self, name) for name in names}

    def within(self, box: Sequence[slice]) -> Flags:
        """Its cells, within another box of the map."""
        marks = np.zeros([part.stop - part.start for part in box], bool)
        starts = [max(own.start, other.start) for own, other in zip(self.box, box, strict=True)]
        stops = [max(min(own.stop, other.stop), start) for own, other, start in zip(self.box, box, starts, strict=True)]

        def shared(frame: Sequence[slice]) -> tuple[slice, ...]:
            return tuple(slice(a - part.start, z - part.start) for a, z, part in zip(starts, stops, frame, strict=True))

        marks[shared(box)] = self.cells[shared(self.box)]
        return marks

    def mean(self, values: Array) -> float:
        """Of values over its box, by area."""
        return float(np.average(values[self.cells], weights=self._areas))

    @cached_property
    def _areas(self) -> Floats:
        return self.grid.areas[self.cells]

    @cached_property
    def outline(self) -> shapely.Geometry:
        """In the map's longitudes, which may pass 180."""
        rows, ends = np.nonzero(np.diff(self.cells, axis=1, prepend=False, append=False))
        parallels, meridians, rows = self.grid.latitude_edges, self.grid.longitude_edges, rows[::2]
        runs = shapely.box(meridians[ends[::2]], parallels[rows], meridians[ends[1::2]], parallels[rows + 1])
        return shapely.union_all(runs).simplify(0)

    @property
    def shape(self) -> shapely.Geometry:
        """The outline as GeoJSON wants it: within ±180°, cut at the antimeridian, and anticlockwise."""
        pieces = [
            shapely.transform(
                self.outline & shapely.box(turn - 180, -90, turn + 180, 90), lambda xy, t=turn: xy - (t, 0)
            )
            for turn in (-360, 0, 360)
        ]
        parts = [shapely.geometry.polygon.orient(part) for part in shapely.get_parts(pieces) if part.area > 0]
        return parts[0] if len(parts) == 1 else shapely.MultiPolygon(parts)


def launch_areas(grid: Grid, suitability: Array, is_open: Flags, size: float, count: int) -> list[LaunchArea]:
    """The best areas of at least `size` km² that share no cell, best first. Their cells are open, and score above 0."""
    side = 1000 * math.sqrt(size)
    centres = heapq.nlargest(_TRIES * count, _centres(grid, suitability, is_open, side, _TRIES * count))
    grown = (_grown(grid, suitability, is_open, centre, side, []) for _, _, centre in centres)
    queue = [(-round(area.suitability, 6), i, area) for i, area in enumerate(grown) if area]
    heapq.heapify(queue)
    chosen: list[LaunchArea] = []
    while queue and len(chosen) < count:
        _, i, area = heapq.heappop(queue)
        shared = sum(other.within(area.box)[area.cells].sum() for other in chosen) / area.cells.sum()
        if not shared:
            chosen.append(area)
        elif shared <= _SHARED and (again := _grown(grid, suitability, is_open, centres[i][2], side, chosen)):
            heapq.heappush(queue, (-round(again.suitability, 6), i, again))
    chosen.sort(key=lambda area: -round(area.suitability, 6))
    return [replace(area, rank=rank) for rank, area in enumerate(chosen, 1)]


def _centres(
    grid: Grid, suitability: Array, is_open: Flags, side: float, count: int
) -> Iterator[tuple[float, float, tuple[int, int]]]:
    """From each strip of the map: the mean over a square, that over a wider one to break ties, and the cell."""
    steps = [max(int(side / length / _SAMPLES), 1) for length in grid.cell_size]
    sampled, is_open = suitability[:: steps[0], :: steps[1]], is_open[:: steps[0], :: steps[1]]
    height = max(TILE // sampled.shape[1], 8 * _SAMPLES)
    for first in range(0, len(sampled), height):
        lengths = grid.window(slice(first * steps[0], (first + height) * steps[0]), slice(None)).cell_size
        square = [min(max(round(side / (n * step)), 1), TILE) for n, step in zip(lengths, steps, strict=True)]
        start = max(first - 2 * square[0], 0)
        strip = slice(start, first + height + 2 * square[0])
        values = np.fmax(sampled[strip], 0) * is_open[strip]
        own = slice(first - start, first - start + height)
        means = uniform_filter(values, square, mode="constant")[own].round(5)
        wider = uniform_filter(values, [3 * n for n in square], mode="constant")[own]
        merit = np.where(values[own] > 0, means + 5e-6 * wider.astype(np.float64), 0)
        bests = merit.max(axis=1)
        for _ in range(count):
            if bests[row := int(bests.argmax())] <= 0:
                break
            column = int(merit[row].argmax())
            yield float(means[row, column]), float(wider[row, column]), ((first + row) * steps[0], column * steps[1])
            rows, columns = (slice(max(at - n + 1, 0), at + n) for at, n in zip((row, column), square, strict=True))
            merit[rows, columns] = 0
            bests[rows] = merit[rows].max(axis=1)


def _grown(
    grid: Grid, suitability: Array, is_open: Flags, centre: tuple[int, int], side: float, taken: list[LaunchArea]
) -> LaunchArea | None:
    lengths = grid.window(*(slice(at, at + 1) for at in centre)).cell_size
    reach = [math.ceil(_REACH * side / length) for length in lengths]
    box = [slice(max(at - n, 0), min(at + n + 1, end)) for at, n, end in zip(centre, reach, grid.shape, strict=True)]
    values, corner = suitability[*box] * is_open[*box], np.array([box[0].start, box[1].start])
    for other in taken:
        values[other.within(box)] = 0
    # A cell's area is that of its row times the width of its column.
    near = grid.window(*box)
    widths = np.diff(near.longitude_edges)
    rows = near.window(slice(None), slice(1)).areas[:, 0] / widths[0]
    pulls = [_PULL * length / side for length in lengths]
    cells = _grow(values, rows, widths, *(centre - corner), side**2 * (1 - 1e-9), *pulls)
    if not len(cells):
        return None
    areas, scores = rows[cells[:, 0]] * widths[cells[:, 1]], values[*cells.T]
    middle = corner + cells[(((cells - cells.mean(axis=0)) * lengths) ** 2).sum(axis=1).argmin()]
    low, high = cells.min(axis=0), cells.max(axis=0) + 1
    marks = np.zeros(high - low, bool)
    marks[*(cells - low).T] = True
    tight = slice(corner[0] + low[0], corner[0] + high[0]), slice(corner[1] + low[1], corner[1] + high[1])
    position = float(grid.latitudes[middle[0]]), float(wrapped(grid.longitudes[middle[1]]))
    mean = float(np.average(scores, weights=areas))
    return LaunchArea(tight, grid.window(*tight), marks, mean, float(scores.min()), float(areas.sum() / 1e6), *position)


@njit(cache=True, nogil=True)
def _grow(
    values: Array, rows: Array, widths: Array, row: int, column: int, size: float, north: float, east: float
) -> Array:
    """The cells of an area, or none if too little water is connected."""
    is_met = np.zeros(values.shape, np.bool_)
    edge, cells, covered = [(0.0, row, column)], [(row, column)][:0], 0.0
    is_met[row, column] = True
    while edge and covered < size and values[row, column] > 0:
        _, i, j = heapq.heappop(edge)
        cells.append((i, j))
        covered += rows[i] * widths[j]
        for k, m in ((i - 1, j), (i + 1, j), (i, j - 1), (i, j + 1)):
            if 0 <= k < len(rows) and 0 <= m < len(widths) and values[k, m] > 0 and not is_met[k, m]:
                is_met[k, m] = True
                heapq.heappush(edge, (math.hypot(north * (k - row), east * (m - column)) - values[k, m], k, m))
    return np.array(cells) if covered >= size else np.empty((0, 2), np.int64)
