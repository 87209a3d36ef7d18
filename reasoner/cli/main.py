"""The `reasoner` command."""

import atexit
import gc
import io
import os
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import reasoner
from reasoner.cli import output
from reasoner.cli.output import Format
from reasoner.model.errors import QueryError, ReasonerError, ReasonerWarning

if TYPE_CHECKING:
    from reasoner.api.results import Solutions

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)

_READING = "Reading the files"
Files = Annotated[
    list[str], typer.Argument(metavar="FILE…", help="Ontologies and tables, or the name of a shipped theory: threat.")
]
Style = Annotated[Format, typer.Option("--format", case_sensitive=False, help="How to print the result.")]
Findings = Annotated[list[str] | None, typer.Option("-e", "--finding", help="A finding, such as 'hostile(c1) = true'.")]
Start = Annotated[str | None, typer.Option(help="The time of step 0, in ISO 8601.", rich_help_panel=_READING)]
Exclude = Annotated[list[str] | None, typer.Option(help="A table column to leave out.", rich_help_panel=_READING)]
Run = Annotated[str | None, typer.Option(help="The episode to read from a run column.", rich_help_panel=_READING)]
DayFirst = Annotated[
    bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2026.", rich_help_panel=_READING)
]
Memory = Annotated[float, typer.Option(help="The limit on a plan's tables, in GiB.")]


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("maritime-reasoner"))
        raise typer.Exit


