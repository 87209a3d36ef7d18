"""noisy_or, noisy_max and cast."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from reasoner.grounding.algebra import Axis, Table, one_hot
from reasoner.grounding.expressions import Expressions, Guard
from reasoner.language import syntax as s
from reasoner.language import weights as rules
from reasoner.model.arrays import Array, Floats, groups, places
from reasoner.model.network import CONSTANT

if TYPE_CHECKING:
    from reasoner.grounding.distributions import Distributions

_FEW_PARENTS = 10


def gate(
    nodes: "Distributions",
    node: s.Gate,
    clauses: list[tuple["Distributions", s.Clause]],
    guard: Guard | None,
    whole: bool,
) -> Table:
    """The gate's table. Each clause comes with the evaluator of its bindings."""
    if node.kind == "cast":
        strengths = [(rows, _strengths(rows, clause)) for rows, clause in clauses]
        return nodes.combine(_cast, _parameter(nodes, node.base, 0, guard), _total(nodes, strengths, 2))

    # A noisy-OR is the noisy-MAX of Booleans, and a clause that does not hold draws the lowest state.
    def effect(rows: "Distributions", part: s.Node, guard: Guard | None) -> Table:
        if node.kind == "noisy_max":
            return rows.distribution(part, guard, whole)
        return _parameter(rows, part, 0, guard).map(lambda p: np.concatenate([1 - p, p], axis=-1))

    base = effect(nodes, node.base, guard)
    states, draws = np.arange(base.width), list[tuple[Expressions, Table]]()
    for rows, clause in clauses:
        holds = rows.condition(clause.condition)
        drawn = effect(rows, clause.effects[0], None)
        draws.append((rows, rows.combine(np.where, holds, drawn, Table.constant(states == 0))))
    if whole:
        below = _total(nodes, [(rows, draw.map(_log_cumulative)) for rows, draw in draws], base.width)
        return nodes.combine(lambda first, logs: _from_log_cumulative(_log_cumulative(first) + logs), base, below)

    nodes.reserve(base.width**3)
    higher, highest = (
        one_hot(np.maximum.outer(states, states)[..., None], base.width),
        np.full(len(nodes.frame), CONSTANT),
    )
    for bindings, draw in draws:
        highest = bindings.chain(draw, higher, base.width, highest)
    so_far = Table.over(Axis(highest, base.width), np.eye(base.width))
    return nodes.combine(partial(_higher_of, higher), base, so_far, linear=(0,))


def _higher_of(higher: Floats, a: Array, b: Array) -> Array:
    return np.einsum("...i,...j,ijk->...k", a, b, higher)


def _parameter(rows: Expressions, node: s.Node, lowest: float, guard: Guard | None) -> Table:
    values = rows.number(node)
    rows.require(node, values, rules.outside(values.data, lowest), guard, lambda v: rules.parameter_fault(v[0], lowest))
    return values.map(lambda data: np.clip(np.nan_to_num(data), lowest, 1))


def _strengths(rows: Expressions, clause: s.Clause) -> Table:
    """Each binding's share of log P and log N."""
    h, g = (_parameter(rows, part, -1, None) for part in clause.effects)
    strength = rows.combine(np.where, rows.condition(clause.condition), h, g)
    return strength.map(lambda value: np.log1p(np.minimum(value * [-1, 1], 0)) + 0.0)


def _cast(baseline: Array, logs: Array) -> Array:
    """The row (false, true). Each side is computed apart, so that neither loses precision near 0."""
    promoted = np.nan_to_num(logs[..., 1:] - logs[..., :1], nan=0.0)
    kept, moved = np.exp(-abs(promoted)), -np.expm1(-abs(promoted))
    false = np.where(promoted > 0, (1 - baseline) * kept, 1 - baseline + baseline * moved)
    true = np.where(promoted > 0, baseline + (1 - baseline) * moved, baseline * kept)
    return np.concatenate([false, true], axis=-1)


def _log_cumulative(distribution: Array) -> Array:
    below = np.cumsum(distribution, axis=-1)
    above = np.cumsum(distribution[..., :0:-1], axis=-1)[..., ::-1]
    above = np.concatenate([above, np.zeros_like(below[..., :1])], axis=-1)
    return np.where(below < 0.5, np.log(below), np.log1p(-above)) + 0.0


def _from_log_cumulative(logs: Array) -> Array:
    before = np.concatenate([np.full_like(logs[..., :1], -np.inf), logs[..., :-1]], axis=-1)
    return np.where(logs > before, np.exp(logs) * -np.expm1(before - logs), 0.0)


def _total(nodes: Expressions, clauses: Sequence[tuple[Expressions, Table]], width: int) -> Table:
    """Each node's sum of a table over its bindings, as one table over all their uncertain parents."""
    count = len(nodes.frame)
    parents = sum((np.bincount(rows.frame.owner, minlength=count) for rows, _ in clauses), np.zeros(count))
    certain, uncertain = np.zeros((count, width)), []
    shared: dict[tuple[bytes, int], Axis] = {}  # clauses often read the same parents
    for rows, table in clauses:
        owner, kinds = rows.frame.owner, table.kinds(len(rows.frame))
        states = nodes.grounder.assume([axis.variables for axis in table.axes], parents[owner] > _FEW_PARENTS)
        is_known = (states >= 0).all(axis=0)
        np.add.at(certain, owner[is_known], table.data[(kinds[is_known], *states[:, is_known])])
        left = np.flatnonzero(~is_known)
        # The nth uncertain binding of every node is one operand. A node that has no nth adds nothing.
        for nth in (left[group] for group in groups(places(owner[left]))):
            axes: list[Axis] = []
            for source in table.axes:
                axis = Axis(np.full(count, CONSTANT), source.size)
                axis.variables[owner[nth]] = source.variables[nth]
                twin = shared.setdefault((axis.variables.tobytes(), axis.size), axis)
                axes.append(axis if twin in axes else twin)
            kind = np.full(count, len(table.data))
            kind[owner[nth]] = kinds[nth]
            used, kind = np.unique(kind, return_inverse=True)
            data = np.zeros((len(used), *table.data.shape[1:]))
            data[used < len(table.data)] = table.data[used[used < len(table.data)]]
            uncertain.append(Table(tuple(axes), data, kind))
    result, order = Table.by_row(certain), {axis: i for i, axis in enumerate(shared.values())}
    for table in sorted(uncertain, key=lambda table: max(order.get(axis, 0) for axis in table.axes)):
        result = nodes.combine(np.add, result, table)
    return result
