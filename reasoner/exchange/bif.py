"""The Bayesian Interchange Format, as bnlearn, JavaBayes, pgmpy and pyAgrum write it."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from math import prod
from pathlib import Path

import numpy as np

from reasoner.exchange.draft import Draft, is_number
from reasoner.exchange.names import IDENTIFIER, MARKER, Spelling
from reasoner.exchange.source import shown
from reasoner.exchange.tokens import C_COMMENT, STRING, Tokens, unquoted
from reasoner.model.arrays import Floats, Ints
from reasoner.model.errors import InputError
from reasoner.model.plain import PlainNetwork

_QUOTED = r'"(?:[^"\\\n]++|\\.)*+"'
_PROPERTY_TEXT = rf'(?:[^";\n]++|{_QUOTED}|"[^;\n]*+|\n\s*+(?![(}}]))*+'
_PROPERTY = re.compile(rf"\s*+property\b({_PROPERTY_TEXT});")
_TITLE = re.compile(rf'\s*+((?:[^"{{}};\n]++|{_QUOTED})*+)')
_STATES = re.compile(rf'((?:[^"{{}};]++|{_QUOTED})*+)')
_LABELS = rf'(?:[^"(){{}};]++|{_QUOTED})*+'
_FAMILY = re.compile(f"({_LABELS})")
_ROW = re.compile(rf"\(({_LABELS})\)([^;(){{}}]*+);")
_ROWS = re.compile(rf"\s*+((?:\({_LABELS}\)[^;(){{}}]*+;\s*+)++)")
_WORD = re.compile(rf'{_QUOTED}|[^\s,|"]+')

# Other readers take `table1` for the start of a table, and a keyword for itself, wherever it stands.
_NAME = rf"(?!(?:table|default)[\deE]){IDENTIFIER}"
_KEYWORDS = frozenset(["network", "variable", "probability", "property", "type", "discrete", "default", "table"])
_SPELLING = Spelling(_NAME, rf"{_NAME}|0|[1-9][0-9]{{0,8}}", _KEYWORDS, needs_two_states=True)


@dataclass
class _Block:
    """A probability block. Its rows stay as text until every variable is known."""

    at: int
    family: str
    runs: list[tuple[int, str]] = field(default_factory=list)
    lists: dict[str, tuple[int, str]] = field(default_factory=dict)

    def place(self, row: int) -> int:
        """Where a labelled row starts. The default row counts as the last."""
        starts = [at + found.start() for at, text in self.runs for found in _ROW.finditer(text)]
        return starts[row] if row < len(starts) else self.lists["default"][0]


def read(path: Path) -> PlainNetwork:
    tokens = Tokens(path, C_COMMENT, rf"{STRING}?|property\s{_PROPERTY_TEXT}")
    draft = Draft(tokens.source)
    blocks = []
    while keyword := tokens.take():
        if keyword == "network":
            _network(tokens, draft)
        elif keyword == "variable":
            _variable(tokens, draft)
        elif keyword == "probability":
            blocks.append(_block(tokens))
        elif keyword != ";":
            raise tokens.unexpected(keyword, "network, variable or probability")
    for block in blocks:
        _define(draft, block)
    return draft.finish()


def write(network: PlainNetwork) -> Iterator[str]:
    spelt = _SPELLING.spell(network)
    yield from (f"network {spelt.name} {{", *_marker_lines(spelt.marker), "}")
    for node in spelt.nodes:
        yield f"variable {node.name} {{"
        yield f"  type discrete [ {len(node.states)} ] {{ {', '.join(node.states)} }};"
        yield from (*_marker_lines(node.marker), "}")
    for node in spelt.nodes:
        given = f" | {', '.join(node.parent_names())}" if node.parents else ""
        yield f"probability ( {node.name}{given} ) {{"
        for labels, row in zip(product(*(parent.states for parent in node.parents)), node.rows(), strict=True):
            start = f"({', '.join(labels)})" if labels else "table"
            yield f"  {start} {', '.join(row)};"
        yield "}"


def _marker_lines(marker: str) -> list[str]:
    return [f'  property {MARKER} = "{marker}";'] if marker else []


def _properties(tokens: Tokens) -> dict[str, str]:
    properties = {}
    while found := tokens.match(_PROPERTY):
        key, _, value = unquoted(found[1].strip()).partition("=")
        properties[key.strip()] = unquoted(value.strip())
    return properties


def _names(text: str, is_single: bool = False) -> list[str]:
    """Commas are optional between names, but where there are commas a name may hold spaces."""
    if '"' in text:
        return list(map(unquoted, _WORD.findall(text)))
    return list(map(str.strip, text.split(","))) if is_single or "," in text else text.split()


def _network(tokens: Tokens, draft: Draft) -> None:
    at, name = tokens.at, unquoted(tokens.until("{", _TITLE))
    draft.call(at, name, _properties(tokens).get(MARKER, ""))
    tokens.expect("}")


def _variable(tokens: Tokens, draft: Draft) -> None:
    at, name = tokens.at, unquoted(tokens.until("{", _TITLE))
    properties = _properties(tokens)
    tokens.expect("type")
    if (kind := tokens.name()) != "discrete":
        raise tokens.source.unsupported(tokens.at, f"the {kind} variable {name}")
    tokens.expect("[")
    count = draft.count(at, tokens.take(), f"the number of states of {name}")
    tokens.expect("]")
    tokens.expect("{")
    states = _names(tokens.until("}", _STATES), count == 1)
    if len(states) != count:
        raise tokens.source.fault(tokens.at, f"{name} is declared with {count} states, but lists {len(states)}")
    tokens.accept(";")
    properties |= _properties(tokens)
    tokens.expect("}")
    draft.declare_with(at, name, states, properties)


def _block(tokens: Tokens) -> _Block:
    at = tokens.at
    tokens.expect("(")
    block = _Block(at, tokens.until(")", _FAMILY))
    tokens.expect("{")
    while True:
        _properties(tokens)
        if found := tokens.match(_ROWS):
            block.runs.append((tokens.at, found[1]))
        elif (keyword := tokens.take()) == "}":
            return block
        elif keyword in block.lists:
            raise tokens.source.fault(tokens.at, f"this block has a second {keyword} entry")
        elif keyword in ("table", "default"):
            block.lists[keyword] = tokens.at, tokens.until(";")
        else:
            raise tokens.unexpected(keyword, "table, default, '}' or a row that ends with ';'")


def _family(draft: Draft, text: str) -> list[str]:
    """The child and its parents. The bar between them is optional."""
    if '"' in text:
        return _names(text) or [""]
    child, bar, parents = (part.strip() for part in text.partition("|"))
    if bar:
        return [child, *_names(parents, parents in draft)]
    return _names(child, child in draft) or [""]


def _define(draft: Draft, block: _Block) -> None:
    name, *parents = _family(draft, block.family)
    shape = draft.shape(block.at, name, parents)
    rows = [row for _, text in block.runs for row in _ROW.findall(text)]
    if "table" in block.lists:
        at, text = block.lists["table"]
        if rows:
            raise draft.source.fault(at, f"{name} has both a table and labelled rows")
        values = draft.numbers(at, name, text.replace(",", " ").split())
        draft.check_size(at, name, values.size, prod(shape))
        # Unlike the other formats, a BIF table has the node's own state changing slowest.
        draft.define(at, name, parents, values.reshape(shape[-1], -1).T.copy())
        return

    chosen = _positions(draft, block, name, parents, [labels for labels, _ in rows])
    texts = [numbers for _, numbers in rows]
    if "default" in block.lists:
        texts.append(block.lists["default"][1])
        chosen[chosen < 0] = len(rows)
    if chosen.min() < 0:
        missing = draft.describe_row(name, parents, int(chosen.argmin()))
        raise draft.source.fault(block.at, f"there is no row for {missing}")
    values = _numbers(draft, block, name, texts, shape[-1])
    draft.define(block.at, name, parents, values[chosen], lambda row: block.place(chosen[row]))


def _positions(draft: Draft, block: _Block, name: str, parents: list[str], texts: list[str]) -> Ints:
    """For each row of the table, which of the labelled rows fills it, or -1."""
    labels = [_names(text, len(parents) == 1) for text in texts]
    if set(map(len, labels)) - {len(parents)}:
        row = next(row for row, states in enumerate(labels) if len(states) != len(parents))
        message = f"the row {shown(texts[row])} must name one state for each of the {len(parents)} parents of {name}"
        raise draft.source.fault(block.place(row), message)
    sizes = draft.sizes(block.at, name, parents)[:-1]
    targets = np.zeros(len(labels), int)
    for parent, size, column in zip(parents, sizes, zip(*labels, strict=True), strict=False):
        targets = targets * size + draft.indices(parent, column, block.place)
    chosen, order = np.full(prod(sizes), -1, np.int32), np.arange(len(labels))
    chosen[targets] = order
    if len(repeated := np.flatnonzero(chosen[targets] != order)):
        target = targets[repeated[0]]
        message = f"there are two rows for {draft.describe_row(name, parents, target)}"
        raise draft.source.fault(block.place(chosen[target]), message)
    return chosen


def _numbers(draft: Draft, block: _Block, name: str, texts: list[str], width: int) -> Floats:
    """The rows as a matrix. They are split in one call, with a semicolon after each to show that it is whole."""
    words = " ; ".join([*texts, ""]).replace(",", " ").split()
    if len(words) == len(texts) * (width + 1) and words[width :: width + 1].count(";") == len(texts):
        del words[width :: width + 1]
        with suppress(InputError):
            return draft.numbers(block.at, name, words).reshape(-1, width)
    row, words = next(
        (row, words)
        for row, words in enumerate(text.replace(",", " ").split() for text in texts)
        if len(words) != width or not all(map(is_number, words))
    )
    at = block.place(row)
    found = len(draft.numbers(at, name, words))
    raise draft.source.fault(at, f"this row has {found} numbers, but {name} has {width} states")
