"""The tree of a resident. Parsing gives `Name` and `Call`; resolving replaces them with what they mean.

Nodes compare by content, not by position, so that a term written twice is one parent.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from reasoner.model.arrays import Array

if TYPE_CHECKING:
    from reasoner.language.states import States
    from reasoner.language.theory import Variable


@dataclass(frozen=True)
class Node:
    at: int = field(compare=False, repr=False)

    def children(self) -> Iterator["Node"]:
        waiting = list(vars(self).values())
        while waiting:
            part = waiting.pop()
            if isinstance(part, Node):
                yield part
            elif isinstance(part, tuple):
                waiting += part

    def walk(self, into_aggregates: bool = True) -> Iterator["Node"]:
        yield self
        if into_aggregates or not isinstance(self, Count | Clause):
            for child in self.children():
                yield from child.walk(into_aggregates)

    def mentions(self) -> tuple[str, ...]:
        """The ?variables in this node."""
        return tuple(sorted({node.name for node in self.walk() if isinstance(node, Var)}))


@dataclass(frozen=True)
class Name(Node):
    text: str


@dataclass(frozen=True)
class Call(Node):
    name: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Var(Node):
    name: str


@dataclass(frozen=True)
class Number(Node):
    value: float


@dataclass(frozen=True)
class Keyword(Node):
    word: Literal["dt", "rest", "uniform", "latest", "*"]


@dataclass(frozen=True)
class Lag(Node):
    """The step `t - amount`."""

    amount: Node

    @property
    def is_zero(self) -> bool:
        return self.amount == Number(0, 0.0)


@dataclass(frozen=True)
class Constant(Node):
    term: str


@dataclass(frozen=True)
class Fact(Node):
    property: str
    subject: Node


@dataclass(frozen=True)
class Random(Node):
    variable: "Variable"
    entities: tuple[Node, ...]
    step: Node | None


@dataclass(frozen=True)
class Unary(Node):
    symbol: str
    operand: Node


@dataclass(frozen=True)
class Fold(Node):
    """Operators applied from left to right. A long sum or conjunction stays flat."""

    first: Node
    rest: tuple[tuple[str, Node], ...]


@dataclass(frozen=True)
class Function(Node):
    name: str
    arguments: tuple[Node, ...]


@dataclass(frozen=True)
class Compare(Node):
    """Compares positions among `states` if those are given, else numbers if `numeric`, else the terms themselves."""

    symbol: str
    left: Node
    right: Node
    states: "States | None" = None
    numeric: bool = False


@dataclass(frozen=True)
class Count(Node):
    condition: Node


@dataclass(frozen=True)
class Cases(Node):
    """An if-else chain, of numbers or of distributions."""

    branches: tuple[tuple[Node, Node], ...]
    otherwise: Node


@dataclass(frozen=True)
class Row(Node):
    states: tuple[Node, ...]
    weights: tuple[Node, ...]
    cases: float | None = None


@dataclass(frozen=True)
class Same(Node):
    term: Node


@dataclass(frozen=True)
class Lookup(Node):
    """`table`: the first row whose states match the terms'."""

    terms: tuple[Node, ...]
    rows: tuple[tuple[tuple[Node, ...], Node], ...]


@dataclass(frozen=True)
class Mix(Node):
    weights: tuple[Node, ...]
    parts: tuple[Node, ...]


@dataclass(frozen=True)
class Forbid(Node):
    base: Node
    bans: tuple[tuple[Node, Node], ...]


@dataclass(frozen=True)
class Clause(Node):
    condition: Node
    effects: tuple[Node, ...]


@dataclass(frozen=True)
class Gate(Node):
    kind: Literal["noisy_or", "noisy_max", "cast"]
    base: Node
    clauses: tuple[Clause, ...]


@dataclass(frozen=True)
class Definition(Node):
    head: Call
    main: Node
    initial: Node | None


# Truth is 0 or 1, or NaN where it rests on an undefined number. As in Kleene's logic, `false and NaN` is false.
OPERATORS: dict[str, Callable[..., Array]] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": lambda a, b: np.where(b == 0, np.nan, np.divide(a, b)),
    "^": np.power,
    "min": np.minimum,
    "max": np.maximum,
    "neg": np.negative,
    "exp": np.exp,
    "not": lambda a: 1 - a,
    "and": lambda a, b: np.where((a == 0) | (b == 0), 0.0, a * b),
    "or": lambda a, b: np.where((a == 1) | (b == 1), 1.0, a + b),
}
COMPARISONS: dict[str, Callable[..., Array]] = {
    "=": np.equal,
    "!=": np.not_equal,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
}
