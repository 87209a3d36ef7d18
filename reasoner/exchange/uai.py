"""The UAI competition's format for Bayesian networks. It has no names: nodes and states are numbered from 0."""

import re
from collections.abc import Iterator
from itertools import chain
from math import prod
from pathlib import Path

import numpy as np

from reasoner.exchange.draft import Draft
from reasoner.exchange.names import Spelling
from reasoner.exchange.tokens import Tokens
from reasoner.model.plain import PlainNetwork

# pyAgrum does not sign its files, but lays out their start in a way of its own.
_AGRUM = re.compile(r"BAYES\n\d+\n(?:\d+ )++\n\d+\n(?:\d+ )++  # ")


def read(path: Path) -> PlainNetwork:
    tokens = Tokens(path, r"#[^\n]*")
    draft = Draft(tokens.source)

    def count(meaning: str) -> int:
        word = tokens.take()
        return draft.count(tokens.at, word, meaning)

    if tokens.accept("MARKOV"):
        raise tokens.source.unsupported(tokens.at, "a MARKOV network", "only BAYES files are read")
    tokens.expect("BAYES")
    for name in map(str, range(count("the number of variables"))):
        word = tokens.take()
        draft.declare(tokens.at, name, draft.numbered_states(tokens.at, name, word))
    families = []
    for _ in range(count("the number of tables")):
        family = [str(count("a variable's number")) for _ in range(count("the number of variables of a table"))]
        if not family:
            raise tokens.source.fault(tokens.at, "a table has no variables")
        draft.shape(tokens.at, family[-1], family[:-1])
        families.append(family)
    if _AGRUM.match(tokens.original) and any(len(family) > 2 for family in families):
        tokens.source.warn_of_agrum_order(0)
        families = [[*parents[::-1], name] for *parents, name in families]
    for *parents, name in families:
        size, at = count(f"the size of the table of {name}"), tokens.at
        draft.check_size(at, name, size, prod(draft.shape(at, name, parents)))
        found = tokens.match(re.compile(rf"(?:\s++\S++){{0,{size}}}+"))
        assert found
        draft.define(at, name, parents, draft.numbers(at, name, found[0].split()))
    tokens.expect("")
    return draft.finish()


def write(network: PlainNetwork) -> Iterator[str]:
    nodes = Spelling().spell(network).nodes
    numbers = {node: str(number) for number, node in enumerate(nodes)}
    yield from ("BAYES", str(len(nodes)), " ".join(str(len(node.states)) for node in nodes), str(len(nodes)))
    for node in nodes:
        yield " ".join(chain([str(len(node.parents) + 1)], map(numbers.__getitem__, (*node.parents, node))))
    for node in nodes:
        yield from ("", str(node.table.size), *(" ".join(map(_positional, row)) for row in node.rows()))


def _positional(number: str) -> str:
    """The same number with no exponent, which some readers reject."""
    return np.format_float_positional(float(number)) if "e" in number else number
