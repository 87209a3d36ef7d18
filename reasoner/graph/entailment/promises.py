"""What is promised of a class's members or of an individual, though no triple shows it: that it carries some sonar.

No rule can conclude that, but it meets a like condition in another axiom, as by OWL 2 RL's rules scm-svf1 and scm-svf2.
"""

from collections import defaultdict
from collections.abc import Iterator

from reasoner.graph.entailment.expressions import ANYTHING, Expression, Link, named
from reasoner.graph.entailment.rules import Axiom
from reasoner.graph.quads import node_of
from reasoner.graph.terms import is_iri
from reasoner.graph.vocabulary import Vocabulary


class Promises:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._makers: dict[Expression, dict[Expression, Axiom]] = defaultdict(dict)

    def note(self, left: Expression, right: Expression, axiom: Axiom) -> None:
        if right.kind == "and":
            for part in right.parts:
                self.note(left, part, axiom)
        elif left.kind in ("class", "one") and left != ANYTHING and right.kind not in ("class", "one", "unknown"):
            for promised in self._widenings(right):
                self._makers[promised].setdefault(left, axiom)

    def kept_by(self, wanted: Expression) -> dict[Expression, Axiom]:
        """The classes and the lists of individuals that are in an expression, each with the axiom that says so."""
        return self._makers.get(wanted, {})

    def _widenings(self, expression: Expression, depth: int = 2) -> Iterator[Expression]:
        """An expression, and those with a superclass or a superproperty in the place of its own."""
        yield expression
        if expression.kind == "class":
            above = self._vocabulary.superclasses.reach(str(expression.terms[0]))
            yield from (named(node_of(kind)) for kind in above if is_iri(kind))
        elif depth and (expression.kind == "some" or (expression.kind in ("min", "exactly") and expression.number)):
            fillers = [ANYTHING, *self._widenings(expression.parts[0], depth - 1)]
            for name, turns in self._vocabulary.implied_by(str(expression.link.property)):
                if is_iri(name):
                    link = Link(node_of(name), expression.link.is_turned != turns)
                    yield from (Expression("some", (filler,), link=link) for filler in fillers)
