"""A Bayesian network with named variables."""

from collections.abc import Iterable, Mapping, Sequence
from threading import Lock
from typing import TYPE_CHECKING

import numpy as np

from reasoner.api.posterior import Posterior
from reasoner.engine.factors import relevant
from reasoner.engine.inference import Engine
from reasoner.engine.structure import ancestry
from reasoner.graph.vocabulary import reach
from reasoner.grounding.notation import Value, label, likelihood
from reasoner.grounding.situation import Case
from reasoner.model.errors import ContradictionError, FindingError, QueryError, listing, suggest
from reasoner.model.network import CUT, SOFT, Evidence, FlatNetwork

if TYPE_CHECKING:
    import networkx


class Network:
    """A network and the findings that came with it. Auxiliary variables stay hidden, and asking changes nothing."""

    def __init__(
        self, flat: FlatNetwork, named: Mapping[int, tuple[str, Sequence[str]]], evidence: Evidence, memory: float
    ) -> None:
        self._flat, self._evidence, self._lock = flat, evidence, Lock()
        self._names = {variable: name for variable, (name, _) in named.items()}
        self._states = {variable: tuple(states) for variable, (_, states) in named.items()}
        self._numbers = {_unspaced(name): variable for variable, name in self._names.items()}
        self._engine = Engine(flat, self._names.get, memory)

    @classmethod
    def of_case(cls, case: Case) -> "Network":
        grounder, evidence = case.grounder, case.evidence
        # As likelihoods, findings block no path, so the walk finds all that could bear on any node in the result.
        unblocked = Evidence().covering(grounder.network)
        unblocked.role[:] = evidence.role | SOFT * (evidence.state >= 0)
        connected = relevant(grounder.network, unblocked, np.concatenate([np.empty(0, np.int64), *case.targets]))
        variables = np.sort(ancestry(grounder.network, connected.variables))
        named: dict[int, tuple[str, Sequence[str]]] = {}
        for variable, at, keys in grounder.identify_all(variables):
            names = grounder.world.node_names(variable, keys)
            named |= {place: (name, variable.states.names) for place, name in zip(at.tolist(), names, strict=True)}
        return cls(grounder.network.part(variables), named, evidence.part(variables), grounder.engine.memory)

    def __len__(self) -> int:
        return len(self._names)

    def __contains__(self, name: str) -> bool:
        return _unspaced(name) in self._numbers

    def __repr__(self) -> str:
        return f"Network({len(self):,} variables, {len(self.findings):,} findings)"

    @property
    def variables(self) -> list[str]:
        return list(self._names.values())

    def states(self, name: str) -> list[str]:
        return list(self._states[self._number(name)])

    def parents(self, name: str) -> list[str]:
        """The named variables that this one depends on directly. An intervention leaves it none."""
        variable = self._number(name)
        first = [] if self._evidence.role[variable] & CUT else self._flat.parents(variable)
        above = reach(first, lambda other: [] if other in self._names else self._flat.parents(other))
        return [self._names[parent] for parent in sorted(above) if parent in self._names]

    @property
    def findings(self) -> dict[str, str | dict[str, float]]:
        """The observed or set state of each variable that has one, or else its likelihood."""
        found: dict[str, str | dict[str, float]] = {}
        for variable, name in self._names.items():
            states, state = self._states[variable], self._evidence.state[variable]
            if state >= 0 and len(states) > 1:
                found[name] = states[state]
            elif self._evidence.role[variable] & SOFT:
                weights = np.prod(self._evidence.likelihoods[variable], axis=0)
                found[name] = dict(zip(states, weights.tolist(), strict=True))
        return found

    def to_networkx(self) -> "networkx.DiGraph[str]":
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        graph.add_nodes_from((name, {"states": self.states(name)}) for name in self.variables)
        graph.add_edges_from((parent, name) for name in self.variables for parent in self.parents(name))
        return graph

    def marginals(
        self, findings: Mapping[str, Value] | None = None, targets: str | Iterable[str] | None = None
    ) -> dict[str, Posterior]:
        """The posterior of each target, or of every variable, given the network's findings and these too."""
        names = self.variables if targets is None else [targets] if isinstance(targets, str) else list(targets)
        variables = np.array(list(map(self._number, names)), np.int64)
        with self._lock:
            result = self._engine.marginals(self._with(findings or {}), variables)
        values = result.values.tolist()
        return {
            name: Posterior(name, states, values[start : start + len(states)])
            for name, start, states in zip(
                names, result.start.tolist(), map(self._states.__getitem__, variables.tolist()), strict=True
            )
        }

    def _number(self, name: str) -> int:
        if name not in self:
            raise QueryError(f"{name} is not a variable of this network{suggest(name, self._names.values())}")
        return self._numbers[_unspaced(name)]

    def _with(self, findings: Mapping[str, Value]) -> Evidence:
        evidence = self._evidence.covering(self._flat)
        changed = np.array(list(map(self._number, findings)), np.int64)
        for variable, (name, value) in zip(changed.tolist(), findings.items(), strict=True):
            states = self._states[variable]

            def position(state: str, name: str = name, states: Sequence[str] = states) -> int:
                if state not in states:
                    raise FindingError(
                        f"{state} is not a state of {name}, which has {listing(states)}{suggest(state, states)}"
                    )
                return states.index(state)

            if isinstance(value, Mapping):
                evidence.weigh(variable, likelihood(value, position, len(states), f"{name} = {label(value)}"))
            elif evidence.state[variable] in (-1, position(label(value))):
                evidence.state[variable] = position(label(value))
            else:
                raise ContradictionError(f"{name} cannot be {label(value)}: it is {states[evidence.state[variable]]}")
        if not self._engine.possible(evidence, changed):
            parts = (
                self._names[v] + (f" = {self._states[v][evidence.state[v]]}" if evidence.state[v] >= 0 else "")
                for v in self._engine.conflict(evidence, changed).tolist()
            )
            raise ContradictionError(f"these findings cannot all be true: {listing(parts)}")
        return evidence


def _unspaced(name: str) -> str:
    return str(name).replace(", ", ",")
