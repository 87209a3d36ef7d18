"""Entailment, as SPARQL updates compiled from the schema.

The schema is closed first, so each rule runs once over the data: class and property hierarchies, inverse, symmetric,
transitive, domain, range and oneOf. No rule reads a finding.
"""

from collections.abc import Collection, Iterable
from itertools import combinations

from reasoner.graph.documents import Library
from reasoner.graph.terms import iri, is_built_in, is_iri, plain
from reasoner.graph.units import is_same_unit
from reasoner.graph.vocabulary import Links, Vocabulary
from reasoner.model.errors import Faults, ModelError, listing, suggest

_UNCOVERED = (
    "owl:sameAs owl:propertyChainAxiom owl:hasKey owl:intersectionOf owl:unionOf owl:someValuesFrom owl:allValuesFrom "
    "owl:hasValue owl:withRestrictions"
)
_ANNOTATIONS = frozenset(map(iri, ["rdfs:label", "rdfs:comment", "rdfs:seeAlso", "rdfs:isDefinedBy"]))


def check_units(vocabulary: Vocabulary, library: Library, findings: Collection[str], faults: Faults) -> None:
    """Entailment copies a number as it is, so it must not pass to a property with another unit."""
    for p in filter(is_iri, list(vocabulary.superproperties.targets)):
        for q in sorted(vocabulary.superproperties.reach(p) - {p}) if p not in findings else ():
            with faults.collect():
                own, other = library.unit_of(p), library.unit_of(q)
                if own and other and vocabulary.graph.has(f"?s {p} ?o") and not is_same_unit(own, other):
                    raise ModelError(
                        f"{library.locate(p)}{plain(p)} is in {own}, but its values are also those of {plain(q)}, "
                        f"which is in {other}. Give both one mebn:unit"
                    )


def entail(vocabulary: Vocabulary, findings: Collection[str]) -> None:
    """Add what follows from the facts. `findings` are the properties whose triples are not facts."""
    _entail_links(vocabulary, findings)
    _entail_types(vocabulary, findings)
    for predicate, above in (("subClassOf", vocabulary.superclasses), ("subPropertyOf", vocabulary.superproperties)):
        named = filter(is_iri, list(above.targets))
        vocabulary.graph.add(
            (term, iri(f"rdfs:{predicate}"), other)
            for term in named
            for other in above.reach(term) - {term}
            if is_iri(other)
        )


def _entail_links(vocabulary: Vocabulary, findings: Collection[str]) -> None:
    graph = vocabulary.graph
    steps = [(p, q, False) for p, above in vocabulary.superproperties.targets.items() for q in above]
    steps += [(p, q, True) for p, inverses in vocabulary.inverses.targets.items() for q in inverses]
    steps += [(p, p, True) for p in graph.matches("?x a owl:SymmetricProperty")]
    implies = Links(
        ((p, turned), (q, turned != turns)) for p, q, turns in steps if p not in findings for turned in (False, True)
    )

    def in_use(properties: Iterable[str]) -> list[str]:
        return [p for p in properties if is_iri(p) and p not in findings and graph.has(f"?s {p} ?o")]

    def spread(p: str) -> None:
        for q, turned in sorted(implies.reach((p, False)) - {(p, False)}):
            if is_iri(q) and (q in _ANNOTATIONS or not is_built_in(q)):
                head = f"?o {q} ?s" if turned else f"?s {q} ?o"
                graph.deferred.setdefault(q, []).append(f"INSERT {{ {head} }} WHERE {{ ?s {p} ?o }}")
        graph.complete(read_here)

    # Most inverses and superproperties are never read, so they wait unless loading itself reads them.
    transitive, functional = graph.matches("?x a owl:TransitiveProperty"), graph.matches("?x a owl:FunctionalProperty")
    read_here = {*findings, *transitive, *functional, *vocabulary.domains.targets, *vocabulary.ranges.targets}
    read_here.add(iri("rdfs:label"))
    for p in in_use(sorted({p for p, _, _ in steps})):
        spread(p)
    while open_ended := [
        p for p in in_use(transitive) if graph.has(f"?s {p} ?m . ?m {p} ?o FILTER NOT EXISTS {{ ?s {p} ?o }}")
    ]:
        for p in open_ended:
            graph.update(f"INSERT {{ ?s {p} ?o }} WHERE {{ ?s {p}+ ?o }}")
            spread(p)


