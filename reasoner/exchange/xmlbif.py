"""XMLBIF 0.3, as Weka, JavaBayes, AIspace, pgmpy and pyAgrum write it."""

from collections.abc import Iterator
from pathlib import Path

from reasoner.exchange.draft import Draft
from reasoner.exchange.markup import DECLARATION, Element, escaped, parse
from reasoner.exchange.names import MARKER, Spelling
from reasoner.exchange.source import Source
from reasoner.model.plain import PlainNetwork

# Any text will do, except what XML cannot hold and the space that readers trim or merge.
_TEXT = r"\S+(?: \S+)*"
_SPELLING = Spelling(_TEXT, _TEXT)


def read(path: Path) -> PlainNetwork:
    source, root = Source(path), parse(path, "bif")
    if (version := root.attributes.get("version", "0.3")) != "0.3":
        raise source.unsupported(root.at, f"XMLBIF {version}", "save the network as XMLBIF 0.3")
    network = root.one(source, "network")
    draft = Draft(source)
    draft.call(network.at, network.optional(source, "name").text, _properties(network).get(MARKER, ""))
    for variable in network.all("variable"):
        name = variable.one(source, "name").text
        if (kind := variable.attributes.get("type", "nature").lower()) not in ("nature", "chance", "discrete"):
            raise source.unsupported(variable.at, f"the {kind} node {name}")
        states = [state.text for state in variable.all("outcome", "value")]
        draft.declare_with(variable.at, name, states, _properties(variable))
    for definition in network.all("definition", "probability"):
        name, table = definition.one(source, "for").text, definition.one(source, "table")
        parents = [given.text for given in definition.all("given")]
        draft.define(table.at, name, parents, draft.numbers(table.at, name, table.text.split()))
    return draft.finish()


def write(network: PlainNetwork) -> Iterator[str]:
    spelt = _SPELLING.spell(network)
    yield from (DECLARATION, '<BIF VERSION="0.3">', "<NETWORK>", f"<NAME>{spelt.name}</NAME>")
    yield from _marker_lines(spelt.marker)
    for node in spelt.nodes:
        yield from ('<VARIABLE TYPE="nature">', f"  <NAME>{escaped(node.name)}</NAME>")
        yield from (f"  <OUTCOME>{escaped(state)}</OUTCOME>" for state in node.states)
        yield from (*_marker_lines(node.marker), "</VARIABLE>")
    for node in spelt.nodes:
        yield from ("<DEFINITION>", f"  <FOR>{escaped(node.name)}</FOR>")
        yield from (f"  <GIVEN>{escaped(parent)}</GIVEN>" for parent in node.parent_names())
        yield from ("  <TABLE>", *(f"    {' '.join(row)}" for row in node.rows()), "  </TABLE>", "</DEFINITION>")
    yield from ("</NETWORK>", "</BIF>")


def _marker_lines(marker: str) -> list[str]:
    return [f"  <PROPERTY>{MARKER} = {marker}</PROPERTY>"] if marker else []


def _properties(element: Element) -> dict[str, str]:
    pairs = (child.text.partition("=") for child in element.all("property"))
    return {key.strip(): value.strip() for key, _, value in pairs}
