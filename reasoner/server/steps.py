"""Applying what a client has sent. The Python API would take some text for a path, so none reaches it as it came."""

from dataclasses import replace
from pathlib import Path

import pyoxigraph as ox

from reasoner.api.knowledge import KnowledgeBase
from reasoner.graph.mapping import read_table
from reasoner.graph.package import shipped
from reasoner.graph.syntaxes import is_ontology, triples
from reasoner.graph.terms import PREFIXES, SHIPPED_BASE
from reasoner.model.errors import InputError, ReasonerError
from reasoner.server.journal import Step
from reasoner.server.settings import Refusal

_IMPORTS = ox.NamedNode(PREFIXES["owl"] + "imports")
_TABLE, _TEXT = "the table", "the text"


def apply(kb: KnowledgeBase, step: Step, scratch: Path) -> None:
    """`scratch` is a folder of this process's own, as tables are read from files."""
    verb, content, kind, replacing = step
    if isinstance(content, list):
        if verb == "observe":
            kb.observe(content)
        for node in content if verb == "retract" else ():
            kb.retract(node)
    elif kind == "table":
        _apply_table(kb, verb, content, scratch / "table.csv")
    elif verb == "remove":
        kb.remove(_turtle(kb, content, kind))
    else:
        kb.add(_turtle(kb, content, kind), replacing=_turtle(kb, replacing, kind) if replacing else None)


def _apply_table(kb: KnowledgeBase, verb: str, text: str, path: Path) -> None:
    path.write_text(text, encoding="utf-8", newline="")
    try:
        if is_ontology(path):  # it would be read as one, with its imports
            raise InputError(f"{path} is RDF, not CSV. Give its own Content-Type, such as text/turtle")
        if verb == "observe":
            kb.observe(replace(read_table(path, kb.loaded.options), source=_TABLE))  # type: ignore[arg-type]
        else:
            (kb.remove if verb == "remove" else kb.add)(path)
    except ReasonerError as error:
        raise type(error)(str(error).replace(str(path), _TABLE)) from None
    finally:
        path.unlink()


def _turtle(kb: KnowledgeBase, text: str, kind: str) -> str:
    text = text.lstrip("\ufeff")  # the check and the addition must parse the same text
    if kind != "turtle":
        text = "".join(f"{triple} .\n" for triple in triples(_TEXT, text.encode(), None))
        if not text:  # JSON-LD drops every key that no context maps
            raise InputError(f"{_TEXT} has no triples. JSON-LD needs an @context, and findings go as application/json")
    _refuse_imports(text, kb.loaded.library.graph.prefixes)
    return f"{text}\n"  # with a line break, it is never a path


def _refuse_imports(text: str, prefixes: dict[str, str]) -> None:
    prologue = "".join(f"@prefix {prefix}: <{address}> . " for prefix, address in prefixes.items())
    own = {ox.NamedNode(SHIPPED_BASE + name) for name in shipped()}
    try:
        for quad in ox.parse(f"{prologue}\n{text}", ox.RdfFormat.TURTLE):
            if quad.predicate == _IMPORTS and quad.object not in own:
                cause = "only a shipped ontology can be imported by request, as no file is read by request"
                raise Refusal(403, f"owl:imports {quad.object}: {cause}. Send its triples, or give it to the server")
    except SyntaxError:
        return  # adding it fails in the same way, before anything is read, and says where
