"""Vetting SPARQL text. The store follows SERVICE over the network and has no switch for that, so it is refused here."""

import random
import re
import string
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

import pyoxigraph as ox

from reasoner.model.errors import ReasonerError

NESTING = 50
LENGTH = 1_000_000
OPERATORS = 1000
"""The store's parser recurses, and past these limits it could overflow its stack."""

_LOCAL = r"(?:[\w:%\u00b7\u0300-\u036f-]|\\\S|\.+(?=[\w:%\\-]))*"
_TOKEN = re.compile(
    rf"""
    (?P<comment>\#[^\r\n]*)
  | (?P<literal>\"\"\"(?:[^"\\]|\\.|"(?!""))*\"\"\" | '''(?:[^'\\]|\\.|'(?!''))*''' | "(?:[^"\\\n]|\\.)*"
        | '(?:[^'\\\n]|\\.)*' | (?:\d+\.\d+|\.?\d+)(?:[eE][-+]?\d+)? | (?:true|false)(?![\w:]))
  | (?P<suffix>@[a-zA-Z-]+ | \^\^\s*(?:<[^<>\s]*>|[\w-]*:{_LOCAL}))
  | (?P<variable>[?$]\w+ | _:\w+)
  | (?P<name><[^<>"{{}}|^`\x00-\x20]*> | (?:[^\W\d][\w.-]{{0,200}})?:{_LOCAL})
  | (?P<word>\w+)
  | (?P<mark>&&|\|\||\S)
    """,
    re.VERBOSE | re.DOTALL,
)
_REASONS = {
    "SERVICE": "it would reach the network",
    "FROM": "there is one graph, and nothing is fetched",
    "GRAPH": "there is one graph",
    "RAND": "the same facts must give the same network",
    "NOW": "the same facts must give the same network",
}


class Token(NamedTuple):
    kind: str
    text: str
    at: int


class SparqlFault(ReasonerError):
    """A fault at a position in a query. Callers add the place."""

    def __init__(self, cause: str, at: int) -> None:
        super().__init__(cause)
        self.at = at


def tokens(text: str) -> list[Token]:
    found = (Token(match.lastgroup or "", match[0], match.start()) for match in _TOKEN.finditer(text))
    return [token for token in found if token.kind not in ("comment", "suffix")]


def vet(
    text: str,
    prefixes: Mapping[str, str],
    refused: Collection[str],
    functions: Collection[str] = (),
) -> None:
    """Raise unless the text is a well-formed query without SERVICE and the other refused keywords."""
    if len(text) > LENGTH:
        raise SparqlFault(f"the text is longer than the limit of {LENGTH:,} characters", 0)
    _check_tokens(tokens(text), prefixes, {"SERVICE", *refused})

    # Our tokens may differ from the store's, so it has the last word. With every "service" respelt, a query that has
    # the word only in names and strings still parses, and one that has the keyword cannot.
    letters = random.SystemRandom().choices(string.ascii_lowercase[6:], k=7)

    def respell(match: re.Match[str]) -> str:
        return "".join(new.upper() if old.isupper() else new for old, new in zip(match[0], letters, strict=True))

    def harmless(words: str) -> str:
        return re.sub("service", respell, words, flags=re.IGNORECASE)

    stubs: dict[ox.NamedNode, Callable[..., Any]] = {ox.NamedNode(name): lambda *_: None for name in functions}
    try:
        ox.Store().query(
            harmless(text), prefixes={harmless(p): address for p, address in prefixes.items()}, custom_functions=stubs
        )
    except SyntaxError as error:
        raise _syntax_fault(text, str(error)) from None
    except (RuntimeError, ValueError) as error:
        raise SparqlFault(str(error), 0) from None


def _check_tokens(found: list[Token], prefixes: Mapping[str, str], refused: set[str]) -> None:
    brackets, operators, declared, in_values = list[str](), 0, set(prefixes), False
    for before, token in zip([Token("", "", 0), *found], found, strict=False):
        word = token.text.upper()
        if token.kind == "word" and word in refused:
            raise SparqlFault(f"{word} is not allowed: {_REASONS[word]}", token.at)
        if token.kind == "word" and word in ("INSERT", "DELETE", "LOAD", "CLEAR", "DROP"):
            raise SparqlFault(f"{word} is not allowed: this takes queries, not updates", token.at)
        if token.kind == "name" and not token.text.startswith("<"):
            prefix = token.text.partition(":")[0]
            if before.text.upper() == "PREFIX":
                declared.add(prefix)
            elif prefix not in declared:
                raise SparqlFault(f"the prefix {prefix}: is not declared", token.at)
        in_values = word == "VALUES" or (in_values and word != "}")
        if token.kind == "mark":
            brackets = [*brackets, word] if word in "([{" else brackets[:-1] if word in ")]}" else brackets
            operators += not in_values and word not in ")]}" and (word, brackets[-1:]) != (",", ["("])
        if len(brackets) > NESTING:
            raise SparqlFault(f"brackets nest deeper than the limit of {NESTING}", token.at)
        if operators > OPERATORS:
            raise SparqlFault(f"there are more than the limit of {OPERATORS:,} patterns and operators", token.at)


def _syntax_fault(text: str, message: str) -> SparqlFault:
    found = re.match(r"error at (\d+):(\d+): expected (.*)", message, re.DOTALL)
    if not found:
        return SparqlFault(f"this is not valid SPARQL: {message}", 0)
    at = min(sum(len(line) + 1 for line in text.split("\n")[: int(found[1]) - 1]) + int(found[2]) - 1, len(text))
    # The store lists every character that could come next, which helps nobody.
    expected = f" (expected {found[3]})" if len(found[3]) < 100 and "[" not in found[3] else ""
    return SparqlFault(f"this is not valid SPARQL, at or before this point{expected}", at)


def line_and_column(text: str, at: int) -> str:
    return f"line {text.count(chr(10), 0, at) + 1}, column {at - text.rfind(chr(10), 0, at)}"
