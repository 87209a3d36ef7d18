"""A table that arrives a line at a time, header first. Each line is one row."""

import csv
import os
import re
import select
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from reasoner.graph.columns import Column, Sheet
from reasoner.graph.mapping import TableOptions, read_table
from reasoner.graph.numbers import parse_numbers
from reasoner.graph.sheet import heading
from reasoner.graph.times import parse_times, proved_order
from reasoner.graph.vocabulary import loosely
from reasoner.grounding.timeline import step_at
from reasoner.model.errors import InputError
from reasoner.questions.common import Clock

SOURCE = "standard input"
LONGEST_LINE = 1 << 16
NO_HEADER = (
    "the header must come first, with a column entity and a column step or time. "
    "If yours have other names, map them with --column; for a log of one vehicle, give --entity"
)

_FIGURE = re.compile(r"(?:^|[,;\t|])[ \"]*[-+]?\d[-+\d.:/ TZ]*\"?(?:$|[,;\t|])")
_step_at = lru_cache(maxsize=8)(step_at)  # neighbouring rows mostly share their time


class Row(NamedTuple):
    line: int
    cells: list[str]
    header: "Header"
    step: int | None = None


@dataclass
class Habit:
    """What a column's past rows have shown of how it is written."""

    proofs: list[str] = field(default_factory=list)
    is_settled: bool = False
    guess: tuple[str, float] | None = None  # a text that either decimal mark fits, and how it was read


def arrivals(descriptor: int) -> Iterator[bytes | None]:
    """Each line as soon as it is whole, and None before each wait for more. A very long line is cut short."""
    rest = b""
    while True:
        if not _is_ready(descriptor):
            yield None
        if not (data := os.read(descriptor, LONGEST_LINE)):
            break
        *lines, rest = (rest + data).split(b"\n")
        rest = rest[: LONGEST_LINE + 1]
        yield from lines
    yield rest


def _is_ready(descriptor: int) -> bool:
    try:
        return bool(select.select([descriptor], [], [], 0)[0])
    except OSError:  # Windows can tell only for sockets
        return False


def text_of(data: bytes, line: int) -> str:
    """Empty for a comment."""
    if len(data) > LONGEST_LINE:
        raise InputError(f"{SOURCE}, line {line}: the line is longer than {LONGEST_LINE:,} bytes")
    try:
        text = data.decode("utf-8-sig").strip("\r ")
    except UnicodeDecodeError:
        raise InputError(f"{SOURCE}, line {line}: this is not UTF-8 text") from None
    return "" if text.startswith("# ") or text == "#" else text


def _separator(text: str) -> str:
    return max(",;\t|", key=text.count)


def names_in(text: str, options: TableOptions) -> list[str]:
    """The names in a line if it were a header, in lower case. A line with a number or a time has none."""
    if _FIGURE.search(text):
        return []
    cells = (cell.strip(' "') for cell in text.split(_separator(text)))
    return [heading(cell, options.anchors)[0].lower() for cell in cells if cell]


def _proves_mark(text: str, separator: str) -> bool:
    """Whether a number rules out one of the decimal marks, so that no column could have both it and that mark."""
    try:
        for other in ("0.5", "0,5"):
            parse_numbers([text, other], str, separator=separator)
    except InputError:
        return True
    return False


