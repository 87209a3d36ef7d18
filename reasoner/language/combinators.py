"""Parsing elements that build syntax nodes, for the grammars of residents and of PR-OWL's scripts."""

from collections.abc import Callable
from typing import Any

import pyparsing as pp

from reasoner.language import syntax as s

_SPACES = str.maketrans("\xa0\t\r", "   ")


def plain_spaces(text: str) -> str:
    """At the same positions. What pyparsing skips is a global setting, which rdflib narrows to space and newline."""
    return text.translate(_SPACES)


def node(element: pp.ParserElement, build: Callable[..., Any]) -> pp.ParserElement:
    """An element that gives `build(position, *tokens)`."""

    def action(text: str, at: int, tokens: pp.ParseResults) -> list[Any]:
        while text[at : at + 1].isspace():
            at += 1
        return [build(at, *tokens)]

    return element.set_parse_action(action)


def pairs(parts: tuple[Any, ...]) -> tuple[tuple[Any, Any], ...]:
    return tuple(zip(parts[::2], parts[1::2], strict=False))


def fold(operand: pp.ParserElement, symbol: pp.ParserElement) -> pp.ParserElement:
    chain = pp.And([operand, pp.ZeroOrMore(symbol - operand)])
    return node(chain, lambda at, first, *rest: s.Fold(at, first, pairs(rest)) if rest else first)
