"""The command line, as a separate process."""

import csv
import json
import subprocess
import sys
import zipfile
from pathlib import Path
from shutil import copytree, ignore_patterns

import pytest
from conftest import ENDURANCE, HARBOUR, command


def test_ask_prints_json():
    nodes = ["working(gps1, 3)", "mode(usv1, 0..1)"]
    answers = json.loads(command("ask", *ENDURANCE, "-q", *nodes, "--as-of", 3, "--format", "json").stdout)["answers"]
    assert [answer["query"] for answer in answers] == ["working(gps1, 3)", "mode(usv1, 0)", "mode(usv1, 1)"]
    assert answers[0]["method"] == "exact"
    assert answers[0]["posterior"] == pytest.approx({"false": 0.363446203776, "true": 0.636553796224})


def test_ask_with_findings_and_interventions_prints_csv():
    options = ["-e", "alarm(uuv2) = true", "--do", "hostile(c4) = true", "--format", "csv"]
    rows = list(csv.DictReader(command("ask", *HARBOUR, "-q", "speed(c1)", *options).stdout.splitlines()))
    assert [(row["state"], float(row["probability"])) for row in rows] == [("slow", 0), ("fast", 1)]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["ask", *HARBOUR, "-q", "dangr(uuv1)"], "did you mean danger"),
        (["ask", "missing.ttl", "-q", "a()"], "missing.ttl: No such file"),
        (["sparql", *HARBOUR, "-q", "mfrag"], "did you mean mfrags"),
        (["check", *HARBOUR, ENDURANCE[2]], "2 faults"),
    ],
)
def test_a_fault_is_a_message_and_a_status(arguments, words):
    result = command(*arguments)
    assert (result.returncode, result.stdout) == (1, "")
    assert words in result.stderr
    assert "Traceback" not in result.stderr


def test_text_stays_text():
    query = r'SELECT * { VALUES (?text ?number) { ("=1+1" -2) ("a\u001B[2Jb" 0.5) } }'
    assert command("sparql", *HARBOUR, "-q", query, "--format", "csv").stdout.splitlines()[1] == "-2,'=1+1"
    assert "\x1b" not in command("sparql", *HARBOUR, "-q", query).stdout


def test_new_writes_a_sound_model_and_replaces_nothing(tmp_path):
    assert command("new", tmp_path).returncode == 0
    assert command("check", "world.ttl", "log.csv", cwd=tmp_path).stdout.startswith("No faults")
    (tmp_path / "model.ttl").write_text("mine")
    assert "would be replaced" in command("new", tmp_path).stderr
    assert (tmp_path / "model.ttl").read_text() == "mine"


def test_demo_says_who_is_at_risk_and_when(tmp_path):
    report = command("demo", "threat", "--out", tmp_path).stdout
    assert "illustrative" in report
    assert ["skua", "08:14", "08:17", "0.9575", "Handle"] in [line.split()[:5] for line in report.splitlines()]
    assert len((tmp_path / "threat.csv").read_text().splitlines()) == 1 + 4 * 40


def test_the_wheel_holds_every_shipped_file(tmp_path):
    source = copytree(
        Path(__file__).parents[1],
        tmp_path / "source",
        ignore=ignore_patterns(".*", "__pycache__", "*.egg-info", "build"),
    )
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    for folder in ("reasoner", "ontology", "fragments", "queries", "examples"):
        for path in filter(Path.is_file, (source / folder).rglob("*")):
            assert "reasoner/" + path.relative_to(source).as_posix().removeprefix("reasoner/") in packed


def test_export_replaces_no_import(tmp_path):
    command("new", tmp_path)
    assert "model.ttl is an input" in command("export", "world.ttl", "-o", "model.ttl", cwd=tmp_path).stderr


def test_sampled_cases_can_be_asked_about(tmp_path):
    nodes, signs = ["-q", "drift(usv1, 2)", "working(gps1, 4)"], ["--format", "csv"]
    (tmp_path / "cases.csv").write_text(command("ask", *ENDURANCE, *nodes, "--sample", 3, *signs).stdout)
    result = command("ask", *ENDURANCE, "-q", "mode(usv1, 7)", "--cases", tmp_path / "cases.csv", *signs)
    rows = list(csv.DictReader(result.stdout.splitlines()))
    assert [(row["line"], row["method"], len(row)) for row in rows] == [(line, "exact", 5) for line in "234"]
