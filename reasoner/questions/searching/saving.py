"""A case as one RDF graph, from which the same belief and the same plan follow."""

import os
from collections.abc import Sequence
from decimal import Decimal
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reasoner.graph.times import format_time
from reasoner.questions.searching.case import FORMAT, Case
from reasoner.questions.searching.facts import MAR, SEARCH, seconds
from reasoner.questions.searching.tracks import as_wkt
from reasoner.questions.searching.waypoints import Assignment
from reasoner.questions.searching.weather import FILES

if TYPE_CHECKING:
    import rdflib


def saved_graph(case: Case, cell: float, missed: Sequence[Assignment], folder: Path | None = None) -> "rdflib.Graph":
    """What was left to a default or an option is stated, and tracks are written out. Forcing stays in its files,
    whose paths are relative to the `folder` if one is given."""
    from rdflib import OWL, RDF, XSD, Literal, Namespace, URIRef

    graph, search, mar = case.facts.kb.to_rdflib(), Namespace(SEARCH), Namespace(MAR)
    graph.bind("search", search)
    graph.bind("mar", mar)

    def state(thing: str, name: URIRef, value: Any) -> None:
        literal = Literal(Decimal(repr(value))) if isinstance(value, float) else Literal(value)
        graph.set((URIRef(thing), name, value if isinstance(value, URIRef | Literal) else literal))

    def moment(time: float) -> Literal:
        return Literal(format_time(time), datatype=XSD.dateTime)

    mission, theory = case.mission, URIRef(SEARCH[:-1])
    if (None, OWL.imports, theory) not in graph:
        ontology = next(graph.subjects(RDF.type, OWL.Ontology), URIRef(f"{mission.iri}_case"))
        graph += [(ontology, RDF.type, OWL.Ontology), (ontology, OWL.imports, theory)]
    settings: dict[str, Any] = {
        "caseFormat": FORMAT,
        "searchStart": moment(case.start),
        "searchCell": cell,
        "originLatitude": case.frame.latitude,
        "originLongitude": case.frame.longitude,
    }
    settings |= {name: int(mission.number(name)) for name in ("particleCount", "particleSeed")}
    settings |= {name: mission.number(name) for name in ("driftError", "driftErrorTime")}
    settings |= {"searchBudget": mission.number("searchBudget")} if "searchBudget" in mission else {}
    settings |= {
        FILES[kind]: os.path.relpath(text, folder.resolve()) if folder else text
        for kind, text in case.weather.files.items()
    }
    for name, value in settings.items():
        state(mission.iri, search[name], value)

    for datum in case.datums:
        if datum.points and (URIRef(datum.thing.iri), search.datumPoints, None) not in graph:
            state(datum.thing.iri, search.datumPoints, datum.points.as_text())
            state(datum.thing.iri, mar.datumFor, URIRef(case.objects[datum.sought].iri))
            state(datum.thing.iri, RDF.type, mar.Datum)
            if datum.points.time:
                state(datum.thing.iri, mar.datumTime, moment(seconds(datum.points.time)))
    for unit in case.units:
        for name, value in (("searchPattern", str(unit.pattern)), ("waypointLimit", unit.waypoints)):
            if name in mission:
                state(unit.iri, search[name], value)
    for flown in case.flown:
        state(flown.iri, search.flownTrack, as_wkt(flown.lines))

    units = {unit.iri: unit for unit in case.units}
    for one in missed:
        sortie = next(iri for n in count(1) if (iri := URIRef(f"{one.iri}_sortie{n}"), None, None) not in graph)
        state(sortie, RDF.type, search.Sortie)
        state(sortie, search.flownBy, URIRef(one.iri))
        state(sortie, search.flownTrack, as_wkt([one.line]))
        if units[one.iri].start is not None and not units[one.iri].returns:
            state(one.iri, mar.latitude, float(one.latitudes[-1]))
            state(one.iri, mar.longitude, float(one.longitudes[-1]))
    return graph
