"""The ontologies and theories inside the package."""

import re
from functools import cache
from importlib.resources import files
from pathlib import Path

from reasoner.graph.terms import SHIPPED_BASE


@cache
def shipped() -> dict[str, Path]:
    """The ontologies and theories inside the package, by the last part of their IRI."""
    folders = (Path(str(files(f"reasoner.{package}"))) for package in ("ontology", "fragments"))
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.ttl"))}


def is_shipped(term: str) -> bool:
    """Whether a term is the package's own. A user may coin others in the same namespaces."""
    if not term.startswith(SHIPPED_BASE, 1):
        return False
    document, _, name = term[len(SHIPPED_BASE) + 1 : -1].partition("#")
    return document in shipped() and name in _names(document)


@cache
def _names(document: str) -> set[str]:
    return set(re.findall(r":([\w-]+)", shipped()[document].read_text(encoding="utf-8")))