class Header:
    """Makes rows of the lines below it, and sheets of the rows. `habits`, by column name, outlast a header."""

    def __init__(self, text: str, line: int, options: TableOptions, habits: dict[str, Habit]) -> None:
        self._options, self._separator, self.text = options, _separator(text), text
        self.names = set(names_in(text, options))
        self._cells = self._split(text, line)
        while self._cells and not self._cells[-1]:
            self._cells.pop()
        self._headings = [heading(cell, options.anchors) for cell in self._cells]
        self._habits = [habits.setdefault(loosely(name), Habit()) for name, _ in self._headings]
        self._run: int | None = None
        columns = read_table(self.sheet([]), options).columns
        names = ["" if options.excludes(column) else loosely(column.name) for column in columns]
        if len(set(filter(None, names))) < len(list(filter(None, names))):
            raise InputError(f"{SOURCE}, line {line}: two columns have the same name; rename or remove one")
        if not ({"step", "time"} & set(names) and {"entity", "entity1"} & set(names)):
            raise InputError(f"{SOURCE}, line {line}: {NO_HEADER}")
        self._step, self._time, self._run = (
            names.index(name) if name in names else None for name in ("step", "time", "run")
        )
        self._zone = None if self._time is None else columns[self._time].unit
        self._last: tuple[str, float] | None = None

    def _split(self, text: str, line: int) -> list[str]:
        try:
            cells = next(csv.reader([text], delimiter=self._separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise InputError(f"{SOURCE}, line {line}: a quote is not closed at the end of its cell") from None
        return [cell.strip() for cell in cells]

    def row(self, text: str, line: int) -> Row | None:
        """None for an empty row."""
        cells, width = self._split(text, line), len(self._cells)
        if any(cells[width:]):
            raise InputError(f"{SOURCE}, line {line}: the row has {len(cells)} cells but the header has {width}")
        cells = cells[:width] + [""] * (width - len(cells))
        return Row(line, cells, self) if any(cells) else None

    def run(self, row: Row) -> str:
        return "" if self._run is None else row.cells[self._run]

    def lacks_run(self, row: Row) -> bool:
        return self._run is not None and not row.cells[self._run]

    def has_step(self, row: Row) -> bool:
        return self._step is not None and bool(row.cells[self._step])

    def seconds(self, row: Row) -> float | None:
        """The row's time, if it has one that can be read."""
        if self._time is None or not (text := row.cells[self._time]):
            return None
        if self._last is None or self._last[0] != text:
            texts = [text, *self._habits[self._time].proofs]
            try:
                self._last = text, float(parse_times(texts, str, self._options.dayfirst, self._zone)[0])
            except InputError:
                return None
        return self._last[1]

    def step(self, row: Row, clock: Clock) -> int | None:
        """The row's step if that is plain to see. Faults are reported when the row is taken, not here."""
        if self._step is not None and (text := row.cells[self._step]):
            with suppress(InputError):
                texts = [text, *self._habits[self._step].proofs]
                number = float(parse_numbers(texts, str, separator=self._separator)[0])
                return int(number) if number >= 0 and number.is_integer() else None
            return None
        if clock.start is None or (seconds := self.seconds(row)) is None:
            return None
        return int(_step_at(seconds, clock.start, clock.length))

    def sheet(self, rows: Sequence[Row]) -> Sheet:
        """Without the column run, since the stream chooses among runs before it makes a sheet."""
        columns = []
        for i, (name, unit) in enumerate(self._headings):
            if i != self._run:
                values: dict[str, int] = {}
                codes = [values.setdefault(row.cells[i], len(values)) if row.cells[i] else -1 for row in rows]
                proofs = list(self._habits[i].proofs)
                columns.append(Column(name, unit, list(values), np.array(codes, np.int64), earlier=proofs))
        return Sheet(SOURCE, columns, np.array([row.line for row in rows], np.int64), self._separator)

    def learn(self, sheet: Sheet) -> list[str]:
        """Keep what a sheet that was taken proves of its columns. Returns a note on each guess that this overturns."""
        kept = [i for i in range(len(self._headings)) if i != self._run]
        pairs, is_news = list(zip(kept, sheet.columns, strict=False)), False
        for i, column in pairs:
            habit = self._habits[i]
            for code, text in enumerate(() if habit.is_settled else column.bare(column.values)):
                if i == self._time:
                    habit.is_settled = proved_order([text], str) is not None
                elif "." in text or "," in text:
                    habit.is_settled = _proves_mark(text, ";")  # among semicolons, 1.250 is not taken at face value
                    if not (habit.is_settled or habit.proofs) and _proves_mark(text, self._separator):
                        habit.proofs = [text]
                    elif not (habit.is_settled or habit.proofs or habit.guess):
                        with suppress(InputError):
                            number = float(sheet.numbers(column)[code])
                            habit.guess = (text, number) if number == number else None
                if habit.is_settled:
                    habit.proofs, is_news = [text], True
                    break
        return [note for i, column in pairs if is_news and (note := self._overturned(i, column, sheet))]

    def _overturned(self, i: int, column: Column, sheet: Sheet) -> str | None:
        habit = self._habits[i]
        if habit.guess is None or self._options.excludes(column):
            return None
        text, was = habit.guess
        with suppress(InputError):
            number = float(sheet.numbers(Column("", None, [text], column.codes, earlier=habit.proofs))[0])
            if number != was:
                habit.guess = None
                return (
                    f"{sheet.place(-1)}: the rows up to here show that an earlier {text!r} in the column "
                    f"{column.header or column.name} meant {number:g}, but it was read as {was:g}. "
                    "The answers that rest on such cells may be wrong"
                )
        return None
