"""Making triples a document in the OWL 2 DL profile, which asks for more than RDF does."""

from collections.abc import Iterable, Iterator

import pyoxigraph as ox

from reasoner.graph.entailment.expressions import CARDINALITIES
from reasoner.graph.quads import DECLARED_KINDS, TYPE, Node, is_blank, known, node_of
from reasoner.graph.saved import PREFIX, REACHED, VERSION
from reasoner.graph.terms import is_built_in

ONTOLOGY = known("owl:Ontology")

_OF_A_HEADER = frozenset([*map(known, ["owl:imports", "owl:versionIRI"]), *map(node_of, [VERSION, PREFIX, REACHED])])
_BETWEEN_CLASSES = frozenset(map(known, ["rdfs:subClassOf", "owl:equivalentClass", "owl:disjointWith"]))
_TO_A_CLASS = _BETWEEN_CLASSES | {TYPE, *map(known, ["rdfs:domain", "rdfs:range"])}


def without_headers(quads: Iterable[ox.Quad], store: ox.Store) -> Iterator[ox.Quad]:
    """Triples from the store as the body of one ontology, which can have only one header."""
    nameless = {quad.subject for quad in store.quads_for_pattern(None, TYPE, ONTOLOGY) if is_blank(quad.subject)}
    for quad in quads:
        predicate = quad.predicate
        if predicate in CARDINALITIES and isinstance(quad.object, ox.Literal):  # the store has made it an xsd:integer
            count = ox.Literal(quad.object.value, datatype=known("xsd:nonNegativeInteger"))
            yield ox.Quad(quad.subject, predicate, count)
        elif not (
            predicate in _OF_A_HEADER or quad.subject in nameless or (predicate == TYPE and quad.object == ONTOLOGY)
        ):
            yield quad


def declarations(quads: list[ox.Quad], imported: Iterable[ox.Quad] = ()) -> Iterator[ox.Quad]:
    """One for each class, property and datatype that is used without."""
    needed: dict[Node, str] = {}
    for quad in quads:
        predicate, value = quad.predicate, quad.object
        if predicate not in needed:
            kind = "Annotation" if predicate in _OF_A_HEADER else "Datatype" if type(value) is ox.Literal else "Object"
            needed[predicate] = f"owl:{kind}Property"
        if type(value) is ox.Literal:
            needed.setdefault(value.datatype, "rdfs:Datatype")
        elif predicate in _TO_A_CLASS:
            needed.setdefault(value, "owl:Class")
            if predicate in _BETWEEN_CLASSES:
                needed.setdefault(quad.subject, "owl:Class")
    declared = {one.subject for one in (*quads, *imported) if one.predicate == TYPE and one.object in DECLARED_KINDS}
    for node, kind in needed.items():
        if node not in declared and not is_blank(node) and not is_built_in(str(node)):
            yield ox.Quad(node, TYPE, known(kind))
