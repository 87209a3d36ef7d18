"""The store's own terms and triples. Unlike text, they can name a blank node to the store."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, TypeAlias

import pyoxigraph as ox

from reasoner.graph.terms import iri, plain

Node: TypeAlias = Any
"""A NamedNode, a BlankNode or a Literal, or in a pattern, a Variable."""
Key: TypeAlias = tuple[Node, Node]
"""What a triple is about: its property and None, or rdf:type and its class."""


@cache
def known(name: str) -> ox.NamedNode:
    """The node for a name with a standard prefix."""
    return ox.NamedNode(iri(name)[1:-1])


TYPE = known("rdf:type")
DECLARED_KINDS = frozenset(
    map(known, ["owl:Class", "owl:ObjectProperty", "owl:DatatypeProperty", "owl:AnnotationProperty", "rdfs:Datatype"])
)


def node_of(term: str) -> Node:
    """The node for an IRI or a blank node, as query results spell it."""
    return ox.BlankNode(term[2:]) if term.startswith("_:") else ox.NamedNode(term[1:-1])


def key_of(quad: ox.Quad) -> Key:
    predicate = quad.predicate
    return predicate, quad.object if predicate == TYPE else None


def is_blank(node: Node) -> bool:
    return type(node) is ox.BlankNode


def name_of(node: Node) -> str:
    if type(node) is ox.Literal and node.datatype == known("xsd:string"):
        return str(node)
    return "an unnamed individual" if is_blank(node) else plain(str(node))


def in_words(quad: ox.Quad) -> str:
    predicate = "a" if quad.predicate == TYPE else name_of(quad.predicate)
    subject, value = ("[]" if is_blank(node) else name_of(node) for node in (quad.subject, quad.object))
    return f"'{subject} {predicate} {value[:80]}'"


def objects(store: ox.Store, subject: Node, predicate: str) -> list[Node]:
    return sorted((quad.object for quad in store.quads_for_pattern(subject, known(predicate), None)), key=str)


def has(store: ox.Store, subject: Node, predicate: Node, value: Node) -> bool:
    return next(store.quads_for_pattern(subject, predicate, value), None) is not None


def items(store: ox.Store, head: Node) -> list[Node]:
    """The members of an RDF list, as far as it is well formed."""
    cells: dict[Node, Node] = {}
    while type(head) is not ox.Literal and head not in cells and (first := objects(store, head, "rdf:first")):
        cells[head] = first[0]
        head = next(iter(objects(store, head, "rdf:rest")), head)
    return list(cells.values())


def described(store: ox.Store, subjects: Iterable[Node]) -> Iterator[ox.Quad]:
    """The triples of some subjects, and of the blank nodes that hang from them."""
    waiting = list(subjects)
    seen = set(waiting)
    while waiting:
        for quad in store.quads_for_pattern(waiting.pop(), None, None):
            yield quad
            if is_blank(quad.object) and quad.object not in seen:
                seen.add(quad.object)
                waiting.append(quad.object)
