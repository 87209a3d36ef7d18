"""`reasoner demo`: each question, asked of its example."""

from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from reasoner import questions
from reasoner.api.knowledge import load
from reasoner.cli import mission, output, threat
from reasoner.cli.output import Format
from reasoner.model.errors import QueryError, listing
from reasoner.model.text import as_table

_Demonstration = tuple[str, list[Path], Callable[[], dict[str, bytes]]]
"""The report, the inputs, and a function that makes the files of results."""


def demonstrate(which: str, out: Path | None, style: Format) -> str:
    demonstrations = {"threat": _threat, "mission": _mission}
    if which not in demonstrations:
        raise QueryError(f"there is no demonstration called {which}; there are {listing(demonstrations)}")
    report, inputs, results = demonstrations[which](style)
    if out is None:
        return report + "\n\nFor the plot, add --out DIR." * (which == "mission" and style is Format.TABLE)
    contents = {path.name: path.read_bytes() for path in inputs} | results()
    output.write_files(out, contents)
    return report + f"\n\nWrote {listing(contents)} in {out if out.parts else 'this folder'}." * (style is Format.TABLE)


def _examples(*names: str) -> list[Path]:
    return [Path(str(files("reasoner.examples"))) / name for name in names]


def _threat(style: Format) -> _Demonstration:
    inputs = _examples("fleet.csv", "log.csv")
    result = questions.threat(load("threat", *inputs))
    report = threat.render(result, style, "The fleet, its log and the probabilities are illustrative.")
    return report, inputs, lambda: {"threat.csv": f"{threat.render(result, Format.CSV)}\n".encode()}


def _mission(style: Format) -> _Demonstration:
    inputs = _examples("guard/force.csv", "guard/track.csv", "guard/memoryless.ttl")
    linked, unlinked = (questions.mission(load("mission", *some)) for some in (inputs[:2], inputs))
    header = ["variable", "time link", "switches", "movement"]
    rows = [
        (name, word, *result.switching[name])
        for name in linked.switching
        for word, result in (("with", linked), ("without", unlinked))
    ]
    report = mission.render(linked, style, switching=[dict(zip(header, row, strict=True)) for row in rows])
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
        table = f"{mission.render(linked, Format.CSV)}\n"
        return {"mission.csv": table.encode(), "mission.png": linked.draw("png", unlinked)}

    return report, inputs, results
