"""The arithmetic of a formula, on columns of numbers."""

from collections.abc import Mapping

import numpy as np

from reasoner.language import syntax as s
from reasoner.language.functions import ELAPSED, FUNCTIONS
from reasoner.model.arrays import Floats

_DIGITS = 13


def evaluate(body: s.Node, values: Mapping[s.Node, Floats], count: int, dt: float = 0.0) -> Floats:
    """`values` has a column for each reading and fact. A row whose result is undefined is not finite."""
    with np.errstate(all="ignore"):
        return _rounded(_value(body, values, count, dt))


def _value(node: s.Node, values: Mapping[s.Node, Floats], count: int, dt: float) -> Floats:
    def value(part: s.Node) -> Floats:
        return _value(part, values, count, dt)

    match node:
        case s.Number():
            return np.full(count, node.value)
        case s.Keyword():
            return np.full(count, dt)
        case s.Function() if node.name != ELAPSED:
            return FUNCTIONS[node.name].apply(*map(value, node.arguments))
        case s.Unary():
            return s.OPERATORS[node.symbol](value(node.operand))
        case s.Fold():
            result = value(node.first)
            for symbol, operand in node.rest:
                result = s.OPERATORS[symbol](result, value(operand))
            return result
        case s.Compare():
            left, right = _rounded(value(node.left)), _rounded(value(node.right))
            return np.where(np.isnan(left) | np.isnan(right), np.nan, s.COMPARISONS[node.symbol](left, right))
        case s.Cases():
            result = value(node.otherwise)
            for condition, then in reversed(node.branches):
                holds = value(condition)
                result = np.where(holds == 1, value(then), np.where(holds == 0, result, np.nan))
            return result
    return values[node]


def _rounded(numbers: Floats) -> Floats:
    """To 13 digits, so that a result that is on a band's edge in decimals is on it in floats too."""
    scale = 10.0 ** np.clip(_DIGITS - np.ceil(np.log10(np.abs(numbers))), 0, 22)
    return np.where(np.abs(numbers) < 1e-9, numbers, np.rint(numbers * scale) / scale) + 0.0
