"""A query may call an entity by any of its names, but the store knows one."""

from collections.abc import Mapping

from reasoner.graph.sparql import prefixes_of, term_of, tokens
from reasoner.graph.store import Graph


def with_leading_names(query: str, graph: Graph, standing: Mapping[str, str]) -> str:
    if not graph.aliases:
        return query
    found, parts, done = tokens(query), [], 0
    prefixes = prefixes_of(found, standing)
    declared = {i + step for i, token in enumerate(found) if token.text.upper() == "PREFIX" for step in (1, 2)}
    for i, token in enumerate(found):
        if i not in declared and (leader := graph.aliases.get(term_of(token, prefixes))):
            parts += [query[done : token.at], leader]
            done = token.at + len(token.text)
    return "".join(parts) + query[done:]
