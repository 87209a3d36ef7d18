"""`:location mebn:known (?v ?area)`: the one way in which a context can read findings."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import takewhile

from reasoner.graph.sparql import Token, term_of
from reasoner.graph.terms import iri
from reasoner.language.source import Source

PR_OWL = "<http://www.pr-owl.org/>"
"""An MTheory that was translated has this as its rdfs:seeAlso."""
_USAGE = "mebn:known goes from a random property to its entities and state, as in ':location mebn:known (?v ?area) .'"


@dataclass(eq=False)
class Known:
    """A pattern, which a query replaces with a table of the findings in force. `rows` are those findings."""

    variable: str
    arguments: tuple[str, ...]  # ?variables and terms
    start: int
    end: int
    rows: list[tuple[str, ...]] = field(default_factory=list)  # the entities and the state of each

    def show(self, rows: list[tuple[str, ...]]) -> None:
        self.rows = rows
        self.__dict__.pop("as_values", None)

    @cached_property
    def as_values(self) -> str:
        variables = list(dict.fromkeys(argument for argument in self.arguments if argument.startswith("?")))
        solutions = (dict(zip(self.arguments, row, strict=True)) for row in self.rows)
        matching = (
            " ".join(solution[name] for name in variables)
            for row, solution in zip(self.rows, solutions, strict=True)
            if row == tuple(solution[argument] if argument in variables else argument for argument in self.arguments)
        )
        table = f"VALUES ({' '.join(variables)}) {{ {' '.join(f'({row})' for row in matching)} }}"
        # The store joins a subquery by hashing, but would scan a bare table once for each solution.
        return f"{{ SELECT DISTINCT {' '.join(variables)} {{ {table} }} }}" if variables else table


def known_patterns(
    found: list[Token], source: Source, prefixes: Mapping[str, str], random: Collection[str]
) -> Iterator[Known]:
    for i, token in enumerate(found):
        if term_of(token, prefixes) == iri("mebn:known"):
            subject = found[i - 1]
            listed = list(takewhile(lambda part: part.kind in ("name", "variable", "literal"), found[i + 2 :]))
            before, opening, closing, after = (
                found[at].text if 0 <= at < len(found) else "."
                for at in (i - 2, i + 1, i + 2 + len(listed), i + 3 + len(listed))
            )
            name = term_of(subject, prefixes)
            if name not in random or opening + closing != "()" or before not in ".{})" or after in ";,":
                raise source.error(token.at, _USAGE)
            arguments = tuple(term_of(part, prefixes) or part.text for part in listed)
            yield Known(name, arguments, subject.at, found[i + 2 + len(listed)].at + 1)


def with_findings(pattern: str, known: list[Known]) -> str:
    for one in reversed(known):
        pattern = pattern[: one.start] + one.as_values + pattern[one.end :]
    return pattern
