"""Where a count stops mattering.

`min(0.9, 0.3 + 0.15 * count(…))` is the same for every count from 4 up, so its variable needs five states however
many contacts there are. Interval arithmetic finds such a cap without tabulating anything.
"""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from reasoner.language import syntax as s


class Span(NamedTuple):
    """Bounds on a value, and whether it may change with the count."""

    low: float
    high: float
    moves: bool


def cap(body: s.Node, count: s.Count, most: int, bounds: Callable[[s.Node], tuple[float, float]]) -> int:
    """The least count from 1 up, above which the body is constant. `bounds` gives those of facts and other counts."""

    def is_settled(least: int) -> bool:
        def leaf(node: s.Node) -> Span:
            return Span(least, most, True) if node == count else Span(*bounds(node), False)

        return not _span(body, leaf, numeric=False).moves

    return 1 + bisect_left(range(1, most), True, key=is_settled)


def _span(node: s.Node, leaf: Callable[[s.Node], Span], numeric: bool) -> Span:
    match node:
        case s.Number():
            return Span(node.value, node.value, False)
        case s.Count():
            return leaf(node)
        case s.Var() | s.Fact() | s.Keyword(word="dt") if numeric:
            return leaf(node)
        case s.Var() | s.Fact() | s.Random() | s.Constant() | s.Clause() | s.Compare(numeric=False):
            return Span(0, 1, False)
        case s.Compare():
            return _compared(node.symbol, _span(node.left, leaf, True), _span(node.right, leaf, True))
        case s.Unary():
            inner = _span(node.operand, leaf, node.symbol != "not")
            return _hull([float(s.OPERATORS[node.symbol](end)) for end in inner[:2]], inner.moves)
        case s.Fold():
            numeric = all(symbol not in ("and", "or") for symbol, _ in node.rest)
            result = _span(node.first, leaf, numeric)
            for symbol, operand in node.rest:
                result = _applied(symbol, result, _span(operand, leaf, numeric))
            return result
        case s.Cases():
            taken, moves = [], False
            for condition, value in (*node.branches, (s.Number(0, 1.0), node.otherwise)):
                truth = _span(condition, leaf, False)
                moves |= truth.moves
                taken += [_span(value, leaf, numeric)] if truth.high > 0 else []
                if truth.low > 0:
                    break
            return _hull([end for span in taken for end in span[:2]], moves or any(span.moves for span in taken))
    weights = node.weights if isinstance(node, s.Row | s.Mix) else ()
    if isinstance(node, s.Gate) and node.kind != "noisy_max":
        weights = (node.base,)
    spans = [_span(child, leaf, any(child is weight for weight in weights)) for child in node.children()]
    return Span(-np.inf, np.inf, any(span.moves for span in spans))


def _hull(ends: list[float], moves: bool) -> Span:
    if np.isnan(ends).any():
        return Span(-np.inf, np.inf, moves)
    return Span(min(ends), max(ends), moves and min(ends) != max(ends))


def _applied(symbol: str, a: Span, b: Span) -> Span:
    if symbol in ("min", "max") and (a.high <= b.low or b.high <= a.low):
        return a if (a.high <= b.low) == (symbol == "min") else b
    if (symbol == "/" and b.low <= 0 <= b.high) or (symbol == "^" and a.low < 0):
        return Span(-np.inf, np.inf, a.moves or b.moves)
    # Otherwise each operator is monotonic in each operand, so the extremes are at the corners.
    operator = s.OPERATORS[{"and": "min", "or": "max"}.get(symbol, symbol)]
    return _hull([float(operator(np.float64(x), y)) for x in a[:2] for y in b[:2]], a.moves or b.moves)


def _compared(symbol: str, a: Span, b: Span) -> Span:
    moves = a.moves or b.moves
    if not np.isfinite([*a[:2], *b[:2]]).all() or (symbol in ("=", "!=") and a.low <= b.high and b.low <= a.high):
        return Span(0, 1, moves)
    return _hull([float(s.COMPARISONS[symbol](x, y)) for x in a[:2] for y in b[:2]], moves)