def _entail_types(vocabulary: Vocabulary, findings: Collection[str]) -> None:
    graph = vocabulary.graph

    def named_above(*classes: str) -> set[str]:
        return {kind for kind in vocabulary.superclasses.reach(*classes) if is_iri(kind) and not is_built_in(kind)}

    for kind in [kind for kind in vocabulary.superclasses.targets if is_iri(kind) and graph.has(f"?x a {kind}")]:
        if above := named_above(kind) - {kind}:
            graph.update(f"INSERT {{ ?x a {', '.join(above)} }} WHERE {{ ?x a {kind} }}")
    graph.add(
        (member, "a", above)
        for kind, members in vocabulary.enumerations.targets.items()
        for above in named_above(kind)
        for member in filter(is_iri, members)
    )
    for classes, pattern in ((vocabulary.domains, "?x {} ?o"), (vocabulary.ranges, "?s {} ?x")):
        for p in [p for p in classes.targets if is_iri(p) and p not in findings and graph.has(f"?s {p} ?o")]:
            for kind in classes[p]:
                if above := named_above(kind):
                    # Whatever has the class already has all above it.
                    is_new = f"FILTER NOT EXISTS {{ ?x a {kind} }}" if kind in above else ""
                    members = f"{{ SELECT DISTINCT ?x {{ {pattern.format(p)} }} }} {is_new}"
                    graph.update(f"INSERT {{ ?x a {', '.join(above)} }} WHERE {{ {members} }}")


def check_consistency(vocabulary: Vocabulary, findings: Collection[str], faults: Faults) -> None:
    """Different IRIs are different entities, so these cannot be explained away by merging them."""
    graph = vocabulary.graph
    for p in graph.matches("?x a owl:FunctionalProperty FILTER isIRI(?x)"):
        if p not in findings:
            twice = f"SELECT DISTINCT ?s {{ ?s {p} ?a, ?b FILTER (!sameTerm(?a, ?b) && COALESCE(?a != ?b, true)) }}"
            for (subject,) in graph.rows(f"{twice} LIMIT {Faults.SHOWN}"):
                values = listing(map(plain, graph.matches(f"{subject} {p} ?x"))) if is_iri(subject) else "several"
                faults.add(ModelError(f"{plain(p)} is functional, but {plain(subject)} has the values {values}"))
    for kind in filter(is_iri, list(vocabulary.superclasses.targets.keys() | vocabulary.enumerations.targets.keys())):
        for members in filter(None, (vocabulary.enumerations[above] for above in vocabulary.superclasses.reach(kind))):
            for stray in sorted(set(graph.matches(f"?x a {kind}")) - set(members))[: Faults.SHOWN]:
                names = sorted(map(plain, members))
                closed = f"is stated or entailed to be a {plain(kind)}, which is one of {listing(names, 'or')}"
                faults.add(ModelError(f"{plain(stray)} {closed}{suggest(plain(stray), names)}"))
    sets = Links(graph.rows("SELECT ?s ?c { ?s a owl:AllDisjointClasses ; owl:members/rdf:rest*/rdf:first ?c }"))
    for classes in [*sets.targets.values(), *graph.pairs("owl:disjointWith")]:
        for a, b in combinations([kind for kind in classes if is_iri(kind) and graph.has(f"?x a {kind}")], 2):
            for both in graph.matches(f"?x a {a}, {b}")[: Faults.SHOWN]:
                clash = f"is stated or entailed to be both a {plain(a)} and a {plain(b)}, which are disjoint"
                faults.add(ModelError(f"{plain(both)} {clash}"))


def uncovered(vocabulary: Vocabulary) -> list[str]:
    """The OWL constructs in the graph that could entail facts, but have no rule here."""
    return [construct for construct in _UNCOVERED.split() if vocabulary.graph.has(f"?s {construct} ?o")]
