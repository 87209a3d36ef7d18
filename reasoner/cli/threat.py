"""`reasoner threat`."""

import sys
import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reasoner.cli import output, reports
from reasoner.cli.options import Scheduler, Sources, Style, with_sources
from reasoner.cli.output import Format
from reasoner.model.errors import QueryError, ReasonerWarning
from reasoner.model.text import as_csv, as_table, cell_text, printable

if TYPE_CHECKING:
    from reasoner.questions import Moment, ThreatAssessment

_LIVE, _SPARKS, _MOST_ALERTS = "A live stream", 48, 50


def _live(help: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, help=help, rich_help_panel=_LIVE, **more)


@with_sources
def threat(
    sources: Sources,
    ahead: Annotated[int, typer.Option(min=0, metavar="STEPS", help="Forecast this far.")] = 0,
    silence: Annotated[
        int | None, typer.Option(min=0, metavar="STEPS", help="Flag a vehicle whose last reading is older than this.")
    ] = None,
    now: reports.Now = None,
    style: Style = Format.TABLE,
    out: reports.Out = None,
    plot: reports.Plot = None,
    scheduler: Scheduler = None,
    stream: Annotated[bool, _live("Follow CSV on standard input, header first.", "--stream")] = False,
    window: Annotated[int, _live("How many steps late a reading may be.", min=0)] = 10,
    leap: Annotated[int, _live("A row further ahead than this waits for a second one.", min=1)] = 50,
) -> None:
    """Assess the threat to underwater vehicles, from a fleet and a log or a live stream."""
    from reasoner import cluster, questions

    if not stream:
        with cluster(scheduler):
            reports.answer(
                sources,
                "threat",
                lambda kb: questions.threat(kb, ahead, now=now, silence=silence),
                lambda result: render(result, style),
                out,
                plot,
            )
        return
    if scheduler:
        raise QueryError("a stream is answered a step at a time, so it takes no --scheduler")
    if out or plot or now is not None:
        raise QueryError("a stream keeps no history, so it takes no --out, --plot or --now. Save --format csv instead")
    from reasoner.cli.rows import arrivals
    from reasoner.cli.stream import Stream
    from reasoner.graph.mapping import TableOptions

    def begin(sources: Sources) -> questions.ThreatWatch:
        return questions.ThreatWatch(reports.load(sources, "threat"), ahead, window=window, silence=silence)

    def restart(start: str) -> questions.ThreatWatch:
        with warnings.catch_warnings(action="ignore", category=ReasonerWarning):  # the first load has shown them
            return begin(replace(sources, start=start))

    watch = begin(sources)
    if (method := watch.present().method) != "exact":
        output.complain("note", reports.inexact(method))
    columns = sources.options.get("columns", {})
    options = TableOptions(sources.exclude or (), sources.run, sources.dayfirst, columns, sources.entity)
    follower = Stream(watch, restart, options, leap, _LiveTable(style, ahead).show)
    follower.follow(arrivals(sys.stdin.fileno()))
    if follower.skipped:
        output.complain("note", f"the stream has ended, with {reports.counted(follower.skipped, 'row')} skipped")


def demonstration(style: Format) -> reports.Demonstration:
    from reasoner import load, questions

    inputs = reports.examples("fleet.csv", "log.csv")
    result = questions.threat(load("threat", *inputs))
    report = render(result, style, "The fleet, its log and the probabilities are illustrative.")
    return reports.Demonstration(
        report, inputs, lambda: {"threat.csv": f"{render(result, Format.CSV)}\n".encode()}, has_pictures=False
    )


def render(
    result: "ThreatAssessment", style: Format, remark: str = "The shipped probabilities are illustrative."
) -> str:
    if style is Format.TABLE:
        return _report(result, remark)
    if style is Format.JSON:
        return output.as_json(result.as_data())
    later = [(*row, "Forecast", None, None, None) for row in result.forecast_rows()]
    return as_csv(result.COLUMNS, [*result.rows(result.moments()), *later])


