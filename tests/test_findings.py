"""Findings from triples, observations, tables and calls."""

import random

import numpy as np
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


def stepping(duration):
    return DEPTH.replace("PT10M", duration)


@pytest.mark.parametrize(("duration", "step"), [("PT0.1S", 10), ("PT0.2S", 5), ("PT0.05S", 20), ("PT0.001S", 1000)])
def test_steps_shorter_than_a_second(model, duration, step):
    kb = model(stepping(duration), csv="entity,time,depth\nx,2026-01-01T00:00:00Z,3\nx,2026-01-01T00:00:01Z,3\n")
    assert (seen(kb, "depth(x, 0)"), kb.latest) == ("shallow", step)


def test_rows_with_a_step_and_a_time_fix_the_start_or_must_agree_with_it(model):
    log = "entity,step,time,depth\nx,5,2026-01-01T00:53Z,20\nx,,2026-01-01T01:00Z,3\n"
    assert model(DEPTH, csv=log).latest == model(DEPTH, csv=log, start="2026-01-01").latest == 6
    with pytest.raises(reasoner.FindingError, match=r"line 2: .* is in step 4, not 5"):
        model(DEPTH, csv=log, start="2026-01-01T00:10")


def test_steps_may_count_rows_while_no_finding_relies_on_time(model):
    log = "entity,step,time,depth\nx,0,2026-01-01T00:00:00Z,20\nx,1,2026-01-01T00:00:05Z,3\n"
    assert model(DEPTH.replace(':T mebn:stepDuration "PT10M"^^xsd:duration .', ""), csv=log).latest == 1
    kb = model(DEPTH, csv=log)
    assert (kb.latest, kb.time_of("depth", 0)) == (1, None)
    with pytest.raises(reasoner.FindingError, match=r"do not keep pace.*line 3"):
        kb.observe("depth(x, 2026-01-01T00:30:00Z)", 3)
    with pytest.raises(reasoner.FindingError, match=r"line 4: .*do not keep pace"):
        model(DEPTH, csv=log + "x,,2026-01-01T00:30:00Z,3\n")


def test_the_earliest_timestamp_of_a_call_gives_the_start(model):
    kb = model(DEPTH)
    kb.observe(["depth(x, 2026-01-01T00:50:00Z) = 20", "depth(x, 2026-01-01T00:10:00Z) = 3"])
    assert [seen(kb, f"depth(x, {step})") for step in (0, 4)] == ["shallow", "deep"]


def test_last_goes_by_step_then_time_then_load_order(model):
    rules = ':depth mebn:combine "last" . :level mebn:combine "last" .'
    assert seen(model(DEPTH, rules, csv="entity,step,level\nx,5,High\nx,1,Low\n"), "level(x)") == "High"
    kb = model(DEPTH, rules, csv="entity,time,depth\nx,2026-01-01T00:01:00Z,20\n")
    for when, value, band in [
        ("0", 2, "shallow"),
        ("2026-01-01T00:05Z", 40, "beyond"),
        ("2026-01-01T00:02Z", 2, "beyond"),
    ]:
        kb.observe(f"depth(x, {when})", value)
        assert seen(kb, "depth(x, 0)") == band


def members(kb, kind):
    return sorted(row["x"].name for row in kb.sparql(f"SELECT ?x {{ ?x a {kind} }}"))


def test_rows_that_differ_in_case_are_different_entities(model):
    table = "entity,type,near\nk1,Ship,\nK1,Ship,Red\nred,Ship,X\nT,Ship,\nM/V Aurora,Ship,\nपोत,Ship,\n"
    kb = model(DEPTH, csv=table)
    assert members(kb, ":Ship") == ["K1", "M/V Aurora", "T", "k1", "red", "पोत"]
    assert kb.sparql("ASK { :K1 :near :Red . :red :near :x . :पोत a :Ship FILTER NOT EXISTS { :T a :Ship } }")


