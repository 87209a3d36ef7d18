"""What the question commands share: their options, loading with a theory, progress and writing results."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reasoner.cli import output
from reasoner.cli.options import Sources
from reasoner.cli.output import Format
from reasoner.model.errors import InputError, listing
from reasoner.model.files import write_whole

if TYPE_CHECKING:
    from reasoner import KnowledgeBase
    from reasoner.questions import MissionAssessment, ThreatAssessment
    from reasoner.questions.common import Clock

Out = Annotated[Path | None, typer.Option("-o", "--out", help="Also write the results as RDF, in this .ttl file.")]
Plot = Annotated[Path | None, typer.Option(help="Also draw the results, in this PNG, SVG or PDF file.")]
Now = Annotated[
    int | None, typer.Option(min=0, metavar="STEP", help="The present step, if it is later than the last reading.")
]


def answer(
    sources: Sources,
    theory: str,
    question: "Callable[[KnowledgeBase], ThreatAssessment | MissionAssessment]",
    render: Callable[[Any], str],
    out: Path | None,
    plot: Path | None,
) -> None:
    """Load the files with a shipped theory, ask, write the files that are wanted, and print."""
    from reasoner.exchange.page import PICTURES
    from reasoner.questions.records import as_turtle

    for path, endings in ((out, ("ttl",)), (plot, PICTURES)):
        if path and path.suffix.lower()[1:] not in endings:
            raise InputError(f"{path}: the name must end in {listing((f'.{end}' for end in endings), 'or')}")
    with progress() as stage:
        stage("Reading the files")
        kb = load(sources, theory)
        for path in filter(None, (out, plot)):
            sources.protect(path, kb)
        stage(f"Filtering {(kb.latest or 0) + 1:,} steps")
        result = question(kb)
        stage("Writing the results")
        if out:
            write_whole(out, as_turtle(result, [*filter(Path.is_file, map(Path, sources.files)), *kb.files]).encode())
        if plot:
            write_whole(plot, result.draw(plot.suffix.lower()[1:]))
        text = render(result)
    print(text)
    if result.method != "exact":
        output.complain("note", inexact(result.method))


def load(sources: Sources, theory: str) -> "KnowledgeBase":
    from reasoner.graph.package import shipped

    return replace(sources, files=[str(shipped()[theory]), *sources.files]).knowledge()


def inexact(method: str) -> str:
    return f"these answers are approximate ({method}), as exact ones would be too large. --exact refuses instead"


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    """On a terminal, show the present stage and the time so far, and then remove them."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), "{task.description}", TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as display:
        task = display.add_task("", total=None)
        yield lambda words: display.update(task, description=words, refresh=True)


def as_data(style: Format, header: Sequence[str], rows: Iterable[Sequence[Any]], **more: Any) -> str:
    """The rows as CSV, or as the `steps` of a JSON object that holds `more` too."""
    if style is Format.CSV:
        return output.as_csv(header, rows)
    return output.as_json(more | {"steps": [dict(zip(header, row, strict=True)) for row in rows]})


def when(clock: "Clock", step: int, first: int, last: int) -> str:
    """A step as briefly as tells it from the others between `first` and `last`."""
    stamp = clock.stamp(step)
    if stamp is None or clock.length < 1:
        return str(step)
    is_one_day = str(clock.stamp(first))[:10] == str(clock.stamp(last))[:10]
    return stamp[11 * is_one_day : 19 if clock.length % 60 else 16].replace("T", " ")


def method_line(method: str) -> str:
    kind = method if method == "exact" else f"approximate ({method})"
    return f"Inference is {kind}, and each step uses only the readings up to it."


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"
