"""Table entries as formulas in the parameters.

A formula has only sums, products and geometric series, all with positive coefficients. The likelihood is then a power
series of that kind too, a parameter times the gradient to it is an expected count, and normalising those counts never
lowers the likelihood (Baum and Eagon, 1967).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numba import njit

from reasoner.model.arrays import Array, Flags, Floats, Ints

_SUM, _PRODUCT, _SERIES, _CONSTANT = range(4)
_MARK = -(2.0**900)
"""Tables hold only floats, so formula i is written in them as (i + 1) times this, which no model comes near."""


def marks(formulas: Ints) -> Floats:
    return (formulas.astype(float) + 1) * _MARK


def is_marked(data: Floats) -> Flags:
    return (data <= _MARK) & np.isfinite(data)


def unmarked(data: Floats) -> Ints:
    return (data / _MARK).astype(np.int64) - 1


@dataclass(frozen=True)
class Term:
    """A formula that takes part in numpy's arithmetic, as an element of an array of objects."""

    formulas: "Formulas"
    number: int

    def __add__(self, other: "Term | float") -> "Term":
        return self if other == 0 else self.formulas.joined(_SUM, self, other)

    def __mul__(self, other: "Term | float") -> "Term | float":
        return 0.0 if other == 0 else self if other == 1 else self.formulas.joined(_PRODUCT, self, other)

    def __float__(self) -> float:
        return (self.number + 1) * _MARK

    __radd__, __rmul__ = __add__, __mul__


class Formulas:
    """Numbered formulas, of which the first are the entries of the parameters themselves. Equal ones are one."""

    def __init__(self, entries: int) -> None:
        self._entries = entries
        self._numbers: dict[tuple[int, float, float], int] = {}

    def terms(self, data: Floats) -> Array:
        """A table's data, with a `Term` in place of each mark."""
        where = is_marked(data)
        if not where.any():
            return data
        objects = data.astype(object)
        objects[where] = [Term(self, number) for number in unmarked(data[where]).tolist()]
        return objects

    def joined(self, operation: int, *operands: Term | float) -> Term:
        left, right = (x.number if isinstance(x, Term) else self._numbered(_CONSTANT, x, 0) for x in operands)
        return Term(self, self._numbered(operation, left, right))

    def inverse(self, kept: Term | float, lost: Term | float) -> Term | float:
        """1 / kept, where kept + lost = 1, as the series 1 + lost + lost² + …

        Its gradient counts the draws that were thrown away, as in EM for truncated data (Dempster, Laird and Rubin,
        1977). That of a plain quotient would make counts negative.
        """
        if lost == 0 or kept == 0:
            return 1.0
        return self.joined(_SERIES, kept, lost) if isinstance(kept, Term) else 1 / kept

    def _numbered(self, operation: int, left: float, right: float) -> int:
        vars(self).pop("_program", None)
        return self._numbers.setdefault((operation, left, right), self._entries + len(self._numbers))

    @cached_property
    def _program(self) -> Floats:
        return np.array(list(self._numbers), float).reshape(-1, 3)

    def __len__(self) -> int:
        return self._entries + len(self._numbers)

    def evaluate(self, entries: Floats) -> Floats:
        """The value of every formula."""
        return _evaluate(self._program, entries) if self._numbers else entries

    def gradient(self, values: Floats, slopes: Floats) -> Floats:
        """From a gradient to the formulas, which is overwritten, to that to the entries."""
        return _backwards(self._program, values, slopes) if self._numbers else slopes


@njit(cache=True, nogil=True, error_model="numpy")
def _evaluate(program: Array, entries: Array) -> Array:
    values = np.empty(len(entries) + len(program))
    for i in range(len(entries)):
        values[i] = entries[i]
    for i in range(len(program)):
        operation, value = program[i, 0], program[i, 1]
        if operation != _CONSTANT:
            left, right = values[int(program[i, 1])], values[int(program[i, 2])]
            value = left + right if operation == _SUM else left * right if operation == _PRODUCT else 1 / left
        values[len(entries) + i] = value
    return values


@njit(cache=True, nogil=True)
def _backwards(program: Array, values: Array, slopes: Array) -> Array:
    entries = len(values) - len(program)
    for i in range(len(program) - 1, -1, -1):
        operation, left, right, slope = program[i, 0], int(program[i, 1]), int(program[i, 2]), slopes[entries + i]
        if operation == _SERIES:
            slopes[right] += slope * values[entries + i] ** 2
        elif operation != _CONSTANT:
            slopes[left] += slope * (values[right] if operation == _PRODUCT else 1.0)
            slopes[right] += slope * (values[left] if operation == _PRODUCT else 1.0)
    return slopes[:entries]
