"""Probabilities through time, as a grid of panels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from reasoner.exchange.page import FAINT, INK, MARGIN, Page
from reasoner.model.arrays import Floats

# From calm to alarming. Each has a mark with its own corners, for readers who cannot tell the colours apart.
COLOURS = ("#0072b2", "#009e73", "#e69f00", "#c2331b", "#cc79a7", "#56b4e9")
_CORNERS = (12, 4, 3, 5, 6, 8)
GREY = "#8a939e"
_WIDTH, _HEIGHT, _AXIS, _STRIP, _BUCKETS, _MARKED = 660, 96, 30, 13, 600, 30


@dataclass(frozen=True)
class Panel:
    """`curves[name]` has a probability for each step from `first`, or NaN. They are coloured in order.

    The strip below shows, for each step, the word and colour in `kinds` that `strip` indexes, or nothing for -1.
    """

    title: str
    first: int
    curves: dict[str, Floats]
    kinds: Sequence[tuple[str, str]]
    strip: np.ndarray
    ahead: int = 0  # how many of the last steps are a forecast
    thresholds: dict[str, float] = field(default_factory=dict)


def draw_chart(rows: Sequence[Sequence[Panel]], format: str, title: str, axis: str, note: str) -> bytes:
    """Rows of panels, with the `axis` caption and a `note` below."""
    words = [text for row in rows for p in row for text in (p.title, *p.curves, *(kind[0] for kind in p.kinds))]
    page = Page(format, [title, axis, note, *words])
    y = page.heading(title, _WIDTH)
    for row in rows:
        width, height = _WIDTH / len(row), _HEIGHT * (1.5 if len(row[0].curves) > 1 else 0.8)
        for i, panel in enumerate(row):
            _draw(page, panel, MARGIN + i * width + _AXIS, y + 20, width - _AXIS - 6, height)
        y += height + _STRIP + 48
        if len(row[0].curves) > 1:
            _legend(page, row[0], y - 2)
            y += 16
    lines = [axis, *page.wrap(note, _WIDTH, 4)]
    page.lines(MARGIN, y + 6 * len(lines), lines, colour=FAINT)
    return page.save(_WIDTH + 2 * MARGIN, y + 12 * len(lines) + MARGIN)


def _legend(page: Page, panel: Panel, y: float) -> None:
    x = float(MARGIN + _AXIS)
    for i, name in enumerate(panel.curves):
        page.rectangle(x, y - 0.8, 14, 1.6, COLOURS[i % len(COLOURS)])
        _mark(page, x + 7, y, i)
        page.text(x + 18, y, name)
        x += page.measure(name) + 34


def _mark(page: Page, x: float, y: float, curve: int) -> None:
    corners = _CORNERS[curve % len(_CORNERS)]
    radius, angles = 2 + 5 / corners, np.arange(corners) * 2 * np.pi / corners
    page.shape([(x + radius * np.sin(a), y - radius * np.cos(a)) for a in angles], COLOURS[curve % len(COLOURS)])


def _draw(page: Page, panel: Panel, left: float, top: float, width: float, height: float) -> None:
    from matplotlib.ticker import MaxNLocator

    count, bottom = len(panel.strip) + panel.ahead, top + height
    pitch = width / count
    page.text(left, top - 11, page.wrap(panel.title, width, 1, 9.5, True)[0], 9.5, bold=True)
    if panel.ahead:
        page.rectangle(left + width - panel.ahead * pitch, top, panel.ahead * pitch, height, "#eef1f5")
        page.text(left + width, top - 7, "forecast", 7, FAINT, align=1)
    for level in (0, 0.5, 1):
        page.stroke([(left, bottom - level * height), (left + width, bottom - level * height)], "#cfd5dc", 0.6)
        page.text(left - 5, bottom - level * height, f"{level:g}", colour=FAINT, align=1)
    for i, (name, values) in enumerate(panel.curves.items()):
        colour = COLOURS[i % len(COLOURS)]
        if name in panel.thresholds:
            y = bottom - panel.thresholds[name] * height
            for x in np.arange(left, left + width - 3, 6):
                page.stroke([(x, y), (x + 3, y)], colour, 0.7)
            page.text(left - 5, y, f"{panel.thresholds[name]:g}", colour=colour, align=1)
        points = [(left + (at + 0.5) * pitch, bottom - values[at] * height) for at in _outline(values)]
        if len(points) > 1:
            page.stroke(points, colour, 1.6 if count <= _BUCKETS else 0.6)
        for x, y in points if len(points) <= _MARKED else ():
            _mark(page, x, y, i)
    _strip(page, panel, left, bottom + 4, pitch)
    for step in MaxNLocator(12 if count < 100 else 6, integer=True).tick_values(panel.first, panel.first + count - 1):
        if panel.first <= step < panel.first + count and step == int(step):
            x = left + (step - panel.first + 0.5) * pitch
            page.text(x, bottom + _STRIP + 12, f"{int(step):,}", colour=FAINT, align=0.5)


def _strip(page: Page, panel: Panel, left: float, top: float, pitch: float) -> None:
    # Where steps are finer than the page, each bucket shows its highest kind, so that a brief alert is not lost.
    size = -(-len(panel.strip) // _BUCKETS)
    kinds = np.maximum.reduceat(panel.strip, np.arange(0, len(panel.strip), size))
    for start, end in pairwise([0, *(np.flatnonzero(np.diff(kinds)) + 1), len(kinds)]):
        if kinds[start] >= 0:
            word, colour = panel.kinds[kinds[start]]
            x, width = left + start * size * pitch, (min(end * size, len(panel.strip)) - start * size) * pitch
            page.rectangle(x, top, width, _STRIP, f"{colour}59", "#ffffff", 0.8 * (width > 4))
            if width > 20:
                text, points = _fitted(page, word, width - 2)
                page.text(x + width / 2, top + _STRIP / 2, text, points, INK, align=0.5)


def _fitted(page: Page, word: str, width: float) -> tuple[str, float]:
    """The word and a size of type: whole if that fits, though smaller, or else cut short."""
    forms = [(word, 7), (word, 6), *((f"{word[:n].rstrip()}.", 7) for n in range(len(word) - 2, 2, -1))]
    return next((form for form in forms if page.measure(*form) <= width), ("", 7))


def _outline(values: Floats) -> list[int]:
    """The steps to draw: all that have a value, or of very many, the lowest and highest of each bucket."""
    known = np.flatnonzero(~np.isnan(values))
    if len(known) <= 2 * _BUCKETS:
        return known.tolist()
    buckets = np.array_split(known, _BUCKETS)
    return sorted({int(some[at]) for some in buckets for at in (values[some].argmin(), values[some].argmax())})
