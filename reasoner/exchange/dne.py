"""Netica's DNET-1 text format, with chance and deterministic nodes."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from reasoner.exchange.draft import Draft, is_number
from reasoner.exchange.levels import are_ordered, interval_names, intervals_of, value_names
from reasoner.exchange.names import MARKER, Spelling
from reasoner.exchange.positions import placed
from reasoner.exchange.source import shown
from reasoner.exchange.tokens import C_COMMENT, STRING, Tokens, bare_words, quoted, unquoted
from reasoner.model.arrays import Floats
from reasoner.model.plain import PlainNetwork

_SPELLING = Spelling(longest=30)
_OBJECT = re.compile(r"\s*+(\w*+)\s*+\{")
_ENTRY = re.compile(rf'((?:[^",]++|{STRING})*+),', re.DOTALL)
_BLANK = re.compile(r"@\w+|\*")


@dataclass
class _Block:
    """`kind name { key = value; … };`, which may hold other blocks."""

    at: int
    kind: str
    name: str
    fields: dict[str, tuple[int, str]] = field(default_factory=dict)
    blocks: list["_Block"] = field(default_factory=list)

    def text(self, key: str) -> str:
        return unquoted(self.fields[key][1]) if key in self.fields else ""

    def entries(self, key: str) -> list[str]:
        """The entries of a flat list, some of which may be empty."""
        inside = self.text(key).removeprefix("(").removesuffix(")")
        return [unquoted(entry.strip()) for entry in _ENTRY.findall(inside + ",")] if inside.strip() else []

    def marker(self) -> str:
        return "".join(block.text(MARKER) for block in self.blocks if block.kind == "user")

    def is_continuous(self) -> bool:
        return self.text("discrete").upper() == "FALSE"


def read(path: Path) -> PlainNetwork:
    tokens = Tokens(path, C_COMMENT)
    tokens.expect("bnet")
    net = _block(tokens, tokens.at, "bnet", 1)
    tokens.expect("")
    draft = Draft(tokens.source)
    draft.call(net.at, net.name, net.marker())
    blocks = [block for block in net.blocks if block.kind in ("node", "param")]
    parents = {parent for block in blocks for parent in block.entries("parents")}
    # Titles, notes and the constants of equations are nodes too. Without children they change no probability.
    nodes = [block for block in blocks if block.text("kind").upper() != "CONSTANT" or block.name in parents]
    for node in nodes:
        _check_supported(draft, node)
        draft.declare(node.at, node.name, _states(draft, node), node.text("title"), node.marker())
    for node in nodes:
        _define(draft, node)
        for key in ("evidence", "value", "likelihood"):
            if key in node.fields:
                draft.note_finding(node.fields[key][0], node.name)
    return draft.finish()


def write(network: PlainNetwork) -> Iterator[str]:
    spelt = _SPELLING.spell(network)
    yield from ("// ~->[DNET-1]->~", "", f"bnet {spelt.name} {{", f"title = {_title(spelt.title, spelt.name)};")
    yield from (*_marker_lines(spelt.marker), "visual V1 {defdispform = BELIEFBARS; nodelabeling = TITLE;};")
    for node, x, y in placed(spelt.nodes):
        yield from ("", f"node {node.name} {{", "\tkind = NATURE;", "\tdiscrete = TRUE;", "\tchance = CHANCE;")
        yield f"\tstates = ({', '.join(node.states)});"
        if tuple(node.states) != node.state_titles:
            yield f"\tstatetitles = ({', '.join(map(_title, node.state_titles, node.states))});"
        yield f"\tparents = ({', '.join(node.parent_names())});"
        yield "\tprobs = (" + ",\n\t\t".join(map(", ".join, node.rows())) + ");"
        yield from (f"\ttitle = {_title(node.title, node.name)};", *_marker_lines(node.marker))
        yield from (f"\tvisual V1 {{center = ({x}, {y});}};", "\t};")
    yield "};"


def _marker_lines(marker: str) -> list[str]:
    return [f'\tuser U1 {{{MARKER} = "{marker}";}};'] if marker else []


def _title(title: str, identifier: str) -> str:
    """The format is ASCII."""
    return quoted(title if title.isascii() else identifier)


def _block(tokens: Tokens, at: int, kind: str, depth: int) -> _Block:
    if tokens.accept("{"):
        return _contents(tokens, _Block(at, kind, ""), depth)
    name = tokens.name()
    if kind == "define" or tokens.accept("("):
        raise tokens.source.unsupported(at, f"inheritance ({kind} {name})", "open the net in Netica and save it again")
    tokens.expect("{")
    return _contents(tokens, _Block(at, kind, name), depth)


def _contents(tokens: Tokens, block: _Block, depth: int) -> _Block:
    tokens.source.check_depth(block.at, depth)
    while not tokens.accept("}"):
        key, at = tokens.name(), tokens.at
        if not tokens.accept("="):
            block.blocks.append(_block(tokens, at, key, depth + 1))
        elif tokens.match(_OBJECT):
            _contents(tokens, _Block(at, key, ""), depth + 1)
        elif key in block.fields and block.kind == "node":
            raise tokens.source.fault(at, f"{block.name} has {key} twice")
        else:
            block.fields[key] = at, tokens.until(";")
    tokens.accept(";")
    return block


def _check_supported(draft: Draft, node: _Block) -> None:
    source, kind = draft.source, node.text("kind").lower()
    if kind not in ("", "nature"):
        raise source.unsupported(node.at, f"the {kind} node {node.name}")
    for key in ("delays", "persist"):
        if any(word != "0" for word in bare_words(node.text(key))):
            advice = "in Netica, expand the net in time and save the result"
            raise source.unsupported(node.fields[key][0], f"the time delay ({key}) of {node.name}", advice)
    if node.is_continuous() and not node.entries("levels"):
        raise source.unsupported(node.at, f"the continuous node {node.name}", "in Netica, discretise it")
    if "equation" in node.fields and not node.fields.keys() & {"probs", "functable"}:
        advice = "in Netica, convert the equation to a table"
        raise source.unsupported(node.fields["equation"][0], f"the equation of {node.name} without a table", advice)


def _levels(draft: Draft, node: _Block) -> Floats:
    levels = draft.numbers(node.at, node.name, bare_words(node.text("levels")))
    if node.is_continuous() and not are_ordered(levels):
        raise draft.source.fault(node.at, f"the levels of {node.name} must rise or fall")
    return levels


def _states(draft: Draft, node: _Block) -> list[str]:
    """A state is called by its name, or else its title, its level or its number."""
    levels = _levels(draft, node)
    named, titled = node.entries("states"), node.entries("statetitles")
    levelled = interval_names(levels) if node.is_continuous() else value_names(levels)
    if len({len(names) for names in (named, levelled) if names}) > 1:
        raise draft.source.fault(node.at, f"{node.name} has {len(named)} states, but levels for {len(levelled)}")
    if named:
        return named
    if titled and all(titled) and len(set(titled)) == len(levelled or titled):
        return titled
    return levelled or draft.numbered_states(node.at, node.name, node.text("numstates") or str(len(titled)))


def _define(draft: Draft, node: _Block) -> None:
    parents = node.entries("parents")
    draft.sizes(node.fields["parents"][0] if parents else node.at, node.name, parents)
    key = "probs" if "probs" in node.fields else "functable"
    if key not in node.fields:
        return
    at, text = node.fields[key]
    if ("@" in text or "*" in text) and (blank := _BLANK.search(text)):
        advice = "in Netica, fill in the whole table"
        raise draft.source.unsupported(at, f"the entry {blank[0]} in the table of {node.name}", advice)
    words = bare_words(text)
    if key == "probs":
        draft.define(at, node.name, parents, draft.numbers(at, node.name, words))
    else:
        outcomes = _outcomes(draft, at, node, list(dict.fromkeys(words)))
        draft.define_function(at, node.name, parents, list(map(outcomes.__getitem__, words)))


def _outcomes(draft: Draft, at: int, node: _Block, words: list[str]) -> dict[str, int]:
    """The state that each entry of a function table means. An entry is a name, `#` and an index, or a value."""
    known = {f"#{number}": number for number in range(len(draft.states(at, node.name)))}
    levels, numerals = _levels(draft, node), list(filter(is_number, words))
    values = draft.numbers(at, node.name, numerals)
    if node.is_continuous():
        found = intervals_of(values, levels)
    else:
        index = {level: number for number, level in enumerate(levels.tolist())}
        found = np.array([index.get(value, -1) for value in values.tolist()], int)
    known |= dict(zip(numerals, found.tolist(), strict=True))
    known |= {state: number for number, state in enumerate(node.entries("states"))}
    for word in words:
        if known.get(word, -1) < 0:
            raise draft.source.fault(at, f"{shown(word)} in the table of {node.name} is none of its states")
    return known
