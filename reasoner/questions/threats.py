"""Which vehicles are at risk, when, and what to do. The model is `fragments/threat.ttl`."""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from reasoner.api.knowledge import KnowledgeBase
from reasoner.api.results import Solutions
from reasoner.model.errors import QueryError

_LEVEL, _DECISION = "mar:threatLevel", "mar:decision"
_ADVICE = """
PREFIX skos: <http://www.w3.org/2004/02/skos/core#>
SELECT ?state ?advice { mar:decision rdfs:range ?kind . ?state a ?kind ; skos:definition ?advice }"""


class Moment(NamedTuple):
    """One vehicle at one step, judged on the readings up to that step. `time` is in POSIX seconds, if known."""

    vehicle: str
    step: int
    time: float | None
    threat: float
    decision: str
    needs_action: bool


class Alert(NamedTuple):
    """A run of steps in which a vehicle's advice is the same, and is not the mildest."""

    first: Moment
    peak: Moment
    last: Moment


@dataclass(frozen=True)
class ThreatAssessment:
    """`threat` is the probability of the highest threat level, and `advice` says what each decision means."""

    timelines: dict[str, list[Moment]]
    advice: dict[str, str]
    method: str

    @property
    def alerts(self) -> list[Alert]:
        runs = (list(run) for moments in self.timelines.values() for _, run in groupby(moments, lambda m: m.decision))
        alerts = (Alert(run[0], max(run, key=lambda m: m.threat), run[-1]) for run in runs if run[0].needs_action)
        return sorted(alerts, key=lambda alert: alert.first.step)


def threat(kb: KnowledgeBase) -> ThreatAssessment:
    """Assess every vehicle at each step up to the last reading. A step's answer uses nothing later than that step."""
    if not kb.sparql(f"ASK {{ ?fragment mebn:defines {_LEVEL} }}"):
        raise QueryError('no MFrag defines mar:threatLevel. Load the shipped theory too: load("threat", …)')
    timelines: dict[str, list[Moment]] = {}
    methods = {"exact"}
    # The last step comes first, because grounding it grounds all the earlier ones as one set.
    for step in reversed(range((kb.latest or 0) + 1)):
        decisions, time = kb.ask_all(_DECISION, step, as_of=step), kb.time_of(_LEVEL, step)
        for vehicle, level in kb.ask_all(_LEVEL, step, as_of=step).items():
            decision, mildest = decisions[vehicle].most_likely, next(iter(decisions[vehicle]))
            moment = Moment(vehicle, step, time, [*level.values()][-1], decision, decision != mildest)
            methods |= {level.method, decisions[vehicle].method}
            timelines.setdefault(vehicle, []).insert(0, moment)
    meanings = kb.sparql(_ADVICE)
    assert isinstance(meanings, Solutions)
    return ThreatAssessment(timelines, {row["state"].name: row["advice"] for row in meanings}, max(methods))
