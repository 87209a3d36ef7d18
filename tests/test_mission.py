"""The shipped mission theory: the findings of its scenario, the rule of advice, and the command."""

import json
import math
from importlib.resources import files

import numpy as np
import pandas as pd
import pytest
from conftest import command

import reasoner
from reasoner.questions import mission
from reasoner.questions.missions import advise

FORCE, TRACK, MEMORYLESS = (
    files("reasoner.examples") / "guard" / name for name in ("force.csv", "track.csv", "memoryless.ttl")
)
MINE = """@prefix mar: <https://w3id.org/maritime-reasoner/maritime#> .
<urn:mine> a owl:Ontology ; owl:imports <https://w3id.org/maritime-reasoner/mission> . """


@pytest.fixture(scope="module")
def kb():
    return reasoner.load("mission", FORCE, TRACK)


@pytest.fixture(scope="module")
def result(kb):
    return mission(kb)


@pytest.fixture(scope="module")
def strategy(result):
    return result.strategy.frame()


def test_there_are_eight_mfrags(kb):
    assert len(kb.sparql("SELECT ?fragment { ?fragment a mebn:MFrag }")) == 8


def test_reconnoitre_leads_at_first(strategy):
    assert set(strategy.loc[1:7].idxmax(axis=1)) == {"Reconnoitre"}


def test_a_feint_is_the_likeliest_intent_at_step_5(result):
    assert [m.step for m in result.moments() if m.intent == "Feint"] == [5]


def test_the_active_strategies_pass_the_passive_ones_at_steps_8_and_9(strategy):
    active, passive = strategy[["TrackAndJam", "Attack"]], strategy[["Patrol", "Reconnoitre"]]
    assert (active.sum(axis=1) > passive.sum(axis=1)).loc[:9].tolist() == [False] * 7 + [True] * 2
    assert active.loc[9].min() > passive.loc[9].max()


def test_attack_is_impossible_from_step_10(strategy):
    assert (strategy["Attack"] == 0).tolist() == [False] * 9 + [True] * 3


def test_the_time_link_smooths_intent_and_strategy(result, write):
    linked, unlinked = result.switching, mission(reasoner.load(FORCE, TRACK, MEMORYLESS)).switching
    for name in ("intent", "strategy"):
        assert linked[name].movement < 0.75 * unlinked[name].movement
        assert linked[name].switches <= unlinked[name].switches
    # The strategy's own link must help too, and not only that of intent.
    text = MEMORYLESS.read_text().replace('"mar:intent(?x, t) ~ same(mission:apparentIntent(?x, t))" ,', "")
    text = text.replace("mission:IntentFragment, ", "").replace("@prefix : ", "@prefix unused: ")
    partly = mission(reasoner.load(FORCE, TRACK, write("partly.ttl", text))).switching
    assert partly["intent"] == pytest.approx(linked["intent"])
    assert linked["strategy"].movement < partly["strategy"].movement < unlinked["strategy"].movement


def test_each_step_equals_the_unrolled_network_as_of_that_step(kb, result):
    for step in (1, 5, 8, 12):
        nodes = [f"strategy(warden, {step})", f"intent(intruder, {step})"]
        found = kb.network(*nodes, as_of=step).marginals(targets=nodes)
        for lines, unrolled, asked in zip(
            (result.strategy, result.intent), found.values(), kb.ask(nodes, as_of=step), strict=True
        ):
            assert lines.frame().loc[step].to_dict() == pytest.approx(dict(unrolled), abs=1e-12)
            assert dict(asked) == pytest.approx(dict(unrolled), abs=1e-12)


def test_the_advice_and_its_reasons(result):
    advice = [result.at("warden", step).advice for step in range(1, 13)]
    assert advice == ["Reconnoitre"] * 7 + ["Attack"] * 2 + ["TrackAndJam"] + ["Patrol"] * 2
    assert [m.step for m in result.moments(changes_only=True)] == [1, 8, 10, 11, 12]
    assert result.at("warden", 5).reason.startswith("intruder: Feint 0.55")
    assert "Attack passes its threshold of 0.2" in result.at("warden", 8).reason
    assert "Attack ruled out (payload ready 0.00)" in result.at("warden", 10).reason


def test_the_threshold_rule():
    chances = np.array([[0.5, 0.2, 0.1, 0.2], [0.4, 0.1, 0.29, 0.21], [0.5, 0.1, 0.35, 0.05], [0.3, 0, 0.4, 0.3]])
    assert advise(chances, np.array([np.inf, np.inf, 0.3, 0.2])).tolist() == [0, 3, 2, 3]


def test_a_user_states_another_threshold(write):
    def advice(threshold):
        mine = write("mine.ttl", f"{MINE} mar:Attack mar:adviceThreshold {threshold} .")
        return mission(reasoner.load(mine, FORCE, TRACK)).at("warden", 9).advice

    assert advice(0.5) == "TrackAndJam"
    with pytest.raises(reasoner.ModelError, match="from 0 to 1, not 20"):
        advice(20)


def test_failure_rates_come_from_the_graph(kb):
    for device, rate in (("warden_thruster", 0.01), ("warden_sonar", 0.005)):
        assert kb.ask(f"breaksDown({device}, 20)")["true"] == pytest.approx(1 - math.exp(-rate / 60))


