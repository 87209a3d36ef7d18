"""Which contexts some changed triples bear on."""

from functools import cache
from itertools import pairwise

import pyoxigraph as ox

from reasoner.graph.patterns import roles
from reasoner.graph.quads import TYPE
from reasoner.graph.sparql import term_of, tokens
from reasoner.language.context import Context


class Changed:
    def __init__(self, quads: list[ox.Quad]) -> None:
        self.properties = set(map(str, {quad.predicate for quad in quads}))
        self._classes = set(map(str, {quad.object for quad in quads if quad.predicate == TYPE}))

    def bears_on(self, context: Context) -> bool:
        if context.properties is None:
            return bool(self.properties)
        if self._classes and _reads_any_class(context.pattern, tuple(context.prefixes.items())):
            return True
        return not context.properties.isdisjoint(self._classes | self.properties - {str(TYPE)})


@cache
def _reads_any_class(pattern: str, declared: tuple[tuple[str, str], ...]) -> bool:
    """Whether a pattern has rdf:type other than with a class that it names."""
    found, prefixes = tokens(pattern), dict(declared)
    if any(role == "class" and token.kind != "name" for token, role in roles(found, prefixes)):
        return True
    is_type = [token.text == "a" or term_of(token, prefixes) == str(TYPE) for token in found]
    return any(
        (is_type[at] and after.kind != "name") or (before.text == "^" and is_type[at + 1])
        for at, (before, after) in enumerate(pairwise(found))
    )
