"""Distributions. `value(env)` maps each of the node's states to its probability, for every combination of parents."""

import itertools
from dataclasses import dataclass
from functools import reduce

import numpy as np

from oracle.chance import require
from oracle.expressions import ROUNDING, Aggregate, Piece, listed, number


class Rest(Piece):
    def text(self):
        return "rest"


def parameter(expression, env, lowest=0):
    """A weight or a gate's parameter. Not-a-number passes, for the branch that holds it may never be taken."""
    value = number(expression, env)
    require(not np.any((value < lowest) | (value > 1)), "out of range")
    for edge in (-1, 0, 1):
        require(not np.any((value != edge) & (abs(value - edge) < ROUNDING)), "rounding decides what is impossible")
    return value


def weights(expressions, env):
    """The weights of a row or a mix, with `rest` filled in, rescaled to sum to 1."""
    stated = [None if isinstance(expression, Rest) else parameter(expression, env) for expression in expressions]
    others = [weight for weight in stated if weight is not None]
    total = sum(others, np.float64(0))
    if len(others) == len(stated):
        require(not np.any(abs(total - 1) > 9e-4), "the weights do not sum to 1")
        return [weight / total for weight in stated]
    exact = reduce(np.logical_and, [weight * 64 % 1 == 0 for weight in others], total == 1)
    require(not np.any((total > 1 - ROUNDING) & ~exact), "rest is negative, or zero only after rounding")
    return [1 - total if weight is None else weight for weight in stated]


def choose(condition, then, otherwise):
    return {state: np.where(condition, then[state], otherwise[state]) for state in then}


def pairs_text(pairs, separator=", "):
    return separator.join(f"{first.text()}: {second.text()}" for first, second in pairs)


@dataclass(frozen=True)
class Row(Piece):
    entries: tuple  # of (state, weight)
    cases: int | None = None

    def text(self):
        return f"[{pairs_text(self.entries)}]" + (f" @ {self.cases}" if self.cases else "")

    def value(self, env):
        states = [state.value(env) for state, _ in self.entries]
        require(len(set(states)) == len(states), "a state is listed twice")
        assert set(states) <= set(env.states)
        stated = dict(zip(states, weights([weight for _, weight in self.entries], env), strict=True))
        return {state: stated.get(state, 0.0) for state in env.states}


class Uniform(Piece):
    def text(self):
        return "uniform"

    def value(self, env):
        return dict.fromkeys(env.states, 1 / len(env.states))


@dataclass(frozen=True)
class Same(Piece):
    term: Piece

    def text(self):
        return f"same({self.term.text()})"

    def value(self, env):
        taken = self.term.value(env)
        return {state: 1.0 * (taken == state) for state in env.states}


@dataclass(frozen=True)
class If(Piece):
    condition: Piece
    then: Piece
    otherwise: Piece

    def text(self):
        return f"if {self.condition.text()} then {self.then.text()}\nelse {self.otherwise.text()}"

    def value(self, env):
        return choose(self.condition.value(env), self.then.value(env), self.otherwise.value(env))


@dataclass(frozen=True)
class Table(Piece):
    terms: tuple
    rows: tuple  # of (pattern, distribution), where None in a pattern is `*`

    def text(self):
        rows = [
            f"{', '.join(state.text() if state else '*' for state in pattern)}: {distribution.text()}"
            for pattern, distribution in self.rows
        ]
        return f"table({listed(self.terms)}) {{\n" + "\n".join(rows) + " }"

    def value(self, env):
        taken = [term.value(env) for term in self.terms]
        result = dict.fromkeys(env.states, np.nan)
        for pattern, distribution in reversed(self.rows):
            cells = [column == state.value(env) for column, state in zip(taken, pattern, strict=True) if state]
            result = choose(reduce(np.logical_and, cells, True), distribution.value(env), result)
        return result


@dataclass(frozen=True)
class Mix(Piece):
    parts: tuple  # of (weight, distribution)

    def text(self):
        return "mix(" + pairs_text(self.parts, ",\n") + ")"

    def value(self, env):
        shares = weights([weight for weight, _ in self.parts], env)
        parts = list(zip(shares, [distribution.value(env) for _, distribution in self.parts], strict=True))
        return {state: sum(share * part[state] for share, part in parts) for state in env.states}


@dataclass(frozen=True)
class Forbid(Piece):
    distribution: Piece
    bans: tuple  # of (condition, state)

    def text(self):
        return f"forbid({self.distribution.text()};\n" + pairs_text(self.bans, ";\n") + ")"

    def value(self, env):
        row = dict(self.distribution.value(env))
        for condition, state in self.bans:
            banned = state.value(env)
            row[banned] = np.where(condition.value(env), 0.0, row[banned])
        total = sum(row.values())
        require(np.all(total > 1e-5), "nothing is left")
        return {state: probability / total for state, probability in row.items()}


@dataclass(frozen=True)
class Clause(Aggregate):
    effects: tuple

    def text(self):
        return f"{self.condition.text()}: {listed(self.effects)}"


@dataclass(frozen=True)
class Gate(Piece):
    base: Piece
    clauses: tuple

    def text(self):
        return f"{self.keyword}(" + ";\n".join(part.text() for part in (self.base, *self.clauses)) + ")"

    def causes(self, env):
        """For each binding of each clause: its Env, whether the condition holds, and the clause's effects."""
        return [
            (bound, clause.condition.value(bound), *clause.effects)
            for clause in self.clauses
            for bound in clause.envs(env)
        ]


class NoisyOr(Gate):
    keyword = "noisy_or"

    def value(self, env):
        quiet = 1 - parameter(self.base, env)
        for bound, holds, chance in self.causes(env):
            quiet = quiet * np.where(holds, 1 - parameter(chance, bound), 1.0)
        return {"false": quiet, "true": 1 - quiet}


class NoisyMax(Gate):
    keyword = "noisy_max"

    def value(self, env):
        highest = self.base.value(env)
        for bound, holds, distribution in self.causes(env):
            draw = distribution.value(bound)
            raised = dict.fromkeys(env.states, 0.0)
            for first, second in itertools.product(env.states, repeat=2):
                higher = max(first, second, key=env.states.index)
                raised[higher] = raised[higher] + highest[first] * draw[second]
            highest = choose(holds, raised, highest)
        return highest


class Cast(Gate):
    keyword = "cast"

    def value(self, env):
        baseline = parameter(self.base, env)
        positive = negative = np.float64(1)
        for bound, holds, present, absent in self.causes(env):
            strength = np.where(holds, parameter(present, bound, -1), parameter(absent, bound, -1))
            positive = positive * np.where(strength > 0, 1 - strength, 1.0)
            negative = negative * np.where(strength < 0, 1 + strength, 1.0)
        balanced = (abs(positive - negative) < ROUNDING) & (positive > 0) & (positive < 1)
        require(not np.any(balanced & (baseline % 1 == 0)), "rounding decides what is impossible")
        promoted = 1 - (1 - baseline) * positive / negative
        inhibited = baseline * negative / positive
        true = np.where(positive < negative, promoted, np.where(negative < positive, inhibited, baseline))
        return {"false": 1 - true, "true": true}
