"""From the names in a question to the variables, nodes and series that they mean."""

from collections.abc import Iterable

import numpy as np

from reasoner.api.timelines import everyone
from reasoner.graph.vocabulary import UnknownName
from reasoner.grounding.courses import Wanted
from reasoner.grounding.findings import Findings
from reasoner.grounding.notation import Notation
from reasoner.grounding.situation import Target
from reasoner.grounding.world import split
from reasoner.language.theory import Variable
from reasoner.model.errors import Faults, QueryError


class Lookup:
    def __init__(self, findings: Findings, notation: Notation) -> None:
        self._findings, self._world, self._notation = findings, findings.world, notation

    def variable(self, name: str) -> Variable:
        try:
            return self._notation.variable(name)
        except UnknownName as error:
            raise QueryError(str(error)) from None

    def targets(self, texts: Iterable[str], as_of: int | None) -> tuple[list[str], list[Target]]:
        names, targets, faults = list[str](), list[Target](), Faults()
        for text in texts:
            with faults.collect():
                nodes = self._notation.nodes(text, as_of)
                names += [text.strip()] if len(nodes.keys) == 1 else self._world.node_names(nodes.variable, nodes.keys)
                targets.append((nodes.variable, nodes.keys))
        faults.raise_any()
        return names, targets

    def everything(self, as_of: int | None) -> list[Target]:
        steps = np.arange((self._findings.latest(self._findings.in_force(as_of)) or 0) + 1)
        return [(variable, self._world.keys_at(variable, steps)) for variable in self._world.theory.variables.values()]

    def _timed(self, name: str) -> Variable:
        variable = self.variable(name)
        if not variable.timed:
            raise QueryError(f"{variable.name} has no time, so it has no timeline. Use ask")
        return variable

    def populations(self, names: str | Iterable[str]) -> dict[str, Wanted]:
        variables = {name: self._timed(name) for name in ([names] if isinstance(names, str) else names)}
        return {name: everyone(self._world, (v, self._world.population(v))) for name, v in variables.items()}

    def series(self, node: str) -> Wanted:
        """A node that is written without its step."""
        name, _, rest = str(node).strip().partition("(")
        variable, entities = self._timed(name), rest.removesuffix(")").strip()
        try:
            keys = self._notation.nodes(f"{name}({entities}{', ' * bool(entities)}0)").keys
        except QueryError as error:
            raise QueryError(f"{node} (a timeline's node takes no step): {str(error).partition('): ')[2]}") from None
        if self._world.definers(variable, split(keys)[0])[0] < 0:
            raise QueryError(self._world.why_absent(variable, keys[0]))
        return variable, split(keys)[0]
