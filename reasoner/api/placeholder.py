"""One entity that stands for millions, such as the cells of a grid.

Its part of the network is grounded once, and one pass of the engine answers every combination of its readings' bands,
with any of them missing. A row of readings then costs only finding its place in that table.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numba import njit

from reasoner.engine.assignments import JOINT_ENTRIES, joint
from reasoner.graph.vocabulary import UnknownName
from reasoner.grounding.evaluation import evaluate
from reasoner.grounding.notation import Notation, Stated
from reasoner.grounding.situation import Situation
from reasoner.grounding.values import edges_of
from reasoner.grounding.world import World, key_of, split
from reasoner.language import syntax as s
from reasoner.language.theory import Variable
from reasoner.model.arrays import Array, Flags, Floats, Ints
from reasoner.model.errors import FindingError, ModelError, QueryError, TooLargeError, listing

_ROUNDING = 1e-4  # how far past the bounds of its bands a packed or interpolated number may fall


@dataclass(frozen=True)
class Axis:
    """A reading's bands. Along its axis of the table they come in order, and then comes "unobserved"."""

    term: str
    name: str
    states: tuple[str, ...]
    edges: Floats
    closes_below: tuple[bool, ...]
    least: float
    most: float

    def thresholds(self, kind: np.dtype) -> Array:
        """What a number must exceed to pass each edge. They have the numbers' own precision, so that 0.1 is 0.1."""
        edges = self.edges.astype(kind)
        return np.where(self.closes_below, edges, np.nextafter(edges, -np.inf))


@dataclass(frozen=True)
class _Formula:
    term: str
    body: s.Node
    readings: Mapping[s.Node, str]
    facts: Mapping[s.Node, Floats]


@dataclass(frozen=True)
class Placeholder:
    """`table` has an axis for each of `axes` and then the node's states. It is NaN for impossible readings."""

    states: tuple[str, ...]
    axes: tuple[Axis, ...]
    formulas: tuple[_Formula, ...]
    table: Floats

    def places(self, columns: Mapping[str, Array], is_wanted: Flags, where: Callable[[int], str]) -> Array:
        """Each row's place in the flattened table, or for one that is not wanted, the place just past its end.

        `columns` has numbers for each reading's term, with NaN where it is missing.
        """
        columns, count = dict(columns), len(is_wanted)
        places = np.zeros(count, np.int32)
        for formula in self.formulas:
            values = {node: columns[term].astype(np.float64) for node, term in formula.readings.items()}
            values |= {node: np.broadcast_to(fact, count) for node, fact in formula.facts.items()}
            results = evaluate(formula.body, values, count)
            columns[formula.term] = np.where(np.isfinite(results), results, np.nan)
        for axis in self.axes:
            numbers, least, most = columns[axis.term], axis.least - _ROUNDING, axis.most + _ROUNDING
            is_any_outside = _add_bands(numbers, tuple(axis.thresholds(numbers.dtype)), least, most, places)
            for row in np.flatnonzero(((numbers < least) | (numbers > most)) & is_wanted)[:1] if is_any_outside else ():
                limit = f"below {axis.least:g}" if numbers[row] < least else f"above {axis.most:g}"
                raise FindingError(f"{where(row)}: {axis.name} cannot be {limit}, but is {numbers[row]:g}")
        return np.where(is_wanted, places, math.prod(self.table.shape[:-1]))

    def describe(self, place: int) -> str:
        """The bands that were observed."""
        codes = np.unravel_index(place, self.table.shape[:-1])
        pairs = zip(self.axes, codes, strict=True)
        return listing(f"{axis.name} = {axis.states[code]}" for axis, code in pairs if code < len(axis.states))


@njit(cache=True, nogil=True)
def _add_bands(numbers: Array, thresholds: tuple[float, ...], least: float, most: float, places: Array) -> bool:
    """Append a digit to each place. Returns whether any number is out of bounds. A tuple lets the loop vectorise."""
    unobserved, is_outside = np.int32(len(thresholds) + 1), False
    for row in range(len(numbers)):
        number, band = numbers[row], np.int32(0)
        for threshold in thresholds:
            band += np.int32(number > threshold)
        places[row] = places[row] * (unobserved + 1) + (band if number == number else unobserved)
        is_outside |= (number < least) | (number > most)
    return is_outside


