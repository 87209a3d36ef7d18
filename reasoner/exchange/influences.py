"""A picture of an influence net, with its promoting and inhibiting arcs. Lengths are in points, with y downward."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from reasoner.exchange.layering import Layout, Point, lay_out
from reasoner.exchange.page import FAINT, INK, LINE, MARGIN, Page
from reasoner.exchange.picture import MOST_ARCS, MOST_BOXES
from reasoner.model.arrays import Floats
from reasoner.model.errors import TooLargeError

Role = Literal["taken", "not taken", "uncertain", "effect", "valued"]
PROMOTING, INHIBITING, _NEITHER = "#00805e", "#c2331b", "#8a939e"
# The legend's words, and the colours of the fill, the edge and the text.
_ROLES: dict[Role, tuple[str, str, str, str]] = {
    "taken": ("action taken", "#0065a3", "#0065a3", "#ffffff"),
    "not taken": ("action not taken", "#ffffff", "#9aa5b1", FAINT),
    "uncertain": ("circumstance", "#e4e6e9", "#6b7480", INK),
    "effect": ("effect", "#e6eff7", "#6f94b8", INK),
    "valued": ("wanted or unwanted", "#fde9bd", "#b87800", INK),
}
_PAD, _WORDS, _HEAD, _MOST_LABELS, _ROOM_FOR_LABELS = 6, 92, 7, 60, 1.5


@dataclass(frozen=True)
class Event:
    """`remarks` are lines under its name. An action has no `chance`."""

    name: str
    role: Role
    chance: float | None
    remarks: Sequence[str] = ()


@dataclass(frozen=True)
class Influence:
    """Its ends are the positions of events."""

    cause: int
    effect: int
    h: float
    g: float
    delay: int

    @property
    def label(self) -> str:
        return f"{self.h:.3g}, {self.g:.3g}".replace("-", "−") + f" +{self.delay}" * bool(self.delay)


def draw_net(events: Sequence[Event], arcs: Sequence[Influence], format: str, title: str, note: str) -> bytes:
    if len(events) > MOST_BOXES or len(arcs) > MOST_ARCS:
        raise TooLargeError(
            f"a picture of {len(events):,} events and {len(arcs):,} arcs is past the limit of {MOST_BOXES} events and "
            f"{MOST_ARCS:,} arcs"
        )
    page = Page(format, [title, note, "−↻", *(text for event in events for text in (event.name, *event.remarks))])
    faces = [
        _Face(page, event, [f"↻ {arc.label}" for arc in arcs if arc.cause == arc.effect == i])
        for i, event in enumerate(events)
    ]
    between = [arc for arc in arcs if arc.cause != arc.effect]
    ways = _ways(len(events), between)
    is_labelled = len(arcs) <= _MOST_LABELS
    layout = _spaced([face.size for face in faces], ways, _ROOM_FOR_LABELS if is_labelled else 1)
    width = max(layout.size[0], 560)
    origin = np.array([MARGIN + (width - layout.size[0]) / 2, page.heading(title, width)])
    routes = _routes(layout, between, ways, origin)
    for arc, route in zip(between, routes, strict=True):
        _draw_arc(page, arc, route, layout.is_downward)
    corners = origin + np.array(layout.corners)
    for face, (x, y) in zip(faces, corners.tolist(), strict=True):
        face.draw(page, x, y)
    taken = [(*corner, *(corner + face.size)) for corner, face in zip(corners, faces, strict=True)]
    for arc, route in zip(between, routes, strict=True) if is_labelled else ():
        taken.append(_draw_label(page, arc, route, np.array(taken)))
    y = _legend(page, {event.role for event in events}, origin[1] + layout.size[1] + 24)
    lines = page.wrap("An arc shows h, g and any +delay. " * is_labelled + note, width, 4)
    page.lines(MARGIN, y + LINE * len(lines) / 2, lines, colour=FAINT)
    return page.save(width + 2 * MARGIN, y + LINE * len(lines) + MARGIN)


def _spaced(sizes: list[Point], ways: list[tuple[int, int]], room: float) -> Layout:
    """A layout with gaps so many times the usual: that of smaller boxes, enlarged."""

    def scaled(points: list[Point], factor: float) -> list[Point]:
        return [(x * factor, y * factor) for x, y in points]

    small = lay_out(scaled(sizes, 1 / room), list(dict.fromkeys(ways)), [None] * len(sizes), bundled=False)
    routes = {way: scaled(route, room) for way, route in small.routes.items()}
    return Layout(scaled([small.size], room)[0], small.is_downward, scaled(small.corners, room), routes, {})


def _ways(count: int, arcs: Sequence[Influence]) -> list[tuple[int, int]]:
    """The ends of each arc in the order of the layers. One that closes a loop runs against them."""
    import networkx as nx

    graph: nx.DiGraph[int] = nx.empty_graph(count, nx.DiGraph)
    for arc in sorted(arcs, key=lambda arc: arc.delay):
        ends = (arc.cause, arc.effect)
        graph.add_edge(*(ends[::-1] if nx.has_path(graph, arc.effect, arc.cause) else ends))
    return [(a.cause, a.effect) if graph.has_edge(a.cause, a.effect) else (a.effect, a.cause) for a in arcs]


def _routes(layout: Layout, arcs: Sequence[Influence], ways: list[tuple[int, int]], origin: Floats) -> list[Floats]:
    """From cause to effect. Arcs between the same two events run side by side."""
    across, routes = np.array([1, 0] if layout.is_downward else [0, 1]), []
    total, seen = Counter(ways), Counter[tuple[int, int]]()
    for arc, way in zip(arcs, ways, strict=True):
        route = origin + np.array(layout.routes[way]) + across * 10 * (seen[way] - (total[way] - 1) / 2)
        routes.append(route if way[0] == arc.cause else route[::-1])
        seen[way] += 1
    return routes


def _colour(arc: Influence) -> str:
    return PROMOTING if arc.h > arc.g else INHIBITING if arc.h < arc.g else _NEITHER


def _draw_arc(page: Page, arc: Influence, route: Floats, is_downward: bool) -> None:
    """A promoting arc ends in an arrow and an inhibiting one in a bar, so that they differ without colour."""
    axis, tip, colour = np.array([0, 1] if is_downward else [1, 0]), route[-1], _colour(arc)
    along, across = axis * np.sign((tip - route[0]) @ axis), axis[::-1]
    depth, reach = (3.0, 0.8) if arc.h < arc.g else (_HEAD - 1, 0.0)
    back = tip - depth * along
    # The points within the head are drawn back, so that the line does not poke through it.
    line = route - np.maximum((route - back) @ along, 0)[:, None] * along
    page.shape(list(map(tuple, line)), "none", colour, 0.5 + 1.1 * abs(arc.h - arc.g), curved=True)
    if arc.h < arc.g:
        front = tip - reach * along
        head = [back - 4.5 * across, back + 4.5 * across, front + 4.5 * across, front - 4.5 * across]
    else:
        head = [tip, back - along - 3.6 * across, back - along + 3.6 * across]
    page.shape(list(map(tuple, head)), colour)


def _draw_label(page: Page, arc: Influence, route: Floats, taken: Floats) -> tuple[float, ...]:
    """On the arc, where it covers the least of what is there already. Returns its corners."""
    t = np.linspace(0, 1, 17)[:, None]
    weights = np.hstack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3])
    points = np.vstack([weights @ route[first : first + 4] for first in range(0, len(route) - 1, 3)])
    half = np.array([page.measure(arc.label, 6.5) / 2 + 1.5, 4.5])
    low, high = np.maximum(taken[:, :2], (points - half)[:, None]), np.minimum(taken[:, 2:], (points + half)[:, None])
    covered = np.maximum(high - low, 0).prod(axis=2).sum(axis=1)
    from_ends = np.minimum(*(np.hypot(*(points - end).T) for end in route[[0, -1]]))
    x, y = points[np.argmin(covered + 20 * np.maximum(16 - from_ends, 0) + np.hypot(*(points - route[0]).T) / 50)]
    page.rectangle(x - half[0], y - half[1], *(2 * half), "#ffffffe8")
    page.text(x, y, arc.label, 6.5, _colour(arc), align=0.5)
    return x - half[0], y - half[1], x + half[0], y + half[1]


def _legend(page: Page, roles: set[Role], y: float) -> float:
    x = float(MARGIN)
    for words, fill, edge, _ in (look for role, look in _ROLES.items() if role in roles):
        page.rectangle(x, y - 5, 14, 10, fill, edge, 0.8)
        page.text(x + 18, y, words)
        x += page.measure(words) + 32
    x, y = MARGIN, y + 16
    for words, h in (("promotes (h above g)", 0.8), ("inhibits (h below g). A stronger arc is thicker", -0.8)):
        _draw_arc(page, Influence(0, 0, h, 0, 0), np.array([(x, y), (x, y), (x + 24, y), (x + 24, y)]), False)
        page.text(x + 29, y, words)
        x += page.measure(words) + 46
    return y + 12


class _Face:
    """What a box shows, and so how large it is."""

    def __init__(self, page: Page, event: Event, loops: list[str]) -> None:
        self._event, self._name = event, page.wrap(event.name, _WORDS, 4, 8.5, True)
        self._remarks = [page.wrap(text, _WORDS, 1, 7.5)[0] for text in (*event.remarks, *loops)]
        widths = [*(page.measure(line, 8.5, True) for line in self._name), *map(page.measure, self._remarks)]
        lines = len(self._name) + len(self._remarks) + (event.chance is not None)
        self.size = (max(*widths, 30 if event.chance is None else 66) + 2 * _PAD, lines * LINE + 10)

    def draw(self, page: Page, x: float, y: float) -> None:
        (_, fill, edge, ink), (width, height), chance = _ROLES[self._event.role], self.size, self._event.chance
        page.rectangle(x, y, width, height, fill, edge, 1.6 if self._event.role == "valued" else 0.8)
        page.lines(x + width / 2, y + 5 + len(self._name) * LINE / 2, self._name, 8.5, ink, align=0.5, bold=True)
        y += 5 + len(self._name) * LINE
        page.lines(x + width / 2, y + len(self._remarks) * LINE / 2, self._remarks, 7.5, ink, align=0.5)
        if chance is not None:
            y, length = y + (len(self._remarks) + 0.5) * LINE, width - 2 * _PAD - 23
            page.rectangle(x + _PAD, y - 3, length, 6, "#ffffff")
            page.rectangle(x + _PAD, y - 3, length * chance, 6, edge)
            page.text(x + width - _PAD, y, f"{chance:.2f}", align=1)
