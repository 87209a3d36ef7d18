"""Whether a triple follows from asserted ones, and from which."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import NamedTuple

import pyoxigraph as ox

from reasoner.graph.entailment.rules import Axiom, Rule
from reasoner.graph.quads import Key, key_of


class _Step(NamedTuple):
    conclusion: ox.Quad
    premises: list[ox.Quad]
    axioms: tuple[Axiom, ...]


class Prover:
    """Searches backwards, breadth first, and concludes forwards, so that no triple is its own proof."""

    def __init__(
        self, store: ox.Store, writers: Mapping[Key, list[Rule]], is_asserted: Callable[[ox.Quad], bool]
    ) -> None:
        self._store, self._writers, self._is_asserted = store, writers, is_asserted
        self._proved: dict[ox.Quad, _Step | None] = {}
        self._refuted: set[ox.Quad] = set()

    def proves(self, goal: ox.Quad) -> bool:
        open_goals, seen = deque([goal]), {goal}
        blocked: dict[ox.Quad, list[_Step]] = defaultdict(list)
        while open_goals and not self._holds(goal):
            quad = open_goals.popleft()
            for step in () if quad in self._refuted else self._steps(quad):
                if quad in self._proved:
                    break
                if self._refuted.isdisjoint(step.premises):
                    self._conclude(step, blocked)
                    unproved = [premise for premise in step.premises if not self._holds(premise)]
                    open_goals.extend(premise for premise in unproved if premise not in seen)
                    seen.update(unproved)
        if goal not in self._proved:
            self._refuted |= seen - self._proved.keys()
        return goal in self._proved

    def _holds(self, quad: ox.Quad) -> bool:
        if quad not in self._proved and self._is_asserted(quad):
            self._proved[quad] = None
        return quad in self._proved

    def _steps(self, quad: ox.Quad) -> Iterator[_Step]:
        for rule in self._writers.get(key_of(quad), ()):
            if (binding := rule.head.bind(quad)) is not None:
                for _, premises in rule.matches(self._store, binding):
                    # A literal matches by value, but the rule concludes it as its premise spells it.
                    if not rule.is_copy or premises[0].object in (quad.object, quad.subject):
                        yield _Step(quad, premises, rule.axioms)

    def _conclude(self, step: _Step, blocked: dict[ox.Quad, list[_Step]]) -> None:
        """Take a step if its premises are proved, and then those that waited for it."""
        ready = [step]
        while ready:
            step = ready.pop()
            if missing := next((premise for premise in step.premises if not self._holds(premise)), None):
                blocked[missing].append(step)
            elif step.conclusion not in self._proved:
                self._proved[step.conclusion] = step
                ready += blocked.pop(step.conclusion, ())

    def grounds(self, quads: Iterable[ox.Quad]) -> tuple[list[ox.Quad], list[Axiom]]:
        """The asserted triples and the axioms of a short proof of some triples."""
        facts, axioms, waiting = [], list[Axiom](), list(dict.fromkeys(quads))
        seen = set(waiting)
        for quad in waiting:  # which grows
            if self.proves(quad) and (step := self._proved[quad]):
                axioms += step.axioms
                waiting += [premise for premise in dict.fromkeys(step.premises) if premise not in seen]
                seen.update(step.premises)
            else:
                facts.append(quad)
        return facts, axioms
