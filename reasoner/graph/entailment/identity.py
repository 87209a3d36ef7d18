"""owl:sameAs. The names of one entity give way to one of them, so that no context counts it twice."""

from collections.abc import Iterator
from itertools import chain, combinations

import pyoxigraph as ox

from reasoner.graph.entailment.rules import Axiom
from reasoner.graph.ledger import Ledger
from reasoner.graph.package import is_shipped
from reasoner.graph.quads import TYPE, Node, has, is_blank, items, known, name_of
from reasoner.graph.terms import namespace
from reasoner.graph.vocabulary import Links, Vocabulary, both_ways

SAME_AS = known("owl:sameAs")


class Identity:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._store = store = vocabulary.graph.store
        terms = vocabulary.declared_classes | vocabulary.declared_properties

        def is_individual(node: Node) -> bool:
            is_term = str(node) in terms and not has(store, node, TYPE, known("owl:NamedIndividual"))
            return type(node) is not ox.Literal and not is_term

        self._stated: list[ox.Quad] = []
        self.uncovered: list[tuple[Axiom, str]] = []
        for quad in store.quads_for_pattern(None, SAME_AS, None):
            if is_individual(quad.subject) and is_individual(quad.object):
                self._stated.append(quad)
            else:
                axiom = Axiom((name_of(quad.subject), "SameAs", name_of(quad.object)), (quad.subject, SAME_AS))
                self.uncovered.append((axiom, "owl:sameAs is for individuals. State an equivalence instead"))
        links = Links[Node](both_ways([(quad.subject, quad.object) for quad in self._stated]))
        states = {*vocabulary.ranks, *chain(*vocabulary.enumerations.targets.values())}

        home = vocabulary.graph.prefixes.get("")

        def precedence(name: Node) -> tuple[bool, bool, bool, bool, str]:
            term = str(name)
            return is_blank(name), not is_shipped(term), term not in states, namespace(term) != home, term

        self.leaders: dict[Node, Node] = {}
        for node in links.targets:
            if node not in self.leaders:
                names = links.reach(node)
                leader = min(names, key=precedence)
                self.leaders |= dict.fromkeys(names, leader)

    def clashes(self) -> Iterator[tuple[str, list[ox.Quad], list[Axiom]]]:
        """Each pair that is stated to be different and the same, with why. Ask before `merge`."""
        store = self._store
        sets = [[quad.subject, quad.object] for quad in store.quads_for_pattern(None, known("owl:differentFrom"), None)]
        for quad in store.quads_for_pattern(None, TYPE, known("owl:AllDifferent")):
            lists = (one.object for one in store.quads_for_pattern(quad.subject, None, None) if one.predicate != TYPE)
            sets += [items(store, members) for members in lists]
        for members in sets:
            same = Links((self.leaders.get(member, member), member) for member in members)
            for one, other in (pair for names in same.targets.values() for pair in combinations(names, 2)):
                axiom = Axiom((name_of(one), "DifferentFrom", name_of(other)), (one, other))
                complaint = f"{name_of(one)} and {name_of(other)} are stated to be different, and also the same"
                yield complaint, self.statements(one), [axiom]

    def statements(self, node: Node) -> list[ox.Quad]:
        """The owl:sameAs triples about one entity."""
        leader = self.leaders.get(node, node)
        return sorted((quad for quad in self._stated if self.leaders[quad.subject] == leader), key=str)

    def renamed(self, quad: ox.Quad) -> ox.Quad:
        leaders = self.leaders
        if not leaders:
            return quad
        return ox.Quad(leaders.get(quad.subject, quad.subject), quad.predicate, leaders.get(quad.object, quad.object))

    def merge(self, ledger: Ledger) -> None:
        """Rewrite the store. It keeps a triple from each leader to each of its names."""
        store = self._store
        others = [name for name, leader in self.leaders.items() if name != leader]
        patterns = (pattern for name in others for pattern in ((name, None, None), (None, None, name)))
        for quad in {quad for pattern in patterns for quad in store.quads_for_pattern(*pattern)}:
            merged = self.renamed(quad)
            ledger.spellings.setdefault(merged, {merged} if merged in store else set()).add(quad)
            store.remove(quad)
            store.add(merged)
        ledger.protect((SAME_AS, None))
        store.extend(ox.Quad(self.leaders[name], SAME_AS, name) for name in others)
