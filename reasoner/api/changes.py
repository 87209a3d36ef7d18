"""Adding and removing facts: from what the user gives to the triples that change."""

import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Protocol, TypeAlias, runtime_checkable

import pyoxigraph as ox

from reasoner.api.loading import Loaded, Source, as_table, is_a, path_of, read_facts
from reasoner.api.updating import Edit, apply
from reasoner.graph.amendments import branch, counterparts, imported, read_turtle
from reasoner.graph.documents import Library
from reasoner.graph.entailment.identity import SAME_AS
from reasoner.graph.mapping import read_tables
from reasoner.graph.naming import Naming
from reasoner.graph.quads import described, in_words, node_of
from reasoner.graph.saved import read_header
from reasoner.graph.tables import Table
from reasoner.graph.terms import plain
from reasoner.grounding.notation import Nodes
from reasoner.model.arrays import Ints
from reasoner.model.errors import Faults, FindingError, InputError, ReasonerError, ReasonerWarning


@runtime_checkable
class Result(Protocol):
    def as_turtle(self) -> str: ...


Addition: TypeAlias = "Source | Result"

_TURTLE = re.compile(r"(?s).*\n.*|\s*[^\s]*[:<\[].*\s.*|.*\s\.\s*")


def added(loaded: Loaded, source: Addition) -> Loaded:
    """What is loaded, with more. If that fails, what was loaded is as it was."""
    return _changed(loaded, source, _addition)


def removed(loaded: Loaded, source: Addition) -> Loaded:
    return _changed(loaded, source, _removal)


def _changed(loaded: Loaded, source: Addition, read: Callable[[Loaded, Addition, Faults], Edit]) -> Loaded:
    faults = Faults()
    try:
        edit = read(loaded, source, faults)
        faults.raise_any()
        changed = apply(loaded, edit)
    except ReasonerError:
        if as_table(source) is not None:  # its rows have named entities
            loaded.situation.findings.world.vocabulary.forget_entities()
        raise
    for note in edit.notes:
        warnings.warn(note, ReasonerWarning, stacklevel=4)
    return changed


def _addition(loaded: Loaded, source: Addition, faults: Faults) -> Edit:
    library = branch(loaded.library, faults)
    is_again = id(source) in loaded.results
    if (path := _file(source)) and (known := [one for one in library.documents if one.path == path.resolve()]):
        library.documents.remove(known[0])
        is_again = True
    tables = _read(loaded, source, library, faults)
    library.resolve_imports()
    graph, entailment = library.graph, loaded.entailment
    if "" in loaded.library.graph.prefixes:
        graph.prefixes[""] = loaded.library.graph.prefixes[""]
    quads = list(graph.store)
    if is_again:
        quads = counterparts(graph.store, loaded.library.graph.store, entailment.ledger, entailment.identity.renamed)[1]
    edit = Edit(library, loaded.results, [quad for quad in quads if quad not in entailment.as_asserted(quad)])
    edit.readings = [one for table in tables for one in table.readings()]
    edit.tables = [table for table in tables if table.facts]
    edit.ends = read_header(graph, library) + [end for table in tables for end in table.ends]
    if isinstance(source, Result):
        random = loaded.situation.findings.world.theory.variables
        for name in {str(quad.predicate) for quad in quads}.intersection(random):
            raise FindingError(f"a result enters as facts, but this one states {plain(name)}, which is random")
        edit.results = loaded.results | {id(source): (source, library.documents[len(loaded.library.documents)].text)}
    elif tables and path:
        edit.table_files = [path.resolve()]
    if isinstance(source, str) and not path:  # so that a fault's place is looked for there first
        library.documents.insert(0, library.documents.pop(len(loaded.library.documents)))
    return edit


def _removal(loaded: Loaded, source: Addition, faults: Faults) -> Edit:
    if isinstance(source, Result) and id(source) not in loaded.results:
        raise InputError("this result was not added, so it cannot be removed")
    given, entailment = Library(loaded.library.graph.sibling(), faults), loaded.entailment
    tables = _read(loaded, source, given, faults)
    faults.raise_any()
    store, vocabulary = given.graph.store, loaded.situation.findings.world.vocabulary
    if isinstance(source, Result):  # other results use the terms that it declares
        given.graph.update("DELETE { ?s a ?kind } WHERE { ?s a ?kind FILTER STRSTARTS(STR(?kind), STR(owl:)) }")
        given.graph.update("DELETE WHERE { ?s a rdfs:Datatype }")
    found, missing = counterparts(store, vocabulary.graph.store, entailment.ledger, entailment.identity.renamed)
    for quad in missing[: Faults.SHOWN]:
        faults.add(InputError(_not_asserted(loaded, quad)))
    edit = Edit(branch(loaded.library, faults), {key: one for key, one in loaded.results.items() if key != id(source)})
    if readings := [one for table in tables for one in table.readings()]:
        edit.retracted = loaded.situation.findings.like(readings, faults)
    shipped = imported(loaded.library)
    edit.removed = [own for quad in found if quad not in shipped for own in _assertions(loaded, quad)]
    if found and not edit.removed:
        faults.add(InputError(f"{in_words(found[0])} is part of a shipped ontology, so it cannot be removed"))
    for (name, subject), stated in given.settings.items():
        values, known = {value for value, _ in stated}, edit.library.settings.pop((name, subject), [])
        if len(left := [(value, home) for value, home in known if value not in values or home.is_shipped]) == len(
            known
        ):
            faults.add(InputError(f"this mebn:{name} of {plain(subject)} is not one that you stated"))
        edit.library.settings |= {(name, subject): left} if left else {}
    return edit


