"""Pictures that compare plans: side by side, and as a front of cost against value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

from reasoner.exchange.chart import COLOURS, GREY
from reasoner.exchange.page import FAINT, LINE, MARGIN, Page

_COLUMN, _ROW, _BARS, _NAMES = 62, 15, 96, 190
_WIDTH, _HEIGHT, _AXIS, _MOST_KEYS = 560, 230, 36, 24
_BLUE, _RULE, _THRESHOLD = COLOURS[0], "#cfd5dc", COLOURS[3]


@dataclass(frozen=True)
class Option:
    """A plan. `marks` has the sign to show for each of its actions. One that `falls_short` is drawn in grey."""

    title: str
    value: float
    cost: float
    marks: Mapping[str, str]
    falls_short: bool = False


@dataclass(frozen=True)
class Scale:
    """What the plans' values measure, and the range to show."""

    caption: str
    low: float
    high: float
    threshold: float | None


def draw_plans(
    options: Sequence[Option], actions: Sequence[str], scale: Scale, format: str, title: str, note: str
) -> bytes:
    """A column for each plan: a bar for its value, and a mark in the row of each of its actions."""
    page = Page(format, [title, note, scale.caption, "●", *actions, *(option.title for option in options)])
    names = [page.wrap(name, _NAMES, 1, 8.5)[0] for name in actions]
    left = MARGIN + max(110, *(page.measure(name, 8.5) for name in names)) + 14
    right = left + _COLUMN * len(options)
    width = max(right - MARGIN, 400)
    top = page.heading(title, width) + 12
    level = _levels(page, scale, left, right, top, _BARS)
    page.lines(MARGIN, top + _BARS / 2, page.wrap(scale.caption, left - MARGIN - 34, 5), colour=FAINT)
    rows = top + _BARS + 2 * LINE + 12
    has_costs = any(option.cost for option in options)
    for row, name in enumerate([*names, *["Cost"] * has_costs]):
        page.rectangle(MARGIN - 4, rows + row * _ROW, right - MARGIN + 4, _ROW * (row % 2 == 0), "#f1f3f6")
        page.text(MARGIN, rows + (row + 0.5) * _ROW, name, 8.5, bold=row == len(names))
    for column, option in enumerate(options):
        x, colour = left + (column + 0.5) * _COLUMN, GREY if option.falls_short else _BLUE
        base, end = level.at(min(max(0, scale.low), scale.high)), level.at(option.value)
        page.rectangle(x - 15, end, 30, base - end, colour)
        page.rectangle(x - 16, min(base, end) - 12, 32, 10.5, "#ffffff")
        page.text(x, min(base, end) - 7, _figure(option.value), align=0.5, bold=True)
        page.lines(x, top + _BARS + LINE + 6, page.wrap(option.title, _COLUMN - 4, 2), align=0.5)
        for row, action in enumerate(actions):
            page.text(x, rows + (row + 0.5) * _ROW, option.marks.get(action, ""), 8.5, colour, align=0.5, bold=True)
        page.text(x, rows + (len(names) + 0.5) * _ROW, f"{option.cost:,.6g}" * has_costs, 8.5, align=0.5)
    return _finished(page, page.wrap(note, width, 4), width, rows + (len(names) + has_costs) * _ROW + 10)


def draw_front(options: Sequence[Option], scale: Scale, format: str, title: str, note: str) -> bytes:
    """A staircase through the plans, cheapest first. Some are numbered, and their titles are listed below."""
    from matplotlib.ticker import MaxNLocator

    page = Page(format, [title, note, scale.caption, *(option.title for option in options)])
    left, right, top = MARGIN + _AXIS, MARGIN + _WIDTH, page.heading(title, _WIDTH) + 20
    page.text(MARGIN, top - 17, page.wrap(scale.caption, _WIDTH, 1)[0], colour=FAINT)
    level, dearest = _levels(page, scale, left, right, top, _HEIGHT), 1.05 * options[-1].cost or 1.0

    def at(cost: float) -> float:
        return left + 10 + cost / dearest * (right - left - 10)

    for tick in MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, dearest):
        page.text(at(tick), top + _HEIGHT + 9, f"{tick:,.6g}" * bool(tick <= dearest), colour=FAINT, align=0.5)
    page.text(right, top + _HEIGHT + 21, "Cost", colour=FAINT, align=1)
    points = [(at(option.cost), level.at(option.value)) for option in options]
    corners = [corner for (x, y), (onward, _) in pairwise([*points, (right, 0)]) for corner in ((x, y), (onward, y))]
    page.stroke(corners, _BLUE, 1.4)
    keys, last = list[str](), float("inf")
    for option, (x, y) in zip(options[::-1], points[::-1], strict=True):
        page.rectangle(x - 2.5, y - 2.5, 5, 5, GREY if option.falls_short else _BLUE)
        if last - x >= (right - left) / _MOST_KEYS / (1 + (len(options) <= _MOST_KEYS)):
            keys.append(f"{len(keys) + 1}.  {_figure(option.value)} for {option.cost:,.6g}: {option.title}")
            page.text(x, y - 9, str(len(keys)), align=0.5, bold=True)
            last = x
    lines = [line for key in keys for line in page.wrap(key, _WIDTH, 3)]
    page.lines(MARGIN, top + _HEIGHT + 30 + LINE * len(lines) / 2, lines)
    return _finished(page, page.wrap(note, _WIDTH, 4), _WIDTH, top + _HEIGHT + 38 + LINE * len(lines))


@dataclass(frozen=True)
class _Level:
    scale: Scale
    top: float
    height: float

    def at(self, value: float) -> float:
        return self.top + (self.scale.high - value) / (self.scale.high - self.scale.low) * self.height


def _levels(page: Page, scale: Scale, left: float, right: float, top: float, height: float) -> _Level:
    """Rule the vertical axis, with a dashed line at the threshold."""
    level, wanted = _Level(scale, top, height), scale.threshold
    for value in (scale.low, (scale.low + scale.high) / 2, scale.high):
        page.stroke([(left, level.at(value)), (right, level.at(value))], _RULE, 0.6)
        if wanted is None or abs(level.at(wanted) - level.at(value)) > 8:
            page.text(left - 5, level.at(value), f"{value:.4g}", colour=FAINT, align=1)
    if wanted is not None and scale.low <= wanted <= scale.high:
        for x in range(int(left), int(right) - 3, 6):
            page.stroke([(x, level.at(wanted)), (x + 3, level.at(wanted))], _THRESHOLD, 0.8)
        page.text(left - 5, level.at(wanted), f"{wanted:.4g}", colour=_THRESHOLD, align=1)
    return level


def _figure(value: float) -> str:
    return f"{value:.3f}" if abs(value) <= 1 else f"{value:.4g}"


def _finished(page: Page, note: list[str], width: float, y: float) -> bytes:
    page.lines(MARGIN, y + LINE * len(note) / 2, note, colour=FAINT)
    return page.save(width + 2 * MARGIN, y + LINE * len(note) + MARGIN)
