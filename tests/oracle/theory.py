"""Variables, residents and MFrags, and the table of each ground node."""

import math
import textwrap
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np

from oracle.chance import require
from oracle.contexts import group_text, solve
from oracle.expressions import Aggregate, Env, Lag, Latest, Piece
from oracle.world import BOOLEAN, Domain

START = datetime(2026, 3, 1, 6, tzinfo=UTC)
PREFIXES = """\
@prefix : <https://example.org/random#> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix sosa: <http://www.w3.org/ns/sosa/> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .
@prefix mebn: <https://w3id.org/maritime-reasoner/mebn#> ."""


class Edge(NamedTuple):
    at: float | str  # a number, or a fact of the first entity
    belongs_above: bool

    def text(self):
        at = self.at if isinstance(self.at, str) else f"{self.at:g}"
        return f"< {at} <=" if self.belongs_above else f"<= {at} <"

    def position(self, world, entities):
        return world.fact(self.at, entities[0]) if isinstance(self.at, str) else self.at


@dataclass(frozen=True)
class Variable:
    name: str
    kind: str  # boolean, enumerated, class-ranged, banded or relation
    domain: Domain = BOOLEAN
    classes: tuple = ()
    timed: bool = False
    edges: tuple = ()
    axioms: tuple = ()  # that must change nothing

    @property
    def is_object_property(self):
        return self.kind not in ("boolean", "banded")

    @property
    def property_class(self):
        return "owl:ObjectProperty" if self.is_object_property else "owl:DatatypeProperty"

    def band(self, reading, world, entities):
        positions = [(edge.position(world, entities), edge.belongs_above) for edge in self.edges]
        return self.domain.states[sum(reading > at or (reading == at and above) for at, above in positions)]

    def text(self):
        axioms = [f"a {self.property_class}", *self.axioms]
        if self.kind == "boolean":
            axioms.append("rdfs:range xsd:boolean")
        elif self.kind == "banded":
            lowest, *higher = self.domain.states
            bands = "".join(f" {edge.text()} {band}" for edge, band in zip(self.edges, higher, strict=True))
            axioms += ["rdfs:range xsd:decimal", f'mebn:bands "{lowest}{bands}"']
        elif self.kind != "relation":
            axioms.append(f"rdfs:range :{self.domain.name}")
        return f":{self.name} {' ; '.join(axioms)} ."


class Node(NamedTuple):
    name: str
    entities: tuple = ()
    step: int | None = None

    def text(self):
        return f"{self.name}({', '.join(self.entities + (() if self.step is None else (str(self.step),)))})"


@dataclass(frozen=True)
class Resident(Piece):
    main: Piece
    initially: Piece | None = None

    def text(self):
        return self.main.text() + (f"\ninitially {self.initially.text()}" if self.initially else "")

    @cached_property
    def reads_latest(self):
        return bool(self.find(Latest))

    @cached_property
    def lags(self):
        """Each lag of the main distribution, with the aggregate around it or None."""
        around = {id(lag): aggregate for aggregate in self.main.find(Aggregate) for lag in aggregate.find(Lag)}
        return [(lag, around.get(id(lag))) for lag in self.main.find(Lag)]

    def distribution(self, env):
        def falls_early(lag, variables):
            bindings = [solution for solution in env.solutions if all(name in solution for name in variables)]
            return any(lag.value(replace(env, binding=binding)) < 0 for binding in bindings)

        if self.initially:
            if any(falls_early(lag, (aggregate or lag).variables) for lag, aggregate in self.lags):
                return self.initially
            unclear = any(falls_early(lag, lag.variables) for lag, _ in self.lags)
            require(not unclear, "a lag reaches before step 0 only where its aggregate has no binding")
        return self.main


@dataclass(eq=False)
class Fragment:
    name: str
    context: tuple
    head: tuple  # a variable with n entities takes the first n
    sorts: dict = field(default_factory=dict)  # the sort of value that each variable of the context takes
    overrides: "Fragment | None" = None
    residents: dict = field(default_factory=dict)  # by Variable

    def chain(self):
        """The fragments that this one overrides, directly or not."""
        return [self.overrides, *self.overrides.chain()] if self.overrides else []

    def solutions(self, world, variable):
        """The context's solutions, by the variable's entities."""
        groups = {}
        for solution in solve(self.context, world, {}):
            groups.setdefault(tuple(solution[name] for name in self.head[: len(variable.classes)]), []).append(solution)
        return groups

    def text(self):
        axioms = [f":{self.name} a mebn:MFrag ; mebn:partOf :Theory"]
        if self.overrides:
            axioms.append(f"mebn:overrides :{self.overrides.name}")
        if self.context:
            axioms.append(f'mebn:context "{group_text(self.context)}"')
        for variable, resident in self.residents.items():
            head = ", ".join(self.head[: len(variable.classes)] + ("t",) * variable.timed)
            body = textwrap.indent(resident.text(), " " * 8)
            axioms.append(f'mebn:resident """{variable.name}({head}) ~\n{body}"""')
        return " ;\n    ".join(axioms) + " ."


