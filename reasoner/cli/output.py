"""Writing results: aligned text, JSON, CSV and whole files."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Any

from reasoner.model.errors import InputError
from reasoner.model.files import read_bytes, write_whole

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def as_csv(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([_csv_cell(cell) for cell in row] for row in (header, *rows))
    return text.getvalue().removesuffix("\n")


def _csv_cell(cell: Any) -> Any:
    # A spreadsheet would run text that starts like a formula.
    if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")):
        return f"'{cell}"
    return _text(cell) if isinstance(cell, bool | datetime) else cell


def as_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Aligned columns, with numbers to the right. rich's tables take a minute for 100,000 rows."""
    columns = []
    for title, *cells in zip(header, *rows, strict=True):
        is_numeric = any(type(cell) in (int, float) for cell in cells) and not any(
            isinstance(c, str) and c for c in cells
        )
        texts = [_CONTROL.sub(" ", _text(cell)) for cell in (title, *cells)]
        widths = list(map(_width, texts))
        widest = max(widths)
        texts.insert(1, "─" * widest)
        gaps = [" " * (widest - width) for width in (widths[0], widest, *widths[1:])]
        columns.append([gap + text if is_numeric else text + gap for text, gap in zip(texts, gaps, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.4f}" if cell == 0 or abs(cell) >= 1e-4 else f"{cell:.1e}"
    if isinstance(cell, datetime):
        return cell.isoformat()
    return "" if cell is None else str(cell).lower() if isinstance(cell, bool) else str(cell)


def bar(probability: float) -> str:
    eighths = round(probability * 20 * 8)
    return "█" * (eighths // 8) + " ▏▎▍▌▋▊▉"[eighths % 8].strip()


def sparkline(probabilities: Iterable[float]) -> str:
    return "".join("▁▂▃▄▅▆▇█"[min(int(probability * 8), 7)] for probability in probabilities)


def complain(kind: str, message: str) -> None:
    for line in message.split("\n"):
        print(f"{kind}: {_CONTROL.sub(' ', line)}", file=sys.stderr)


def write_files(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Write new files in a folder, each whole. None is written if one would replace a file that differs."""
    for name, data in contents.items():
        if (folder / name).exists() and read_bytes(folder / name) != data:
            raise InputError(f"{folder / name} exists, and would be replaced. Choose another folder")
    for name, data in contents.items():
        write_whole(folder / name, data)
