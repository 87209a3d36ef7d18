"""`reasoner mission`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from reasoner.cli import output, reports
from reasoner.cli.options import Sources, Style, with_sources
from reasoner.cli.output import Format
from reasoner.model.text import as_csv, as_table

if TYPE_CHECKING:
    from reasoner.questions import MissionAssessment


@with_sources
def mission(
    sources: Sources,
    every_step: Annotated[
        bool, typer.Option("--every-step", help="List all steps, not only changes of advice.")
    ] = False,
    now: reports.Now = None,
    style: Style = Format.TABLE,
    out: reports.Out = None,
    plot: reports.Plot = None,
) -> None:
    """Advise what each surface vehicle should do about its targets, and say why. It commands nothing."""
    from reasoner import questions

    reports.answer(
        sources,
        "mission",
        lambda kb: questions.mission(kb, now=now),
        lambda result: render(result, style, every_step),
        out,
        plot,
    )


def demonstration(style: Format) -> reports.Demonstration:
    from reasoner import load, questions

    inputs = reports.examples("guard/force.csv", "guard/track.csv", "guard/memoryless.ttl")
    linked, unlinked = (questions.mission(load("mission", *some)) for some in (inputs[:2], inputs))
    header = ["variable", "time link", "switches", "movement"]
    rows = [
        (name, word, *result.switching[name])
        for name in linked.switching
        for word, result in (("with", linked), ("without", unlinked))
    ]
    report = render(linked, style, switching=[dict(zip(header, row, strict=True)) for row in rows])
    if style is Format.TABLE:
        report = (
            "An invented scenario, for which the probabilities were tuned. A vehicle guards a reef in fair weather.\n"
            "A target speeds up far away (steps 1-4), slows at middle range (5-7), jams GPS and radar (6-8),\n"
            "closes fast (8-10) and leaves (11-12). The payload is spent from step 10.\n\n"
            f"{report}\n\n{as_table(header, rows)}\n\n"
            "A switch is a change of the likeliest intent or of the advice.\n"
            "Movement is the probability that shifts between states, summed over the steps."
        )

    def results() -> dict[str, bytes]:
        table = f"{render(linked, Format.CSV)}\n"
        return {"mission.csv": table.encode(), "mission.png": linked.draw("png", unlinked)}

    return reports.Demonstration(report, inputs, results)


def render(result: "MissionAssessment", style: Format, every_step: bool = True, **more: Any) -> str:
    """`more` is added to JSON."""
    if style is Format.TABLE:
        return _report(result, every_step)
    if style is Format.JSON:
        return output.as_json(result.as_data() | more)
    return as_csv(result.columns, result.rows())


def _report(result: "MissionAssessment", every_step: bool) -> str:
    moments = list(result.moments(changes_only=not every_step))
    rows = [
        (
            m.vehicle,
            reports.when(result.clock, m.step, result.first, result.now),
            m.advice,
            m.probabilities[m.advice],
            "never" if m.age is None else m.age,
            m.reason,
        )
        for m in moments
    ]
    title = "step" if all(row[1].isdigit() for row in rows[:1]) else "UTC"
    used = {m.advice for m in moments}
    notes = [f"{name}: {result.advice[name]}" for name in result.strategy.states if name in used & result.advice.keys()]
    return "\n\n".join(
        [
            f"Advice for {reports.counted(len(result.vehicles), 'surface vehicle')} with "
            f"{reports.counted(len(result.intent.entities), 'target')}. It is for a person, and commands nothing.\n"
            f"The shipped probabilities are illustrative. {reports.method_line(result.method)}",
            as_table(["vehicle", title, "advice", "P", "age", "reason"], rows),
            "\n".join([*notes, "The age of a vehicle's last reading is in steps."]),
        ]
    )
