"""UnBBayes' own example theories, against the answers that it printed."""

import json
import shutil
from functools import cache
from xml.etree import ElementTree

import pytest
from conftest import SHARED
from prowl.starships import ClosedForm, scenario

import reasoner
from reasoner.model.errors import ReasonerError, ReasonerWarning

DATA = SHARED / "data" / "prowl"
VEHICLE, STARTREK = "prowl1/vehicle/VehicleIdentification.ubf", "prowl1/startrek/StarTrek.ubf"


@pytest.fixture
def expected(shared):
    return json.loads((DATA / "expected.json").read_text("utf-8"))


@cache
def loaded(*files):
    return reasoner.load(*(DATA / file for file in files), exact=True)


def answer(row, folder=None):
    if "findings_file" in row:
        return dict(loaded(row["model"], row["findings_file"]).ask(row["query"]))
    kb = reasoner.load(overridden(row, folder)) if "script_override" in row else loaded(row["model"])
    return dict(kb.ask(row["query"], findings=row.get("findings", ())))


def overridden(row, folder):
    """A copy of the row's model with other scripts, and none of those that the question does not need."""
    space, ontology = "{http://www.pr-owl.org/pr-owl.owl#}", (DATA / row["model"]).with_suffix(".owl")
    tree, rdf = ElementTree.parse(ontology), "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
    for table in tree.iter(f"{space}DeclarativeDist"):
        name = (table.get(f"{rdf}ID") or table.get(f"{rdf}about")).strip("#").removesuffix("_Table")
        if not row["query"].startswith(f"{name}(") or name in row["script_override"]:
            for old in table.findall(f"{space}hasDeclaration"):
                old.text = " "
    for name, script in row["script_override"].items():
        part = ElementTree.SubElement(tree.getroot(), f"{space}Domain_Res", {f"{rdf}about": f"#{name}"})
        for tag in ("hasProbDist", "DeclarativeDist", "hasDeclaration"):
            part = ElementTree.SubElement(part, space + tag)
        part.text = script
    tree.write(folder / ontology.name, xml_declaration=True, encoding="utf-8")
    return shutil.copy(DATA / row["model"], folder)


def test_every_query_matches(expected):
    """The rows with a note too: each of their references is a uniform root, and chooses for one node or for none."""
    for row in expected["queries"]:
        assert answer(row) == pytest.approx(row["posterior"], abs=1e-4), row["query"]


def test_scripts_mean_the_same_but_for_chains(expected, tmp_path):
    chains = {"[Clear=.1+.2+.3]": 0.6, "[Clear=.5*.5*.5]": 0.125}
    for row in expected["script_semantics"]:
        (script,) = row["script_override"].values()
        if script in chains:
            assert answer(row, tmp_path)["Clear"] == pytest.approx(chains[script])
        elif "error" in row:
            with pytest.warns(ReasonerWarning), pytest.raises(ReasonerError, match="node Weather, script line 1, col"):
                answer(row, tmp_path)
        else:
            assert answer(row, tmp_path) == pytest.approx(row["posterior"], abs=1e-6), script


def test_a_report_of_an_unknown_object_counts(expected):
    """By Bayes' rule over the report's object, from answers in which that object is known and UnBBayes is right."""
    row, kb = expected["defects"][0], loaded(VEHICLE)
    others, joint = [finding for finding in row["findings"] if not finding.startswith("MTI")], {}
    for kind, prior in row["posterior"].items():
        cases = ([*others, f"ObjectType(Obj1) = {kind}", f"ReportedObject(Rpt1) = {one}"] for one in ("Obj1", "Obj2"))
        joint[kind] = prior * sum(0.5 * kb.ask("MTI(Rpt1, T0)", findings=case)["Fast"] for case in cases)
    assert answer(row) == pytest.approx({kind: p / sum(joint.values()) for kind, p in joint.items()}, abs=1e-6)
    assert answer(row)["Wheeled"] == pytest.approx(0.566, abs=1e-3)


def test_the_other_defects_have_their_right_answers(expected, tmp_path):
    _, prior, reversed_time, shared_selector = expected["defects"]
    assert answer(prior, tmp_path)["Wheeled"] == pytest.approx(0.9 * 0.8 + 0.1 * 0.1)
    assert answer(reversed_time) == pytest.approx(expected["queries"][2]["posterior"], abs=1e-6)
    # In one region, P(both wheeled) = .5 * .8² + .5 * .1². In two, the objects are independent.
    assert answer(shared_selector)["Wheeled"] == pytest.approx(((0.5 * 0.64 + 0.5 * 0.01) / 0.45 + 0.45) / 2)


def test_starships_match_unbbayes_and_a_closed_form(expected, tmp_path):
    printed = {run["n"]: run["posterior"] for run in expected["starships"]["runs"]}
    closed_form = ClosedForm(DATA / STARTREK, tmp_path)
    for enemies in (5, 100):
        kb = reasoner.load(*scenario(DATA / STARTREK, enemies, tmp_path), exact=True)
        found = dict(kb.ask("DangerToSelf(ST0, T0)"))
        assert found == pytest.approx(closed_form(enemies), rel=1e-9, abs=0)
        assert enemies == 100 or found == pytest.approx(printed[enemies], abs=1e-4)


def test_the_export_has_the_same_answers(expected, tmp_path):
    row = next(row for row in expected["queries"] if "note" in row and row["query"].startswith("DangerToSelf"))
    (tmp_path / "x.ttl").write_text(loaded(row["model"], row["findings_file"]).translation, encoding="utf-8")
    assert dict(reasoner.load(tmp_path / "x.ttl").ask(row["query"])) == pytest.approx(answer(row), abs=1e-12)


def test_version_2_takes_its_findings_from_an_importing_file_and_bears_its_upper_ontology(shared):
    with pytest.warns(ReasonerWarning, match="only rule a state out"):
        kb = loaded("prowl2/vehicle_tbox_abox/VehicleIdentificationABox.owl", "upper/pr-owl2.owl")
    assert kb.ask("TerrainType(rgn1)")["Road"] == pytest.approx(0.5 * 0.1 / (0.5 * 0.1 + 0.5 * 0.8))


def test_the_other_examples_ground_or_name_their_faults(shared):
    faulty = {
        "WineAndPizza": ["node WineSugar, script line 20, column 13: formula is used before it is assigned"],
        "WineAndPizza_Recursion": [f"node {name}, script line" for name in ("WineBody", "OriginCountry", "WineType")],
    }
    for path in sorted(path for kind in ("small", "wine", "procurement") for path in DATA.glob(f"*/{kind}/*.ubf")):
        faults, wanted = reasoner.check(path).faults, faulty.get(path.stem, [])
        assert len(faults) == len(wanted), faults
        assert all(part in fault for part, fault in zip(wanted, faults, strict=True))
