"""GeNIe's XDSL, with table, deterministic and noisy-MAX nodes."""

from collections.abc import Iterator
from itertools import accumulate, chain
from pathlib import Path

import numpy as np

from reasoner.exchange.draft import Draft
from reasoner.exchange.markup import DECLARATION, Element, escaped, parse
from reasoner.exchange.names import MARKER, Spelling
from reasoner.exchange.noisy import define_noisy_max
from reasoner.exchange.positions import placed
from reasoner.exchange.source import Source
from reasoner.model.plain import PlainNetwork

_SPELLING = Spelling(needs_two_states=True)
_KINDS = {"noisyadder": "noisy-adder", "demorgan": "DeMorgan", "cast": "CAST", "mau": "multi-attribute utility"}
_LOOK = '<interior color="e5f6f7" /><outline color="000080" /><font color="000000" name="Arial" size="8" />'


def read(path: Path) -> PlainNetwork:
    source, root = Source(path), parse(path, "smile")
    draft = Draft(source)
    draft.call(root.at, root.attributes.get("id", ""), _marker(root.optional(source, "properties")))
    for dynamic in root.all("dynamic"):
        if dynamic.children:
            raise source.unsupported(dynamic.at, "a dynamic network", "in GeNIe, unroll it and save the result")
    extensions = root.optional(source, "extensions")
    drawn = (element for element in extensions.descendants() if element.tag == "node")
    labels = {element.attributes.get("id"): name.text for element in drawn for name in element.all("name")}
    nodes = [(node.attributes.get("id", ""), node) for node in root.one(source, "nodes").children]
    for name, node in nodes:
        if node.tag not in ("cpt", "deterministic", "noisymax"):
            raise source.unsupported(node.at, f"the {_KINDS.get(node.tag, node.tag)} node {name}")
        if node.attributes.get("dynamic", "contemporal") != "contemporal":
            raise source.unsupported(node.at, f"the dynamic ({node.attributes['dynamic']}) node {name}")
        states = [state.attributes.get("id", "") for state in node.all("state")]
        draft.declare(node.at, name, states, labels.get(name, ""), _marker(node))
    stamps = [genie for genie in extensions.all("genie") if genie.attributes.get("app", "").startswith("aGrUM")]
    if stamps and any(len(node.optional(source, "parents").text.split()) > 1 for _, node in nodes):
        source.warn_of_agrum_order(stamps[0].at)
    for name, node in nodes:
        _define(draft, name, node, is_reversed=bool(stamps))
    return draft.finish()


def write(network: PlainNetwork) -> Iterator[str]:
    spelt = _SPELLING.spell(network)
    places = placed(spelt.nodes)
    yield from (DECLARATION, f'<smile version="1.0" id="{spelt.name}" numsamples="10000">')
    if spelt.marker:
        yield f"  <properties>{_property(spelt.marker)}</properties>"
    yield "  <nodes>"
    for node, _, _ in places:
        yield f'    <cpt id="{node.name}">'
        yield from (f'      <state id="{state}" />' for state in node.states)
        if node.parents:
            yield f"      <parents>{' '.join(node.parent_names())}</parents>"
        yield f"      <probabilities>{' '.join(chain.from_iterable(node.rows()))}</probabilities>"
        if node.marker:
            yield f"      {_property(node.marker)}"
        yield "    </cpt>"
    yield from ("  </nodes>", "  <extensions>")
    yield f'    <genie version="1.0" app="maritime-reasoner" name="{escaped(spelt.title)}">'
    for node, x, y in places:
        yield from (f'      <node id="{node.name}">', f"        <name>{escaped(node.title)}</name>", f"        {_LOOK}")
        yield from (f"        <position>{x - 80} {y - 25} {x + 80} {y + 25}</position>", "      </node>")
    yield from ("    </genie>", "  </extensions>", "</smile>")


def _property(marker: str) -> str:
    return f'<property id="{MARKER}">{marker}</property>'


def _marker(element: Element) -> str:
    return next((child.text for child in element.all("property") if child.attributes.get("id") == MARKER), "")


def _define(draft: Draft, name: str, node: Element, is_reversed: bool) -> None:
    listed = node.optional(draft.source, "parents")
    parents = listed.text.split()
    sizes = draft.sizes(listed.at, name, parents)
    if node.tag == "cpt":
        table = node.one(draft.source, "probabilities")
        values = draft.numbers(table.at, name, table.text.split())
        draft.define(table.at, name, parents[::-1] if is_reversed else parents, values)
    elif node.tag == "deterministic":
        table = node.one(draft.source, "resultingstates")
        draft.define_function(table.at, name, parents, draft.indices(name, table.text.split(), lambda _: table.at))
    else:
        _define_noisy_max(draft, name, node, parents, sizes)


def _define_noisy_max(draft: Draft, name: str, node: Element, parents: list[str], sizes: tuple[int, ...]) -> None:
    """The strengths list each parent's states from the strongest to the one with no effect.

    The parameters have a distribution for each strength, in that order, and then one for the leak.
    """
    listed, table = node.optional(draft.source, "strengths"), node.one(draft.source, "parameters")
    strengths = [draft.count(listed.at, word, f"a strength of {name}") for word in listed.text.split()]
    starts = [0, *accumulate(sizes[:-1])]
    if len(strengths) != starts[-1]:
        raise draft.source.fault(listed.at, f"{name} has {len(strengths)} strengths, but needs {starts[-1]}")
    spans = [(parent, slice(*starts[number : number + 2])) for number, parent in enumerate(parents)]
    for parent, span in spans:
        if sorted(strengths[span]) != list(range(span.stop - span.start)):
            raise draft.source.fault(listed.at, f"the strengths of {name} must list each state of {parent} once")

    def locate(row: int) -> tuple[int, str]:
        causes = (draft.describe_row(name, [parent], strengths[row]) for parent, span in spans if row < span.stop)
        return table.at, next(causes, f"the leak of {name}")

    values = draft.numbers(table.at, name, table.text.split())
    draft.check_size(table.at, name, values.size, (len(strengths) + 1) * sizes[-1])
    rows = draft.distributions(values.reshape(-1, sizes[-1]), locate)
    effects = [(parent, rows[span][np.argsort(strengths[span])]) for parent, span in spans]
    define_noisy_max(draft, table.at, name, effects, rows[-1])
