"""Running the rules over the store, and keeping their results true as triples come and go.

A rule runs only once something needs its property, as most inverses and superproperties are never read.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import pyoxigraph as ox

from reasoner.graph.entailment.proofs import Prover
from reasoner.graph.entailment.rules import Pattern, Rule
from reasoner.graph.ledger import Ledger
from reasoner.graph.quads import Key, has, key_of

_SWEEPS = 4
"""After these, a deep recursion goes on a triple at a time, since each sweep costs as much as the first."""


class Closure:
    def __init__(self, store: ox.Store, ledger: Ledger, rules: Iterable[Rule]) -> None:
        self._store, self._ledger = store, ledger
        self.waiting: dict[Key, list[Rule]] = defaultdict(list)
        for rule in rules:
            self.waiting[rule.head.key].append(rule)
        self._writers: dict[Key, list[Rule]] = defaultdict(list)
        self._readers: dict[Key, list[tuple[Rule, int]]] = defaultdict(list)
        self._sizes: dict[Key, int] = {}

    def require(self, keys: Iterable[Key]) -> None:
        """Entail every triple of these properties and classes."""
        rules = self._in_order([rule for key in keys for rule in self.waiting.get(key, ())])
        for rule in rules:
            self._writers[rule.head.key].append(rule)
            for at, atom in enumerate(rule.atoms):
                self._readers[atom.key].append((rule, at))
        taken = set(rules)
        for key in {rule.head.key for rule in rules}:
            if left := [rule for rule in self.waiting.pop(key) if rule not in taken]:
                self.waiting[key] = left
        self._run(rules)

    def _in_order(self, wanted: list[Rule]) -> list[Rule]:
        """With the waiting rules that feed them, each after its feeders as far as cycles allow."""
        order, seen, stack = [], set(), [(rule, False) for rule in reversed(wanted)]
        while stack:
            rule, is_fed = stack.pop()
            if is_fed:
                order.append(rule)
            elif rule not in seen:
                seen.add(rule)
                stack.append((rule, True))
                feeders = (feeder for atom in rule.atoms for feeder in self.waiting.get(atom.key, ()))
                stack += [(feeder, False) for feeder in feeders if feeder not in seen and feeder.feeds(rule)]
        return order

    def _run(self, rules: list[Rule]) -> None:
        due, self._sizes = set(rules), {}
        for _ in range(_SWEEPS):
            for rule in filter(due.__contains__, rules):
                due.remove(rule)
                if self.may_match(rule):
                    key = rule.head.key
                    done = {reader for reader, _ in self._readers.get(key, ()) if rule.feeds(reader)} - due
                    before = self.size(key) if done else 0
                    self._apply(rule)
                    if done and self.size(key) > before:
                        due |= done
        late = [rule for rule in rules if rule in due]
        for rule in late:
            self._ledger.protect(rule.head.key)
        self.add(
            [quad for rule in late for found, _ in rule.matches(self._store, {}) if (quad := rule.head.quad(found))]
        )

    def may_match(self, pattern: Pattern) -> bool:
        return all(has(self._store, None, *atom.key) for atom in pattern.atoms)

    def size(self, key: Key) -> int:
        """How many triples a property or a class has, while rules run in bulk."""
        if key not in self._sizes:
            counts = self._store.query(f"SELECT (COUNT(*) AS ?n) {{ ?s {key[0]} {key[1] or '?o'} }}")
            assert isinstance(counts, ox.QuerySolutions)
            self._sizes[key] = int(next(counts)["n"].value)
        return self._sizes[key]

    def _apply(self, rule: Rule) -> None:
        head = rule.head
        self._ledger.protect(head.key)
        if rule.is_transitive:
            where, functions = f"{head.subject} {head.predicate}+ {head.object}", None
        else:
            where, functions = rule.sparql(self.size)
            if head.variables and any(atom.variables - head.variables for atom in rule.atoms):
                where = f"{{ SELECT DISTINCT {' '.join(map(str, head.variables))} {{ {where} }} }}"
        self._store.update(f"INSERT {{ {head} }} WHERE {{ {where} }}", custom_functions=functions)
        self._sizes.pop(head.key, None)

    def _consequences(self, quad: ox.Quad) -> Iterator[ox.Quad]:
        for rule, at in self._readers.get(key_of(quad), ()):
            if (binding := rule.atoms[at].bind(quad)) is not None:
                for found, _ in rule.matches(self._store, binding, at):
                    if head := rule.head.quad(found):
                        yield head

    def add(self, quads: Iterable[ox.Quad]) -> list[ox.Quad]:
        """Put triples in the store, with all that follows. Returns those that it did not have."""
        store = self._store
        fresh = [quad for quad in dict.fromkeys(quads) if quad not in store]
        store.extend(fresh)
        for quad in fresh:  # which grows
            for consequence in list(self._consequences(quad)):
                if consequence not in store:
                    self._ledger.protect(key_of(consequence))
                    store.add(consequence)
                    fresh.append(consequence)
        return fresh

    def remove(self, quads: Iterable[ox.Quad]) -> list[ox.Quad]:
        """Withdraw assertions, with all that has no other proof. Returns the triples that left the store.

        This is the backward/forward algorithm of Motik, Nenov, Piro and Horrocks (AAAI 2015).
        """
        doubted = list(quads)
        withdrawn, gone = set(doubted), []
        prover = Prover(self._store, self._writers, lambda quad: quad not in withdrawn and quad in self._ledger)
        for quad in doubted:  # which grows
            if quad in self._store and not prover.proves(quad):
                doubted += self._consequences(quad)
                self._store.remove(quad)
                gone.append(quad)
        for quad in withdrawn:
            if quad in self._store:
                self._ledger.protect(key_of(quad))
            self._ledger.strike(quad)
        return gone

    def prover(self) -> Prover:
        return Prover(self._store, self._writers, self._ledger.__contains__)
