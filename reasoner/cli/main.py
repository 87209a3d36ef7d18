"""The `reasoner` command."""

import atexit
import gc
import io
import os
import signal
import sys
import warnings
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from reasoner.cli import output
from reasoner.cli.options import AsOf, Do, Findings, Nodes, Sources, Style, with_sources
from reasoner.cli.output import Format
from reasoner.model.errors import QueryError, ReasonerError, ReasonerWarning

_MODULES = ("export", "check", "learn", "threat", "mission", "deploy", "search", "coa", "serve", "demo")
_THEORIES = ("threat", "mission", "deployment", "search", "influence")
app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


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


def _other(name: str, help: str) -> Any:
    return typer.Option(name, help=help, rich_help_panel="Other questions")


@app.command()
@with_sources
def ask(
    sources: Sources,
    nodes: Nodes = None,
    findings: Findings = None,
    do: Do = None,
    as_of: AsOf = None,
    style: Style = Format.TABLE,
    joint: Annotated[bool, _other("--joint", "The joint posterior of the nodes.")] = False,
    most_probable: Annotated[bool, _other("--most-probable", "The likeliest joint states of the nodes.")] = False,
    probability: Annotated[bool, _other("--probability", "The probability of the findings.")] = False,
    sample: Annotated[int | None, _other("--sample", "Draw this many cases from the posterior.")] = None,
    cases: Annotated[Path | None, _other("--cases", "Answer for each row of a table with a column a variable.")] = None,
) -> None:
    """Print the posterior of each node, or of all."""
    from reasoner.cli import answers

    others = [joint, most_probable, probability, sample is not None, cases is not None]
    if sum(others) > 1:
        raise QueryError("choose one of --joint, --most-probable, --probability, --sample and --cases")
    if nodes and probability:
        raise QueryError("--probability is that of the findings, so it takes no -q")
    if nodes and not any(others) and not sources.is_network:
        print(
            answers.posteriors(sources.knowledge().ask(nodes, as_of=as_of, findings=findings or (), do=do or ()), style)
        )
        return
    if sources.is_network:
        net = sources.plain(as_of)
    else:
        net = sources.knowledge().network(
            *nodes or (), as_of=as_of, findings=findings or (), do=do or (), whole=bool(cases)
        )
        nodes, findings, do = net.asked or None, None, None
    if most_probable:
        print(answers.assignment(net.most_probable(findings, nodes, do=do), style))
    elif probability:
        print(answers.evidence(net.probability(findings, do=do), net.log_evidence(findings, do=do), style))
    elif sample is not None:
        print(answers.samples(net.sample(sample, findings, nodes, do=do), style))
    elif cases:
        if findings or do:
            raise QueryError("with --cases, the findings are the table's columns; -e and --do do not apply")
        print(answers.batch(net.marginals_batch(cases, nodes), net, style))
    else:
        found = [net.joint(nodes, findings, do=do)] if joint else net.marginals(findings, nodes, do=do).values()
        print(answers.posteriors(found, style))


@app.command()
@with_sources
def sparql(
    sources: Sources,
    query: Annotated[str, typer.Option("-q", "--query", help="SPARQL text, a file, or a saved query such as mfrags.")],
    findings: Findings = None,
    style: Style = Format.TABLE,
) -> None:
    """Run a SPARQL 1.1 query, which may use mebn:probability and the other functions."""
    from reasoner.cli import answers

    kb = sources.knowledge()
    if findings:
        kb.observe(findings)
    print(answers.query_result(kb.sparql(query), style))


@app.command()
@with_sources
def explain(
    sources: Sources,
    node: Annotated[str, typer.Option("-q", "--query", metavar="NODE", help="Such as 'danger(uuv1)'.")],
    state: Annotated[str | None, typer.Option(help="The state to explain. By default, the likeliest.")] = None,
    findings: Findings = None,
    do: Do = None,
    as_of: AsOf = None,
    style: Style = Format.TABLE,
    network: Annotated[Path | None, typer.Option(help="Draw the network in this PNG, SVG or PDF file.")] = None,
    tornado: Annotated[Path | None, typer.Option(help="Draw the sensitivities in this file.")] = None,
) -> None:
    """Say which findings, facts and parameters are behind an answer, and what to observe next."""
    from reasoner.cli import answers

    if sources.is_network:
        explanation = sources.plain(as_of).explain(node, findings, state=state, do=do)
    else:
        explanation = sources.knowledge().explain(node, state=state, as_of=as_of, findings=findings or (), do=do or ())
    print(answers.explanation(explanation, style))
    if network:
        explanation.draw_network(network)
    if tornado:
        explanation.draw_tornado(tornado)


@app.command()
def new(folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to put it.")]) -> None:
    """Write a starter model, with a catalog so that Protégé resolves its imports offline."""
    from reasoner.cli.starter import write_starter

    print(write_starter(folder))


def _register(wanted: list[str]) -> None:
    """Add the commands that have a module each: only the one that is wanted, if it is among them."""
    for name in [name for name in _MODULES if name in wanted] or _MODULES:
        app.command()(getattr(import_module(f"reasoner.cli.{name}"), name))


def _with_repeated_option(arguments: list[str]) -> list[str]:
    """`ask -q A B` means `-q A -q B`, which the parser has no form for."""
    result: list[str] = []
    for argument in arguments:
        follows_query = arguments[0] in ("ask", "export") and result[-2:-1] in (["-q"], ["--query"])
        is_node = not os.path.exists(argument) and ("(" in argument or not ("." in argument or argument in _THEORIES))  # noqa: PTH110
        result += ["-q", argument] if follows_query and is_node and not argument.startswith("-") else [argument]
    return result


def run() -> None:
    def show(message: Any, category: type[Warning], *_: Any) -> None:
        output.complain("note" if category is ReasonerWarning else "warning", str(message))

    # Importing numba makes a million objects and no garbage, and collecting among them takes a tenth of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts of files are removed
    warnings.showwarning = show  # type: ignore[assignment]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        _register(sys.argv[1:2])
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
