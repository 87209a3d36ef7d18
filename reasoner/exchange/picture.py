"""Pictures for reports: a network with belief bars, and a tornado plot. Lengths are in points, with y downward."""

import math
import re
import warnings
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from html import escape
from io import BytesIO
from typing import Any, Literal

from reasoner.exchange.layering import Point, lay_out
from reasoner.model.errors import InputError, ReasonerWarning, TooLargeError, listing

PICTURES = ("png", "svg", "pdf")
MOST_BOXES, MOST_ARCS, MOST_STATES, MOST_SWINGS = 400, 1500, 8, 40
_PIXELS, _FONT = 40e6, "DejaVu Sans"
_MARGIN, _PAD, _LINE, _BAR, _SHARE = 18, 6, 11.5, 44, 44
_INK, _FAINT, _ARC, _DOWN, _UP = "#1b2430", "#5d6875", "#566170", "#0072b2", "#e69f00"
# The legend's words, a sign that survives printing in grey, and the colours of the heading, its text and the bars.
_ROLES = {
    "": ("", "", "#dde6ef", _INK, "#6f94b8"),
    "target": ("asked about", "?", "#0065a3", "#ffffff", "#0065a3"),
    "observed": ("observed", "●", "#444b54", "#ffffff", "#444b54"),
    "set": ("set by intervention", "do", "#f2b03d", _INK, "#c98400"),
    "weighed": ("uncertain finding (a likelihood)", "≈", "#93d8c0", _INK, "#00875f"),
}


@dataclass(frozen=True)
class Box:
    """A node. Its role says that it is asked about, or has a finding, an intervention or a likelihood."""

    name: str
    title: str
    states: Sequence[str]
    beliefs: Sequence[float]
    parents: Sequence[str]
    role: Literal["", "target", "observed", "set", "weighed"] = ""
    step: int | None = None


@dataclass(frozen=True)
class Swing:
    """The answer when a parameter is moved down, and up. Either may be the larger."""

    label: str
    low: float
    high: float


def draw_network(boxes: Sequence[Box], format: str, title: str = "") -> bytes:
    """A box with belief bars for each node, and arrows to it from those of its parents that have a box."""
    numbers = {box.name: i for i, box in enumerate(boxes)}
    arcs = [(numbers[up], i) for i, box in enumerate(boxes) for up in dict.fromkeys(box.parents) if up in numbers]
    if not boxes:
        raise InputError("the network has no nodes to draw")
    if len(boxes) > MOST_BOXES or len(arcs) > MOST_ARCS:
        raise TooLargeError(
            f"a picture of {len(boxes):,} nodes and {len(arcs):,} arcs is past the limit of {MOST_BOXES} nodes and "
            f"{MOST_ARCS:,} arcs; ask about fewer nodes or steps, or export a network file and open that in an editor"
        )
    page = _Page(format, [title, *(text for box in boxes for text in (box.title or box.name, *box.states))])
    faces = [_Face(page, box) for box in boxes]
    layout = lay_out([face.size for face in faces], arcs, [box.step for box in boxes])
    legend = [_ROLES[role] for role in _ROLES if role and any(box.role == role for box in boxes)]
    inset = page.measure(f"step {max(layout.bands)}", 9, True) + 18 if layout.bands and layout.is_downward else 0
    breadth = inset + layout.size[0] + 8 * bool(inset)
    width = max(breadth, sum(page.measure(key[0]) + 40 for key in legend), min(page.measure(title, 13, True), 400))
    left = _MARGIN + (width - breadth) / 2 + inset
    top = page.heading(title, width) + (0 if not layout.bands else 8 if layout.is_downward else 24)
    for step, (first, last) in layout.bands.items():
        if layout.is_downward:
            page.rectangle(left - inset, top + first - 8, breadth, last - first + 16, "#f1f3f6")
            page.text(left - inset + 7, top + first + 4, f"step {step}", 9, _FAINT, bold=True)
        else:
            page.rectangle(left + first - 8, top - 24, last - first + 16, layout.size[1] + 32, "#f1f3f6")
            page.text(left + first, top - 12, f"step {step}", 9, _FAINT, bold=True)
    for route in layout.routes.values():
        *points, (x, y) = [(left + x, top + y) for x, y in route]
        dx, dy = (0, 1) if layout.is_downward else (1, 0)
        back = (x - 7 * dx, y - 7 * dy)
        page.shape([*points[:-1], back, back], "none", _ARC, 0.9, curved=True)
        page.shape([(x, y), *((back[0] + side * dy, back[1] + side * dx) for side in (-2.8, 2.8))], _ARC)
    for face, (x, y) in zip(faces, layout.corners, strict=True):
        face.draw(page, left + x, top + y)
    x, y = float(_MARGIN), top + layout.size[1] + 8 * bool(layout.bands) + 28 * bool(legend)
    for words, sign, fill, ink, _ in legend:
        page.rectangle(x, y - 12, 20, 12, fill)
        page.text(x + 10, y - 6, sign, colour=ink, align=0.5, bold=True)
        page.text(x + 25, y - 6, words)
        x += page.measure(words) + 40
    return page.save(width + 2 * _MARGIN, y + _MARGIN)


