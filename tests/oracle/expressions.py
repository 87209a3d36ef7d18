"""Terms, conditions and arithmetic.

`value(env)` answers for every combination of the parents' states at once: each parent is an array of its state names
along an axis of its own, and numpy broadcasts the rest. Every branch is evaluated, so every term becomes a parent.
"""

import itertools
from dataclasses import dataclass, fields, replace
from functools import cached_property, reduce
from typing import ClassVar

import numpy as np

from oracle.chance import require
from oracle.contexts import COMPARISONS

IF, OR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(10)
ROUNDING = 1e-9


@dataclass(frozen=True)
class Env:
    """All that a piece of a resident can see at one ground node."""

    theory: object
    parents: object
    states: tuple
    solutions: list
    binding: dict
    step: int | None
    latest: int | None


def pieces_in(item):
    if isinstance(item, Piece):
        return item.pieces
    return [piece for part in item for piece in pieces_in(part)] if isinstance(item, tuple) else []


@dataclass(frozen=True)
class Piece:
    precedence: ClassVar[int] = ATOM

    @cached_property
    def pieces(self):
        """This piece and all those inside it."""
        return [self, *pieces_in(tuple(getattr(self, field.name) for field in fields(self)))]

    @cached_property
    def variables(self):
        return sorted({piece.name for piece in self.find(Var)})

    @cached_property
    def _found(self):
        return {}

    def find(self, kind):
        if kind not in self._found:
            self._found[kind] = [piece for piece in self.pieces if isinstance(piece, kind)]
        return self._found[kind]

    def operand(self, precedence):
        return self.text() if self.precedence >= precedence else f"({self.text()})"


def listed(pieces):
    return ", ".join(piece.text() for piece in pieces)


@dataclass(frozen=True)
class Name(Piece):
    """An individual or a state."""

    name: str

    def text(self):
        return self.name

    def value(self, env):
        return self.name


@dataclass(frozen=True)
class Var(Piece):
    name: str

    def text(self):
        return self.name

    def value(self, env):
        return env.binding[self.name]


@dataclass(frozen=True)
class Number(Piece):
    number: float

    def text(self):
        return f"{self.number:g}"

    def value(self, env):
        return self.number


class Dt(Piece):
    def text(self):
        return "dt"

    def value(self, env):
        return env.theory.step_seconds


class Now(Piece):
    def text(self):
        return "t"

    def value(self, env):
        return env.step


class Latest(Piece):
    def text(self):
        return "latest"

    def value(self, env):
        return env.latest


@dataclass(frozen=True)
class Lag(Piece):
    steps: Piece

    def text(self):
        return f"t{' - ' if isinstance(self.steps, Fact) else '-'}{self.steps.text()}"

    def value(self, env):
        return env.step - self.steps.value(env)


def of_whichever(arguments, look_up):
    """Look up whichever entities the arguments take."""
    if all(isinstance(argument, str) for argument in arguments):
        return look_up(tuple(arguments))
    result = None
    for entities in itertools.product(*(np.unique(argument).tolist() for argument in arguments)):
        taken = reduce(np.logical_and, map(COMPARISONS["="], arguments, entities))
        found = look_up(entities)
        result = np.where(taken, found, found if result is None else result)
    return result


@dataclass(frozen=True)
class Fact(Piece):
    name: str
    argument: Piece

    def text(self):
        return f"{self.name}({self.argument.text()})"

    def value(self, env):
        return of_whichever([self.argument.value(env)], lambda entities: env.theory.world.fact(self.name, *entities))


@dataclass(frozen=True)
class Term(Piece):
    """A random term. A fixed step is a Number."""

    variable: object
    arguments: tuple = ()
    step: Piece | None = None

    def text(self):
        return f"{self.variable.name}({listed(self.arguments + ((self.step,) if self.step else ()))})"

    def value(self, env):
        step = self.step.value(env) if self.step else None
        arguments = [argument.value(env) for argument in self.arguments]
        return of_whichever(arguments, lambda entities: env.parents.read(self, entities, step))


@dataclass(frozen=True)
class IsTrue(Piece):
    term: Piece

    def text(self):
        return self.term.text()

    def value(self, env):
        return np.asarray(self.term.value(env) == "true")


@dataclass(frozen=True)
class CompareStates(Piece):
    left: Piece
    symbol: str
    right: Piece
    order: tuple = ()
    precedence = COMPARISON

    def text(self):
        return f"{self.left.text()} {self.symbol} {self.right.text()}"

    def value(self, env):
        sides = [np.asarray(side.value(env)) for side in (self.left, self.right)]
        if self.symbol not in ("=", "!="):
            sides = [sum(rank * (side == state) for rank, state in enumerate(self.order)) for side in sides]
        return COMPARISONS[self.symbol](*sides)


