"""The picture of a search: a map of each stage, and the curve of success."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from contourpy import contour_generator
from matplotlib.ticker import MaxNLocator

from reasoner.exchange.page import FAINT, INK, MARGIN, Page
from reasoner.graph.times import format_time
from reasoner.model.arrays import Array, Floats
from reasoner.questions.searching.facts import HOUR, NAUTICAL_MILE
from reasoner.questions.searching.planning import Grid, Track
from reasoner.questions.searching.planning.detection import spread
from reasoner.sea.drift_kernel import OUTSIDE, STRANDED
from reasoner.sea.grids import wrapped

if TYPE_CHECKING:
    from reasoner.questions.searching.result import SearchPlan

_REGIONS = {0.99: "#fdf3d8", 0.9: "#fbdf9d", 0.75: "#f8bd6b", 0.5: "#ee9247"}
_SEARCHERS = ("#0060a8", "#00805c", "#8e2f8e", "#1b2430", "#3aa0d8", "#a8200d")
_SEA, _LAND, _RULE, _FLOWN = "#eef5fb", "#d5d8cf", "#cfd5dc", "#8a939ecc"
_WIDTH, _AXIS, _CELLS, _LISTED = 760, 40, 120, 10


def draw_stages(stages: Sequence["SearchPlan"], format: str) -> bytes:
    """One stage has its curve beside its map. Several have theirs below, counted from the first search."""
    names = list(dict.fromkeys(one.searcher for stage in stages for one in stage.assignments))
    colours = {name: _SEARCHERS[i % len(_SEARCHERS)] for i, name in enumerate(names)}
    title = f"Search plan for {stages[0].case.mission.name}"
    page = Page(format, [title, *names, *(name for stage in stages for name in stage.datums), "°"])
    top, is_single = page.heading(title, _WIDTH) + 18, len(stages) == 1
    side = 420 if is_single else _WIDTH / len(stages) - _AXIS
    view = _view(stages)
    for i, stage in enumerate(stages):
        left = MARGIN + _AXIS + i * (side + _AXIS)
        words = f"{_when(stage.start)}: success {stage.success:.0%}"
        page.text(left, top - 11, words if is_single else f"{i + 1}. {words}", 9, bold=True)
        _Map(page, stage, view, left, top, side).draw(colours)
    bottom = top + side + 32
    _legend(page, bottom, colours, any(stage.case.flown for stage in stages))
    if is_single:
        left = MARGIN + side + 2.4 * _AXIS
        _curves(page, stages, left, top, _WIDTH + MARGIN - left, side * 0.55)
        _roster(page, stages[0], left, top + side * 0.55 + 50)
    else:
        _curves(page, stages, MARGIN + _AXIS, bottom + 56, _WIDTH - _AXIS, 120)
        bottom += 186
    note = "Each shade holds the object with that probability, halfway through the stage and "
    note += f"given the earlier misses. The bound is what no tracks could pass. Chances are {stages[-1].method}."
    note += " The curve steps down where a clue shows that some of the search was in the wrong place." * (not is_single)
    note += " Land is grey, and white is outside the forcing." * stages[0].forcing.has_land
    lines = page.wrap(note, _WIDTH, 3)
    page.lines(MARGIN, bottom + 32 + 6 * len(lines), lines, colour=FAINT)
    return page.save(_WIDTH + 2 * MARGIN, bottom + 32 + 12 * len(lines) + MARGIN)


def _when(time: float) -> str:
    return format_time(time)[:16].replace("T", " ") + " UTC"


def _cloud(stage: "SearchPlan") -> tuple[Floats, Floats]:
    """The places on the grid and their probabilities, halfway through the stage."""
    belief = stage.belief
    step = belief.step((stage.times[0] + stage.times[-1]) / 2)
    is_on_grid = belief.cells[step] >= 0
    return belief.places(step)[is_on_grid], belief.mass.sum(axis=0)[is_on_grid]


def _view(stages: Sequence["SearchPlan"]) -> Grid:
    """A square that holds nearly all the probability, and the tracks and datums that are near it."""
    parts = []
    for stage in stages:
        points, weights = _cloud(stage)
        box = np.quantile(points, [0.002, 0.998], axis=0, weights=weights, method="inverted_cdf")
        others = [one.track.points for one in stage.plan.sorties] + [datum.centre for datum in stage.case.datums]
        near = np.ptp(box, axis=0).max() / 3 + 10 * stage.cell
        parts += [box, np.clip(np.vstack(others), box[0] - near, box[1] + near)]
    low, high = np.vstack(parts).min(axis=0), np.vstack(parts).max(axis=0)
    side = 1.08 * (high - low).max() + 2 * stages[0].cell
    west, south = (low + high - side) / 2
    return Grid(west, south, side / _CELLS, _CELLS, _CELLS)


class _Map:
    def __init__(self, page: Page, stage: "SearchPlan", view: Grid, left: float, top: float, side: float) -> None:
        self.page, self.stage, self.view, self.left, self.top, self.side = page, stage, view, left, top, side

    def _placed(self, cells: Floats) -> list[tuple[float, float]]:
        return [(self.left + x * self.side, self.top + (1 - y) * self.side) for x, y in (cells / _CELLS).tolist()]

    def draw(self, colours: dict[str, str]) -> None:
        page, stage, view = self.page, self.stage, self.view
        states = stage.forcing.states(stage.start, *stage.case.frame.degrees(view.centres())).reshape(view.shape)
        self._fill(states != OUTSIDE, 0.5, _SEA)
        density = self._density()
        ordered = np.sort(density, axis=None)[::-1]
        for share, colour in _REGIONS.items():
            self._fill(density, 0.999 * ordered[np.searchsorted(ordered.cumsum(), share * ordered.sum())], colour)
        self._fill(states == STRANDED, 0.5, _LAND)
        self._graticule()
        for track in (track for sortie in stage.case.flown for track in sortie.tracks):
            self._track(track, _FLOWN, 0.5)
        for sortie in stage.plan.sorties:
            if sortie.track.length:
                self._track(sortie.track, colours[sortie.searcher.name], 0.9 + self.side / 1000)
                if view.index(sortie.track.points[0]) >= 0:
                    _dot(page, *self._placed(view.scaled(sortie.track.points[:1]))[0], colours[sortie.searcher.name])
        for datum in [datum for datum in stage.case.datums if view.index(datum.centre) >= 0][: 2 * _LISTED]:
            ((x, y),) = self._placed(view.scaled([datum.centre]))
            _diamond(page, x, y)
            name = page.wrap(datum.name, 90, 1)[0]
            # Outward, where there are fewer tracks, but within the map.
            width = page.measure(name, 7)
            start = x - 5 - width if x < self.left + self.side / 2 else x + 5
            start = min(max(start, self.left + 2), self.left + self.side - width - 2)
            page.rectangle(start - 1, y - 11.5, width + 2, 9, "#ffffffc0")
            page.text(start, y - 7, name, 7)
        self._scale()
        page.rectangle(self.left, self.top, self.side, self.side, "none", FAINT, 0.6)

    def _density(self) -> Floats:
        """Smoothed over a cell of the plan, or enough to hide the noise of particles."""
        (points, weights), view = _cloud(self.stage), self.view
        density = np.bincount(view.index(points) + 1, weights, view.size + 1)[1:].reshape(view.shape).astype(float)
        side = 45 / self.stage.particles**0.25 if self.stage.particles else max(self.stage.cell / view.cell, 2)
        return spread(spread(spread(density, side), side), side)

    def _fill(self, values: Array, level: float, colour: str) -> None:
        centres = np.concatenate([[0], np.arange(_CELLS) + 0.5, [_CELLS]])
        contours = contour_generator(centres, centres, np.pad(values.astype(float), 1, "edge"), fill_type="OuterOffset")
        for points, offsets in zip(*contours.filled(level, np.inf), strict=True):
            # Going back to the start after each hole makes one outline of them all.
            self.page.shape(self._placed(np.insert(points, offsets[1:].astype(int), points[0], axis=0)), colour)

    def _line(self, points: Floats, colour: str, pen: float) -> list[tuple[float, float]]:
        """Draw the stretches that are in view, and return the first point that is."""
        cells = self.view.scaled(points)
        seen = np.flatnonzero(((cells >= 0) & (cells <= _CELLS)).all(axis=1))
        for stretch in np.split(seen, np.flatnonzero(np.diff(seen) > 1) + 1):
            if len(stretch) > 1:
                self.page.stroke(self._placed(cells[stretch]), colour, pen)
        return self._placed(cells[seen[:1]])

    def _track(self, track: Track, colour: str, pen: float) -> None:
        is_cut = (self.view.index(track.points) < 0).any()
        self._line(
            track.at(np.union1d(track.times, np.linspace(track.times[0], track.times[-1], 4000)))
            if is_cut
            else track.points,
            colour,
            pen,
        )

    def _graticule(self) -> None:
        frame, page = self.stage.case.frame, self.page
        latitudes, longitudes = frame.degrees(self.view.centres())
        longitudes = wrapped(longitudes, frame.longitude - 180)
        ticks, steps = MaxNLocator(6 if self.side > 300 else 4, steps=[1, 2, 5]), np.linspace(-0.02, 1.02, 400)
        northward, eastward = (axis.min() + np.ptp(axis) * steps for axis in (latitudes, longitudes))
        for latitude in ticks.tick_values(*northward[[0, -1]]):
            for x, y in self._line(frame.metres(latitude + 0 * steps, eastward), _RULE, 0.4):
                if x < self.left + 3:
                    page.text(self.left - 3, y, _angle(latitude, "NS"), 7, FAINT, align=1)
        for longitude in ticks.tick_values(*eastward[[0, -1]]):
            for x, y in self._line(frame.metres(northward, longitude + 0 * steps), _RULE, 0.4):
                if y > self.top + self.side - 3:
                    page.text(x, self.top + self.side + 8, _angle(wrapped(longitude), "EW"), 7, FAINT, align=0.5)

    def _scale(self) -> None:
        across = _CELLS * self.view.cell / NAUTICAL_MILE
        miles = MaxNLocator(8, steps=[1, 2, 5]).tick_values(0, across)[1]
        x, y, length = self.left + 8, self.top + self.side - 8, self.side * miles / across
        self.page.stroke([(x, y - 3), (x, y), (x + length, y), (x + length, y - 3)], INK, 0.7)
        self.page.text(x + length / 2, y - 7, f"{miles:g} NM", 7, align=0.5)


def _angle(degrees: float, sides: str) -> str:
    return f"{abs(round(degrees, 5)):.8g}°{sides[bool(degrees < 0)]}"


def _dot(page: Page, x: float, y: float, colour: str) -> None:
    angles = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    page.shape(list(zip(x + 3 * np.cos(angles), y + 3 * np.sin(angles), strict=True)), colour, "#ffffff", 0.7)


def _diamond(page: Page, x: float, y: float) -> None:
    page.shape([(x - 3.5, y), (x, y - 3.5), (x + 3.5, y), (x, y + 3.5)], "#ffffff", INK, 0.9)


def _legend(page: Page, y: float, colours: dict[str, str], has_flown: bool) -> None:
    x = float(MARGIN + _AXIS)
    for share, colour in reversed(_REGIONS.items()):
        page.rectangle(x, y - 4, 14, 8, colour)
        page.text(x + 18, y, f"{share:.0%}")
        x += 50
    _diamond(page, x + 7, y)
    page.text(x + 15, y, "datum, at its own time")
    if has_flown:
        page.stroke([(x + 135, y), (x + 151, y)], _FLOWN, 0.8)
        page.text(x + 155, y, "already searched")
    x = MARGIN + _AXIS
    for name, colour in colours.items():
        text = page.wrap(name, max(_WIDTH / len(colours) - 42, 20), 1)[0]
        page.stroke([(x, y + 15), (x + 16, y + 15)], colour, 1.4)
        _dot(page, x + 2, y + 15, colour)
        page.text(x + 20, y + 15, text)
        x += page.measure(text) + 34


def _roster(page: Page, stage: "SearchPlan", left: float, top: float) -> None:
    rows = [
        (
            one.searcher,
            one.pattern,
            f"{one.duration / HOUR:.1f}",
            f"{one.length / NAUTICAL_MILE:,.0f}",
            f"{one.success:.1%}",
        )
        for one in stage.assignments
    ]
    if len(rows) > _LISTED:
        rows[_LISTED - 1 :] = [(f"and {len(rows) - _LISTED + 1} more", "", "", "", "")]
    for i, cells in enumerate([("searcher", "pattern", "hours", "NM", "finds it"), *rows]):
        for cell, x, align in zip(cells, (0, 85, 160, 195, 244), (0, 0, 1, 1, 1), strict=True):
            page.text(left + x, top + 14 * i, page.wrap(cell, 80, 1)[0], colour=INK if i else FAINT, align=align)
    page.stroke([(left, top + 7), (left + 244, top + 7)], _RULE, 0.5)


def _curves(page: Page, stages: Sequence["SearchPlan"], left: float, top: float, width: float, height: float) -> None:
    start, is_single = stages[0].start, len(stages) == 1
    hours = max((stages[-1].times[-1] - start) / HOUR, 1e-3)

    def placed(times: Floats, chances: Floats) -> list[tuple[float, float]]:
        return list(zip(left + (times - start) / HOUR / hours * width, top + (1 - chances) * height, strict=True))

    title = "Chance of success in this stage" if is_single else "Chance of success since the first search"
    page.text(left, top - 11, title, 9, bold=True)
    for level in np.linspace(0, 1, 5):
        y = top + (1 - level) * height
        page.stroke([(left, y), (left + width, y)], _RULE, 0.5)
        page.text(left - 4, y, f"{level:.0%}", 7, FAINT, align=1)
    for hour in MaxNLocator(8, steps=[1, 2, 5]).tick_values(0, hours):
        if 0 <= hour <= hours * 1.001:
            page.text(left + hour / hours * width, top + height + 8, f"{hour:g}", 7, FAINT, align=0.5)
    page.text(left + width / 2, top + height + 20, f"hours from {_when(start)}", 7, FAINT, align=0.5)
    for stage in stages:
        earlier = 0 if is_single else stage.earlier
        success, bound = earlier + (1 - earlier) * stage.curve, earlier + (1 - earlier) * stage.bound
        (first, y), (last, _) = placed(stage.times[[0, -1]], np.full(2, bound))
        for x in np.arange(first, last - 3, 6):
            page.stroke([(x, y), (x + 3, y)], FAINT, 0.8)
        page.text(first + 2, y - 6, f"bound {bound:.1%}", 7, FAINT)
        points = placed(stage.times, success)
        page.stroke(points, _SEARCHERS[-1], 1.8)
        page.text(
            points[-1][0] - 2,
            min(points[-1][1] + 12, top + height - 8),
            f"{success[-1]:.1%}",
            8,
            _SEARCHERS[-1],
            align=1,
            bold=True,
        )
