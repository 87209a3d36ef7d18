"""Findings from triples, observations, tables and calls."""

import random

import pandas as pd
import pytest
from conftest import ENDURANCE, HARBOUR, fragment

import reasoner

DEPTH = (
    ':x a :Boat ; :size 30 . :T mebn:stepDuration "PT10M"^^xsd:duration .'
    ':depth mebn:bands "shallow < 10 <= deep <= size < beyond" ; mebn:unit "m" .'
) + fragment("?v a :Boat", "depth(?v, t) ~ uniform", "a(?v) ~ uniform", "level(?v) ~ uniform")


def seen(kb, node):
    posterior = kb.ask(node)
    return posterior.most_likely if max(posterior.values()) == 1 else None


@pytest.mark.parametrize(
    ("value", "band"),
    [(9.99, "shallow"), (10, "deep"), (30, "deep"), (30.01, "beyond"), ("32 ft", "shallow"), ("Deep", "deep")],
)
def test_a_reading_falls_in_one_band(model, value, band):
    kb = model(DEPTH)
    kb.observe("depth(x, 2..4)", value)
    assert [seen(kb, f"depth(x, {step})") for step in range(1, 6)] == [None, band, band, band, None]


@pytest.mark.parametrize(
    ("rule", "band"), [("min", "shallow"), ("max", "beyond"), ("mean", "deep"), ("last", "shallow")]
)
def test_readings_in_one_step_are_combined(model, rule, band):
    log = "entity,time,depth\nx,2026-03-01 06:19,2\nx,2026-03-01 06:11,40\n"
    assert seen(model(DEPTH, f':depth mebn:combine "{rule}" .', csv=log), "depth(x, 0)") == band
    with pytest.raises(reasoner.ContradictionError, match=r"line 2.*line 3.*no mebn:combine"):
        model(DEPTH, csv=log)


def test_the_start_is_given_or_stated_or_earliest(model):
    log, stated = "entity,time,depth\nx,2026-03-01T08:25:00+02:00,2\n", ':T mebn:start "2026-03-01T06:00:00Z" .'
    assert model(DEPTH, csv=log).latest == 0
    assert model(DEPTH, stated, csv=log).latest == 2
    assert model(DEPTH, stated, csv=log, start="2026-03-01T05:55").latest == 3
    kb = model(DEPTH, csv=log)
    kb.observe("depth(x, 2026-03-01T06:30:00Z)", 20)
    assert seen(kb, "depth(x, 1)") == "deep"
    with pytest.raises(reasoner.FindingError, match="before the start, 2026-03-01T06:20:00Z"):
        kb.observe("depth(x, 2026-03-01T06:19:59Z)", 20)


def test_as_of_leaves_out_a_later_finding_on_a_variable_without_time(model):
    kb = model(DEPTH, csv="entity,step,a\nx,5,yes\n")
    assert [kb.ask("a(x)", as_of=step)[True] for step in (4, 5, None)] == [0.5, 1, 1]


def test_observations_with_results_of_every_form(model):
    observation = "[] sosa:hasFeatureOfInterest :x ; sosa:observedProperty {} .\n"
    qudt = "<http://qudt.org/schema/qudt/numericValue> 32 ; <http://qudt.org/schema/qudt/unit>"
    kb = model(
        DEPTH,
        observation.format(f":depth ; mebn:step 0 ; sosa:hasResult [ {qudt} <http://qudt.org/vocab/unit/FT> ]"),
        observation.format(':depth ; mebn:step 1 ; sosa:hasSimpleResult "1"^^xsd:double ; mebn:unit "km"'),
        observation.format(":level ; sosa:hasResult :Mid"),
    )
    assert [seen(kb, node) for node in ("depth(x, 0)", "depth(x, 1)", "level(x)")] == ["shallow", "beyond", "Mid"]


def test_a_negative_assertion_rules_a_state_out(model):
    kb = model(DEPTH, "[] owl:sourceIndividual :x ; owl:assertionProperty :level ; owl:targetIndividual :Mid .")
    assert dict(kb.ask("level(x)")) == {"Low": 0.5, "Mid": 0, "High": 0.5}


def test_a_world_in_a_table_is_the_same_as_in_turtle(write):
    table = """Harbour survey;;;;
        Entity;Type;In Area;near;Speed [m/s]
        bay;Area;;;
        uuv1;Vehicle;bay;c1, c2, c3;
        uuv2;vehicle;bay;c2|c3;
        c1;Contact;bay;;9,5
        c2;Trawler;bay;;6,2
        ;;;;
        c3;Contact;BAY;;
        c4;Contact;bay;;1,5"""
    kb = reasoner.load(write("world.csv", table), HARBOUR[0])
    assert kb.ask("danger(uuv1)")["High"] == pytest.approx(0.198446944921, abs=1e-9)


