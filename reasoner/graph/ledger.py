"""Which of the store's triples were asserted.

Nothing is noted triple by triple. Before the first triple of some property or class is entailed, those that it has
are put aside as query results, which are parsed only if someone asks.
"""

from collections.abc import Iterator

import pyoxigraph as ox

from reasoner.graph.quads import Key, has, key_of
from reasoner.graph.store import Graph


class Ledger:
    def __init__(self, graph: Graph) -> None:
        self._graph, self._store = graph, graph.store
        self._before: dict[Key, bytes | set[ox.Quad]] = {}
        self.spellings: dict[ox.Quad, set[ox.Quad]] = {}  # as they were asserted, if that was with another name

    def protect(self, key: Key) -> None:
        """Call before anything is entailed under this key."""
        if key not in self._before:
            predicate, kind = key
            if not has(self._store, None, predicate, kind):
                self._before[key] = set()
            else:
                self._before[key] = self._graph.select(f"SELECT * {{ ?s {predicate} {kind or '?o'} }}")

    def _under(self, key: Key) -> set[ox.Quad]:
        found = self._before[key]
        if isinstance(found, bytes):
            (predicate, kind), rows = key, ox.parse_query_results(found, ox.QueryResultsFormat.TSV)
            assert isinstance(rows, ox.QuerySolutions)
            found = self._before[key] = {ox.Quad(row["s"], predicate, kind or row["o"]) for row in rows}
        return found

    def __contains__(self, quad: ox.Quad) -> bool:
        key = key_of(quad)
        return quad in (self._under(key) if key in self._before else self._store)

    def __iter__(self) -> Iterator[ox.Quad]:
        """Every asserted triple, with the names that it was given."""
        for quad in self._store:
            if (key := key_of(quad)) not in self._before or quad in self._under(key):
                yield from self.spellings.get(quad, (quad,))

    def enter(self, quad: ox.Quad) -> None:
        """Note an assertion. The caller puts it in the store."""
        if (key := key_of(quad)) in self._before:
            self._under(key).add(quad)

    def strike(self, quad: ox.Quad) -> None:
        """Withdraw an assertion. The caller takes it from the store, unless it is entailed too."""
        if (key := key_of(quad)) in self._before:
            self._under(key).discard(quad)
