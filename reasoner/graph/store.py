"""The working graph: asserted and entailed triples in a pyoxigraph store, read a set at a time."""

from collections.abc import Callable, Iterable

import numpy as np
import pyoxigraph as ox

from reasoner.graph.terms import PREFIXES, number
from reasoner.model.arrays import Array, Floats, Ints, Numbering

UNBOUND = 0
"""The number of the empty term, which stands for an unbound variable."""
_CHUNK = 2**21


class Graph:
    """Entailment is lazy: whoever reads some properties first calls `complete` with them, or with None for all."""

    def __init__(self) -> None:
        self.store = ox.Store()
        self.prefixes = dict(PREFIXES)
        self.complete: Callable[[Iterable[str] | None], None] = lambda _: None
        self.aliases: dict[str, str] = {}  # from an entity's other names to the one that the store uses
        self.terms = Numbering[str]()
        self.terms.number([""])

    def sibling(self, quads: Iterable[ox.Quad] = ()) -> "Graph":
        """A graph of other triples, in which terms have the same numbers."""
        other = Graph()
        other.prefixes, other.terms = dict(self.prefixes), self.terms
        other.store.extend(quads)
        return other

    def leading(self, entities: Ints) -> Ints:
        """Numbered entities, each under the name that the store uses."""
        return self.terms.number(self.aliases.get(term, term) for term in self.texts(entities))

    def select(self, query: str, store: ox.Store | None = None) -> bytes:
        """The results of a SELECT query, as TSV."""
        solutions = (self.store if store is None else store).query(query, prefixes=PREFIXES)
        assert isinstance(solutions, ox.QuerySolutions)
        return solutions.serialize(format=ox.QueryResultsFormat.TSV) or b""

    def columns(self, query: str) -> list[list[str]]:
        """The terms of a SELECT query, a list for each variable."""
        return tsv_columns(self.select(query))

    def numbered(self, query: str, store: ox.Store | None = None) -> list[Ints]:
        """As `columns`, with each term's number. The text is split a piece at a time, to hold few strings at once."""
        results = self.select(query, store)
        header = start = results.index(b"\n") + 1
        pieces: list[list[Ints]] = []
        while not pieces or start < len(results):
            end = results.find(b"\n", start + _CHUNK) + 1 or len(results)
            pieces.append(list(map(self.terms.number, tsv_columns(results[:header] + results[start:end]))))
            start = end
        return list(map(np.concatenate, zip(*pieces, strict=True)))

    def rows(self, query: str) -> list[tuple[str, ...]]:
        return sorted(zip(*self.columns(query), strict=True))

    def matches(self, pattern: str) -> list[str]:
        """The distinct values of ?x in a pattern."""
        return sorted(self.columns(f"SELECT DISTINCT ?x {{ {pattern} }}")[0])

    def pairs(self, predicate: str) -> list[tuple[str, ...]]:
        return self.rows(f"SELECT ?s ?o {{ ?s {predicate} ?o }}")

    def has(self, pattern: str) -> bool:
        return bool(self.store.query(f"ASK {{ {pattern} }}", prefixes=PREFIXES))

    def update(self, text: str) -> None:
        self.store.update(text, prefixes=PREFIXES)

    def add(self, triples: Iterable[tuple[str, ...]]) -> None:
        """Add triples that hold no blank node."""
        self.store.load("".join(f"{s} {p} {o} .\n" for s, p, o in triples), ox.RdfFormat.TURTLE)

    def numbers(self, terms: Array) -> Floats:
        """The values of numbered terms, NaN for those that are not numbers."""
        found, place = np.unique(terms, return_inverse=True)
        values = np.array([number(self.terms.items[term]) for term in found.astype(np.int64).tolist()], float)
        return values[place].reshape(terms.shape)

    def texts(self, terms: Ints) -> list[str]:
        return list(map(self.terms.items.__getitem__, terms.tolist()))


def tsv_columns(results: bytes) -> list[list[str]]:
    """Split SPARQL's TSV results. This is several times faster than asking the store for each term."""
    width = results.count(b"\t", 0, results.index(b"\n")) + 1
    cells = results.replace(b"\n", b"\t").decode().split("\t")
    return [cells[width + column : -1 : width] for column in range(width)]
