"""The triple patterns of a valid SPARQL group, each with those that hold whenever it matters to a solution."""

from collections.abc import Mapping
from itertools import pairwise
from typing import NamedTuple

from reasoner.graph.patterns import roles
from reasoner.graph.sparql import Token, term_of, tokens
from reasoner.graph.terms import iri

_KEYWORDS = {"OPTIONAL", "UNION", "MINUS", "FILTER", "BIND", "NOT", "EXISTS"}
_PATH_MARKS = frozenset("^/|*+?()")


class Statement(NamedTuple):
    """Its ends are variables, IRIs, or empty for a literal. A path has all its properties, and is not `is_plain`."""

    subject: str
    properties: tuple[str, ...]
    object: str
    is_plain: bool


def outline(pattern: str, prefixes: Mapping[str, str]) -> list[tuple[Statement, list[Statement]]] | None:
    """None if it has more than triples, paths, filters and plain, optional, alternative or negated groups."""
    groups: list[tuple[int, list[Statement], list[Statement]]] = [(0, [], [])]  # depth, those before it, its own
    stack, words = [groups[0]], list[Token]()
    for token in [*tokens(pattern), Token("mark", ".", 0)]:
        text = token.text.upper() if token.kind == "word" else token.text
        if text in (".", "{", "}") or text in _KEYWORDS:
            if words:
                if (statements := _statements(words, prefixes)) is None:
                    return None
                stack[-1][2].extend(statements)
            words = []
            if text == "{":
                groups.append((len(stack), list(groups[0][2]), []))
                stack.append(groups[-1])
            elif text == "}":
                stack.pop()
        elif not token.in_expression and (words or text != ")"):  # which closes a filter
            words.append(token)
    # Deeper down, a match can also matter by ruling out those of the groups around it.
    return [(one, before + own if depth < 2 else []) for depth, before, own in groups for one in own]


def reads_any_class(pattern: str, prefixes: Mapping[str, str]) -> bool:
    """Whether a pattern may have rdf:type other than with a class that it names."""
    found = tokens(pattern)
    is_type = [token.text == "a" or term_of(token, prefixes) == iri("rdf:type") for token in found]
    return any(role == "class" and token.kind != "name" for token, role in roles(found, prefixes)) or any(
        (is_type[at] and after.kind != "name") or (before.text == "^" and is_type[at + 1])
        for at, (before, after) in enumerate(pairwise(found))
    )


def _statements(words: list[Token], prefixes: Mapping[str, str]) -> list[Statement] | None:
    """Those of one subject."""

    def term(token: Token) -> str:
        if token.kind == "variable":
            return f"?{token.text[1:]}"
        return iri("rdf:type") if token.text == "a" else term_of(token, prefixes)

    if any(token.kind in ("mark", "word") and token.text not in _PATH_MARKS | {"a", ";", ","} for token in words):
        return None
    found, clause = [], list[Token]()
    for token in [*words[1:], Token("mark", ";", 0)]:
        if token.text != ";":
            clause.append(token)
        elif clause:
            first = next((at for at, word in enumerate(clause) if word.text == ","), len(clause)) - 1
            verb, values = clause[:first], [word for word in clause[first:] if word.text != ","]
            if any(word.kind == "mark" for word in (words[0], *values)) or any(
                word.kind == "variable" for word in verb
            ):
                return None
            properties = tuple(filter(None, map(term, verb)))
            found += [Statement(term(words[0]), properties, term(value), len(verb) == 1) for value in values]
            clause = []
    return found
