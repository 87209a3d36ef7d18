"""A table with a position in each row, as numbers and times."""

from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from reasoner.graph import mapping
from reasoner.graph.columns import Column, Sheet
from reasoner.graph.sheet import heading, read_sheet
from reasoner.model.errors import InputError, listing
from reasoner.sea.grids import Floats
from reasoner.sea.names import plain

LATITUDE = ("latitude", "lat")
LONGITUDE = ("longitude", "lon", "long", "lng")
TIME = ("time", "timestamp", "datetime", "basedatetime", "datetimeutc", "timeutc", "validtime", "msgtime", "date")
BULK_BYTES, MAX_BULK_BYTES = 4_000_000, 4_000_000_000

_ANCHORS = (*LATITUDE, *LONGITUDE)


@dataclass
class Table:
    sheet: Sheet
    parsed: dict[str, Floats] = field(default_factory=dict)  # the columns that were read as numbers or times at once

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.sheet.columns]

    def find(self, spellings: Collection[str]) -> Column | None:
        """The column with the earliest of some names, which are plain: in lower case, with only letters and digits."""
        columns = {plain(column.name): column for column in self.sheet.columns}
        return next((columns[name] for name in spellings if name in columns), None)

    def require(self, spellings: tuple[str, ...]) -> Column:
        if column := self.find(spellings):
            return column
        raise InputError(f"{self.sheet.source} has no column {spellings[0]}; it has {listing(self.names, most=20)}")

    def numbers(self, column: Column) -> Floats:
        """Each row's number, or NaN for an empty cell."""
        if column.name in self.parsed:
            return self.parsed[column.name]
        numbers = self.sheet.numbers(column)
        for code in np.flatnonzero(np.isnan(numbers))[:1]:
            advice = "decimal degrees, negative to the south and west" if plain(column.name) in _ANCHORS else "a number"
            raise InputError(f"{self.sheet.cell(column, code)}: {column.values[code][:60]!r} is not {advice}")
        return np.append(numbers, np.nan)[column.codes]

    def seconds(self, dayfirst: bool | None) -> Floats | None:
        """Each row's POSIX time, or NaN. The date and the time of day may be in two columns."""
        column, days = self.find(TIME), self.find(["date"])
        if column is None or not column.values:
            return self.parsed.get(column.name) if column else None
        if days and days is not column and days.values and len(column.values[0].partition(":")[0]) <= 2:
            both = (days.codes >= 0) & (column.codes >= 0)
            pairs, codes = np.unique((days.codes * len(column.values) + column.codes)[both], return_inverse=True)
            texts = [
                f"{days.values[d]} {column.values[t]}"
                for d, t in zip(*np.divmod(pairs, len(column.values)), strict=True)
            ]
            column = Column(column.name, column.unit, texts, np.full(len(both), -1))
            column.codes[both] = codes
        return np.append(self.sheet.seconds(column, dayfirst), np.nan)[column.codes]

    def refuse(self, faulty: np.ndarray, column: Column, cause: Callable[[int], str]) -> None:
        """Raise for the first of the faulty rows."""
        for row in np.flatnonzero(faulty)[:1]:
            raise InputError(f"{self.sheet.place(row)}, column {column.name}: {cause(row)}")


def read_table(
    source: Any, reading: mapping.TableOptions, numbers: Collection[str], texts: Collection[str] = ()
) -> Table:
    """Read a file or a DataFrame. A large one is read faster if the plain names of the columns needed are given."""
    numbers, texts = {*numbers, *_ANCHORS}, {*texts, *TIME}
    is_as_written = not reading.columns and not reading.exclude
    with suppress(ValueError, TypeError):  # what is untidy goes the careful way, which also names the faulty cell
        if is_as_written and not isinstance(source, Path):
            return _from_frame(source.reset_index(drop=source.index.names == [None]), "the DataFrame", numbers, texts)
        if is_as_written and BULK_BYTES < source.stat().st_size <= MAX_BULK_BYTES:
            return _read_bulk(source, numbers, texts)
    sheet = mapping.read_table(read_sheet(source, {*_ANCHORS, *(reading.anchors - mapping.ANCHORS)}), reading)
    sheet.columns = [column for column in sheet.columns if not reading.excludes(column)]
    if not len(sheet.lines):
        raise InputError(f"{sheet.source}: the table has no rows")
    return Table(sheet)


def _read_bulk(path: Path, numbers: set[str], texts: set[str]) -> Table:
    """Millions of rows, as a program writes them: commas, decimal points and a header on the first line."""
    import pandas as pd

    header = pd.read_csv(path, nrows=0).columns
    names = {cell: plain(heading(cell)[0]) for cell in header}
    if any(cell.endswith(".1") for cell in header) or not set(names.values()) & set(LATITUDE):
        raise ValueError("the first line is no header, or repeats a name")
    # Columns that are not needed are cut to a byte. Were they left out, a row with a cell too many would pass.
    kinds = {
        cell: "float64" if name in numbers else "category" if name in texts else "S1" for cell, name in names.items()
    }
    frame = pd.read_csv(path, dtype=kinds, skip_blank_lines=False)
    if not isinstance(frame.index, pd.RangeIndex):
        raise ValueError("the first row has more cells than the header")
    table = _from_frame(frame, str(path), numbers, texts)
    table.sheet.separator = ","
    table.sheet.lines += 1
    return table


def _from_frame(frame: Any, label: str, numbers: set[str], texts: set[str]) -> Table:
    """Only the columns that are needed get their cells."""
    import pandas as pd

    names = [plain(heading(str(cell))[0]) for cell in frame.columns]
    needed = [index for index, name in enumerate(names) if name in numbers | texts]
    filled = np.flatnonzero(frame.iloc[:, needed].notna().any(axis=1))
    if not len(filled) or len(set(names)) < len(names):
        raise ValueError("the table is empty, or repeats a name")
    frame = frame if len(filled) == len(frame) else frame.iloc[filled]
    table = Table(Sheet(label, [_without_cells(str(cell), len(filled)) for cell in frame.columns], filled + 1))
    for index in needed:
        column, cells = table.sheet.columns[index], frame.iloc[:, index]
        if names[index] in numbers:
            if cells.dtype.kind not in "iuf" or np.isinf(values := cells.to_numpy(np.float64, na_value=np.nan)).any():
                raise ValueError("a column of numbers holds other things")
            table.parsed[column.name] = values
        elif cells.dtype.kind == "M" and not column.unit:
            since = pd.to_datetime(cells, utc=True, cache=False) - pd.Timestamp(0, tz="UTC")
            table.parsed[column.name] = since.dt.total_seconds().to_numpy()
        else:
            column.codes, distinct = pd.factorize(cells)
            column.values = [str(cell).strip() or "NA" for cell in distinct.tolist()]
            column.empty_gaps()
    return table


def _without_cells(header: str, rows: int) -> Column:
    return Column(*heading(header), [], np.broadcast_to(np.int64(-1), rows))
