"""Context patterns. Each extends one solution to a list of solutions.

Matching from left to right agrees with SPARQL so long as a variable that is first bound inside an OPTIONAL is not
used outside it, and a filter comes last in its group.
"""

import operator
from dataclasses import dataclass

from oracle.world import turtle

COMPARISONS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def is_variable(item):
    return isinstance(item, str) and item.startswith("?")


def group_text(patterns):
    return " ".join(pattern.text() for pattern in patterns)


def solve(patterns, world, solution):
    solutions = [solution]
    for pattern in patterns:
        solutions = [extended for partial in solutions for extended in pattern.extend(world, partial)]
    return solutions


@dataclass(frozen=True)
class Triple:
    subject: str
    predicate: str
    value: object

    def text(self):
        return f"{turtle(self.subject)} {turtle(self.predicate)} {turtle(self.value)} ."

    def extend(self, world, solution):
        found = []
        for pair in world.facts.get(self.predicate, ()):
            extended = dict(solution)
            if all(
                (extended.setdefault(wanted, actual) if is_variable(wanted) else wanted) == actual
                for wanted, actual in zip((self.subject, self.value), pair, strict=True)
            ):
                found.append(extended)
        return found


@dataclass(frozen=True)
class Optional:
    patterns: tuple

    def text(self):
        return f"OPTIONAL {{ {group_text(self.patterns)} }}"

    def extend(self, world, solution):
        return solve(self.patterns, world, solution) or [solution]


@dataclass(frozen=True)
class Union:
    patterns: tuple

    def text(self):
        return " UNION ".join(f"{{ {pattern.text()} }}" for pattern in self.patterns)

    def extend(self, world, solution):
        return [extended for pattern in self.patterns for extended in pattern.extend(world, solution)]


@dataclass(frozen=True)
class Filter:
    left: str
    symbol: str
    right: object
    by_name: bool = False

    def text(self):
        left, right = (f"STR({turtle(side)})" if self.by_name else turtle(side) for side in (self.left, self.right))
        return f"FILTER ({left} {self.symbol} {right})"

    def extend(self, world, solution):
        left, right = (solution[side] if is_variable(side) else side for side in (self.left, self.right))
        return [solution] if COMPARISONS[self.symbol](left, right) else []