def single_valued(solutions):
    """The variables that every solution binds, and to the same value."""
    first = solutions[0]
    return {name: first[name] for name in first if all(other.get(name) == first[name] for other in solutions)}


class Parents:
    """The nodes that a resident has read so far. Each new one takes the next axis to the left."""

    def __init__(self, theory):
        self.theory = theory
        self.arrays = {}
        self.readers = {}

    def read(self, term, entities, step):
        node = Node(term.variable.name, entities, step)
        if node not in self.arrays:
            require(entities in self.theory.instances(term.variable), "a parent does not exist")
            assert step is None or step >= 0
            self.arrays[node] = np.array(term.variable.domain.states).reshape((-1,) + (1,) * len(self.arrays))
            require(math.prod(map(len, self.arrays.values())) <= self.theory.largest_table, "too many parents")
            require(len(self.arrays) <= 16, "too many parents")
        self.readers.setdefault(node, []).append(term)
        return self.arrays[node]


class Ground(NamedTuple):
    parents: tuple
    table: np.ndarray  # an axis for each parent, then one for the node
    fragment: Fragment
    distribution: Piece
    env: Env


class Theory:
    def __init__(self, world, variables, fragments, step_seconds=None, last_step=0, largest_table=2**11):
        self.world = world
        self.variables = {variable.name: variable for variable in variables}
        self.fragments = fragments
        self.step_seconds = step_seconds
        self.last_step = last_step
        self.largest_table = largest_table
        self._instances = {}
        self._grounded = {}

    def instances(self, variable):
        """The winning fragment and its solutions, for each tuple of entities that has a node."""
        if variable.name not in self._instances:
            winners = {}
            defining = [fragment for fragment in self.fragments if variable in fragment.residents]
            for fragment in sorted(defining, key=lambda fragment: len(fragment.chain())):
                for entities, solutions in fragment.solutions(self.world, variable).items():
                    assert entities not in winners or winners[entities][0] in fragment.chain()
                    winners[entities] = (fragment, solutions)
            self._instances[variable.name] = winners
        return self._instances[variable.name]

    def nodes(self, variable):
        steps = range(self.last_step + 1) if variable.timed else [None]
        return [Node(variable.name, entities, step) for entities in self.instances(variable) for step in steps]

    def states(self, node):
        return self.variables[node.name].domain.states

    def reads_latest(self):
        return any(resident.reads_latest for fragment in self.fragments for resident in fragment.residents.values())

    def define(self, fragment, variable, resident):
        fragment.residents[variable] = resident
        self._grounded = {
            (node, latest): ground
            for (node, latest), ground in self._grounded.items()
            if node.name != variable.name or ground.fragment is not fragment
        }

    def ground(self, node, latest=None):
        variable = self.variables[node.name]
        fragment, solutions = self.instances(variable)[node.entities]
        resident = fragment.residents[variable]
        key = (node, latest if resident.reads_latest else None)
        if key not in self._grounded:
            parents = Parents(self)
            env = Env(self, parents, variable.domain.states, solutions, single_valued(solutions), node.step, latest)
            distribution = resident.distribution(env)
            with np.errstate(all="ignore"):
                row = distribution.value(env)
            order = tuple(reversed(parents.arrays))
            shape = [len(parents.arrays[parent]) for parent in order]
            table = np.stack([np.broadcast_to(row[state], shape) for state in env.states], axis=-1)
            require(np.all(np.isfinite(table)), "a weight is not a number")
            assert np.all(table >= 0) and np.all(abs(table.sum(axis=-1) - 1) < 1e-12)
            self._grounded[key] = Ground(order, table, fragment, distribution, env)
        return self._grounded[key]

    def text(self):
        header = (
            "<https://example.org/random> a owl:Ontology ; owl:imports <https://w3id.org/maritime-reasoner/mebn> .\n"
            ":Theory a mebn:MTheory"
        )
        if self.step_seconds:
            header += f' ; mebn:stepDuration "PT{self.step_seconds}S"^^xsd:duration'
            header += f' ; mebn:start "{START.isoformat()}"^^xsd:dateTime'
        variables = "\n".join(variable.text() for variable in self.variables.values())
        fragments = [fragment.text() for fragment in self.fragments if fragment.residents]
        return "\n\n".join([PREFIXES, header + " .", self.world.schema_text(), variables, *fragments]) + "\n"
