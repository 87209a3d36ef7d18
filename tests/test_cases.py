"""Small models whose answers pyAgrum computed on networks that were grounded separately."""

import json

import pytest
from conftest import CASES

import reasoner


def rows(kind):
    for path in sorted(CASES.glob("*/expected.json")):
        case = json.loads(path.read_text(encoding="utf-8"))
        for number, row in enumerate(case[kind]):
            yield pytest.param([path.parent / name for name in case["files"]], row, id=f"{path.parent.name}-{number}")


def ask(files, row):
    kb = reasoner.load(*files)
    return kb.ask(row["query"], findings=row.get("findings", ()), do=row.get("do", ()), as_of=row.get("as_of"))


@pytest.mark.parametrize(("files", "row"), list(rows("answers")))
def test_answers(files, row):
    posterior = ask(files, row)
    assert posterior.method == "exact"
    assert dict(posterior) == pytest.approx(row["posterior"], abs=1e-9)


@pytest.mark.parametrize(("files", "row"), list(rows("refused")))
def test_refusals(files, row):
    with pytest.raises(reasoner.ReasonerError) as refusal:
        ask(files, row)
    assert all(name in str(refusal.value) for name in row["names"])