def test_a_fault_in_any_device_lowers_a_capability(kb):
    for device, capability in [
        ("thruster", "canTrackAndJam"),
        ("camera", "canReconnoitre"),
        ("payload", "canAttack"),
    ]:
        reports = {f"faultReported(warden_{device}, 3..4)": True}
        assert kb.ask(f"{capability}(warden, 4)", as_of=4)["true"] > 0.9
        assert kb.ask(f"{capability}(warden, 4)", as_of=4, findings=reports)["true"] < 0.85
    assert kb.ask("strategy(warden, 13)", findings={"dataLinkUp(warden, 13)": False})["Attack"] == 0


def test_several_vehicles_and_targets():
    force = [
        {"entity": "armed", "type": "USV", "hasTarget": "ferry; raider"},
        {"entity": "scout", "type": "USV", "hasTarget": "raider"},
        {"entity": "idle", "type": "USV"},
        {"entity": "ferry", "type": "Target", "lengthOverall": 150},
        {"entity": "jammer", "type": "Jammer", "installedOn": "armed"},
        {"entity": "rounds", "type": "ExpendablePayload", "installedOn": "armed"},
    ]
    log = [{"entity": "ferry", "step": 0, "targetRange": 8, "closingSpeed": 0}]
    log += [{"entity": "raider", "step": k, "targetRange": 2.5 - k / 2, "closingSpeed": 30} for k in range(3)]
    kb = reasoner.load("mission", pd.DataFrame(force), pd.DataFrame(log))
    result = mission(kb)
    armed, scout, idle = map(result.at, ("armed", "scout", "idle"))
    assert (armed.advice, armed.target, armed.intent, armed.age) == ("Attack", "raider", "Offensive", None)
    assert armed.probabilities == pytest.approx(dict(kb.ask("strategy(armed, 2)")))
    assert (scout.advice, scout.probabilities["TrackAndJam"], scout.probabilities["Attack"]) == ("Reconnoitre", 0, 0)
    assert "TrackAndJam ruled out (jammer fitted 0.00)" in scout.reason
    assert (idle.advice, idle.target) == ("Patrol", None)
    assert "last seen at step 2" in mission(kb, now=4).at("scout").reason


def test_a_vehicle_without_any_target_patrols():
    result = mission(reasoner.load("mission", pd.DataFrame([{"entity": "alone", "type": "USV"}])))
    assert (result.at("alone").advice, result.switching["intent"]) == ("Patrol", (0, 0))
    assert result.draw("png").startswith(b"\x89PNG")


def test_the_saved_queries(kb, result):
    found = {row["strategy"].name: row["probability"] for row in kb.sparql("strategies")}
    assert found == pytest.approx(result.at("warden").probabilities)
    assert kb.sparql("intents")[0]["intent"].name == "Transit"
    assert [row["probability"] > 0 for row in kb.sparql("capabilities")] == [True, True, False]


def test_the_command_runs_on_what_the_demonstration_writes(tmp_path):
    shown = json.loads(command("demo", "mission", "--out", tmp_path, "--format", "json").stdout)
    assert (tmp_path / "mission.png").read_bytes().startswith(b"\x89PNG")
    assert (len(shown["steps"]), len(shown["intents"]), len(shown["switching"])) == (12, 12, 4)
    done = command("mission", "force.csv", "track.csv", "--format", "csv", "--out", "results.ttl", cwd=tmp_path)
    assert (done.stdout, done.stderr) == ((tmp_path / "mission.csv").read_text(), "")
    again = reasoner.load("mission", FORCE, TRACK, tmp_path / "results.ttl")
    assert [m.reason for m in mission(again).moments()] == [step["reason"] for step in shown["steps"]]
    assert len(again.sparql("SELECT ?a { ?a <http://www.w3.org/ns/prov#wasGeneratedBy> ?run }")) == 24


def test_a_spent_payload_stays_spent_until_a_reload_is_read():
    log = [{"entity": "warden", "step": 1, "payloadRemaining": 0}]
    log += [{"entity": "warden_payload", "step": k, "faultReported": k < 10} for k in range(2, 40)]
    log += [{"entity": "intruder", "step": k, "targetRange": 2, "closingSpeed": 40} for k in range(2, 41)]
    log += [{"entity": "warden", "step": 40, "payloadRemaining": 100}]
    *spent, reloaded = mission(reasoner.load("mission", FORCE, pd.DataFrame(log))).moments()
    assert max(m.probabilities["Attack"] for m in spent) < 1e-12
    assert all("Attack ruled out" in m.reason for m in spent)
    assert reloaded.advice == "Attack"


def test_closing_speed_uses_the_time_between_the_fixes():
    def closing(seconds, ranges):
        times = pd.Timestamp("2026-05-12T08:00Z") + pd.to_timedelta(seconds, "s")
        log = pd.DataFrame({"entity": "intruder", "time": times, "targetRange": ranges})
        kb = reasoner.load("mission", FORCE, log)
        return [p["closing"] for p in kb.ask([f"closingSpeed(intruder, 1..{kb.latest})"])]

    seconds = np.arange(0, 400, 45)
    assert closing(seconds, 4.9 - 15 * seconds / 3600) == [1] * 6
    assert closing([0, 59, 60], [4.9, 4.7, 4.65]) == [1]  # the last two alone would give 180 knots


def test_a_reading_of_a_target_that_no_vehicle_has_is_an_error():
    force = pd.DataFrame([{"entity": "alone", "type": "USV"}, {"entity": "stray", "type": "Target"}])
    with pytest.raises(reasoner.FindingError, match="stray"):
        mission(reasoner.load("mission", force, pd.DataFrame([{"entity": "stray", "step": 0, "targetRange": 2}])))