@app.callback()
def main(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Exact probabilistic reasoning over OWL ontologies. Start with `reasoner demo`."""
    if sys.stderr.isatty():
        from reasoner.engine.compiling import on_first_compilation

        on_first_compilation(lambda: output.complain("note", "compiling the engine, once only; this takes about 15 s"))


@app.command()
def ask(
    files: Files,
    queries: Annotated[
        list[str], typer.Option("-q", "--query", metavar="NODE…", help="Nodes, such as 'danger(uuv1)'.")
    ],
    findings: Findings = None,
    do: Annotated[list[str] | None, typer.Option(help="An intervention, such as 'speed(c3) = fast'.")] = None,
    as_of: Annotated[int | None, typer.Option(metavar="STEP", help="Leave out the findings after this step.")] = None,
    style: Style = Format.TABLE,
    memory: Memory = 2.0,
    start: Start = None,
    exclude: Exclude = None,
    run: Run = None,
    dayfirst: DayFirst = None,
) -> None:
    """Print the posterior of each node."""
    kb = reasoner.load(*files, start=start, exclude=exclude or (), run=run, dayfirst=dayfirst, memory=memory)
    answers = kb.ask(queries, as_of=as_of, findings=findings or (), do=do or ())
    if style is Format.JSON:
        print(
            output.as_json({"answers": [{"query": a.query, "method": a.method, "posterior": dict(a)} for a in answers]})
        )
    elif style is Format.CSV:
        rows = [(a.query, state, p, a.method) for a in answers for state, p in a.items()]
        print(output.as_csv(["query", "state", "probability", "method"], rows))
    else:
        rows = [
            ("" if i else f"{a.query}, {a.method}", state, p, output.bar(p))
            for a in answers
            for i, (state, p) in enumerate(a.items())
        ]
        print(output.as_table(["query", "state", "probability", ""], rows))


@app.command()
def sparql(
    files: Files,
    query: Annotated[str, typer.Option("-q", "--query", help="SPARQL text, a file, or a saved query such as mfrags.")],
    findings: Findings = None,
    style: Style = Format.TABLE,
    memory: Memory = 2.0,
    start: Start = None,
    exclude: Exclude = None,
    run: Run = None,
    dayfirst: DayFirst = None,
) -> None:
    """Run a SPARQL 1.1 query, which may use mebn:probability and the other functions."""
    kb = reasoner.load(*files, start=start, exclude=exclude or (), run=run, dayfirst=dayfirst, memory=memory)
    if findings:
        kb.observe(findings)
    result = kb.sparql(query)
    if isinstance(result, bool):
        print(output.as_json({"head": {}, "boolean": result} if style is Format.JSON else result))
    elif isinstance(result, reasoner.Solutions):
        print(_solutions(result, style))
    elif style is Format.CSV:
        raise QueryError("this query gives a graph, which has no CSV form. Leave out --format for Turtle")
    else:
        print(result.serialize(format="json-ld" if style is Format.JSON else "turtle").rstrip())


def _solutions(result: "Solutions", style: Format) -> str:
    if style is Format.JSON:
        return result.to_json()
    if style is Format.CSV:
        return output.as_csv(result.variables, (list(row.values()) for row in result))
    return output.as_table(result.variables, ([getattr(cell, "name", cell) for cell in row.values()] for row in result))


@app.command()
def check(
    files: Files,
    style: Style = Format.TABLE,
    memory: Memory = 2.0,
    start: Start = None,
    exclude: Exclude = None,
    run: Run = None,
    dayfirst: DayFirst = None,
) -> None:
    """Report every fault in the files, each with its place."""
    report = reasoner.check(*files, start=start, exclude=exclude or (), run=run, dayfirst=dayfirst, memory=memory)
    lines = [("note", note) for note in report.notes] + [("error", fault) for fault in report.faults]
    for line in lines:
        output.complain(*line)
    if style is Format.JSON:
        print(output.as_json(asdict(report)))
    elif style is Format.CSV:
        print(output.as_csv(["kind", "message"], lines))
    elif report.faults:
        print(f"{len(report.faults)} fault{'s' * (len(report.faults) > 1)}.", file=sys.stderr)
    else:
        print(
            f"No faults. MFrags: {report.fragments}, nodes grounded: {report.nodes:,}, findings: {report.findings:,}."
        )
    raise typer.Exit(1 if report.faults else 0)


@app.command()
def new(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put it.")]) -> None:
    """Write a starter model, with a catalog so that Protégé resolves its imports offline."""
    from reasoner.cli.starter import write_starter

    print(write_starter(folder))


@app.command()
def demo(
    which: Annotated[str, typer.Argument(metavar="[threat]", help="The demonstration to run.")] = "threat",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write its inputs and results here.")] = None,
    style: Style = Format.TABLE,
) -> None:
    """Assess the threat to a small, invented fleet from its sensor log."""
    if which != "threat":
        raise QueryError(f"there is no demonstration called {which}; there is threat")
    from reasoner.cli.demo import threat_demo

    print(threat_demo(out, style))


def _with_repeated_option(arguments: list[str]) -> list[str]:
    """`ask -q A B` means `-q A -q B`, which the parser has no form for."""
    result: list[str] = []
    for argument in arguments:
        follows_query = arguments[0] == "ask" and result[-2:-1] in (["-q"], ["--query"])
        is_node = "(" in argument and not os.path.exists(argument)  # noqa: PTH110
        result += ["-q", argument] if follows_query and is_node and not argument.startswith("-") else [argument]
    return result


def run() -> None:
    def show(message: Any, category: type[Warning], *_: Any) -> None:
        output.complain("note" if category is ReasonerWarning else "warning", str(message))

    # Importing numba makes a million objects and no garbage, and collecting among them takes a tenth of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    warnings.showwarning = show  # type: ignore[assignment]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app(_with_repeated_option(sys.argv[1:]), prog_name="reasoner")
    except ReasonerError as error:
        output.complain("error", str(error))
    except MemoryError:
        output.complain("error", "this machine ran out of memory. A lower --memory refuses such work at once")
    except Exception as error:
        if os.environ.get("REASONER_TRACEBACK"):
            raise
        output.complain("error", f"this is a fault in reasoner: {error!r}. Set REASONER_TRACEBACK=1 to see where")
    sys.exit(1)
