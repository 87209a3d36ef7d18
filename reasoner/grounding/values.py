"""From a value as people write it to a state."""

import re
import sys
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from reasoner.graph.literals import TRUTH
from reasoner.graph.terms import NUMBER, plain
from reasoner.graph.units import in_unit
from reasoner.graph.vocabulary import UnknownName, loosely
from reasoner.grounding.world import FactFault, World
from reasoner.language.theory import Variable
from reasoner.model.arrays import Floats, Ints
from reasoner.model.errors import ContradictionError, FindingError, ReasonerError

Weights: TypeAlias = Mapping[str, float] | Mapping[bool, float]

_QUANTITY = re.compile(rf"({NUMBER})\s*([^\d\s.,+-].*)")


def find_state(world: World, variable: Variable, label: str, number: float = np.nan) -> tuple[int, float]:
    """The state that a label names. For a number with a unit, -1 and the number in the variable's unit."""
    states = variable.states
    try:
        return states.find(label, world.graph.prefixes, variable.name), np.nan
    except UnknownName:
        if world.graph.aliases and (same := world.vocabulary.entities.get(label, world.graph.prefixes)) in states.terms:
            return states.terms.index(same), np.nan
        if states.is_boolean and label.lower() in TRUTH:
            return states.positions[TRUTH[label.lower()]], np.nan
        alike = [i for i, name in enumerate(states.names) if loosely(name) == loosely(label)]
        if not np.isnan(number):
            alike = [i for i, value in enumerate(states.values or ()) if value == number]
        if len(alike) == 1:
            return alike[0], np.nan
        if variable.takes_numbers and (quantity := _QUANTITY.fullmatch(label)):
            return -1, in_unit(np.array([float(quantity[1])]), quantity[2], variable.unit, variable.name)[0]
        if variable.is_input:
            raise UnknownName(f"a reading of {variable.name} is a number, not {label}") from None
        raise


def banded(world: World, variable: Variable, numbers: Floats, owners: Ints, place: Callable[[int], str]) -> Ints:
    """The band of each number. An edge may be a fact of the number's owner."""
    bands = variable.states.bands
    assert bands
    for row in np.flatnonzero(~np.isfinite(numbers))[:1]:
        raise FindingError(f"{place(row)}: a reading of {variable.name} must be a finite number")
    for row in np.flatnonzero((numbers < bands.least) | (numbers > bands.most))[:1]:
        limit = f"below {bands.least:g}" if numbers[row] < bands.least else f"above {bands.most:g}"
        raise FindingError(
            f"{place(row)}: a reading of {variable.name} cannot be {limit}, but this is {numbers[row]:g}"
        )
    return bands.of(numbers, edges_of(world, variable, owners, place))


def edges_of(world: World, variable: Variable, owners: Ints, place: Callable[[int], str]) -> list[Floats]:
    """The value of each edge of a variable's bands, for each owner."""
    bands, edges = variable.states.bands, []
    assert bands
    for edge in bands.edges:
        if isinstance(edge, float):
            edges.append(np.full(len(owners), edge))
            continue
        try:
            values = world.graph.numbers(world.fact(edge, owners))
            for row in np.flatnonzero(np.isnan(values))[:1]:
                raise FactFault(f"the {plain(edge)} of {world.term_name(owners[row])} is not a number", row)
        except FactFault as fault:
            raise FindingError(f"{place(fault.row)}: the bands of {variable.name} need an edge, but {fault}") from None
        unit = variable.edge_units[edge]
        edges.append(in_unit(values, unit, variable.unit, plain(edge)) if unit and variable.unit else values)
    for row in np.flatnonzero((np.diff(edges, axis=0) < 0).any(axis=0))[:1]:
        found = ", ".join(f"{edge[row]:g}" for edge in edges)
        raise FindingError(f"{place(row)}: the edges of the bands of {variable.name} must rise, but here are {found}")
    return edges


def likelihood(stated: Weights, position: Callable[[str], int], states: int, text: str) -> Floats:
    weights, listed = np.zeros(states), set[int]()
    for name, weight in stated.items():
        try:
            state = position(label(name))
        except ReasonerError as error:
            raise FindingError(f"{text}: {error}") from None
        if state < 0 or state in listed or not isinstance(weight, Real) or not _is_weight(weight):
            raise FindingError(f"{text}: a likelihood gives each state at most one weight, a number from 0 up")
        weights[state] = weight
        listed.add(state)
    if not weights.any():
        raise ContradictionError(f"{text} rules out every state")
    return weights


def _is_weight(number: Any) -> bool:
    return bool(0 <= number <= sys.float_info.max)


def label(value: object) -> str:
    if isinstance(value, Mapping):
        return f"[{', '.join(f'{label(state)}: {weight}' for state, weight in value.items())}]"
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)