def test_a_link_finds_the_row_of_a_later_table(write):
    links, rows = write("links.csv", "entity,near\nc1,C2\n"), write("rows.csv", "entity,type\nC2,Vehicle\n")
    assert reasoner.load(*HARBOUR, links, rows).sparql("ASK { :c1 :near :C2 }")


def test_no_shipped_term_captures_a_row(write):
    names = ["Low", "low", "probe", "terrain", "threat"]
    table = write("fleet.csv", "entity,type\n" + "".join(f"{name},AUV\n" for name in names))
    kb = reasoner.load("threat", table)
    assert not any("w3id.org" in row["x"] for row in kb.sparql("SELECT ?x { ?x a mar:AUV }"))
    assert list(kb.ask_all("threatLevel", 0)) == names
    assert kb.ask("threatLevel(Low, 0)")


def test_an_entity_that_the_user_coins_in_a_shipped_namespace_is_theirs(write):
    own = write("own.ttl", "<https://w3id.org/maritime-reasoner/maritime#petrel> a owl:NamedIndividual .")
    assert reasoner.load("threat", own, write("fleet.csv", "entity,type\npetrel,AUV\n")).sparql(
        "ASK { mar:petrel a mar:AUV }"
    )


def test_na_counts_where_it_is_a_state_or_an_entity(model):
    areas = ":area a owl:ObjectProperty ; rdfs:range :Ship . :NA a :Ship . :Med a :Ship ."
    table = "entity,area,near,level,size\nx,NA,NA,NA,NA\n"
    kb = model(DEPTH, areas, fragment("?v a :Boat", "area(?v) ~ uniform"), csv=table)
    assert (seen(kb, "area(x)"), seen(kb, "level(x)"), kb.sparql("ASK { :x :near :NA }")) == ("NA", None, True)
    assert not model(DEPTH, csv="entity,near\nx,NA\n").sparql("ASK { :x :near ?y }")


def test_a_unit_is_converted_before_a_value_names_a_state(model):
    assert seen(model(DEPTH, ':level mebn:unit "m" .', csv="entity,level [cm]\nx,500\n"), "level(x)") == "Mid"
    with pytest.raises(reasoner.FindingError, match=r"20 cm \(0.2 m\) is not a state"):
        model(DEPTH, ':level mebn:unit "m" .', csv="entity,level [cm]\nx,20\n")


OBSERVED = "[] sosa:hasFeatureOfInterest :x ; mebn:step 0 ; sosa:observedProperty "
SOUNDING = ':sounding a owl:DatatypeProperty ; mebn:unit "ft" ; {} :depth .'


@pytest.mark.parametrize(
    "turtle",
    [
        OBSERVED + ':depth ; sosa:hasSimpleResult "5" .',
        SOUNDING.format("rdfs:subPropertyOf") + OBSERVED + ":sounding ; sosa:hasSimpleResult 20 .",
        SOUNDING.format("owl:equivalentProperty") + OBSERVED + ":sounding ; sosa:hasSimpleResult 20 .",
    ],
)
def test_observations_in_other_words(model, turtle):
    assert seen(model(DEPTH, turtle), "depth(x, 0)") == "shallow"


@pytest.mark.parametrize(
    ("turtle", "message"),
    [
        (SOUNDING.format("rdfs:subPropertyOf") + ":x :sounding 20 .", "sounding is in ft, but.*depth, which is in m"),
        (
            OBSERVED + ':depth ; sosa:hasSimpleResult 5 ; <https://schema.org/unitCode> "FOT" .',
            "unitCode>, which is not",
        ),
        (
            OBSERVED + ":depth ; sosa:hasResult [ <http://qudt.org/schema/qudt/value> 5 ; <urn:om#hasUnit> :ft ] .",
            "hasUnit",
        ),
        (OBSERVED + ':depth ; sosa:hasSimpleResult "5"^^<http://qudt.org/vocab/unit/FT> .', "5 is not a state"),
        (
            "<urn:o#depth> a sosa:ObservableProperty ." + OBSERVED + "<urn:o#depth> ; sosa:hasSimpleResult 5 .",
            "not the random",
        ),
    ],
)
def test_no_unit_or_observation_is_lost(model, turtle, message):
    with pytest.raises(reasoner.ReasonerError, match=message):
        model(DEPTH, turtle)


