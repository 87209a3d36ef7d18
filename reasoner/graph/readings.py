"""Raw findings from triples, negative assertions and SOSA observations."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reasoner.graph.documents import Library
from reasoner.graph.store import Graph
from reasoner.graph.terms import iri, is_iri, is_literal, number, plain
from reasoner.graph.times import parse_time
from reasoner.graph.vocabulary import UnknownName, Vocabulary
from reasoner.model.arrays import Floats, Ints, Numbering
from reasoner.model.errors import Faults, FindingError, InputError

OBSERVATION_PROPERTIES = frozenset(
    map(iri, ["sosa:hasFeatureOfInterest", "sosa:observedProperty", "sosa:hasSimpleResult", "sosa:hasResult"])
) | frozenset(map(iri, ["sosa:resultTime", "mebn:step", "mebn:entity2", "mebn:entity3"]))

_QUDT = "http://qudt.org/schema/qudt/"
_OBSERVATIONS = f"""
SELECT ?property ?observation ?first ?second ?third ?simple ?result ?amount ?unit ?step ?time {{
    ?observation sosa:observedProperty ?property .
    OPTIONAL {{ ?observation sosa:hasFeatureOfInterest ?first }}
    OPTIONAL {{ ?observation mebn:entity2 ?second }}
    OPTIONAL {{ ?observation mebn:entity3 ?third }}
    OPTIONAL {{ ?observation sosa:hasSimpleResult ?simple }}
    OPTIONAL {{ ?observation sosa:hasResult ?result }}
    OPTIONAL {{ ?observation sosa:hasResult/(<{_QUDT}numericValue>|<{_QUDT}value>|rdf:value) ?amount }}
    OPTIONAL {{ ?observation sosa:hasResult?/(<{_QUDT}unit>|<{_QUDT}hasUnit>) ?unit }}
    OPTIONAL {{ ?observation mebn:step ?step }}
    OPTIONAL {{ ?observation sosa:resultTime ?time }}
}}"""
_QUDT_UNITS = {"MI_N": "nmi", "DEG_C": "degC", "DEG_F": "degF", "K": "K", "KiloGM": "kg", "KiloM": "km", "CentiM": "cm"}
_QUDT_UNITS |= {"MilliM": "mm", "M3": "m^3", "M2": "m^2", "V": "V", "A": "A", "W": "W", "PA": "Pa", "HZ": "Hz"}


class Signature(NamedTuple):
    """How a random property is written. A relation is an object property with two entities, so true or false."""

    arity: int
    timed: bool
    is_relation: bool


@dataclass
class Readings:
    """Findings on one property, as they were stated. Row i has the value `labels[codes[i]]`."""

    property: str
    entities: list[Ints]
    labels: Sequence[str]  # an IRI in angle brackets, or plain text
    numbers: Floats  # of each label, or NaN
    codes: Ints
    place: Callable[[int], str]
    steps: Floats | None = None  # NaN where a row has none, and likewise seconds
    seconds: Floats | None = None
    unit: str | None = None
    rules_out: bool = False

    @classmethod
    def of_terms(
        cls, graph: Graph, name: str, terms: Sequence[Sequence[str]], signature: Signature, place: Callable[[int], str]
    ) -> "Readings":
        """From columns of terms, the entities and then the value. A relation's second entity may stand as its value."""
        if signature.is_relation and len(terms) == 2:
            terms = [*terms, ["true"] * len(terms[0])]
        values = Numbering[str]()
        codes = values.number(terms[-1])
        labels = [plain(value) if is_literal(value) else value for value in values.items]
        numbers = np.array(list(map(number, values.items)), float)
        return cls(name, [graph.terms.number(column) for column in terms[:-1]], labels, numbers, codes, place)


def from_graph(
    vocabulary: Vocabulary, library: Library, signatures: Mapping[str, Signature], faults: Faults
) -> Iterator[Readings]:
    graph = vocabulary.graph
    negative = "?n owl:assertionProperty {} ; owl:sourceIndividual ?s ; owl:targetIndividual|owl:targetValue ?o"
    for name, signature in signatures.items():
        for pattern in ("?s {} ?o", negative):
            columns = graph.columns(f"SELECT ?s ?o {{ {pattern.format(name)} }}")
            if columns[0]:
                readings = Readings.of_terms(graph, name, columns, signature, str)
                readings.place = _triple_place(
                    library, readings, "negative assertion" if pattern == negative else "triple"
                )
                readings.rules_out = pattern == negative
                yield readings

    alike = defaultdict(list)
    for name, observation, *entities, simple, result, amount, unit, step, time in graph.rows(_OBSERVATIONS):
        unit = unit or library.unit_of(observation) or library.unit_of(result)
        row = (observation, step, time, *filter(None, entities), simple or amount or result)
        alike[name, unit, len(row)].append(row)
    for (name, unit, _), rows in alike.items():
        with faults.collect():
            if name in signatures:
                yield _observations(graph, name, unit, rows, signatures[name])
            elif name not in vocabulary.declared_properties and not graph.has(f"{name} a sosa:ObservableProperty"):
                try:
                    vocabulary.properties.find(name, {})
                except UnknownName as error:
                    raise FindingError(f"{_observation_place(rows[0])}: {error}") from None
    for lost in graph.matches("?x sosa:hasFeatureOfInterest ?f FILTER NOT EXISTS { ?x sosa:observedProperty ?p }")[:1]:
        faults.add(FindingError(f"the observation {plain(lost)} has no sosa:observedProperty"))


def _triple_place(library: Library, readings: Readings, kind: str) -> Callable[[int], str]:
    def place(row: int) -> str:
        subject, *others = (plain(library.graph.terms.items[column[row]]) for column in readings.entities)
        value = others[0] if others else plain(readings.labels[readings.codes[row]])
        name = plain(readings.property)
        return f"{library.locate(subject, name)}the {kind} '{subject} {name} {value}'"

    return place


def _observation_place(row: tuple[str, ...]) -> str:
    observation, step, time, *entities, _ = row
    when = f" at step {step}" if step else f" at {plain(time)}" if time else ""
    about = f" of {plain(entities[0])}" if entities else ""
    return f"the observation{f' {plain(observation)}' if is_iri(observation) else ''}{about}{when}"


def _observations(graph: Graph, name: str, unit: str, rows: list[tuple[str, ...]], signature: Signature) -> Readings:
    steps, seconds = np.full(len(rows), np.nan), np.full(len(rows), np.nan)
    for i, row in enumerate(rows):
        try:
            if not row[-1]:
                raise InputError(f"it has no result for {plain(name)}")
            if row[1] and np.isnan(number(row[1])):
                raise InputError(f"the step {row[1]} is not a number")
            steps[i], seconds[i] = number(row[1]), parse_time(plain(row[2])) if row[2] else np.nan
        except InputError as error:
            raise FindingError(f"{_observation_place(row)}: {error}") from None
    columns = list(zip(*rows, strict=True))[3:]
    readings = Readings.of_terms(graph, name, columns, signature, lambda row: _observation_place(rows[row]))
    readings.steps, readings.seconds = steps, seconds
    if is_iri(unit):
        readings.unit = "/".join(_QUDT_UNITS.get(part, part.lower()) for part in plain(unit).split("-PER-"))
    elif unit:
        readings.unit = plain(unit)
    return readings