class _Face:
    """What a box shows, and so how large it is."""

    def __init__(self, page: "_Page", box: Box) -> None:
        self._role, title, beliefs = box.role, box.title or box.name, list(box.beliefs)
        shown = list(range(len(box.states)))
        if len(shown) > MOST_STATES:
            shown = sorted(sorted(shown, key=lambda i: -beliefs[i])[: MOST_STATES - 1])
        rows = [(box.states[i], [i], _INK) for i in shown]
        if hidden := sorted(set(range(len(beliefs))) - set(shown)):
            rows.append((f"{len(hidden):,} more", hidden, _FAINT))
        sign, numbers = 18 * bool(box.role), _SHARE + _BAR + 4
        names = min(max([30, *(page.measure(row[0]) for row in rows)]), 110)
        room = max(names + numbers, min(page.measure(title, 9, True), 165) + sign) + 1
        self._title = page.wrap(title, room - sign, 3, 9, True)
        self._rows = []
        for name, states, ink in rows:
            share, rest = sum(beliefs[i] for i in states), sum(p for i, p in enumerate(beliefs) if i not in states)
            self._rows.append((page.wrap(name, room - numbers, 2), share, _percentage(share, rest), ink))
        lines = len(self._title) + sum(len(row[0]) for row in self._rows)
        self.size = (room + 2 * _PAD, lines * _LINE + 12)

    def draw(self, page: "_Page", x: float, y: float) -> None:
        (_, sign, fill, ink, bar), (width, height) = _ROLES[self._role], self.size
        heading, right = len(self._title) * _LINE + 6, x + width - _PAD
        page.rectangle(x, y, width, height, "#ffffff")
        page.rectangle(x, y, width, heading, fill)
        page.rectangle(x, y, width, height, "none", bar, 1.6 if self._role else 0.8)
        page.lines(x + _PAD, y + heading / 2, self._title, 9, ink, bold=True)
        page.text(right, y + heading / 2, sign, 9, ink, align=1, bold=True)
        y += heading + 3
        for name, share, percentage, ink in self._rows:
            middle, y = y + len(name) * _LINE / 2, y + len(name) * _LINE
            page.lines(x + _PAD, middle, name, colour=ink)
            page.text(right - _BAR - 4, middle, percentage, colour=ink, align=1)
            page.rectangle(right - _BAR, middle - 3.75, _BAR, 7.5, "#e9edf1")
            page.rectangle(right - _BAR, middle - 3.75, _BAR * share, 7.5, bar)


def _percentage(share: float, rest: float) -> str:
    """Only the impossible is 0% and only the certain is 100%. `rest` can tell what 1 − share would round away."""
    if share <= 0 or rest <= 0:
        return "0%" if share <= 0 else "100%"
    if min(share, 1 - share) < 1e-4:
        return "<0.01%" if share < 0.5 else ">99.99%"
    return f"{share:.1%}" if min(share, 1 - share) >= 1e-3 else f"{share:.2%}"


