"""The parameters of MFrags, as their author wrote them, and an answer's sensitivity to each.

One number serves every entity and step, and may sit inside a formula, so it is moved in the resident, which is then
grounded again.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from reasoner.analysis.findings import Focus
from reasoner.analysis.phrases import phrase
from reasoner.analysis.sensitivity import MOST, MOVE, Sensitivity, step_of
from reasoner.engine.factors import relevant
from reasoner.graph.sparql import line_and_column
from reasoner.grounding.grounder import Grounder
from reasoner.grounding.labels import Labels
from reasoner.language import syntax as s
from reasoner.language import weights as rules
from reasoner.language.theory import Resident
from reasoner.model.errors import Faults, ModelError
from reasoner.model.network import Evidence


class Parameter(NamedTuple):
    """`moved(-1)` and `moved(1)` stand in for the part `old` of a resident."""

    what: str
    when: tuple[str, ...]
    value: float | None
    at: int
    old: s.Node
    moved: Callable[[int], s.Node]


def of_fragments(focus: Focus, grounder: Grounder, residents: list[Resident], answer: float) -> list[Sensitivity]:
    labels, needed = Labels(grounder.world), relevant(grounder.network, focus.evidence, np.array([focus.target]))
    blocks = [(variable, needed.variables[at], keys) for variable, at, keys in grounder.identify_all(needed.variables)]
    old = np.concatenate([nodes for _, nodes, _ in blocks])

    def ask(resident: Resident, parameter: Parameter, way: int) -> float | None:
        """The answer with a parameter moved, or None if that makes the model invalid."""
        main, initial = (
            _replaced(body, parameter.old, parameter.moved(way)) for body in (resident.main, resident.initial)
        )
        other = Grounder(grounder.world, grounder.latest, focus.engine.settings, may_guess=False)
        other.variants[resident] = replace(resident, main=main, initial=initial)
        new = np.concatenate(
            [other.nodes(variable, keys, lambda _, why: ModelError(why)) for variable, _, keys in blocks]
        )
        evidence, known, faults = Evidence().covering(other.network), focus.evidence.part(old), Faults()
        evidence.state[new], evidence.role[new] = known.state, known.role
        evidence.likelihoods = {new[at]: weights for at, weights in known.likelihoods.items()}
        other.build(Evidence(), faults)
        if faults.errors:
            return None
        found = other.engine.marginals(evidence.covering(other.network), new[old == focus.target]).values[focus.state]
        return None if np.isnan(found) else float(found)

    # One move of each finds those that matter, and only they get the other.
    first = [(ask(r, p, -1), r, p) for r in residents for p in _Finder(r, labels).parameters()]
    first.sort(key=lambda one: -np.inf if one[0] is None else -abs(one[0] - answer))
    found = []
    for down, resident, parameter in first[: MOST + MOST // 2 + sum(one[0] is None for one in first)]:
        which = f" ({labels[resident.fragment.term]})" * (len(resident.variable.residents) > 1)
        name = f"{labels[resident.variable.term]}{which}: {', '.join([parameter.what, *parameter.when])}"
        source = resident.source
        place = f"MFrag {source.fragment}, {source.role}, {line_and_column(source.text, parameter.at)}"
        up = ask(resident, parameter, 1)
        swing = abs((answer if up is None else up) - (answer if down is None else down))
        found.append(Sensitivity(name, parameter.value, down, up, swing, place))
    return sorted((one for one in found if one.swing > 1e-13), key=lambda one: -one.swing)[:MOST]


def _replaced(part: Any, old: s.Node, new: s.Node) -> Any:
    if part is old:
        return new
    if isinstance(part, tuple):
        return tuple(_replaced(item, old, new) for item in part)
    if isinstance(part, s.Node):
        return replace(part, **{name: _replaced(value, old, new) for name, value in vars(part).items()})
    return part


class _Finder:
    def __init__(self, resident: Resident, labels: Labels) -> None:
        self._resident, self._labels = resident, labels

    def parameters(self) -> Iterator[Parameter]:
        yield from self._in_distribution(self._resident.main, ())
        if self._resident.initial:
            yield from self._in_distribution(self._resident.initial, ("at the start",))

    def _in_distribution(self, node: s.Node, when: tuple[str, ...]) -> Iterator[Parameter]:
        match node:
            case s.Row():
                names = (
                    self._labels[state.term] if isinstance(state, s.Constant) else "the stated one"
                    for state in node.states
                )
                yield from self._in_weights(node, [f"P({name})" for name in names], when)
            case s.Mix():
                yield from self._in_weights(node, [f"the weight of part {i + 1}" for i in range(len(node.parts))], when)
                for part in node.parts:
                    yield from self._in_distribution(part, when)
            case s.Cases():
                for condition, then in node.branches:
                    yield from self._in_distribution(then, (*when, f"if {phrase(condition, self._labels)}"))
                yield from self._in_distribution(node.otherwise, (*when, "otherwise"))
            case s.Lookup():
                for keys, then in node.rows:
                    tests = [s.Compare(0, "=", *pair) for pair in zip(node.terms, keys, strict=True)]
                    met = " and ".join(
                        phrase(test, self._labels) for test in tests if not isinstance(test.right, s.Keyword)
                    )
                    yield from self._in_distribution(then, (*when, f"if {met}" if met else "otherwise"))
            case s.Forbid():
                yield from self._in_distribution(node.base, when)
            case s.Gate():
                base, roles = {"cast": ("the baseline", ["h", "g"])}.get(node.kind, ("the leak", ["the strength"]))
                parts = [(node.base, base, (*when, "with no cause") if node.kind == "noisy_max" else when)]
                for clause in node.clauses:
                    cause = (*when, f"when {phrase(clause.condition, self._labels)}")
                    parts += [(effect, name, cause) for effect, name in zip(clause.effects, roles, strict=True)]
                for part, name, cause in parts:
                    if node.kind == "noisy_max":
                        yield from self._in_distribution(part, cause)
                    elif not isinstance(part, s.Number):
                        yield from self._in_formula(part, name, cause)
                    elif 0 < abs(part.value) < 1:
                        yield Parameter(name, cause, part.value, part.at, part, partial(_shifted, part))

    def _in_weights(self, node: s.Row | s.Mix, names: list[str], when: tuple[str, ...]) -> Iterator[Parameter]:
        rest = rules.rest_position(node.weights)
        if not all(i == rest or isinstance(weight, s.Number) for i, weight in enumerate(node.weights)):
            for name, weight in zip(names, node.weights, strict=True):
                yield from self._in_formula(weight, name, when)
            return
        values = rules.completed(np.array([getattr(weight, "value", 0.0) for weight in node.weights]), rest)
        values /= values.sum()

        def moved(entry: int, way: int) -> s.Node:
            value = values[entry] + way * step_of(values[entry])
            row = np.where(np.arange(len(values)) == entry, value, values * (1 - value) / (1 - values[entry]))
            return replace(node, weights=tuple(s.Number(node.at, weight) for weight in row.tolist()))

        free = np.flatnonzero((values > 0) & (values < 1)).tolist()
        for entry in free[:1] if len(free) == 2 else free:
            yield Parameter(
                names[entry], when, float(values[entry]), node.weights[entry].at, node, partial(moved, entry)
            )

    def _in_formula(self, node: s.Node, of: str, when: tuple[str, ...], is_whole: bool = True) -> Iterator[Parameter]:
        """The numbers and facts in a formula, but not those in its conditions, which have no slope."""
        match node:
            case s.Number() | s.Var() | s.Fact() if getattr(node, "value", 1):
                name = phrase(node, self._labels)
                what = of if is_whole and isinstance(node, s.Number) else f"{name} in {of}"
                yield Parameter(what, when, getattr(node, "value", None), node.at, node, partial(_scaled, node))
            case s.Cases():
                for value in [*(then for _, then in node.branches), node.otherwise]:
                    yield from self._in_formula(value, of, when, False)
            case s.Unary() | s.Fold():
                for part in node.children():
                    yield from self._in_formula(part, of, when, False)


def _shifted(number: s.Number, way: int) -> s.Node:
    return s.Number(number.at, number.value + way * float(step_of(abs(number.value))))


def _scaled(node: s.Node, way: int) -> s.Node:
    return s.Fold(node.at, node, (("*", s.Number(node.at, 1 + way * MOVE)),))
