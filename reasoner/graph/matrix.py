"""A table of numbers without a header, from a text file or a workbook."""

import re
import warnings
import zlib
from collections.abc import Iterable
from io import BytesIO
from itertools import dropwhile
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from reasoner.graph.columns import Sheet
from reasoner.graph.numbers import parse_numbers
from reasoner.graph.sheet import _COMMENT, _WORKBOOKS, MAX_UNPACKED_BYTES, _limit, _records, _Row, _tab_rows, _trimmed
from reasoner.model.arrays import Floats
from reasoner.model.errors import InputError
from reasoner.model.files import read_bytes

MAX_BYTES = 110_000_000

# A gap such as NaN counts, so that a first row of them is refused rather than taken for a title.
_FIGURE = re.compile(r"[-+−]?[.,]?\d[\d.,' ]*(?:e[-+]?\d+)? ?%?|#?n/?an?|null|inf", re.IGNORECASE)


def read_weights(path: Path) -> Floats:
    """Numbers that are not negative, as (row, column). Titles, and labels round the numbers, are left out."""
    sheet, records = _rows(path)
    rows = list(dropwhile(lambda row: not any(map(_FIGURE.fullmatch, row[1])), records))
    if not rows:
        raise InputError(f"{path}: the file has no row of numbers")
    margin = min(next(index for index, cell in enumerate(cells) if cell) for _, cells in rows)
    top, side = rows[0][1][margin:], [cells[margin] for _, cells in rows]
    if not top[0] and _is_numbering(top[1:]) and _is_numbering(side[1:]):  # as pandas writes a table
        return _numbers(sheet, rows[1:], margin + 1)
    if _is_numbering(top) and not all(cell.isdigit() for _, cells in rows for cell in cells[margin:]):
        raise InputError(
            f"{sheet.at(rows[0][0])}: the row looks like the numbers of the columns; remove it, "
            f"or if it holds weights, write the first as {top[0]}.0"
        )
    above = records[: len(records) - len(rows)]
    has_corner = any(len(cells) == len(rows[0][1]) and not cells[margin] for _, cells in above[-1:])  # as R writes
    return _numbers(sheet, rows, margin + has_corner)


def _rows(path: Path) -> tuple[Sheet, list[_Row]]:
    """The rows that are not empty."""
    sheet = Sheet(str(path), [], np.empty(0, np.int64))
    data = read_bytes(path)
    _limit(sheet.source, len(data), MAX_BYTES, "bytes")
    rows = _workbook_rows(sheet, data) if path.suffix.lower() in _WORKBOOKS else _text_rows(sheet, data)
    return sheet, [(line, kept) for line, cells in rows if (kept := _trimmed(cells))]


def _text_rows(sheet: Sheet, data: bytes) -> Iterable[_Row]:
    try:
        lines = data.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f'{sheet.source}: the file is not UTF-8 text; in Excel, save it as "CSV UTF-8"') from None
    filled = [index for index, line in enumerate(lines) if line.strip() and not _COMMENT.match(line)]
    numeric = [lines[index] for index in filled if _FIGURE.search(lines[index][:40])]
    # A comma comes late, since beside another separator it is a decimal mark.
    marks = (mark for mark in "\t;|," if 2 * sum(mark in line for line in numeric) > len(numeric))
    sheet.separator = next(marks, " ")
    return _records(sheet, lines, filled[0]) if filled else []


def _workbook_rows(sheet: Sheet, data: bytes) -> Iterable[_Row]:
    from openpyxl import load_workbook

    try:
        _limit(sheet.source, sum(p.file_size for p in ZipFile(BytesIO(data)).infolist()), MAX_UNPACKED_BYTES, "bytes")
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book, results = (load_workbook(BytesIO(data), read_only=True, data_only=only) for only in (False, True))
            tabs = [list(_tab_rows(sheet, tab, results[tab.title])) for tab in book if tab.sheet_state == "visible"]
    except (BadZipFile, zlib.error, SyntaxError, LookupError, TypeError, ValueError) as error:
        raise InputError(f"{sheet.source}: not a readable workbook ({error}); save it again, or as CSV") from None
    tabs = [rows for rows in tabs if any(any(map(_FIGURE.fullmatch, cells)) for _, cells in rows)]
    if len(tabs) > 1:
        raise InputError(f"{sheet.source}: {len(tabs)} sheets hold numbers, but one is wanted here. Hide the others")
    return tabs[0] if tabs else []


def _numbers(sheet: Sheet, rows: list[_Row], margin: int) -> Floats:
    width = len(rows[0][1]) - margin
    for line, cells in rows:
        if len(cells) - margin != width:
            raise InputError(
                f"{sheet.at(line)}: the row has {max(len(cells) - margin, 0)} values, but the first row of numbers "
                f"({sheet.at(rows[0][0])}) has {width}; give every cell a weight, with 0 where the target cannot be"
            )
    texts = [cell for _, cells in rows for cell in cells[margin:]]

    def place(index: int) -> str:
        return f"{sheet.at(rows[index // width][0])}, column {index % width + margin + 1}"

    bare = [text.removesuffix("%").rstrip() for text in texts] if all(text.endswith("%") for text in texts) else texts
    numbers = parse_numbers(bare, place, separator=sheet.separator, exact=sheet.exact)
    if len(faults := np.flatnonzero(~(numbers >= 0))):
        found = repr(texts[faults[0]][:60]) if texts[faults[0]] else "an empty cell"
        raise InputError(
            f"{place(faults[0])}: {found} is not a weight; write a number that is not negative, "
            "with 0 where the target cannot be"
        )
    return numbers.reshape(len(rows), width)


def _is_numbering(cells: list[str]) -> bool:
    return len(cells) > 1 and cells[0] in ("0", "1") and cells == [str(int(cells[0]) + n) for n in range(len(cells))]
