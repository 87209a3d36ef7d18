"""An MFrag's context: a SPARQL group pattern, vetted and with its names checked."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import pyoxigraph as ox

from reasoner.graph.readings import OBSERVATION_PROPERTIES
from reasoner.graph.sparql import SparqlFault, Token, tokens, vet
from reasoner.graph.terms import PREFIXES, iri, is_built_in, plain
from reasoner.graph.vocabulary import UnknownName, Vocabulary, expand
from reasoner.language.source import Source
from reasoner.model.errors import Faults

_PREFIX = re.compile(r"(?:\s|#[^\n]*\n)*PREFIX\s*([^\s:]*):\s*<([^<>\s]*)>", re.IGNORECASE)
_OPENING = "SELECT * {"
_CLAUSES = {"FILTER": "filter", "BIND": "filter", "VALUES": "values"}
_CLAUSES |= dict.fromkeys(["SELECT", "GROUP", "ORDER", "HAVING", "LIMIT", "OFFSET"], "modifier")


@dataclass(frozen=True)
class Context:
    source: Source
    prefixes: dict[str, str]
    pattern: str
    variables: frozenset[str]
    anchored: frozenset[str]  # bound by the opening triples, so that VALUES before them only narrows the solutions
    reads_any_property: bool

    def query(self, variables: Collection[str], values: str = "") -> str:
        prologue = "".join(f"PREFIX {prefix}: <{address}>\n" for prefix, address in self.prefixes.items())
        projection = " ".join(f"?{variable}" for variable in variables) or "(1 AS ?_one)"
        distinct = "" if self.variables == set(variables) else "DISTINCT"
        return f"{prologue}SELECT {distinct} {projection} {{ {values}\n{self.pattern}\n}}"


def split_prefixes(text: str, home: str) -> tuple[dict[str, str], str]:
    """The prefixes in force, and the text with its PREFIX lines blanked so that positions hold."""
    prefixes, at = PREFIXES | {"": home}, 0
    while line := _PREFIX.match(text, at):
        prefixes[line[1]], at = line[2], line.end()
    return prefixes, re.sub(r"[^\n]", " ", text[:at]) + text[at:]


def read_context(source: Source, home: str, vocabulary: Vocabulary, random: Collection[str], faults: Faults) -> Context:
    prefixes, pattern = split_prefixes(source.text, home)
    found, depth = tokens(pattern), 0
    for token in found:
        depth += (token.text == "{") - (token.text == "}")
        if depth < 0:
            raise source.error(token.at, "this '}' closes nothing")
    query = f"{_OPENING}{pattern}\n}}"
    try:
        vet(query, prefixes, ("GRAPH", "RAND", "NOW"))
    except SparqlFault as fault:
        raise source.error(min(max(fault.at - len(_OPENING), 0), len(pattern)), str(fault)) from None
    solutions = ox.Store().query(query, prefixes=prefixes)
    assert isinstance(solutions, ox.QuerySolutions)

    anchored, is_opening, reads_any_property = set(), True, False
    for token, role in _roles(found, prefixes):
        is_opening &= role != "break"
        if token.kind == "variable" and role != "expression" and is_opening:
            anchored.add(token.text[1:])
        reads_any_property |= role == "property" and token.kind != "name"
        term = expand(token.text, prefixes) if token.kind == "name" else None
        if term in random or term in OBSERVATION_PROPERTIES:
            what = "is random" if term in random else "states findings"
            faults.add(source.error(token.at, f"{plain(term)} {what}, and a context reads only facts"))
        elif term and role in ("class", "property") and not is_built_in(term):
            try:
                (vocabulary.classes if role == "class" else vocabulary.properties).find(token.text, prefixes)
            except UnknownName as error:
                faults.add(source.error(token.at, str(error).replace("not a known", "not a declared")))
    variables = frozenset(variable.value for variable in solutions.variables)
    return Context(source, prefixes, pattern, variables, frozenset(anchored), reads_any_property)


def _roles(found: list[Token], prefixes: dict[str, str]) -> Iterator[tuple[Token, str]]:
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
            is_type, expects = text == "A" or expand(text, prefixes) == iri("rdf:type"), "object"
        elif token.kind in ("name", "variable", "literal"):
            yield token, "class" if expects == "object" and is_type else "entity"
            expects = after_term