@dataclass(frozen=True)
class CompareNumbers(Piece):
    left: Piece
    symbol: str
    right: Piece
    precedence = COMPARISON

    def text(self):
        return f"{self.left.operand(SUM)} {self.symbol} {self.right.operand(SUM)}"

    def value(self, env):
        left, right = number(self.left, env), number(self.right, env)
        require(np.all((left == right) | (abs(left - right) > ROUNDING)), "rounding decides a comparison")
        return COMPARISONS[self.symbol](left, right)


@dataclass(frozen=True)
class Not(Piece):
    condition: Piece
    precedence = NOT

    def text(self):
        return f"not {self.condition.operand(NOT)}"

    def value(self, env):
        return np.logical_not(self.condition.value(env))


@dataclass(frozen=True)
class Junction(Piece):
    word: str
    conditions: tuple

    @property
    def precedence(self):
        return AND if self.word == "and" else OR

    def text(self):
        return f" {self.word} ".join(condition.operand(self.precedence + 1) for condition in self.conditions)

    def value(self, env):
        join = np.logical_and if self.word == "and" else np.logical_or
        return reduce(join, [condition.value(env) for condition in self.conditions])


@dataclass(frozen=True)
class Aggregate(Piece):
    condition: Piece

    def bindings(self, solutions):
        """The distinct bindings of the variables mentioned, among the solutions that bind them all."""
        distinct = dict.fromkeys(
            tuple((name, solution[name]) for name in self.variables)
            for solution in solutions
            if all(name in solution for name in self.variables)
        )
        return [dict(binding) for binding in distinct]

    def envs(self, env):
        """An Env for each binding, but for those that would fall before step 0."""
        envs = [replace(env, binding=binding) for binding in self.bindings(env.solutions)]
        return [bound for bound in envs if all(lag.value(bound) >= 0 for lag in self.find(Lag))]

    def truths(self, env):
        return [self.condition.value(bound) for bound in self.envs(env)]


class Any(Aggregate):
    def text(self):
        return f"any({self.condition.text()})"

    def value(self, env):
        return reduce(np.logical_or, self.truths(env), np.False_)


class All(Aggregate):
    def text(self):
        return f"all({self.condition.text()})"

    def value(self, env):
        return reduce(np.logical_and, self.truths(env), np.True_)


class Count(Aggregate):
    def text(self):
        return f"count({self.condition.text()})"

    def value(self, env):
        return sum(self.truths(env), 0.0)


def number(expression, env):
    return np.asarray(expression.value(env), dtype=float)


@dataclass(frozen=True)
class Arithmetic(Piece):
    left: Piece
    symbol: str
    right: Piece
    OPERATIONS: ClassVar = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "^": np.power}

    @property
    def precedence(self):
        return {"+": SUM, "-": SUM, "*": PRODUCT, "/": PRODUCT, "^": POWER}[self.symbol]

    def text(self):
        left, right = (ATOM, SIGN) if self.symbol == "^" else (self.precedence, self.precedence + 1)
        return f"{self.left.operand(left)} {self.symbol} {self.right.operand(right)}"

    def value(self, env):
        left, right = number(self.left, env), number(self.right, env)
        require(self.symbol != "^" or not np.any((left == 0) & (right == 0)), "0 ^ 0")
        return self.OPERATIONS[self.symbol](left, right)


@dataclass(frozen=True)
class Negative(Piece):
    expression: Piece
    precedence = SIGN

    def text(self):
        return f"-{self.expression.operand(POWER)}"

    def value(self, env):
        return -number(self.expression, env)


@dataclass(frozen=True)
class Call(Piece):
    function: str
    arguments: tuple

    def text(self):
        return f"{self.function}({listed(self.arguments)})"

    def value(self, env):
        values = [number(argument, env) for argument in self.arguments]
        if self.function == "exp":
            return np.exp(*values)
        return reduce(np.minimum if self.function == "min" else np.maximum, values)


@dataclass(frozen=True)
class IfNumber(Piece):
    condition: Piece
    then: Piece
    otherwise: Piece
    precedence = IF

    def text(self):
        return f"if {self.condition.text()} then {self.then.text()} else {self.otherwise.text()}"

    def value(self, env):
        return np.where(self.condition.value(env), number(self.then, env), number(self.otherwise, env))
