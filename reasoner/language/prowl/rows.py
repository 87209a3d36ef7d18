"""From the assignments of a script to a row.

Values are kept as weighted sums, so that `a = x, b = 1 - a` is seen to need no rescaling, whatever x is.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import reduce
from math import isfinite, nan

from reasoner.language import syntax as s
from reasoner.language.prowl.mtheory import Refusal, spelt
from reasoner.language.prowl.script import Block, Cardinality
from reasoner.model.errors import listing, suggest

_LEAST_SUM = 0.99995
_LENGTH = 100_000
_WIDTH = 90


@dataclass(frozen=True)
class Sum:
    """`constant` plus the weighted `parts`, which are text. `at_zero` is the value while every count is 0."""

    constant: Fraction = Fraction(0)
    parts: Mapping[str, Fraction] = field(default_factory=dict)
    at_zero: float = 0.0

    @classmethod
    def number(cls, value: float) -> "Sum":
        if not isfinite(value):
            raise Refusal("a number is too large")
        return cls(Fraction(repr(value)), {}, value)

    @classmethod
    def of(cls, text: str, at_zero: float = 0.0) -> "Sum":
        if len(text) > _LENGTH:
            raise Refusal(f"a value, written out, is longer than the limit of {_LENGTH:,} characters")
        return cls(Fraction(0), {text: Fraction(1)}, at_zero)

    def __add__(self, other: "Sum") -> "Sum":
        weights = {text: self.parts.get(text, 0) + other.parts.get(text, 0) for text in {**self.parts, **other.parts}}
        parts = {text: Fraction(weight) for text, weight in weights.items() if weight}
        return Sum(self.constant + other.constant, parts, self.at_zero + other.at_zero)

    def __sub__(self, other: "Sum") -> "Sum":
        return self + other * Sum.number(-1)

    def __mul__(self, other: "Sum") -> "Sum":
        if self.parts and other.parts:
            return Sum.of(f"({self}) * ({other})", self.at_zero * other.at_zero)
        varying, fixed = (self, other) if self.parts else (other, self)
        parts = {text: _tidy(weight * fixed.constant) for text, weight in varying.parts.items() if fixed.constant}
        return Sum(_tidy(varying.constant * fixed.constant), parts, self.at_zero * other.at_zero)

    def __truediv__(self, other: "Sum") -> "Sum":
        reciprocal = 1 / other.at_zero if other.at_zero else nan
        if other.parts:
            return Sum.of(f"({self}) / ({other})", self.at_zero * reciprocal)
        if not other.constant:
            raise Refusal("this divides by zero")
        return self * Sum(1 / other.constant, {}, reciprocal)

    def __str__(self) -> str:
        pieces = [(self.constant, _digits(abs(self.constant)))] * bool(self.constant or not self.parts)
        pieces += [(w, text if abs(w) == 1 else f"{_digits(abs(w))} * {text}") for text, w in self.parts.items()]
        return " ".join(f"{'-' if weight < 0 else '+'} {text}" for weight, text in pieces).removeprefix("+ ")


def _tidy(number: Fraction) -> Fraction:
    """Repeated products would otherwise grow without limit."""
    if abs(number) > 10**100:
        raise Refusal("a number is too large")
    return number if number.denominator < 10**30 else Fraction(float(number))


def _digits(number: Fraction) -> str:
    return repr(float(number)).removesuffix(".0")


def _extreme(word: str, *values: Sum) -> Sum:
    pick = min if word == "min" else max
    at_zero = pick(value.at_zero for value in values)
    if any(value.parts for value in values):
        return Sum.of(f"{word}({', '.join(map(str, values))})", at_zero)
    return Sum(pick(value.constant for value in values), {}, at_zero)


_OPERATORS = {"+": Sum.__add__, "-": Sum.__sub__, "*": Sum.__mul__, "/": Sum.__truediv__}


@dataclass
class Scope:
    """What a block sees: the local variables of the blocks around it, and the counts of their conditions."""

    states: Sequence[str]
    count: Callable[[tuple[str, ...]], Sum]
    variables: dict[str, Sum] = field(default_factory=dict)

    def assign(self, block: Block) -> dict[str, Sum]:
        """Set the block's local variables, and return the values of its states."""
        listed: dict[str, Sum] = {}
        for assignment in block.assignments:
            try:
                value = self._value(assignment.value, listed)
            except Refusal as refusal:
                raise Refusal(str(refusal), assignment.at if refusal.at is None else refusal.at) from None
            if not (state := spelt(assignment.name, self.states)):
                self.variables[assignment.name] = value
            elif block.branches:
                raise Refusal(f"only local variables may come before an 'if', but {state} is a state", assignment.at)
            elif value.constant < 0 and not value.parts:
                raise Refusal(f"the value of {state} is negative: {float(value.constant):g}", assignment.at)
            else:
                listed.setdefault(state, value)
        return listed

    def _value(self, node: s.Node, listed: Mapping[str, Sum]) -> Sum:
        match node:
            case s.Number():
                return Sum.number(node.value)
            case Cardinality():
                return self.count(node.varset)
            case s.Unary():
                return Sum() - self._value(node.operand, listed)
            case s.Fold():
                result = self._value(node.first, listed)
                for symbol, operand in node.rest:
                    result = _OPERATORS[symbol](result, self._value(operand, listed))
                return result
            case s.Call():
                if node.name.lower() not in ("min", "max"):
                    raise Refusal(f"{node.name} is not MIN, MAX or CARDINALITY, and plug-ins cannot be run", node.at)
                if len(node.arguments) != 2:
                    raise Refusal(f"{node.name} takes two numbers", node.at)
                return _extreme(node.name.lower(), *(self._value(part, listed) for part in node.arguments))
        assert isinstance(node, s.Name)
        if node.text in self.variables:
            return self.variables[node.text]
        if (state := spelt(node.text, self.states)) in listed:
            return listed[str(state)]
        hint = "" if state else suggest(node.text, [*self.variables, *listed])
        raise Refusal(f"{node.text} is used before it is assigned{hint}", node.at)

    def row(self, block: Block, word: Callable[[str], str]) -> str:
        """Unlisted states share what is left of 1, and then the row is rescaled."""
        listed, one = self.assign(block), Sum.number(1)
        if not listed:
            first = block.assignments[0].name
            cause = f"this block assigns none of the states, which are {listing(self.states)}"
            raise Refusal(cause + suggest(first, self.states), block.at)
        total, unlisted = reduce(Sum.__add__, listed.values()), len(self.states) - len(listed)
        if not unlisted and total.at_zero < _LEAST_SUM:
            raise Refusal(f"this block lists every state, but they sum to {total.at_zero:g}, not 1", block.at)
        share = _extreme("max", Sum(), one - total) / Sum.number(unlisted or 1)
        divisor = _extreme("max", one, total) if unlisted else _extreme("max", total, Sum() - total)
        if not (divisor.parts or divisor.constant):
            return "uniform"
        weights = {state: listed[state] / divisor if state in listed else share for state in self.states}
        entries = [f"{word(state)}: {weight}" for state, weight in weights.items() if weight.parts or weight.constant]
        text = "[" + (", " if sum(map(len, entries)) < _WIDTH else ",\n ").join(entries) + "]"
        if unlisted or not total.parts:
            return text
        are_zero = " and ".join(f"{value} = 0" for value in listed.values())
        return f"if {are_zero} then uniform\nelse {text}"
