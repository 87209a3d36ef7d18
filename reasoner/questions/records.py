"""Answers as RDF: facts about assessments, with provenance. No random property is stated, so none becomes a finding."""

import json
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from uuid import uuid4

from reasoner.graph.terms import SHIPPED_BASE
from reasoner.questions.common import Clock
from reasoner.questions.missions import MissionAssessment
from reasoner.questions.threats import ThreatAssessment

_CLASSES = ("result:ThreatAssessment", "result:ThreatForecast", "result:StrategyAdvice", "result:IntentAssessment")
_LINKS = ("result:about", "result:pressingTarget", "result:estimate", "prov:wasGeneratedBy", "prov:used")
_VALUES = (
    *("result:atStep", "result:atTime", "result:highThreat", "result:advice", "result:mainCause", "result:readingAge"),
    *("result:isSilent", "result:reason", "result:stateName", "result:chance", "result:method", "prov:endedAtTime"),
)
_Statements = dict[str, object]


class _Term(str):
    """Turtle to be written as it is."""

    __slots__ = ()


def as_turtle(result: ThreatAssessment | MissionAssessment, sources: Iterable[Path] = ()) -> str:
    """A document that declares its own terms, so that it opens alone or beside the files that it came from."""
    used = ", ".join(dict.fromkeys(f"<{path.resolve().as_uri()}>" for path in sources))
    activity: _Statements = {
        "a": _Term("prov:Activity"),
        "rdfs:label": f"maritime-reasoner {version('maritime-reasoner')}",
        "result:method": result.method,
        "prov:endedAtTime": _instant(datetime.now(UTC).isoformat(timespec="seconds")),
        "prov:used": _Term(used) or None,
    }
    records = _threats(result) if isinstance(result, ThreatAssessment) else _missions(result)
    kinds = {"Class": (*_CLASSES, "prov:Activity"), "ObjectProperty": _LINKS, "DatatypeProperty": _VALUES}
    lines = [
        f"@prefix result: <{SHIPPED_BASE}result#> .\n@prefix run: <urn:uuid:{uuid4()}#> .",
        "@prefix owl: <http://www.w3.org/2002/07/owl#> .\n@prefix prov: <http://www.w3.org/ns/prov#> .",
        "@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .\n",
        *(f"{term} a owl:{kind} ." for kind, terms in kinds.items() for term in terms),
        f"\nrun:activity {_pairs(activity)} .\n",
        *(f"run:answer{n} {_pairs(one)} ; prov:wasGeneratedBy run:activity ." for n, one in enumerate(records, 1)),
    ]
    return "\n".join(lines) + "\n"


def _threats(result: ThreatAssessment) -> Iterator[_Statements]:
    roster, clock = result.roster, result.clock
    for m in result.moments():
        yield _record("ThreatAssessment", roster.iris[roster.numbers[m.vehicle]], m.step, clock) | {
            "result:highThreat": m.threat,
            "result:advice": m.advice,
            "result:mainCause": m.cause,
            "result:readingAge": m.age,
            "result:isSilent": m.silent,
        }
    for vehicle, forecast in zip(roster.iris, result.forecast.tolist(), strict=True):
        for step, threat in enumerate(forecast, result.now + 1):
            if threat == threat:
                yield _record("ThreatForecast", vehicle, step, clock) | {"result:highThreat": threat}


def _missions(result: MissionAssessment) -> Iterator[_Statements]:
    roster, targets, clock = result.roster, result.targets, result.clock
    for m in result.moments():
        yield _record("StrategyAdvice", roster.iris[roster.numbers[m.vehicle]], m.step, clock) | {
            "result:advice": m.advice,
            "result:reason": m.reason,
            "result:pressingTarget": m.target and _Term(f"<{targets.iris[targets.numbers[m.target]]}>"),
            "result:readingAge": m.age,
            "result:estimate": _estimates(result.strategy.states, m.probabilities.values()),
        }
    for target, timeline in zip(targets.iris, result.intent.values, strict=True):
        for step, chances in enumerate(timeline.tolist(), result.first):
            if chances[0] == chances[0]:
                estimates = _estimates(result.intent.states, chances)
                yield _record("IntentAssessment", target, step, clock) | {"result:estimate": estimates}


def _record(kind: str, entity: str, step: int, clock: Clock) -> _Statements:
    return {
        "a": _Term(f"result:{kind}"),
        "result:about": _Term(f"<{entity}>") if entity else None,
        "result:atStep": step,
        "result:atTime": _instant(clock.stamp(step)),
    }


def _estimates(states: Sequence[str], chances: Iterable[float]) -> _Term:
    pairs = zip(states, chances, strict=True)
    return _Term(", ".join(f"[ {_pairs({'result:stateName': state, 'result:chance': p})} ]" for state, p in pairs))


def _instant(stamp: str | None) -> _Term | None:
    return None if stamp is None else _Term(f'"{stamp}"^^xsd:dateTime')


def _pairs(statements: _Statements) -> str:
    return " ; ".join(f"{name} {_literal(value)}" for name, value in statements.items() if value is not None)


def _literal(value: object) -> str:
    if isinstance(value, float):
        return f'"{value!r}"^^xsd:double'
    # JSON spells strings, integers and Booleans as Turtle does.
    return value if isinstance(value, _Term) else json.dumps(value, ensure_ascii=False)