def draw_tornado(
    swings: Sequence[Swing], baseline: float, format: str, title: str, axis: str, legend: tuple[str, str]
) -> bytes:
    """Bars from the baseline to each answer, widest first. `legend` names the move down, then the move up."""
    from matplotlib.ticker import MaxNLocator

    ends = [baseline, *(end for swing in swings for end in (swing.low, swing.high))]
    if not all(map(math.isfinite, ends)):
        raise InputError("a tornado plot needs finite numbers")
    shown = sorted(swings, key=lambda s: min(s.low, s.high, baseline) - max(s.low, s.high, baseline))[:MOST_SWINGS]
    page = _Page(format, [title, axis, *legend, *(swing.label for swing in shown)])
    labels = [page.wrap(swing.label, 230, 3, 8.5) for swing in shown]
    spread = max(max(ends) - min(ends), 1e-9 * abs(baseline)) if max(ends) > min(ends) else abs(baseline) / 5 or 1
    least, plot = (min(ends) + max(ends) - spread) / 2, 380
    digits = 3 + max(0, int(math.log10(max(map(abs, ends)) / spread or 1)))
    room = max(page.measure(_figure(end, digits)) for end in ends) + 10
    left = _MARGIN + max((page.measure(line, 8.5) + 8 for label in labels for line in label), default=0)

    def at(value: float) -> float:
        return left + room + (value - least) / spread * (plot - 2 * room)

    top = page.heading(title, left + plot - _MARGIN) + 14
    heights = [max(24, len(label) * _LINE + 8) for label in labels]
    y, bottom = top, top + max(sum(heights), 24)
    for tick in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(least, least + spread):
        if left + room / 2 <= at(tick) <= left + plot - room / 2:
            page.shape([(at(tick), bottom), (at(tick), bottom + 4)], "none", _FAINT, 0.7)
            page.text(at(tick), bottom + 11, f"{round(tick / spread, 9) * spread + 0:.{digits + 1}g}", align=0.5)
    for i, (swing, label, height) in enumerate(zip(shown, labels, heights, strict=True)):
        page.rectangle(_MARGIN - 4, y, left + plot - _MARGIN + 4, height * (i % 2 == 0), "#f4f6f8")
        page.lines(left - 8, y + height / 2, label, 8.5, align=1)
        # An end at the baseline is written on the free side.
        down, up = swing.low - baseline, swing.high - baseline
        sides = ((down or -up) > 0, (up or -down) >= 0)
        is_split = sides[0] == sides[1]  # two bars on one side would hide each other
        for end, is_above, colour, shift in zip((swing.low, swing.high), sides, (_DOWN, _UP), (-5, 5), strict=True):
            middle, thickness = y + height / 2 + shift * is_split, 9 if is_split else 14
            page.rectangle(at(baseline), middle - thickness / 2, at(end) - at(baseline), thickness, colour)
            page.text(at(end) + (4 if is_above else -4), middle, _figure(end, digits), align=1 - is_above)
        y += height
    page.shape([(left, bottom), (left + plot, bottom)], "none", _FAINT, 0.7)
    page.shape([(at(baseline), top - 4), (at(baseline), bottom)], "none", _INK, 1.1)
    page.text(at(baseline), top - 11, f"baseline {_figure(baseline, digits)}", align=0.5, bold=True)
    caption, keys = page.wrap(axis, plot, 3, 9), [page.wrap(words, plot / 2 - 30, 3) for words in legend]
    page.lines(left + plot / 2, bottom + 22 + len(caption) * _LINE / 2, caption, 9, align=0.5)
    y, depth = bottom + 30 + len(caption) * _LINE, max(map(len, keys)) * _LINE
    widths = [max(map(page.measure, key)) + 30 for key in keys]
    x = left + (plot - sum(widths) + 12) / 2
    for key, width, colour in zip(keys, widths, (_DOWN, _UP), strict=True):
        page.rectangle(x, y + depth / 2 - 4.5, 14, 9, colour)
        page.lines(x + 18, y + depth / 2, key)
        x += width
    if len(swings) > len(shown):
        y += 16
        page.text(left + plot / 2, y + depth - 5, f"{len(swings) - len(shown):,} more are not shown", align=0.5)
    return page.save(left + plot + _MARGIN, y + depth + _MARGIN)


