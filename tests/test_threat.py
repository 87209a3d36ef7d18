"""The shipped threat theory, its saved queries and the demonstration."""

from importlib.resources import files

import pandas as pd
import pytest

import reasoner
from reasoner.api.results import saved_queries

FLEET, LOG = (files("reasoner.examples") / name for name in ("fleet.csv", "log.csv"))


@pytest.fixture(scope="module")
def kb():
    return reasoner.load("threat", FLEET, LOG)


@pytest.fixture(scope="module")
def assessment(kb):
    return reasoner.questions.threat(kb)


def test_the_threat_matches_a_separate_forward_filter(assessment):
    expected = {
        "petrel": [0.008408, 0.015913, 0.018774, 0.012736],
        "skua": [0.010885, 0.906537, 0.029980, 0.016687],
        "fulmar": [0.008279, 0.011982, 0.780935, 0.991932],
        "tern": [0.006848, 0.024557, 0.781380, 0.877166],
    }
    for vehicle, threats in expected.items():
        assert [assessment.timelines[vehicle][step].threat for step in (0, 14, 31, 39)] == pytest.approx(
            threats, abs=1e-6
        )
    runs = [(alert.first.vehicle, alert.first.step, alert.last.step) for alert in assessment.alerts]
    assert runs == [("skua", 14, 17), ("tern", 19, 39), ("fulmar", 30, 39)]


def test_advice_uses_nothing_later_than_its_step(assessment):
    log = pd.read_csv(LOG)
    early = reasoner.questions.threat(reasoner.load("threat", FLEET, log[log["time"] < "2026-05-12T08:16"]))
    for vehicle, moments in early.timelines.items():
        assert [m.threat for m in moments] == pytest.approx([m.threat for m in assessment.timelines[vehicle][:16]])


@pytest.mark.parametrize("name", saved_queries())
def test_each_saved_query_has_rows(kb, name):
    assert len(kb.sparql(name)) >= 4


def test_the_saved_ranking(kb):
    ranking = [(row["vehicle"].name, row["decision"].name) for row in kb.sparql("threats")]
    assert ranking == [("fulmar", "Handle"), ("tern", "Handle"), ("skua", "Ignore"), ("petrel", "Ignore")]


def test_a_user_overrides_a_shipped_fragment(write):
    mine = """<urn:mine> a owl:Ontology ; owl:imports <https://w3id.org/maritime-reasoner/threat> .
        :Wary a mebn:MFrag ; mebn:overrides <https://w3id.org/maritime-reasoner/threat#Advice> ;
            mebn:context "?v a mar:AUV" ; mebn:resident "decision(?v, t) ~ [Handle: 1]" ."""
    assert reasoner.load(write("mine.ttl", mine), FLEET, LOG).ask("decision(petrel, 3)")["Handle"] == 1
