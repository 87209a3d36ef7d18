"""Retracting findings. The triples that state them go too, so that queries and a saved situation agree."""

import pyoxigraph as ox

from reasoner.api.loading import Loaded
from reasoner.api.updating import Edit, apply
from reasoner.graph.amendments import branch
from reasoner.graph.quads import Node, described, in_words, node_of
from reasoner.grounding.notation import Nodes
from reasoner.model.arrays import Ints
from reasoner.model.errors import Faults, FindingError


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
    library = branch(loaded.library, Faults())
    return apply(loaded, Edit(library, loaded.results, removed=gone, retracted=rows, is_retraction=True))


def _spellings(loaded: Loaded, finding: ox.Quad) -> list[ox.Quad]:
    """The triples that state a finding: itself, and those of the facts that are its inverses and subproperties."""
    vocabulary, name = loaded.situation.findings.world.vocabulary, str(finding.predicate)
    ends: tuple[Node, Node] = (finding.subject, finding.object)
    quads = [finding] + [
        ox.Quad(ends[is_turned], node_of(other), ends[not is_turned])
        for other in vocabulary.declared_properties - loaded.signatures.keys()
        for implied, is_turned in vocabulary.implied_by(other)
        if implied == name and type(ends[is_turned]) is not ox.Literal
    ]
    facts, axioms = loaded.entailment.grounds(finding)
    if not set(facts).issubset(quads) or not facts:
        reasons = loaded.entailment.reasons(facts, axioms)
        raise FindingError(f"the finding {in_words(finding)} cannot be retracted, as it follows from {reasons}")
    return quads
