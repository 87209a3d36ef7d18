"""Rules, and two ways to match one: as SPARQL over the whole store, or by look-ups around one triple."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import pyoxigraph as ox

from reasoner.graph.entailment.datatypes import spellings
from reasoner.graph.quads import TYPE, Key, Node

Binding: TypeAlias = dict[Node, Node]


def is_variable(node: Node) -> bool:
    return type(node) is ox.Variable


class Atom(NamedTuple):
    subject: Node
    predicate: Node
    object: Node

    @property
    def key(self) -> Key:
        return self.predicate, self.object if self.predicate == TYPE else None

    @property
    def variables(self) -> set[Node]:
        return set(filter(is_variable, (self.subject, self.object)))

    def given(self, binding: Binding) -> "Atom":
        return Atom(binding.get(self.subject, self.subject), self.predicate, binding.get(self.object, self.object))

    def quad(self, binding: Binding) -> ox.Quad | None:
        """None if its subject would be a literal."""
        atom = self.given(binding)
        return None if type(atom.subject) is ox.Literal else ox.Quad(*atom)

    def bind(self, quad: ox.Quad) -> Binding | None:
        """What makes it a triple with the same key, if anything does."""
        binding: Binding = {}
        for own, found in ((self.subject, quad.subject), (self.object, quad.object)):
            if (binding.setdefault(own, found) if is_variable(own) else own) != found:
                return None
        return binding

    def __str__(self) -> str:
        return f"{self.subject} {self.predicate} {self.object} ."


class Test(NamedTuple):
    """A condition on values. `hint` is SPARQL that holds if it does, with {0} for the first, and saves calls."""

    arguments: tuple[Node, ...]
    holds: Callable[..., bool]
    hint: str = "true"


class Axiom(NamedTuple):
    """`words` are joined only if it is shown. `anchors` are the terms by which a file is searched for it."""

    words: tuple[object, ...]
    anchors: tuple[Node, ...]

    def __str__(self) -> str:
        return " ".join(map(str, self.words))


@dataclass(eq=False, slots=True)
class Pattern:
    atoms: tuple[Atom, ...]
    tests: tuple[Test, ...]
    axioms: tuple[Axiom, ...]

    def matches(self, store: ox.Store, binding: Binding, skip: int = -1) -> Iterator[tuple[Binding, list[ox.Quad]]]:
        """Each way to extend a binding, with the triples that it takes. The atom at `skip` is known to hold."""
        atoms = [atom for at, atom in enumerate(self.atoms) if at != skip]
        for found, quads in _join(store, ordered(atoms, binding), binding):
            if all(test.holds(*(found.get(term, term) for term in test.arguments)) for test in self.tests):
                yield found, quads

    def sparql(self, size: Callable[[Key], int]) -> tuple[str, dict[ox.NamedNode, Callable[..., Any]]]:
        """The pattern, starting from its rarest atom, and the functions that it calls."""
        atoms = sorted(self.atoms, key=lambda atom: size(atom.key)) if len(self.atoms) > 1 else self.atoms
        tests = {ox.NamedNode(f"urn:test:{at}"): test for at, test in enumerate(self.tests)}
        steps = "".join(f"LATERAL {{ {atom} }} " if at else f"{atom} " for at, atom in enumerate(ordered(atoms, ())))
        filters = "".join(
            f"FILTER IF({test.hint.format(*test.arguments)}, {name}({', '.join(map(str, test.arguments))}), false) "
            for name, test in tests.items()
        )
        return steps + filters, {name: _as_function(test) for name, test in tests.items()}


@dataclass(eq=False, slots=True)
class Rule(Pattern):
    """Copies from one property to another are closed under each other, so none needs another's results."""

    head: Atom
    is_copy: bool = False
    is_transitive: bool = False

    def feeds(self, reader: "Rule") -> bool:
        """Whether a rule that reads this one's property or class must run after it."""
        return not (self.is_copy and reader.is_copy) and not (self.is_transitive and reader is self)


@dataclass(eq=False, slots=True)
class Limit(Pattern):
    """For each binding of `per`, the pattern may match with at most so many values of `counted`.

    `complaint` is given the names for `per`, and those of the values.
    """

    complaint: Callable[[list[str], list[str]], str]
    per: tuple[Node, ...]
    counted: Node = None
    most: int = 0


def ordered(atoms: Sequence[Atom], bound: Collection[Node] | Mapping[Node, Node]) -> list[Atom]:
    """So that each is joined to those before it, with mere checks first."""
    waiting, known, order = list(atoms), set(bound), []
    while waiting:
        atom = min(waiting, key=lambda atom: (bool(known) and known.isdisjoint(atom), bool(atom.variables - known)))
        waiting.remove(atom)
        order.append(atom)
        known |= atom.variables
    return order


def _join(store: ox.Store, atoms: list[Atom], binding: Binding) -> Iterator[tuple[Binding, list[ox.Quad]]]:
    if not atoms:
        yield binding, []
        return
    subject, predicate, value = atoms[0].given(binding)
    if type(subject) is ox.Literal:
        return
    values = [None] if is_variable(value) else spellings(value) if type(value) is ox.Literal else [value]
    for wanted in values:
        for quad in store.quads_for_pattern(None if is_variable(subject) else subject, predicate, wanted):
            if subject != value or quad.subject == quad.object:
                more = {own: term for own, term in ((subject, quad.subject), (value, quad.object)) if is_variable(own)}
                for found, quads in _join(store, atoms[1:], binding | more):
                    yield found, [quad, *quads]


_TRUTHS = (ox.Literal(False), ox.Literal(True))


def _as_function(test: Test) -> Callable[..., ox.Literal]:
    return lambda *values: _TRUTHS[bool(test.holds(*values))]