def placeholder_of(
    situation: Situation, notation: Notation, node: str, readings: Sequence[str], do: Stated = ()
) -> Placeholder:
    world, asked = situation.findings.world, notation.nodes(node)
    subject = split(asked.keys)[0]
    try:
        given = [notation.variable(name) for name in readings]
    except UnknownName as error:
        raise QueryError(f"{error}. To be read from a column, it needs states and a resident") from None
    for variable in (asked.variable, *given):
        if variable.arity != 1 or variable.timed:
            raise QueryError(f"{variable.usage} cannot be a column: it must take one entity, and no step")
    formulas = _formulas(situation, subject, given)
    observed = [variable for variable in (*given, *formulas) if not variable.is_input]
    axes = tuple(_axis(world, variable, subject) for variable in observed)
    if (size := math.prod(len(axis.states) + 1 for axis in axes) * len(asked.variable.states)) > JOINT_ENTRIES:
        raise TooLargeError(
            f"the bands of these {len(axes)} readings make a table of {size:,} entries, and the limit is "
            f"{JOINT_ENTRIES:,}. Use fewer readings or bands"
        )
    targets = [(variable, key_of(subject)) for variable in (*observed, asked.variable)]
    case = situation.case(targets, None, notation.interventions(do), is_general=True)
    nodes = np.concatenate(case.targets)
    for known in nodes[:-1][case.evidence.state[nodes[:-1]] >= 0][:1]:
        raise FindingError(f"{case.grounder.name(known)} has a finding, which would overrule all its readings")
    table = joint(case.grounder.engine, case.evidence, nodes)
    for axis in range(len(axes)):
        table = np.concatenate([table, table.sum(axis, keepdims=True)], axis)
    with np.errstate(invalid="ignore"):
        table /= table.sum(-1, keepdims=True)
    return Placeholder(asked.variable.states.names, axes, tuple(formulas.values()), table)


def _axis(world: World, variable: Variable, subject: Ints) -> Axis:
    states = variable.states
    if bands := states.bands:
        edges = np.concatenate(edges_of(world, variable, subject, lambda _: world.term_name(subject[0])))
        return Axis(variable.term, variable.name, states.names, edges, bands.closes_below, bands.least, bands.most)
    values = states.values or ()
    if len(values) < 2 or any(low >= high for low, high in pairwise(values)):
        raise ModelError(f"{variable.name} is read from numbers, so it needs mebn:bands, or the range xsd:boolean")
    # A number is read as the state with the nearest value, so that a Boolean is 0 or 1.
    edges = np.array([(low + high) / 2 for low, high in pairwise(values)])
    return Axis(variable.term, variable.name, states.names, edges, (False,) * len(edges), values[0], values[-1])


def _formulas(situation: Situation, subject: Ints, given: Sequence[Variable]) -> dict[Variable, _Formula]:
    """The readings of the entity that follow from those that are given, each after its inputs."""
    findings, found = situation.findings, dict[Variable, _Formula]()
    for formula in findings.world.theory.formulas:
        known = {*given, *found}
        if formula.variable in known or not known.intersection(term.variable for term in formula.readings):
            continue
        bound = findings.derived.bindings(formula)
        is_read = [one.subjects == subject for one in bound.inputs if one.variable in known]
        rows = np.flatnonzero(np.any(is_read, axis=0))
        if not len(rows):
            continue
        subjects = [bound.subjects[rows], *(one.subjects[rows] for one in bound.inputs)]
        if len(rows) > 1 or formula.variable.timed or (np.array(subjects) != subject).any():
            raise formula.source.error(0, "over a grid, a formula may join only the readings of one cell, and facts")
        if all(one.variable in known for one in bound.inputs):
            readings: dict[s.Node, str] = {one.term: one.variable.term for one in bound.inputs}
            facts = {node: numbers[rows] for node, numbers in bound.numbers.items()}
            found[formula.variable] = _Formula(formula.variable.term, formula.body, readings, facts)
    return found
