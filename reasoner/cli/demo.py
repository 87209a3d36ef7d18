"""`reasoner demo`: the threat assessment of the example fleet."""

from importlib.resources import files
from pathlib import Path

from reasoner.api.knowledge import load
from reasoner.cli import output
from reasoner.cli.output import Format
from reasoner.graph.times import format_time
from reasoner.model.text import as_table
from reasoner.questions.threats import Moment, ThreatAssessment, threat

_COLUMNS = ("vehicle", "step", "time", "threat", "decision")


def threat_demo(out: Path | None, style: Format) -> str:
    inputs = [Path(str(files("reasoner.examples") / name)) for name in ("fleet.csv", "log.csv")]
    result = threat(load("threat", *inputs))
    moments = [moment for timeline in result.timelines.values() for moment in timeline]
    rows = [(m.vehicle, m.step, format_time(m.time or 0), m.threat, m.decision) for m in moments]
    if out:
        table = f"{output.as_csv(_COLUMNS, rows)}\n".encode()
        output.write_files(out, {path.name: path.read_bytes() for path in inputs} | {"threat.csv": table})
    if style is Format.JSON:
        steps = [dict(zip(_COLUMNS, row, strict=True)) for row in rows]
        return output.as_json({"method": result.method, "illustrative": True, "steps": steps, "advice": result.advice})
    if style is Format.CSV:
        return output.as_csv(_COLUMNS, rows)
    return _report(result) + (f"\n\nWrote fleet.csv, log.csv and threat.csv in {out}." if out else "")


def _report(result: ThreatAssessment) -> str:
    def clock(moment: Moment) -> str:
        return format_time(moment.time or 0)[11:16]

    timelines = sorted(result.timelines.values(), key=lambda timeline: -timeline[-1].threat)
    first, last = timelines[0][0], timelines[0][-1]
    overview = as_table(
        ["vehicle", f"P(high threat), {clock(first)} to {clock(last)} UTC", "now", "advice"],
        [(t[0].vehicle, output.sparkline(m.threat for m in t), t[-1].threat, t[-1].decision) for t in timelines],
    )
    alerts = as_table(
        ["at risk", "from", "until", "peak", "advice"],
        [
            (
                a.first.vehicle,
                clock(a.first),
                "now" if a.last.step == last.step else clock(a.last),
                a.peak.threat,
                a.first.decision,
            )
            for a in result.alerts
        ],
    )
    meanings = "\n".join(f"{decision}: {advice}" for decision, advice in sorted(result.advice.items()))
    return (
        f"Threat to {len(timelines)} underwater vehicles. The fleet, its log and the probabilities are illustrative.\n"
        f"Inference is {result.method}, and each step uses only the readings up to it.\n\n"
        f"{overview}\n\n{alerts}\n\n{meanings}"
    )
