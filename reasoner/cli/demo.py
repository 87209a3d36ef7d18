"""`reasoner demo`: each question, asked of its example."""

from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from reasoner.cli import output
from reasoner.cli.options import Style
from reasoner.cli.output import Format
from reasoner.model.errors import QueryError, listing

QUESTIONS = ("threat", "mission", "deploy", "search", "coa")


def demo(
    which: Annotated[str, typer.Argument(metavar=f"[{'|'.join(QUESTIONS)}]", help="The question to show.")] = "threat",
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Also write its inputs and results here.")] = None,
    style: Style = Format.TABLE,
) -> None:
    """Answer one of the five questions for a small, invented scenario."""
    if which not in QUESTIONS:
        raise QueryError(f"there is no demonstration called {which}; there are {listing(QUESTIONS)}")
    report, inputs, results, has_pictures = import_module(f"reasoner.cli.{which}").demonstration(style)
    ending = "\n\nFor the plot, add --out DIR." * has_pictures
    if out:
        contents = {path.name: path.read_bytes() for path in inputs} | results()
        output.write_files(out, contents)
        ending = f"\n\nWrote {listing(contents, most=20)} in {out if out.parts else 'this folder'}."
    print(report + ending * (style is Format.TABLE))
