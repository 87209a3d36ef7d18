"""The rows of a text file or a workbook, as cells of text. None is a header yet."""

import csv
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import date, time
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from reasoner.graph.columns import Sheet
from reasoner.model.errors import InputError, TooLargeError

MAX_UNPACKED_BYTES = 250_000_000
MAX_ROWS = 20_000_000
WORKBOOKS = frozenset({".xlsx", ".xlsm"})

_BLANKS = " \t\n\r\f\v\0"
_SPACES = str.maketrans("\u00a0\u2007\u2009\u202f\u3000", " " * 5, "\u200b")
COMMENT = re.compile(r' *(?:#(?!N/A|(?:DIV/0|NULL|NUM|REF|VALUE)!|NAME\?)|"# |```|sep=)', re.IGNORECASE)

Row = tuple[int, list[str]]
"""The line on which a row starts, and its cells."""


@contextmanager
def reading(path: Path, most_bytes: int) -> Iterator[None]:
    """Refuse a file that is too large, and name one that cannot be read."""
    try:
        limit(str(path), path.stat().st_size, most_bytes, "bytes")
        yield
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def read_lines(path: Path) -> list[str]:
    try:
        # Files joined end to end have byte-order marks in the middle too.
        text = path.read_text(encoding="utf-8-sig").replace("\ufeff", "")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(
            f'{path}, line {line}: the file is not UTF-8 text; save it as UTF-8 (in Excel, as "CSV UTF-8") or as .xlsx'
        ) from None
    limit(str(path), text.count("\n"), MAX_ROWS, "rows")
    return text.split("\n")


def records(sheet: Sheet, lines: list[str], start: int) -> Iterator[Row]:
    """The records from the header on, each with the line on which it starts."""
    separator = sheet.separator or ","
    padded_quote = re.compile(rf'" +(?={re.escape(separator)}|$)')
    numbered = re.compile(rf" *#\d+ *{re.escape(separator)}")
    counts_steps = lines[start].lstrip('"').lower().startswith(("step", "time"))
    first = 0

    def feed() -> Iterator[str]:
        nonlocal first
        for number, line in enumerate(islice(lines, start, None), start + 1):
            if not first:  # otherwise the line continues a quoted cell
                if COMMENT.match(line) and number > start + 1:
                    if numbered.match(line) and not counts_steps:
                        raise InputError(
                            f"{sheet.at(number)}: {line[:40]!r} could be a comment or data; put a space after the # "
                            "of a comment, or quotes round a cell that starts with #"
                        )
                    continue
                first = number
            yield (padded_quote.sub('"', line) if '" ' in line else line) + "\n"

    try:
        for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
            yield first, cells
            first = 0
    except csv.Error as error:
        cause = f"a cell is longer than {csv.field_size_limit():,} characters, or " if "limit" in str(error) else ""
        raise InputError(
            f"{sheet.at(first)}: {cause}a quote is not closed at the end of its cell; "
            'inside a quoted cell, write a quote as ""'
        ) from None


@contextmanager
def open_tabs(path: Path) -> Iterator[dict[str, Callable[[Sheet], Iterator[Row]]]]:
    """A reader of rows for each visible worksheet, by its title."""
    from xml.etree.ElementTree import ParseError
    from zipfile import BadZipFile, ZipFile
    from zlib import error as UnpackError

    from openpyxl import load_workbook

    try:
        with ZipFile(path) as archive:
            limit(str(path), sum(part.file_size for part in archive.infolist()), MAX_UNPACKED_BYTES, "bytes unpacked")
        with (
            warnings.catch_warnings(action="ignore", category=UserWarning),  # about styles that openpyxl leaves out
            closing(load_workbook(path, read_only=True)) as book,
            closing(load_workbook(path, read_only=True, data_only=True)) as results,
        ):
            visible = (tab for tab in book.worksheets if tab.sheet_state == "visible")
            yield {tab.title: partial(_tab_rows, tab, results[tab.title]) for tab in visible}
    except (BadZipFile, UnpackError, ParseError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path}: not a readable workbook ({error}); save it again as .xlsx without a password, or as CSV"
        ) from None


def _tab_rows(tab: Any, results: Any, sheet: Sheet) -> Iterator[Row]:
    """The rows of a worksheet. `results` is the same one with values for formulas, read only as far as needed."""
    tab.reset_dimensions()  # some programs record a wrong extent, which would cut the table short
    results.reset_dimensions()
    computed = enumerate(results.iter_rows(), 1)
    for number, cells in enumerate(tab.iter_rows(), 1):
        limit(sheet.source, number, MAX_ROWS, "rows")
        if formulas := [index for index, cell in enumerate(cells) if cell.data_type == "f"]:
            cells = next(row for position, row in computed if position == number)
            if any(cells[index].value is None and cells[index].data_type == "n" for index in formulas):
                raise InputError(f"{sheet.at(number)}: a formula has no saved result; open the file and save it again")
        texts = [_cell_text(cell, sheet.exact) for cell in cells]
        if texts and not texts[0].startswith("# "):
            yield number, texts


def _cell_text(cell: Any, exact: set[str]) -> str:
    # A cell that shows 85% stores 0.85, which under a header with [%] would be a hundred times too small.
    if type(cell.value) in (int, float) and re.search(r'(?<!["\\])%(?!")', cell.number_format):
        return as_typed(float(f"{cell.value * 100:.15g}"), exact) + "%"
    return as_typed(cell.value, exact)


def as_typed(value: object, exact: set[str]) -> str:
    """A stored value as it would be typed. A fraction is also added to `exact`."""
    if isinstance(value, float | np.floating | Decimal):
        text = str(value).removesuffix(".0")
        exact.add(text)
        return text
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value)


def cleaned(cell: str) -> str:
    # macOS stores an accent as a character of its own.
    text = cell if cell.isascii() else unicodedata.normalize("NFC", cell).translate(_SPACES)
    return text.strip(_BLANKS)


def trimmed(cells: list[str]) -> list[str]:
    """Cleaned, and without the empty cells at the end."""
    kept = [cleaned(cell) for cell in cells]
    while kept and not kept[-1]:
        kept.pop()
    return kept


def limit(source: str, size: int, most: int, what: str) -> None:
    if size > most:
        raise TooLargeError(f"{source}: the table has more than {most:,} {what}; split it into smaller ones")
