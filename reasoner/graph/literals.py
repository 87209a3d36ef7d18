"""The literals that the cells of a fact column stand for, by the range of its property."""

import re
from math import inf

import numpy as np

from reasoner.graph.columns import Column, Sheet
from reasoner.graph.terms import XSD, literal
from reasoner.graph.times import format_time, parse_times
from reasoner.graph.units import in_unit
from reasoner.model.errors import Faults, InputError

TRUTH = dict.fromkeys(["true", "yes", "y", "t", "1"], "true") | dict.fromkeys(["false", "no", "n", "f", "0"], "false")

_BITS = {"Byte": 8, "Short": 16, "Int": 32, "Long": 64}
WHOLE: dict[str, tuple[float, float]] = {
    "integer": (-inf, inf),
    "nonNegativeInteger": (0, inf),
    "positiveInteger": (1, inf),
    "nonPositiveInteger": (-inf, 0),
    "negativeInteger": (-inf, -1),
    **{name.lower(): (-(2 ** (bits - 1)), 2 ** (bits - 1) - 1) for name, bits in _BITS.items()},
    **{f"unsigned{name}": (0, 2**bits - 1) for name, bits in _BITS.items()},
}
NUMERIC = {"decimal", "double", "float", *WHOLE}
_DIGITS = re.compile(r"[-+]?[0-9]{1,300}")
_STEP = re.compile(r"([0-9]{1,8})(?:[.,]0+)?")  # POSIX seconds have more digits


def literals(
    sheet: Sheet, column: Column, kinds: list[str], unit: str, dayfirst: bool | None, faults: Faults
) -> list[list[str]]:
    """For each distinct cell its term, or none if it is at fault. `kinds` are the XSD types that it must have."""
    kind, cells = next(iter(kinds), ""), column.values
    found: list[str | InputError]
    if kind.startswith("date"):
        found = [_moment(format_time(time), kind) for time in sheet.seconds(column, dayfirst).tolist()]
    elif kind == "boolean":
        found = [TRUTH.get(cell.lower()) or InputError("true or false") for cell in cells]
    elif kind and kind not in NUMERIC:
        found = [f"{literal(cell)}^^<{XSD}{kind}>" for cell in cells]
    else:
        written = numbers = sheet.numbers(column)
        if column.unit:
            numbers = in_unit(written, column.unit, unit, f"{sheet.source}, column {column.name}")
        found = []
        for cell, value, is_as_written in zip(cells, numbers.tolist(), (numbers == written).tolist(), strict=True):
            if value == value:
                # Past 2^53 a float loses digits, which an identifier needs.
                is_long = abs(value) >= 2**53 and is_as_written and _DIGITS.fullmatch(cell)
                found.append(_number(int(cell) if is_long else value, kinds))
            elif not kind and cell.lower() in ("true", "false"):
                found.append(cell.lower())
            else:
                found.append(InputError("a number") if kind or unit else literal(cell))
    for code in [code for code, term in enumerate(found) if not isinstance(term, str)][: Faults.SHOWN]:
        faults.add(InputError(f"{sheet.cell(column, code)}: '{cells[code]}' is not {found[code]}"))
    return [[term] if isinstance(term, str) else [] for term in found]


def lifetime_ends(sheet: Sheet, column: Column, dayfirst: bool | None) -> list[list[str]]:
    """For each distinct cell of a column `from` or `until`, a step or a timestamp."""
    terms = [step[1] if (step := _STEP.fullmatch(cell)) else "" for cell in column.values]
    if codes := [code for code, term in enumerate(terms) if not term]:
        texts = [column.values[code] for code in codes]
        times = parse_times(texts, lambda i: sheet.cell(column, codes[i]), dayfirst, column.unit)
        for code, time in zip(codes, times.tolist(), strict=True):
            terms[code] = str(_moment(format_time(time), "dateTime"))
    return [[term] for term in terms]


def _moment(text: str, kind: str) -> str | InputError:
    if kind != "date":
        return f'"{text}"^^<{XSD}dateTime>'
    day, _, time = text.partition("T")
    return f'"{day}"^^<{XSD}date>' if time == "00:00:00Z" else InputError("a date without a time of day")


def _number(value: float, kinds: list[str]) -> str | InputError:
    for kind in kinds:
        if kind in WHOLE and (value % 1 or not WHOLE[kind][0] <= value <= WHOLE[kind][1]):
            return InputError(f"a whole number of the type xsd:{kind}")
    if kinds and kinds[0] in ("double", "float"):
        return f'"{value!r}"^^<{XSD}{kinds[0]}>'
    return str(value) if isinstance(value, int) else np.format_float_positional(value, trim="-")
