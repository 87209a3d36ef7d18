"""Which solutions of a context some changed triples may bear on."""

from collections import defaultdict
from functools import cache

import pyoxigraph as ox

from reasoner.graph.aliases import with_leading_names
from reasoner.graph.entailment import Change
from reasoner.graph.outline import Statement, outline, reads_any_class
from reasoner.graph.quads import TYPE, Node, has, node_of
from reasoner.graph.store import Graph
from reasoner.language.context import Context

_FEW = 500
"""Past this many entities, one join for all is as quick as a join for those."""


class Changed:
    def __init__(self, change: Change, graph: Graph) -> None:
        self._graph, self._went = graph, ox.Store()
        self._went.extend(change.went)
        self.quads: dict[str, list[ox.Quad]] = defaultdict(list)
        for quad in change.came + change.went:
            self.quads[str(quad.predicate)].append(quad)

    def only_fills_gaps(self, name: str) -> bool:
        """Whether the entities whose values of a property have changed had none before."""
        store, quads = self._graph.store, self.quads[name]
        subjects = {quad.subject for quad in quads}
        now = sum(1 for subject in subjects for _ in store.quads_for_pattern(subject, quads[0].predicate, None))
        return now == len(quads) and not any(quad in self._went for quad in quads)

    def is_only_of_newcomers(self, *names: str) -> bool:
        """Whether the entities whose values of some properties have changed were not in the graph before."""
        store = self._graph.store
        came = {quad for quads in self.quads.values() for quad in quads if quad not in self._went}
        return not any(
            has(self._went, *pattern) or not came.issuperset(store.quads_for_pattern(*pattern))
            for entity in {quad.subject for name in names for quad in self.quads.get(name, ())}
            for pattern in ((entity, None, None), (None, None, entity))
        )

    def values(self, context: Context, variable: str) -> set[Node] | None:
        """Entities that include the variable's value in each solution that came or went. None if that may be any."""
        pattern = with_leading_names(context.pattern, self._graph, context.prefixes)
        statements = _outline(pattern, tuple(context.prefixes.items()))
        if statements is None or context.properties is None:
            return None if self._may_be_read(context) else set()
        found: set[Node] = set()
        for statement, holding in statements:
            if quads := self._matching(statement):
                if not statement.is_plain or variable not in context.anchored:
                    return None
                ends: dict[str, set[Node]] = {statement.subject: {quad.subject for quad in quads}}
                ends[statement.object] = {quad.object for quad in quads}
                if (reached := self._reach(ends, holding, f"?{variable}")) is None:
                    return None
                found |= reached
        return found if len(found) <= _FEW else None

    def _may_be_read(self, context: Context) -> bool:
        if context.properties is None:
            return bool(self.quads)
        classes = {str(quad.object) for quad in self.quads.get(str(TYPE), ())}
        is_named = not context.properties.isdisjoint(classes | self.quads.keys() - {str(TYPE)})
        return is_named or (bool(classes) and reads_any_class(context.pattern, context.prefixes))

    def _matching(self, statement: Statement) -> list[ox.Quad]:
        quads = [quad for name in statement.properties for quad in self.quads.get(name, ())]
        if statement.is_plain and statement.subject.startswith("<"):
            quads = [quad for quad in quads if str(quad.subject) == statement.subject]
        if statement.is_plain and statement.object.startswith("<"):
            quads = [quad for quad in quads if str(quad.object) == statement.object]
        return quads

    def _reach(self, ends: dict[str, set[Node]], holding: list[Statement], goal: str) -> set[Node] | None:
        """Follow the statements that hold from some variables to another, over the triples of before and after."""
        values = {variable: nodes for variable, nodes in ends.items() if variable.startswith("?")} if holding else {}
        steps = [(one.subject, one, one.object) for one in holding if one.is_plain]
        steps += [(end, one, start) for start, one, end in steps]
        while goal not in values:
            onward = [step for step in steps if step[0] in values and step[2] not in values and step[2][:1] == "?"]
            if not onward:
                return None
            start, statement, end = min(onward, key=lambda step: step[2] != goal)
            if len(values[start]) > _FEW:
                return None
            values[end] = self._across(values[start], node_of(statement.properties[0]), start == statement.subject)
        return values[goal]

    def _across(self, nodes: set[Node], link: Node, is_forward: bool) -> set[Node]:
        stores = (self._graph.store, self._went)
        if is_forward:
            subjects = [node for node in nodes if type(node) is not ox.Literal]
            return {
                q.object for store in stores for node in subjects for q in store.quads_for_pattern(node, link, None)
            }
        return {q.subject for store in stores for node in nodes for q in store.quads_for_pattern(None, link, node)}


@cache
def _outline(pattern: str, prefixes: tuple[tuple[str, str], ...]) -> list[tuple[Statement, list[Statement]]] | None:
    return outline(pattern, dict(prefixes))
