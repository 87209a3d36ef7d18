"""A table as columns of text, and the numbers, times and gaps that the text stands for."""

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from reasoner.graph.numbers import parse_numbers, refuse_grouping
from reasoner.graph.times import parse_times

_MISSING = frozenset({"na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "-", "–", "\u2014", "−"})
_NAME_COLUMN = re.compile(r"entity.*|type|run", re.IGNORECASE)


@dataclass
class Column:
    """Each distinct text once, in order of first appearance; `codes` gives each row's, or -1 for an empty cell."""

    name: str
    unit: str | None
    values: list[str]
    codes: NDArray[np.int64]
    fault: str = ""  # why it cannot be used, which matters only if it is
    header: str = ""  # as the table has it, if it was given another name
    earlier: list[str] = field(default_factory=list)  # texts from a stream's past rows that show how it is written

    def bare(self, texts: list[str]) -> list[str]:
        """Without the header's unit."""
        if self.unit and not self.unit[0].isdigit():
            return [text.removesuffix(self.unit).rstrip() for text in texts]
        return texts

    def gaps(self) -> list[str]:
        """The texts, such as NA, that usually mean that there is no value."""
        if _NAME_COLUMN.fullmatch(self.name):
            return []
        return [text for text in self.values if len(text) < 5 and text.lower() in _MISSING]

    def empty_gaps(self, names: Container[str] = ()) -> None:
        """Empty the cells that spell a missing value, unless they are among the names."""
        if gaps := {text for text in self.gaps() if text not in names}:
            kept = np.array([text not in gaps for text in self.values])
            self.codes = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)[self.codes]
            self.values = [text for text in self.values if text not in gaps]


@dataclass
class Sheet:
    """The data rows of a table. `lines` gives each row's line in the file, or its position, counted from 1."""

    source: str
    columns: list[Column]
    lines: NDArray[np.int64]
    separator: str | None = None  # None unless the source is a text file
    exact: set[str] = field(default_factory=set, repr=False)  # the texts made from stored fractions

    def place(self, row: int) -> str:
        return self.at(self.lines[row])

    def numbers(self, column: Column) -> NDArray[np.float64]:
        """The number for each of the column's values, or NaN if it is not one. A cell may repeat the header's unit."""
        texts, place = column.bare(column.values + column.earlier), self._placer(column)
        if self.separator not in (",", ";", None):  # a tab says nothing of the decimal mark
            refuse_grouping(texts, place, self._neighbours(column))
        numbers = parse_numbers(
            texts, place, separator=self.separator, neighbours=self._neighbours(column), exact=self.exact
        )
        return numbers[: len(column.values)]

    def _neighbours(self, column: Column) -> Iterator[str]:
        others = (other for other in self.columns if other is not column and not _NAME_COLUMN.fullmatch(other.name))
        return chain.from_iterable(chain(other.values, other.earlier) for other in others)

    def cell(self, column: Column, code: int) -> str:
        """The place of the first cell with one of a column's values."""
        return f"{self.place(int(np.argmax(column.codes == code)))}, column {column.header or column.name}"

    def drop_empty_rows(self) -> None:
        filled = np.any([column.codes >= 0 for column in self.columns], axis=0)
        self.lines = self.lines[filled]
        for column in self.columns:
            column.codes = column.codes[filled]

    def seconds(self, column: Column, dayfirst: bool | None = None) -> NDArray[np.float64]:
        """The POSIX time for each of the column's values."""
        times = parse_times(column.values + column.earlier, self._placer(column), dayfirst, column.unit)
        return times[: len(column.values)]

    def at(self, line: int) -> str:
        return f"{self.source}, {'line' if self.separator else 'row'} {line}"

    def _placer(self, column: Column) -> Callable[[int], str]:
        return lambda code: self.cell(column, code) if code < len(column.values) else "an earlier row"
