"""The terms of a resident: ?variables, facts, parents and uncertain references."""

import numpy as np

from reasoner.graph.terms import plain
from reasoner.grounding.algebra import Algebra, Axis, Table, side_by_side
from reasoner.grounding.frame import Frame
from reasoner.grounding.world import FactFault, key_of
from reasoner.language import syntax as s
from reasoner.language.states import States
from reasoner.language.theory import is_lagged
from reasoner.model.arrays import Array, Flags, Floats, Ints


class Terms(Algebra):
    def __init__(self, frame: Frame) -> None:
        super().__init__(frame)
        self.world, self.graph = frame.grounder.world, frame.grounder.world.graph
        self._identities: dict[s.Node, Table] = {}
        self._parents: dict[s.Random, Axis] = {}

    def identity(self, node: s.Node) -> Table:
        """The number of the RDF term that a node stands for."""
        if node not in self._identities:
            match node:
                case s.Constant():
                    table = Table.constant(self.graph.terms.number([node.term]))
                case s.Var():
                    table = Table.by_row(self.frame.column(node))
                case s.Random():
                    table = Table.over(self.parent(node), self.graph.terms.number(node.variable.states.terms))
                case _:
                    assert isinstance(node, s.Fact)
                    table = self._fact(node)
            self._identities[node] = table
        return self._identities[node]

    def _fact(self, node: s.Fact) -> Table:
        subjects = self.identity(node.subject)
        try:
            values = self.world.fact(node.property, subjects.data.astype(np.int64).ravel())
        except FactFault as fault:
            row, _ = subjects.first(subjects.data == subjects.data.flat[fault.row])
            raise self.frame.error(node, row, str(fault), self._rows(subjects, fault.likewise)) from None
        # Entities differ far more often than their facts do, and equal facts should share a table.
        kinds = Table.by_row(values.reshape(len(subjects.data), -1))
        data = kinds.data.reshape(-1, *subjects.data.shape[1:])
        return Table(subjects.axes, data, None if kinds.kind is None else kinds.kind[subjects.kinds(len(self.frame))])

    def _rows(self, table: Table, marked: Flags | None) -> Flags | None:
        """The rows of the frame whose part of a table has a marked entry."""
        return None if marked is None else marked.reshape(len(table.data), -1).max(axis=1)[table.kinds(len(self.frame))]

    def _read(self, node: s.Node, values: Floats, wanted: str) -> Table:
        """A term's table with these values in place of its terms. NaN marks a term that will not do."""
        terms = self.identity(node)
        if np.isnan(values).any():
            row, (term,) = terms.first(np.isnan(values))
            what = (
                f"?{node.name}"
                if isinstance(node, s.Var)
                else plain(node.property)
                if isinstance(node, s.Fact)
                else "it"
            )
            raise self.frame.error(
                node,
                row,
                f"{what} is {self.world.term_name(term)}, which is not {wanted}",
                self._rows(terms, np.isnan(values)),
            )
        return Table(terms.axes, values, terms.kind)

    def amount(self, node: s.Node) -> Table:
        return self._read(node, self.graph.numbers(self.identity(node).data), "a number")

    def position(self, node: s.Node, states: States, wanted: str) -> Table:
        """Which of the states a node stands for."""
        if isinstance(node, s.Constant):
            return Table.constant(states.positions[node.term])
        terms = self.identity(node).data
        found, place = np.unique(terms, return_inverse=True)
        positions = [states.positions.get(text, np.nan) for text in self.graph.texts(found.astype(np.int64))]
        return self._read(node, np.array(positions, float)[place].reshape(terms.shape), wanted)

    def rank(self, node: s.Node) -> Table:
        """What `<` compares: a number, or an individual's mebn:rank."""
        terms, ranks = self.identity(node).data, self.world.vocabulary.ranks | {"false": 0.0, "true": 1.0}
        values = self.graph.numbers(terms)
        others = np.isnan(values)
        values[others] = [ranks.get(text, np.nan) for text in self.graph.texts(terms[others].astype(np.int64))]
        return self._read(node, values, "a number and has no mebn:rank")

    def steps(self, node: s.Random) -> Ints:
        """The step of a random term in each row. It is negative where a lag falls before step 0."""
        rows = len(self.frame)
        match node.step:
            case s.Lag(amount=s.Number(value=lag)):
                return self.frame.steps - int(lag)
            case s.Lag(amount=amount):
                lags = self.amount(amount)
                is_whole = (lags.data >= 0) & (lags.data % 1 == 0)
                lags = self._read(amount, np.where(is_whole, lags.data, np.nan), "a whole number of steps from 0 up")
                return self.frame.steps - np.minimum(lags.data[lags.kinds(rows), 0], 2**40).astype(np.int64)
            case s.Number(value=step):
                return np.full(rows, int(step))
            case s.Keyword():
                if self.grounder.latest is None:
                    raise self.frame.error(
                        node.step, 0, "`latest` has no meaning until there is a finding at some step"
                    )
                return np.full(rows, self.grounder.latest)
        return np.zeros(rows, np.int64)

    def too_early(self, node: s.Node, into_aggregates: bool) -> Array:
        """The rows in which a lagged term of this node falls before step 0, or the first step of the row's subject."""
        early = np.zeros(len(self.frame), bool)
        for term in node.walk(into_aggregates) if len(self.frame) else ():
            if isinstance(term, s.Random) and is_lagged(term):
                early |= self.steps(term) < self.frame.births
        return early

    def before_parents(self, node: s.Node) -> Flags:
        """The rows in which a lagged term outside the aggregates falls before the first step of its own entities."""
        early = np.zeros(len(self.frame), bool)
        for term in node.walk(into_aggregates=False) if self.world.lives else ():
            if isinstance(term, s.Random) and is_lagged(term):
                early |= self.steps(term) < self._lifetimes(term)[0]
        return early

    def out_of_life(self, node: s.Node) -> Flags:
        """The rows in which a term of this node falls outside the lifetime of one of its entities."""
        outside = np.zeros(len(self.frame), bool)
        for term in node.walk() if self.world.lives and len(self.frame) else ():
            if isinstance(term, s.Random) and term.variable.timed:
                steps, (first, last) = self.steps(term), self._lifetimes(term)
                outside |= (steps < first) | (steps > last)
        return outside

    def _lifetimes(self, term: s.Random) -> tuple[Ints, Ints]:
        """What the entities of a term have in common. An uncertain reference needs all its candidates regardless."""
        rows = len(self.frame)
        certain = (part for part in term.entities if not any(isinstance(inner, s.Random) for inner in part.walk()))
        columns = [table.data[table.kinds(rows), 0].astype(np.int64) for table in map(self.identity, certain)]
        return self.world.lives.shared(columns, rows, term.variable.clock)

    def parent(self, node: s.Random) -> Axis:
        if node not in self._parents:
            rows, variable, steps = len(self.frame), node.variable, self.steps(node)
            entities = self.dense(
                side_by_side, *map(self.identity, node.entities) if node.entities else [Table.constant(0)]
            )
            count = entities.combinations
            self.reserve(rows * count * 16 * bool(entities.axes))
            columns = entities.data[entities.kinds(rows)].reshape(rows * count, -1).astype(np.int64).T
            keys = key_of(self.world.subjects(list(columns[: variable.arity]), rows * count), np.repeat(steps, count))
            candidates = self.grounder.nodes(
                variable, keys, lambda row, why: self.frame.error(node, row // count, f"the parent {why}")
            )
            for selector in reversed(entities.axes):
                candidates = self._select(selector, candidates.reshape(rows, -1, selector.size), len(variable.states))
            self._parents[node] = Axis(candidates.ravel(), len(variable.states))
        return self._parents[node]

    def _select(self, selector: Axis, candidates: Ints, states: int) -> Ints:
        """The candidate, along the last axis, that the selector picks: the end of a chain of two-way switches."""
        rows, chains, options = candidates.shape
        if options == 1:
            return candidates[..., 0]
        # Switch k takes its candidate if the selector is k, else the switch before. All are windows on one table.
        self.reserve(2 * options * states**3)
        table = np.empty((1, 2 * options - 1, states, states, states))
        table[:], table[0, options - 1] = np.eye(states)[:, None], np.eye(states)
        switches = self.grounder.auxiliary(np.repeat(self.frame.steps, chains * (options - 1)), states)
        chain = np.concatenate([candidates[..., :1], switches.reshape(rows, chains, -1)], axis=-1)
        parents = [
            np.repeat(selector.variables, chains * (options - 1)),
            chain[..., :-1].ravel(),
            candidates[..., 1:].ravel(),
        ]
        self.grounder.network.define(switches, parents, table)
        self.grounder.network.offset.values[switches] += np.tile(
            np.arange(options - 1)[::-1] * states**3, rows * chains
        )
        return chain[..., -1]
