"""A table that arrives a line at a time, header first. Each line is one row."""

import csv
import os
import select
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reasoner.graph.columns import Column, Sheet
from reasoner.graph.mapping import TableOptions, read_table
from reasoner.graph.sheet import heading
from reasoner.graph.times import parse_times
from reasoner.graph.vocabulary import loosely
from reasoner.model.errors import InputError
from reasoner.questions.common import Clock

SOURCE = "standard input"
LONGEST_LINE = 1 << 16


class Row(NamedTuple):
    line: int
    cells: list[str]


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


class Header:
    """Makes rows of the lines below it, and sheets of the rows."""

    def __init__(self, text: str, line: int, options: TableOptions) -> None:
        self._options, self._separator = options, max(",;\t|", key=text.count)
        self._cells = self._split(text, line)
        while self._cells and not self._cells[-1]:
            self._cells.pop()
        self._headings = [heading(cell, options.anchors) for cell in self._cells]
        columns = read_table(self.sheet([]), options).columns
        names = ["" if options.excludes(column) else loosely(column.name) for column in columns]
        if len(set(filter(None, names))) < len(list(filter(None, names))):
            raise InputError(f"{SOURCE}, line {line}: two columns have the same name; rename or remove one")
        if not ({"step", "time"} & set(names) and {"entity", "entity1"} & set(names)):
            raise InputError(
                f"{SOURCE}, line {line}: the header must come first, with a column entity and a column step or time. "
                "If yours have other names, map them with --column; for a log of one vehicle, give --entity"
            )
        self._step, self._time = (names.index(name) if name in names else None for name in ("step", "time"))
        self._zone = None if self._time is None else columns[self._time].unit
        self._last: tuple[str, float] | None = None

    def _split(self, text: str, line: int) -> list[str]:
        try:
            cells = next(csv.reader([text], delimiter=self._separator, skipinitialspace=True, strict=True))
        except csv.Error:
            raise InputError(f"{SOURCE}, line {line}: a quote is not closed at the end of its cell") from None
        return [cell.strip() for cell in cells]

    def row(self, text: str, line: int) -> Row | None:
        """None for an empty row, or the header again, as when a logger restarts."""
        cells, width = self._split(text, line), len(self._cells)
        if any(cells[width:]):
            raise InputError(f"{SOURCE}, line {line}: the row has {len(cells)} cells but the header has {width}")
        cells = cells[:width] + [""] * (width - len(cells))
        return Row(line, cells) if any(cells) and cells != self._cells else None

    def step(self, row: Row, clock: Clock) -> int | None:
        """The row's step if that is plain to see. It only decides which rows go together, so it reports no fault."""
        try:
            if self._step is not None and row.cells[self._step]:
                return int(float(row.cells[self._step]))
            if self._time is None or clock.start is None:
                return None
            text = row.cells[self._time]
            if self._last is None or self._last[0] != text:
                self._last = text, float(parse_times([text], str, self._options.dayfirst, self._zone)[0])
            return int(round(self._last[1] - clock.start, 6) // clock.length)
        except (ValueError, OverflowError, InputError):
            return None

    def sheet(self, rows: Sequence[Row]) -> Sheet:
        columns = []
        for i, (name, unit) in enumerate(self._headings):
            values: dict[str, int] = {}
            codes = [values.setdefault(row.cells[i], len(values)) if row.cells[i] else -1 for row in rows]
            columns.append(Column(name, unit, list(values), np.array(codes, np.int64)))
        return Sheet(SOURCE, columns, np.array([row.line for row in rows], np.int64), self._separator)