def _figure(value: float, digits: int) -> str:
    while digits < 17 and value != 1 and float(f"{value:.{digits}g}") == 1:
        digits += 1
    return f"{value:.{digits}g}"


class _Page:
    """Shapes and measured text, kept until the size of the picture is known. Text lies over all shapes."""

    def __init__(self, format: str, texts: Iterable[str]) -> None:
        from matplotlib import font_manager as fonts
        from matplotlib.textpath import TextToPath

        if format not in PICTURES:
            raise InputError(f"{format} is not a picture format: use {listing(PICTURES, 'or')}")
        self._format, self._shapes, self._texts = format, list[Any](), list[Any]()
        self._ruler, self._widths = TextToPath(), dict[tuple[str, bool], float]()

        def lacking(letters: set[str], path: str) -> set[str]:
            font = fonts.get_font(path)
            return {letter for letter in letters if not font.get_char_index(ord(letter))}

        letters, self._families = set(_tidy(" ".join(texts))), [_FONT]
        self._never_bold = lacking(letters, fonts.findfont(self._font("", 9, True)))
        self._missing = lacking(letters, fonts.findfont(self._font("", 9, False)))
        for entry in sorted(fonts.fontManager.ttflist, key=lambda entry: ("Sans" not in entry.name, entry.name)):
            # The last resort font has a placeholder for every letter.
            if self._missing and (entry.style, entry.weight) == ("normal", 400) and "Last" not in entry.name:
                with suppress(OSError, RuntimeError):  # matplotlib's list outlives fonts that are removed
                    if (left := lacking(self._missing, entry.fname)) != self._missing:
                        self._families, self._missing = [*self._families, entry.name], left
        if self._missing and format != "svg":
            cause = f"no installed font has {listing(sorted(self._missing))}; install one that does, or draw an SVG"
            warnings.warn(cause, ReasonerWarning, stacklevel=3)

    def _font(self, text: str, size: float, bold: bool) -> Any:
        from matplotlib.font_manager import FontProperties

        bold = bold and not (text and self._never_bold.intersection(text))
        families, weight = ([_FONT], "bold") if bold else (self._families, "normal")
        return FontProperties(family=families, style="normal", weight=weight, stretch="normal", size=size)

    def _drawable(self, text: str) -> str:
        return "".join("\ufffd" if letter in self._missing else letter for letter in text)

    def measure(self, text: str, size: float = 8, bold: bool = False) -> float:
        if (text, bold) not in self._widths:
            drawn, font = self._drawable(_tidy(text)), self._font(text, 100, bold)
            self._widths[text, bold] = self._ruler.get_text_width_height_descent(drawn, font, False)[0] if drawn else 0
        return self._widths[text, bold] * size / 100

    def wrap(self, text: str, width: float, most: int, size: float = 8, bold: bool = False) -> list[str]:
        """At most so many lines. What is too long loses its middle, since names often differ only at the end."""
        rest, lines = _tidy(text), list[str]()
        while len(rest) > 300 or self.measure(rest, size, bold) > width:
            is_last = len(lines) == most - 1
            cuts = [f"…{rest[-n:]}" if is_last else rest[:n] for n in range(1, min(len(rest), 300) + 1)]
            fit = max(1, bisect_right(cuts, width, key=lambda cut: self.measure(cut, size, bold)))
            if is_last:
                return [*lines, cuts[fit - 1]]
            breaks = (found.end() for found in re.finditer(r"(?= )|[_(/-]|[a-z](?=[A-Z])", rest[: fit + 1]))
            spaces = [n for n in range(fit // 2 + 1, fit + 1) if rest[n] == " "]
            cut = max(spaces or [n for n in breaks if fit / 3 < n <= fit] or [fit])
            lines, rest = [*lines, rest[:cut].rstrip()], rest[cut:].lstrip()
        return [*lines, rest]

    def heading(self, title: str, width: float) -> float:
        """Write the title, if there is one, and return where the picture can start."""
        lines = self.wrap(title, width + 1, 3, 13, True) if title else []
        for i, line in enumerate(lines):
            self.text(_MARGIN, _MARGIN + 6 + 17 * i, line, 13, bold=True)
        return _MARGIN + 17 * len(lines) + 10 * bool(lines)

    def lines(self, x: float, middle: float, lines: list[str], size: float = 8, colour: str = _INK, **how: Any) -> None:
        for i, line in enumerate(lines):
            self.text(x, middle + (i - (len(lines) - 1) / 2) * _LINE, line, size, colour, **how)

    def text(
        self, x: float, y: float, text: str, size: float = 8, colour: str = _INK, align: float = 0, bold: bool = False
    ) -> None:
        """A line whose middle is at y. `align` is the part of it that lies left of x: 0, 0.5 or 1."""
        if text:
            self._texts.append((x, y + 0.35 * size, text, size, colour, align, bold))

    def rectangle(self, x: float, y: float, width: float, height: float, *look: Any) -> None:
        if width and height:
            self.shape([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], *look)

    def shape(self, points: list[Point], fill: str, edge: str = "none", pen: float = 0, curved: bool = False) -> None:
        from matplotlib.path import Path

        codes = [Path.MOVETO, *[Path.CURVE4] * (len(points) - 1)]
        path = Path(points, codes) if curved else Path([*points, points[0]], closed=True)
        self._shapes.append((path, fill, edge, pen))

    def save(self, width: float, height: float) -> bytes:
        from matplotlib.collections import PathCollection
        from matplotlib.figure import Figure
        from matplotlib.path import Path
        from matplotlib.transforms import Affine2D

        figure, file = Figure(figsize=(width / 72, height / 72), facecolor="white"), BytesIO()
        place = Affine2D().scale(1 / width, -1 / height).translate(0, 1) + figure.transFigure
        shapes, elements, outline = list(self._shapes), [], cache(self._ruler.get_text_path)
        for x, y, text, size, colour, align, bold in self._texts:
            font, drawn = self._font(text, size, bold), self._drawable(text)
            start = x - align * self.measure(text, size, bold) if align else x
            if self._format == "svg":
                # matplotlib turns letters into outlines unless a global setting is changed.
                anchor = ("start", "middle", "end")[round(2 * align)]
                look = f'font-size="{size}" font-weight="{font.get_weight()}" fill="{colour}" text-anchor="{anchor}"'
                elements.append(f'<text x="{x:.2f}" y="{y:.2f}" {look}>{escape(text)}</text>\n')
            elif self._format == "pdf":
                figure.text(start, y, drawn, font=font, color=colour, transform=place, usetex=False, parse_math=False)
            elif len((letters := outline(font, drawn))[0]):
                # Outlines, because text that is fitted to pixels comes out wider than it was measured.
                move = Affine2D().scale(size / 100, -size / 100).translate(start, y)
                shapes.append((Path(letters[0], letters[1]).transformed(move), colour, "none", 0))
        paths, fills, edges, pens = zip(*shapes, strict=True)
        figure.add_artist(PathCollection(paths, facecolors=fills, edgecolors=edges, linewidths=pens, transform=place))
        dpi = min(200, 72 * math.sqrt(_PIXELS / width / height), 72 * 32_000 / max(width, height))
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(self._format)
        figure.savefig(file, format=self._format, dpi=dpi, metadata=undated, bbox_inches=figure.bbox_inches)
        if self._format != "svg":
            return file.getvalue()
        families = escape(", ".join(f"'{name}'" for name in self._families))
        group = f'<g font-family="{families}, Verdana, sans-serif">\n{"".join(elements)}</g>\n</svg>'
        return file.getvalue().replace(b"</svg>", group.encode())


def _tidy(text: str) -> str:
    """One line, without the characters that XML forbids."""
    return " ".join(re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]", " ", text).split())
