"""Context formulas as SPARQL."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from reasoner.language.prowl.contexts import AND, EQUAL, OR, PREVIOUS, UNKNOWN
from reasoner.language.prowl.mtheory import Call, MTheory, Term, variables
from reasoner.language.prowl.names import Fresh, Spelling


def braced(lines: Iterable[str]) -> str:
    return f"{{ {' '.join(lines).removesuffix(' .')} }}"


@dataclass
class Patterns:
    """Writes the parts of one context. `names` always maps ordinary variables to the context's own."""

    theory: MTheory
    spelling: Spelling
    types: Mapping[str, str]

    @cached_property
    def _fresh(self) -> Fresh:
        return Fresh()

    def variable(self, name: str) -> str:
        """A variable that the context does not have yet."""
        return self._fresh("?" + re.sub("[^A-Za-z0-9_]", "_", name.removeprefix("?")))

    def typed(self, name: str, kind: str) -> str:
        return f"{name} a {self.spelling.term(kind)} ."

    def group(
        self, tests: Sequence[Call], names: Mapping[str, str], wanted: Iterable[str] = (), bound: Collection[str] = ()
    ) -> list[str]:
        """Lines that bind the tests' variables and the wanted ones, unless they are `bound` already."""
        joins: list[str] = []
        later: list[str] = []
        for test in tests:
            self._add(test, names, joins, later)
        proved = {name for test in tests for name, kind in self._typing(test) if self._is_enough(name, kind)}
        untyped = [name for name in dict.fromkeys([*wanted, *variables(*tests)]) if name not in {*proved, *bound}]
        return [*joins, *(self.typed(names[name], self.types[name]) for name in untyped), *later]

    def _is_enough(self, name: Term, kind: str) -> bool:
        return name in self.types and self.theory.is_within(kind, self.types[str(name)])

    def _typing(self, test: Call) -> list[tuple[Term, str]]:
        """The types that a test guarantees, as a finding does for its arguments and its state."""
        call, value = test.arguments[0], test.arguments[-1]
        if test.name == PREVIOUS:
            return [(name, self.types[name]) for name in variables(test)]
        if test.name != EQUAL or not isinstance(call, Call):
            return []
        types = [*self.theory.signatures[call.name], self.theory.nodes[call.name].state_type]
        return list(zip([*call.arguments, value], types, strict=True))

    def _add(self, test: Call, names: Mapping[str, str], joins: list[str], later: list[str]) -> None:
        def value(term: Term, lines: list[str], state: str = "") -> str:
            if isinstance(term, str):
                return names[term] if term.startswith("?") else self.spelling.term(term)
            parts = [*(value(part, lines) for part in term.arguments), state or self.variable(term.name.lower())]
            lines.append(f"{self.spelling.term(term.name)} mebn:known ({' '.join(parts)}) .")
            return parts[-1]

        left, right = test.arguments[0], test.arguments[-1]
        formulas = [part for part in test.arguments if isinstance(part, Call)]
        if test.name == AND:
            for part in formulas:
                self._add(part, names, joins, later)
        elif test.name == OR:
            joins.append(" UNION ".join(braced(self.group([part], names)) for part in formulas))
        elif test.name == UNKNOWN:
            finding: list[str] = []
            value(left, finding)
            later.append(f"{'MINUS' if any(variables(left)) else 'FILTER NOT EXISTS'} {braced(finding)}")
        elif test.name == PREVIOUS:
            joins.append(f"{value(left, joins)} {self.spelling.term(self.spelling.previous)} {value(right, joins)} .")
        elif test.name == EQUAL and isinstance(left, Call):
            value(left, joins, value(right, joins))
        else:
            later.append(f"FILTER ({value(left, joins)} {'=' if test.name == EQUAL else '!='} {value(right, joins)})")
