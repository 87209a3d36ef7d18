"""The ground parents of a node in one case of its context, and the tuples of them that a condition ranges over."""

from collections.abc import Collection, Iterable
from copy import copy
from typing import NamedTuple

from reasoner.language.prowl.contexts import EQUAL, OR, PREVIOUS, UNEQUAL, Case
from reasoner.language.prowl.logic import TRUE, Logic, every
from reasoner.language.prowl.mtheory import Call, MFrag, MTheory, Node, Parent, Refusal, Term, variables
from reasoner.language.prowl.names import Spelling
from reasoner.language.prowl.patterns import Patterns, braced


class Template(NamedTuple):
    """A parent. Recursion gives it `tests` of its own, and perhaps other `arguments` than those that were `written`."""

    node: str
    written: tuple[str, ...]
    arguments: tuple[str, ...]
    tests: tuple[Call, ...] = ()


class Tuples(NamedTuple):
    """An aggregate runs over the `ranging` variables, where `guard` holds. With none, there is exactly one tuple."""

    names: dict[str, str]
    ranging: tuple[str, ...] = ()
    guard: Logic = TRUE


class Parents:
    """Without a case, the context has failed, and the node has no parents."""

    def __init__(self, theory: MTheory, spelling: Spelling, fragment: MFrag, node: Node, case: Case | None) -> None:
        self.theory, self.spelling, self.node, self.types = theory, spelling, node, dict(fragment.types)
        self._case = case or Case([], list(node.arguments))
        self._patterns = Patterns(theory, spelling, self.types)
        self._constrained = self._case.free(*self._case.tests)
        stated = [*self._case.fixed, *self._case.random, *sorted(self._constrained)]
        self._names = {name: self._patterns.variable(name) for name in stated}
        self._groups: dict[object, tuple[Tuples, list[str]]] = {}
        found = map(self._template, node.parents if case else ())
        self.templates = list(dict.fromkeys(template for template in found if template))

    @property
    def head(self) -> str:
        return self.text(Call(self.node.name, self.node.arguments), self._names)

    def without_parents(self) -> "Parents":
        """A view that shares the context, for the default distribution."""
        other = copy(self)
        other.templates = []
        return other

    def _template(self, parent: Parent) -> Template | None:
        own, arguments = self.node.arguments, list(parent.arguments)
        if len(arguments) != len(types := self.theory.signatures[parent.node]):
            raise Refusal(f"an input gives {parent.node} {len(arguments)} arguments, but it has {len(types)}")
        if parent.node != self.node.name:
            return Template(parent.node, parent.arguments, parent.arguments)
        ordered = [i for i, kind in enumerate(types) if kind in self.theory.orders and parent.is_input]
        if len(ordered) > 1:
            raise Refusal("it is its own parent, and has more than one argument of an ordered type")
        differing = ordered or [i for i, name in enumerate(arguments) if name != own[i]]
        if not differing:
            return None  # a node is never its own parent
        if not ordered and self._case.random.keys() & arguments:
            return Template(parent.node, parent.arguments, parent.arguments)
        tests = []
        for i in (i for i in differing if not self._case.free(arguments[i])):
            # A variable of its own, which is unbound where this parent is absent.
            arguments[i] += "'"
            self.types[arguments[i]] = types[i]
            tests += [] if ordered else [Call(EQUAL, (arguments[i], parent.arguments[i]))]
        unlike = [Call(PREVIOUS if ordered else UNEQUAL, (own[i], arguments[i])) for i in differing]
        tests.append(Call(OR, tuple(unlike)) if len(unlike) > 1 else unlike[0])
        return Template(parent.node, parent.arguments, tuple(arguments), tuple(tests))

    def may_be_absent(self, template: Template) -> bool:
        return bool(template.tests or self._case.free(*template.arguments) - self._constrained)

    def reference(self, name: str) -> str:
        """The node that a variable stands for, if it is an unknown reference."""
        return self._case.random[name].name if name in self._case.random else ""

    def text(self, term: Term, names: dict[str, str], lone: Collection[str] = ()) -> str:
        """A term in a resident. A `lone` variable is not tied to the context."""
        if isinstance(term, Call):
            return f"{self.spelling.word(term.name)}({', '.join(self.text(part, names) for part in term.arguments)})"
        if term in self._case.random and term not in lone:
            return self.text(self._case.random[term], self._names)
        return names[term] if term.startswith("?") else self.spelling.word(term)

    def guard(self) -> Logic:
        """That the unknown references take the values of a solution of the context."""
        return every(Logic(f"{self.text(name, self._names)} = {self._names[name]}") for name in self._case.guarded)

    def tuples(self, templates: Collection[Template], lone: Collection[str] = ()) -> Tuples:
        """The join of some parents on their own arguments, which forgets how the context linked them, and of `lone`."""
        sets = {self._case.free(*template.arguments) for template in templates}
        widest = sorted((one for one in sets if one and not any(one < other for other in sets)), key=sorted)
        tests = sorted({test for template in templates for test in template.tests}, key=str)
        if not (widest or lone):
            return Tuples(self._names)
        guard = self.guard() if any(one & self._constrained for one in widest) else TRUE
        if len(widest) == 1 and widest[0] <= self._constrained and not (tests or lone):
            return Tuples(self._names, tuple(self._names[name] for name in sorted(widest[0])), guard)
        key = (tuple(widest), tuple(tests), frozenset(lone))
        if key not in self._groups:
            self._groups[key] = self._group(widest, tests, sorted(lone), guard)
        return self._groups[key][0]

    def _group(
        self, widest: list[frozenset[str]], tests: list[Call], lone: list[str], guard: Logic
    ) -> tuple[Tuples, list[str]]:
        """Tuples with variables of their own, and the pattern that binds those."""
        joined = sorted(set[str]().union(*widest))
        own = {name: self._patterns.variable(name.replace("'", "_before")) for name in [*joined, *lone]}
        names, lines, bound = self._names | {name: own[name] for name in joined}, [], set[str]()
        choosing = [test for test in self._case.tests if self._case.free(test)]
        for kept in (one & self._constrained for one in widest if one & self._constrained):
            lines += self._patterns.group(choosing, names | self._apart(self._constrained - kept))
            bound |= kept
        lines += self._patterns.group(tests, names, joined, bound)
        lines += [self._patterns.typed(own[name], self.types[name]) for name in lone]
        return Tuples(self._names | own, tuple(own.values()), guard), lines

    def _apart(self, names: Iterable[str]) -> dict[str, str]:
        return {name: self._patterns.variable(name) for name in sorted(names)}

    def _placed(self) -> list[str]:
        """An entity that is added later, with no place in the order, has no node. It would pass for the first."""
        if not any(parent.node == self.node.name for parent in self.node.parents):
            return []
        previous, lines = self.spelling.term(self.spelling.previous), []
        for name in self.node.arguments:
            if order := self.theory.orders.get(self.types[name]):
                step, first = self._names[name], self.spelling.term(order[0])
                lines.append(f"FILTER ({step} = {first} || EXISTS {{ {step} {previous} [] }})")
        return lines

    def context(self) -> list[str]:
        """The whole pattern, once the script has asked for its tuples."""
        case, names, patterns, head = self._case, self._names, self._patterns, self.node.arguments
        lines = [patterns.typed(names[name], self.types[name]) for name in head]
        lines += self._placed()
        lines += patterns.group(case.tests, names, case.guarded, head)
        for name in case.guarded:
            lines.append(patterns.typed(names[name], self.theory.nodes[self.reference(name)].state_type))
        lines += [f"FILTER EXISTS {braced([patterns.typed('[]', kind)])}" for kind in dict.fromkeys(case.occupied)]
        if case.unique:
            rival = names | self._apart({*self._constrained, *case.unique})
            tests = [test for test in case.tests[:-1] if case.free(test) or {*variables(test)} & {*case.unique}]
            differs = " || ".join(f"{rival[name]} != {names[name]}" for name in case.unique)
            lines.append(
                f"FILTER NOT EXISTS {braced([*patterns.group(tests, rival, case.unique), f'FILTER ({differs})'])}"
            )
        groups = [braced(pattern) for _, pattern in self._groups.values()]
        if groups:
            lines.append("OPTIONAL " + (braced(["\n    UNION ".join(groups)]) if groups[1:] else groups[0]))
        return list(dict.fromkeys(lines))
