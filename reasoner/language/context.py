"""An MFrag's context: a SPARQL group pattern, vetted and with its names checked."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

import pyoxigraph as ox

from reasoner.graph.patterns import properties_read, roles
from reasoner.graph.readings import OBSERVATION_PROPERTIES
from reasoner.graph.sparql import SparqlFault, term_of, tokens, vet
from reasoner.graph.spelling import misspelling
from reasoner.graph.terms import PREFIXES, is_built_in, plain
from reasoner.graph.vocabulary import UnknownName, Vocabulary
from reasoner.language.known import Known, known_patterns, with_findings
from reasoner.language.source import Source
from reasoner.model.errors import Faults

_PREFIX = re.compile(r"(?:\s|#[^\n]*\n)*PREFIX\s*([^\s:]*):\s*<([^<>\s]*)>", re.IGNORECASE)
_OPENING = "SELECT * {"


@dataclass(frozen=True)
class Context:
    source: Source
    prefixes: dict[str, str]
    pattern: str
    variables: frozenset[str]
    anchored: frozenset[str]  # bound by the opening triples, so that VALUES before them only narrows the solutions
    properties: set[str] | None  # those that it may read; None for any
    known: list[Known] = field(default_factory=list)

    def query(self, variables: Collection[str], values: str = "") -> str:
        prologue = "".join(f"PREFIX {prefix}: <{address}>\n" for prefix, address in self.prefixes.items())
        projection = " ".join(f"?{variable}" for variable in variables) or "(1 AS ?_one)"
        distinct = "" if self.variables == set(variables) else "DISTINCT"
        return f"{prologue}SELECT {distinct} {projection} {{ {values}\n{with_findings(self.pattern, self.known)}\n}}"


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

    anchored, is_opening, known = set(), True, list(known_patterns(found, source, prefixes, random))
    for token, role in roles(found, prefixes):
        is_opening &= role != "break"
        if token.kind == "variable" and role != "expression" and is_opening:
            anchored.add(token.text[1:])
        term = term_of(token, prefixes)
        if any(one.start <= token.at < one.end for one in known) and term in random:
            continue
        if (term in random and role != "class") or term in OBSERVATION_PROPERTIES:
            what = "is random" if term in random else "states findings"
            faults.add(source.error(token.at, f"{plain(term)} {what}, and a context reads only facts"))
        elif term and role in ("class", "property") and not is_built_in(term):
            try:
                (vocabulary.classes if role == "class" else vocabulary.properties).find(
                    token.text.replace("\\", ""), prefixes
                )
            except UnknownName as error:
                faults.add(source.error(token.at, str(error).replace("not a known", "not a declared")))
        elif term and (slip := misspelling(term, vocabulary)):
            faults.add(source.error(token.at, slip))
    variables = frozenset(variable.value for variable in solutions.variables)
    return Context(source, prefixes, pattern, variables, frozenset(anchored), properties_read(pattern, prefixes), known)
