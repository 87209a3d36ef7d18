"""`reasoner check`."""

import sys
from dataclasses import asdict

import typer

import reasoner
from reasoner.cli import output
from reasoner.cli.options import Sources, Style, with_sources
from reasoner.cli.output import Format


@with_sources
def check(sources: Sources, style: Style = Format.TABLE) -> None:
    """Report every fault in the files, each with its place."""
    if sources.is_network:
        report = reasoner.Report([], [], nodes=len(sources.plain()))
    else:
        report = reasoner.check(*sources.files, **sources.options)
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
        print(f"No faults. MFrags: {report.fragments}, nodes: {report.nodes:,}, findings: {report.findings:,}.")
    raise typer.Exit(1 if report.faults else 0)
