"""What the facts alone decide about a formula: for each solution of its context, whose readings it takes."""

from dataclasses import dataclass

import numpy as np

from reasoner.graph.store import UNBOUND
from reasoner.graph.terms import plain
from reasoner.grounding.timeline import LAST_STEP
from reasoner.grounding.world import FactFault, World
from reasoner.language import syntax as s
from reasoner.language.theory import Formula, Variable
from reasoner.model.arrays import Floats, Ints, distinct


@dataclass(frozen=True)
class Input:
    """A term that stands for readings, with an entry for each binding."""

    term: s.Random
    subjects: Ints
    lags: Ints | None  # None if it does not move with t
    step: int  # the fixed one, which is 0 without time

    @property
    def variable(self) -> Variable:
        return self.term.variable


class Bindings:
    """The solutions that have all the facts that a formula needs, and a node for its result.

    `subjects` are those of the result, `first` and `last` its lifetime, and `numbers` the values of facts.
    """

    def __init__(self, world: World, formula: Formula, rivals: list[Formula]) -> None:
        self._world, self._formula = world, formula
        self._columns, self._count = _solutions(world, formula, {*formula.head, *formula.body.mentions()})
        variable, subjects = formula.variable, self._subjects(tuple(s.Var(0, name) for name in formula.head))
        is_kept = np.ones(self._count, bool) if variable.is_input else world.definers(variable, subjects) >= 0
        for rival in rivals:
            columns, count = _solutions(world, rival, set(rival.head))
            is_kept &= ~np.isin(subjects, world.subjects([columns[name] for name in rival.head], count))
        self._keep(np.flatnonzero(is_kept))
        for fact in (node for node in formula.body.walk() if isinstance(node, s.Fact)):
            self._keep(np.flatnonzero(self._terms(fact) != UNBOUND))

        self.subjects = self._subjects(tuple(s.Var(0, name) for name in formula.head))
        self.first, self.last = world.lifetimes(variable, self.subjects)
        self.inputs = [self._input(term) for term in formula.readings]
        self.numbers: dict[s.Node, Floats] = {}
        self._read_numbers(formula.body)

    def __len__(self) -> int:
        return self._count

    def _keep(self, rows: Ints) -> None:
        self._columns, self._count = {name: column[rows] for name, column in self._columns.items()}, len(rows)

    def _subjects(self, entities: tuple[s.Node, ...]) -> Ints:
        return self._world.subjects(list(map(self._terms, entities)), self._count)

    def _terms(self, node: s.Node) -> Ints:
        """UNBOUND where a fact is missing."""
        if isinstance(node, s.Var):
            return self._columns[node.name]
        if isinstance(node, s.Constant):
            return np.repeat(self._world.graph.terms.number([node.term]), self._count)
        assert isinstance(node, s.Fact)
        owners, values = self._terms(node.subject), np.full(self._count, UNBOUND)
        has_one = self._world.has_fact(node.property, owners)
        try:
            values[has_one] = self._world.fact(node.property, owners[has_one])
        except FactFault as fault:
            raise self._formula.source.error(node.at, str(fault)) from None
        return values

    def _amounts(self, node: s.Node) -> Floats:
        terms, graph = self._terms(node), self._world.graph
        false, true = graph.terms.number(["false", "true"])
        numbers = np.where(terms == true, 1.0, np.where(terms == false, 0.0, graph.numbers(terms)))
        for term in terms[np.isnan(numbers)][:1]:
            what = plain(node.property) if isinstance(node, s.Fact) else f"?{node.mentions()[0]}"
            raise self._formula.source.error(node.at, f"{what} is {self._world.term_name(term)}, which is not a number")
        return numbers

    def _read_numbers(self, node: s.Node) -> None:
        if isinstance(node, s.Var | s.Fact):
            self.numbers[node] = self._amounts(node)
        elif not isinstance(node, s.Random):
            for child in node.children():
                self._read_numbers(child)

    def _input(self, term: s.Random) -> Input:
        subjects = self._subjects(term.entities)
        if not isinstance(term.step, s.Lag):
            return Input(term, subjects, None, int(term.step.value) if isinstance(term.step, s.Number) else 0)
        amount = term.step.amount
        lags = np.full(self._count, amount.value) if isinstance(amount, s.Number) else self._amounts(amount)
        for lag in lags[(lags < 0) | (lags % 1 != 0)][:1]:
            raise self._formula.source.error(amount.at, f"a lag is a whole number of steps from 0 up, not {lag:g}")
        return Input(term, subjects, np.minimum(lags, LAST_STEP + 1).astype(np.int64), 0)


def _solutions(world: World, formula: Formula, wanted: set[str]) -> tuple[dict[str, Ints], int]:
    """The distinct solutions that bind all these variables, and how many there are."""
    names = sorted(wanted)
    found = world.join(formula.fragment.context, names)
    rows = distinct(*found)[0]
    rows = rows[np.all([column[rows] != UNBOUND for column in found], axis=0)]
    return {name: column[rows] for name, column in zip(names, found, strict=False)}, len(rows)