def test_a_negative_assertion_on_the_inverse(model):
    denial = "[] owl:sourceIndividual :y ; owl:assertionProperty :by ; owl:targetIndividual :x ."
    links = ":x a :Boat . :y a :Boat . :by owl:inverseOf :near ."
    kb = model(links, denial, fragment("?v a :Boat . ?w a :Boat", "near(?v, ?w) ~ uniform"))
    assert [seen(kb, "near(x, y)"), seen(kb, "near(y, x)")] == ["false", None]


@pytest.mark.parametrize(
    ("kind", "cell", "text"),
    [
        ("time", "12:00:00", "12:00:00"),
        ("long", "9007199254740993", "9007199254740993"),
        ("date", "31/01/2026", "2026-01-31"),
        ("date", "2026-02-30", None),
        ("integer", "2.5", None),
        ("nonNegativeInteger", "-3", None),
    ],
)
def test_a_fact_column_follows_its_range(model, kind, cell, text):
    def load():
        return model(f":size rdfs:range xsd:{kind} .", csv=f"entity,size\nx,{cell}\n")

    if text:
        assert load().sparql(f'ASK {{ :x :size ?s FILTER (STR(?s) = "{text}") }}')
    else:
        with pytest.raises(reasoner.InputError, match="line 2, column size"):
            load()


def test_a_step_has_no_unit_and_an_excluded_column_may_have_one(model):
    with pytest.raises(reasoner.InputError, match="steps are counted"):
        model(DEPTH, csv="entity,step [s],depth\nx,120,3\n")
    assert seen(model(DEPTH, csv="entity,a,foo [m]\nx,true,1\n", exclude=["foo [m]"]), "a(x)") == "true"


def test_a_cell_that_is_a_list_is_refused_unless_excluded():
    frame = pd.DataFrame({"entity": ["c1"], "near": [["uuv1", "uuv2"]]})
    with pytest.raises(reasoner.InputError, match="row 1, column near: a cell holds one value, not a list"):
        reasoner.load(*HARBOUR, frame)
    reasoner.load(*HARBOUR, frame, exclude="near")


def test_findings_as_a_series_or_an_array(harbour):
    for findings in (pd.Series({"hostile(c1)": True}), pd.Series(["hostile(c1)=true"]), np.array("hostile(c1)=true")):
        assert harbour.ask("hostile(c1)", findings=findings)[True] == 1


@pytest.mark.parametrize("method", ["ask", "ask_all", "sparql", "retract"])
def test_none_is_refused(harbour, method):
    with pytest.raises(reasoner.QueryError):
        getattr(harbour, method)(None)


def test_check_reports_every_bad_row(write):
    rows = [
        "nobody,0,true",
        "c1,-1,true",
        "c1,x,true",
        "c1,0,tru",
        "c1,0,flse",
        "bay,0,true",
        "c2,0,true",
        "c2,0,false",
    ]
    faults = reasoner.check(*HARBOUR, write("log.csv", "\n".join(["entity,step,hostile", *rows]))).faults
    assert len(faults) == 7
    assert all(any(f"line {line}" in fault for fault in faults) for line in range(2, 10))


def test_check_notes_a_link_that_is_nearly_another_entity(write):
    table = write("more.csv", "entity,near\nc1,uvv1\nc2,uuv7\nc3,uuv8\n")
    assert [note.partition(": ")[2] for note in reasoner.check(*HARBOUR, table).notes] == [
        "uvv1 is a new entity that nothing else mentions; did you mean uuv1?"
    ]