def _report(result: "ThreatAssessment", remark: str) -> str:
    import numpy as np

    def when(step: int) -> str:
        return reports.when(result.clock, step, result.first, result.now)

    # Each mark shows the highest threat of its steps, so that a brief alert is not lost.
    size = -(-result.threat.shape[1] // _SPARKS)
    peaks = np.fmax.reduceat(result.threat, np.arange(0, result.threat.shape[1], size), axis=1).tolist()
    rows, ahead, used = [], result.forecast.shape[1], set()
    for i in result.ranking:
        marks = "".join(output.sparkline([p]) if p == p else " " for p in peaks[i])
        row: list[Any] = [result.vehicles[i], marks, *[None] * (4 + bool(ahead))]
        if not np.isnan(result.threat[i, -1]):
            m, later = result.at(result.vehicles[i]), [_known(p) for p in result.forecast[i, -1:].tolist()]
            row[2:] = [m.threat, *later, _advice(m), m.cause, "never" if m.age is None else m.age]
            used.add(m.advice)
        rows.append(row)
    period = f"{when(result.first)} to {when(result.now)}"
    period = f"steps {period}" if when(result.now).isdigit() else f"{period} UTC"
    header = ["vehicle", f"P(high threat), {period}", "now", *[f"in {ahead}"] * bool(ahead), "advice", "cause", "age"]
    parts = [
        f"Threat to {reports.counted(len(rows), 'underwater vehicle')}. {remark}\n{reports.method_line(result.method)}",
        as_table(header, rows),
    ]
    if alerts := result.alerts:
        spells = [
            (a.vehicle, when(a.step), "now" if z.step == result.now else when(z.step), top.threat, a.advice, top.cause)
            for a, top, z in alerts[-_MOST_ALERTS:]
        ]
        used.update(spell[4] for spell in spells)
        parts.append(as_table(["at risk", "from", "until", "peak", "advice", "cause at peak"], spells))
        if len(alerts) > len(spells):
            parts[-1] += f"\nThese are the last {len(spells)} alerts of {len(alerts):,}. --format csv gives every step."
    notes = [f"{advice}: {text}" for advice, text in sorted(result.advice.items()) if advice in used]
    return "\n\n".join([*parts, "\n".join([*notes, "The age of a vehicle's last reading is in steps."])])


def _known(probability: float) -> float | None:
    return probability if probability == probability else None


def _advice(moment: "Moment") -> str:
    return moment.advice + ", silent" * (moment.silent and moment.advice == moment.decision)


class _LiveTable:
    """Prints each answer at once. The columns cannot be fitted to rows that are yet to come."""

    def __init__(self, style: Format, ahead: int) -> None:
        self._style, self._ahead, self._has_header = style, ahead, False

    def show(self, present: "ThreatAssessment", vehicles: list[int], is_closed: bool) -> None:
        columns = (*present.COLUMNS, *["forecast"] * bool(self._ahead), "closed")
        moments = list(present.moments(vehicles))
        later = [[_known(p) for p in last] for last in present.forecast[vehicles, -1:].tolist()]
        rows = [(*row, *more, is_closed) for row, more in zip(present.rows(moments), later, strict=True)]
        if self._style is Format.JSON:
            objects = (dict(zip(columns, row, strict=True), method=present.method) for row in rows)
            lines = ["", *map(output.as_json, objects)]
        elif self._style is Format.CSV:
            lines = as_csv(columns, rows).split("\n", 1)
        else:
            header = ["vehicle", "step", "time", "threat", *[f"in {self._ahead}"] * bool(self._ahead)]
            cells: list[list[Any]] = [[*header, "advice", "cause", "age", ""]]
            for m, row, more in zip(moments, rows, later, strict=True):
                age = "never" if m.age is None else m.age
                cells.append([*row[:4], *more, _advice(m), m.cause, age, "" if is_closed else "(so far)"])
            widths = [max(7, *map(len, present.vehicles)), 5, len(str(rows[0][2])), 6, *[6] * bool(self._ahead)]
            widths += [14, max(5, *map(len, present.model.causes)), 5, 0]
            lines = [printable("  ".join(map(str.ljust, map(cell_text, row), widths)).rstrip()) for row in cells]
        print("\n".join(lines[self._has_header or not lines[0] :]), flush=True)
        self._has_header = True