def _assertions(loaded: Loaded, quad: ox.Quad) -> set[ox.Quad]:
    """Under any of its entities' names. Those of owl:sameAs all read alike once merged, so there the names count."""
    found = loaded.entailment.as_asserted(quad)
    if quad.predicate == SAME_AS:
        found = {own for own in found if {own.subject, own.object} == {quad.subject, quad.object}}
        if not found:
            raise InputError(f"{in_words(quad)} is not asserted, but follows from other owl:sameAs")
    return found


def _not_asserted(loaded: Loaded, quad: ox.Quad) -> str:
    graph, entailment = loaded.library.graph, loaded.entailment
    graph.complete([str(quad.predicate)])
    if (own := entailment.identity.renamed(quad)) in graph.store and (grounds := entailment.grounds(own))[1]:
        return (
            f"{in_words(quad)} is not asserted, so it cannot be removed. It follows from {entailment.reasons(*grounds)}"
        )
    return f"{in_words(quad)} is not among the facts, so it cannot be removed"


def _file(source: Addition) -> Path | None:
    is_text = isinstance(source, str) and (not source or _TURTLE.fullmatch(source)) and not os.path.isfile(source)  # noqa: PTH113
    return path_of(source) if isinstance(source, str | os.PathLike) and not is_text else None


def _read(loaded: Loaded, source: Addition, library: Library, faults: Faults) -> list[Table]:
    """Put the triples of a source in a library's graph. Returns the tables, if it has any."""
    path = _file(source)
    if isinstance(source, Result):
        text = loaded.results[id(source)][1] if id(source) in loaded.results else source.as_turtle()
        library.read_text("the result", text)
    elif isinstance(source, str) and not path:
        read_turtle(library, "the text", source.removeprefix("\ufeff"), library.graph.prefixes)
    elif is_a(source, "rdflib", "Graph"):
        library.read_rdflib(source)  # type: ignore[arg-type]
    elif (tabular := as_table(source)) is not None:
        vocabulary, sheets = loaded.situation.findings.world.vocabulary, read_tables(tabular, loaded.options)
        naming = Naming(vocabulary, loaded.library)
        return read_facts(sheets, vocabulary, library, naming, loaded.signatures, loaded.options, library.graph, faults)
    else:
        library.read(path_of(source))
    return []


def retracted(loaded: Loaded, nodes: Nodes, rows: Ints) -> Loaded:
    """Without some rows of the log, which are all those on some nodes, and without the triples that state them."""
    findings, entailment = loaded.situation.findings, loaded.entailment
    graph = findings.world.graph
    if not len(origins := findings.origins(rows)):
        findings.retract(rows)
        loaded.situation.forget_evidence()
        return loaded
    entities = [node_of(graph.terms.items[column[0]]) for column in nodes.entities]
    quads: list[ox.Quad] = []
    for origin in map(node_of, graph.texts(origins)):
        if origin in entities[:1]:
            stated = graph.store.quads_for_pattern(origin, node_of(nodes.variable.term), [*entities, None][1])
            quads += [fact for quad in stated for fact in _spellings(loaded, quad)]
        else:
            quads += described(graph.store, [origin])
    gone = [own for quad in quads for own in entailment.as_asserted(quad)]
    return apply(
        loaded, Edit(branch(loaded.library, Faults()), loaded.results, removed=gone, retracted=rows, is_retraction=True)
    )


def _spellings(loaded: Loaded, finding: ox.Quad) -> list[ox.Quad]:
    """The triples that state a finding: itself, and those of its inverses and subproperties."""
    vocabulary, name = loaded.situation.findings.world.vocabulary, str(finding.predicate)
    ends = (finding.subject, finding.object)
    quads = [
        ox.Quad(ends[is_turned], node_of(other), ends[not is_turned])
        for other in vocabulary.declared_properties
        for implied, is_turned in vocabulary.implied_by(other)
        if implied == name
        and type(ends[is_turned]) is not ox.Literal
        and (other not in loaded.signatures or other == name)
        if not (other == name and is_turned)
    ]
    for fact in loaded.entailment.grounds(finding)[0]:
        if fact not in quads:
            raise FindingError(
                f"the finding {in_words(finding)} follows from the fact {in_words(fact)}, so remove that"
            )
    return quads
