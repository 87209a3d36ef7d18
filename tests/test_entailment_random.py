"""Random ontologies: against owlrl, and changed a fact at a time against loading afresh. OWL_SEEDS=0:2000 runs more."""

import os

import networkx
import owlrl
import pytest
import rdflib
from ontologies import CLASSES, INDIVIDUALS, LINKS, Draw

import reasoner

SEEDS = range(*map(int, os.environ.get("OWL_SEEDS", "0:16").split(":")))
HOME = rdflib.Namespace("https://example.org/test#")
PEOPLE = {HOME[name[1:]] for name in INDIVIDUALS}


def entailed(kb):
    """Under every name of each entity."""
    terms = " ".join([*LINKS, ":d"])
    pattern = f"{{ VALUES ?p {{ {terms} }} ?x ?p ?y }} UNION {{ VALUES ?y {{ {' '.join(CLASSES)} }} ?x ?p ?y }}"
    names = "OPTIONAL { ?x owl:sameAs ?s } OPTIONAL { ?y owl:sameAs ?o }"
    query = f"SELECT (COALESCE(?s, ?x) AS ?a) ?p (COALESCE(?o, ?y) AS ?b) {{ {pattern} {names} }}"
    triples = {tuple(str(row[name]) for name in "apb") for row in kb.sparql(query)}
    return {triple for triple in triples if rdflib.URIRef(triple[0]) in PEOPLE}


def by_owlrl(path):
    """None if it is inconsistent, or makes two names the same that are not stated to be."""
    graph = rdflib.Graph().parse(path)
    stated = networkx.Graph(list(graph.subject_objects(rdflib.OWL.sameAs)))
    stated.add_nodes_from(PEOPLE)
    semantics = owlrl.OWLRL_Semantics(graph, False, False, False)
    semantics.closure()
    same = [pair for pair in graph.subject_objects(rdflib.OWL.sameAs) if PEOPLE.issuperset(pair)]
    if semantics.error_messages or not all(networkx.has_path(stated, *pair) for pair in same):
        return None
    wanted = {HOME[name[1:]] for name in [*LINKS, *CLASSES, ":d"]}
    return {tuple(map(str, (s, p, o))) for s, p, o in graph if s in PEOPLE and (p in wanted or o in wanted)}


def loaded(path):
    try:
        return reasoner.load(path)
    except reasoner.ModelError as error:
        assert "This follows from" in str(error)
        return None


@pytest.mark.parametrize("seed", SEEDS)
def test_the_rules_agree_with_owlrl(write, seed):
    draw = Draw(seed)
    path = write("random.ttl", "\n".join(draw.schema() + draw.facts()))
    kb = loaded(path)
    assert (kb and entailed(kb)) == by_owlrl(path)


@pytest.mark.parametrize("seed", SEEDS)
def test_changes_agree_with_loading_afresh(write, seed):
    draw = Draw(seed)
    schema, facts = [one for one in draw.schema() if "sameAs" not in one or seed % 2], set()
    if (kb := loaded(write("start.ttl", "\n".join(schema)))) is None:
        return
    for turn in range(16):
        is_removal = len(facts) > 3 and draw.random() < 0.4
        some = set(draw.sample(sorted(facts), 2)) if is_removal else {draw.fact(), draw.fact()}
        wanted = facts - some if is_removal else facts | some
        fresh = loaded(write("now.ttl", "\n".join([*schema, *wanted])))
        if fresh is None:
            with pytest.raises(reasoner.ModelError, match="nothing was changed"):
                kb.add("\n".join(some))
        elif is_removal and any("sameAs" in one for one in schema):
            continue  # it would take the same fact under another name too
        else:
            (kb.remove if is_removal else kb.add)("\n".join(some))
            facts, last = wanted, fresh
            if turn > seed % 12:  # until then, some rules have not run
                assert entailed(kb) == entailed(last)