def test_a_data_frame_is_the_same_as_its_file(endurance):
    frame = pd.read_csv(ENDURANCE[2])
    loaded, observed = reasoner.load(*ENDURANCE[:2], frame), reasoner.load(*ENDURANCE[:2])
    observed.observe(frame)
    for kb in (loaded, observed):
        assert dict(kb.ask("mode(usv1, 5)")) == pytest.approx(dict(endurance.ask("mode(usv1, 5)")))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("entity,step,dpth\nx,0,1", "the column dpth is not a known property; did you mean depth.*--exclude"),
        ("entity,step,depth\nx,0,1\ny,1,1", "line 3, column entity: y is not a known entity"),
        ("entity,step,depth\nx,0,1\n,1,1", "line 3: there is a value for depth, but no entity"),
        ("entity,step,depth\nx,0,1\nx,,1", "line 3: depth has time"),
        ("entity,step,depth\nx,-1,1", "line 2: a step is a whole number"),
        ("entity,step,depth\nx,0.5,1", "line 2: a step is a whole number"),
        ("entity,step,depth\nx,0,wet", "line 2: wet is not a state of depth"),
        ("entity,step,depth [kg]\nx,0,1", "kg"),
        ("entity,a\nRed,true", r"line 2: a\(Red\) does not exist"),
        ("entity,type\ny,Bot", "line 2, column type: Bot is not a known class; did you mean Boat"),
        ("entity,run,a\nx,1,true\nx,2,false", "holds separate runs. Choose one of 1 or 2"),
    ],
)
def test_a_bad_row_is_named(model, table, message):
    with pytest.raises(reasoner.ReasonerError, match=f"log.csv.*{message}"):
        model(DEPTH, csv=table)


def test_runs_and_excluded_columns(model):
    kb = model(DEPTH, csv="entity,run,a,remark\nx,1,true,hm\nx,2,false,\n", run=2, exclude=["Remark"])
    assert seen(kb, "a(x)") == "false"


@pytest.mark.parametrize(
    "findings",
    [
        {"rough(bay)": False, "danger(uuv3)": "High"},
        {"rough(bay)": False, "speed(c1)": 3},
        {"rough(bay)": False, "danger(c1)": "High"},
        {"rough(bay)": False, "hostile(c1)": {"true": 0}},
        {"rough(bay)": False, "hostile(c1)": {"true": -1}},
        {"rough(bay)": False, "speed(c3)": float("nan")},
        ["rough(bay) = false", "hostile(c1)"],
        pd.DataFrame({"entity": ["bay", "c1"], "rough": [False, None], "hostile": [None, "maybe"]}),
    ],
)
def test_a_failed_observe_changes_nothing(harbour, findings):
    before = harbour.ask("rough(bay)")
    with pytest.raises(reasoner.FindingError):
        harbour.observe(findings)
    assert harbour.ask("rough(bay)") == before
    harbour.observe("rough(bay)", True)
    assert seen(harbour, "rough(bay)") == "true"


def test_a_contradiction_names_only_the_findings_in_conflict(harbour):
    harbour.observe(["hostile(c1) = true", "alarm(uuv3) = true", "rough(bay) = false", "danger(uuv2) = Low"])
    with pytest.raises(reasoner.ContradictionError) as error:
        harbour.ask("hostile(c2)", findings="danger(uuv3) = High")
    named = [word for word in ("hostile", "alarm", "rough", "uuv2", "danger(uuv3)") if word in str(error.value)]
    assert named == ["rough", "danger(uuv3)"]


def test_retracting_a_triple(harbour):
    harbour.retract("speed(c1)")
    assert seen(harbour, "speed(c1)") is None
    assert harbour.sparql("ASK { :c1 :speed ?s }") is False
    with pytest.raises(reasoner.FindingError, match="no finding"):
        harbour.retract("speed(c1)")


@pytest.mark.parametrize("seed", range(5))
def test_any_history_of_calls_equals_a_fresh_load(seed):
    rng, kb, held = random.Random(seed), reasoner.load(*ENDURANCE), []
    values = {
        "working(gps1, {})": [True, False, {"true": 2, "false": 1}],
        "mode(usv1, {})": ["Hold", "Return", "Survey"],
    }
    for _ in range(25):
        node = rng.choice(list(values))
        finding = {node.format(rng.randrange(8)): rng.choice(values[node])}
        try:
            action = rng.choice(["observe", "observe", "retract", "findings", "do"])
            if action == "observe":
                kb.observe(finding)
                held.append(finding)
            elif action == "retract":
                kb.retract(*finding)
                held = [other for other in held if other.keys() != finding.keys()]
            else:
                kb.ask("mode(usv1, 9)", as_of=rng.choice([None, 3]), **{action: finding})
        except reasoner.FindingError:
            pass
    fresh = reasoner.load(*ENDURANCE)
    for finding in held:
        fresh.observe(finding)
    for as_of in (None, 4):
        nodes = ["mode(usv1, 0..9)", "working(gps1, latest)"]
        for ours, theirs in zip(kb.ask(nodes, as_of=as_of), fresh.ask(nodes, as_of=as_of), strict=True):
            assert dict(ours) == pytest.approx(dict(theirs))


def test_thousands_of_likelihoods_on_one_node_cancel(harbour):
    before = harbour.ask("hostile(c3)")
    harbour.observe(["hostile(c3) = [true: 0.9, false: 0.1]"] * 2000 + ["hostile(c3) = [true: 0.1, false: 0.9]"] * 2000)
    assert dict(harbour.ask("hostile(c3)")) == pytest.approx(dict(before))
