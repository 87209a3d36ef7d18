"""Names in the data that no ontology declares. RDF allows any, so a typing slip would silently lose a fact."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches

from reasoner.graph.documents import Library
from reasoner.graph.store import Graph
from reasoner.graph.terms import MEBN, PREFIXES, is_built_in, is_iri, namespace, plain
from reasoner.graph.vocabulary import Vocabulary
from reasoner.model.errors import Faults, ModelError, suggest

_NEARLY = 0.82
_STANDARD = {
    "rdf": """Alt Bag CompoundLiteral HTML JSON List PlainLiteral Property Seq Statement XMLLiteral dirLangString
        direction first langRange langString language nil object predicate reifies rest subject type value""",
    "rdfs": """Class Container ContainerMembershipProperty Datatype Literal Resource comment domain isDefinedBy label
        member range seeAlso subClassOf subPropertyOf""",
    "owl": """AllDifferent AllDisjointClasses AllDisjointProperties Annotation AnnotationProperty AsymmetricProperty
        Axiom Class DataRange DatatypeProperty DeprecatedClass DeprecatedProperty FunctionalProperty
        InverseFunctionalProperty IrreflexiveProperty NamedIndividual NegativePropertyAssertion Nothing ObjectProperty
        Ontology OntologyProperty ReflexiveProperty Restriction SymmetricProperty Thing TransitiveProperty
        allValuesFrom annotatedProperty annotatedSource annotatedTarget assertionProperty backwardCompatibleWith
        bottomDataProperty bottomObjectProperty cardinality complementOf datatypeComplementOf deprecated differentFrom
        disjointUnionOf disjointWith distinctMembers equivalentClass equivalentProperty hasKey hasSelf hasValue imports
        incompatibleWith intersectionOf inverseOf maxCardinality maxQualifiedCardinality members minCardinality
        minQualifiedCardinality onClass onDataRange onDatatype onProperties onProperty oneOf priorVersion
        propertyChainAxiom propertyDisjointWith qualifiedCardinality rational real sameAs someValuesFrom
        sourceIndividual targetIndividual targetValue topDataProperty topObjectProperty unionOf versionIRI versionInfo
        withRestrictions""",
}


def digits(name: str) -> str:
    return re.sub(r"\D+", "", name)


def nearly(name: str, others: Iterable[str]) -> str | None:
    """The name that this one could be a slip for. Names with other digits, like c1 and c2, are meant to differ."""
    alike = {other.casefold(): other for other in others if abs(len(other) - len(name)) <= 1 + (len(name) > 5)}
    one_slip = 0.99 - 1 / max(len(name), 3)
    near = get_close_matches(name.casefold(), alike, 5, min(_NEARLY, one_slip))
    return next((alike[other] for other in near if digits(other) == digits(name)), None)


def misspelling(term: str, vocabulary: Vocabulary) -> str | None:
    """Why an IRI in a context must be a slip, if it must."""
    name = plain(term)
    for prefix, words in _STANDARD.items():
        if namespace(term) == PREFIXES[prefix] and name not in words.split() and not re.fullmatch(r"_\d+", name):
            return f"{prefix}:{name} is not a term of {prefix.upper()}{suggest(name, words.split())}"
    if is_built_in(term) or vocabulary.graph.has(
        f"{{ {term} ?p ?o }} UNION {{ ?s {term} ?o }} UNION {{ ?s ?p {term} }}"
    ):
        return None
    declared = {plain(other): other for other in sorted(vocabulary.declared_classes | vocabulary.declared_properties)}
    near = nearly(name, declared)
    return near and f"{name} occurs nowhere in the graph; did you mean {declared[near] if near == name else near}?"


def check_spelling(graph: Graph, vocabulary: Vocabulary, library: Library, faults: Faults) -> Iterator[str]:
    """A name that is nearly a declared one in its namespace is a fault. Yields notes on names in a wrong namespace."""
    for kind, declared, pattern in (
        ("property", vocabulary.declared_properties, "?s ?x ?o"),
        ("class", vocabulary.declared_classes, "?s a ?x"),
    ):
        for term in graph.matches(pattern):
            if term in declared or not is_iri(term) or is_built_in(term):
                continue
            name, home = plain(term), namespace(term)
            beside = {plain(other).casefold(): plain(other) for other in declared if namespace(other) == home}
            near = get_close_matches(name.casefold(), beside, 1, _NEARLY)
            if home == MEBN:
                hint = suggest(name, beside.values())
                faults.add(ModelError(f"{library.locate(term)}mebn:{name} is not a {kind} of the model language{hint}"))
            elif near and not vocabulary.graph.has(f"{term} ?p ?o"):
                cause = f"{name} is not a declared {kind}; did you mean {beside[near[0]]}? If not, declare it"
                faults.add(ModelError(library.locate(term) + cause))
            elif twins := [other for other in sorted(declared) if plain(other) == name and namespace(other) != MEBN]:
                yield f"{library.locate(term)}{term} is not declared, and has no effect. Did you mean {twins[0]}?"
