"""Reading a valid SPARQL text: which of its terms are properties and classes."""

from collections.abc import Iterator, Mapping

from reasoner.graph.sparql import Token, prefixes_of, term_of, tokens
from reasoner.graph.terms import iri

_CLAUSES = {"FILTER": "filter", "BIND": "filter", "VALUES": "values"}
_CLAUSES |= dict.fromkeys(["SELECT", "GROUP", "ORDER", "HAVING", "LIMIT", "OFFSET"], "modifier")


def properties_read(text: str, standing: Mapping[str, str]) -> set[str] | None:
    """Terms that include every property that a query can match. None if it may match any."""
    found = tokens(text)
    prefixes = prefixes_of(found, standing)
    is_open = any(role == "property" and token.kind != "name" for token, role in roles(found, prefixes))
    if is_open or any(token.text.upper() in ("DESCRIBE", "BASE") for token in found):
        return None
    return {term_of(token, prefixes) for token in found if token.kind == "name"}


def roles(found: list[Token], prefixes: Mapping[str, str]) -> Iterator[tuple[Token, str]]:
    """The part that each term plays in a valid pattern. "break" marks anything but plain triples and filters."""
    expects, is_type = "subject", False
    resumes: list[tuple[str, bool] | None] = []  # after each open bracket; None for those of a property path
    for token in found:
        text = token.text.upper() if token.kind == "word" else token.text
        after_term = "property" if expects == "subject" else expects
        if text == "(" and expects == "property":
            resumes.append(None)
        elif text == "(":
            resumes.append(("subject" if expects == "filter" else after_term, is_type))
            expects = "expression"
        elif text == "[":
            resumes.append((after_term, is_type))
            expects = "property"
        elif text == "{":
            yield token, "break"
            resumes.append(("expression" if expects == "expression" else "subject", is_type))
            expects = "expression" if expects == "values" else "subject"
        elif text in (")", "]", "}"):
            expects, is_type = resumes.pop() or (expects, False)
        elif text in _CLAUSES and expects != "expression":
            if text != "FILTER":
                yield token, "break"
            expects = _CLAUSES[text]
        elif expects not in ("subject", "property", "object"):
            yield token, "expression"
        elif text in (".", ";", "/", "|"):
            expects = "subject" if text == "." else "property"
        elif text == "!":
            yield token, "property"
        elif expects == "property" and (token.kind in ("name", "variable") or text == "A"):
            if text != "A":
                yield token, "property"
            is_type, expects = text == "A" or term_of(token, prefixes) == iri("rdf:type"), "object"
        elif token.kind in ("name", "variable", "literal"):
            yield token, "class" if expects == "object" and is_type else "entity"
            expects = after_term
