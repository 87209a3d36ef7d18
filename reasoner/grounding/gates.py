"""noisy_or, noisy_max and cast."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from reasoner.grounding.algebra import Axis, Need, Table, one_hot
from reasoner.grounding.expressions import Expressions, Guard
from reasoner.language import syntax as s
from reasoner.language import weights as rules
from reasoner.model.arrays import Array, Floats, Ints, groups, places
from reasoner.model.network import CONSTANT

if TYPE_CHECKING:
    from reasoner.grounding.distributions import Distributions

_FEW_PARENTS = 10


def gate(
    nodes: "Distributions",
    node: s.Gate,
    clauses: list[tuple["Distributions", s.Clause]],
    guard: Guard | None,
    need: Need,
) -> Table:
    """The gate's table. Each clause comes with the evaluator of its bindings."""
    if node.kind == "cast":
        strengths = [(rows, _strengths(rows, clause)) for rows, clause in clauses]
        return nodes.combine(_cast, _parameter(nodes, node.base, 0, guard), _total(nodes, strengths, 2, Need.ROWS))

    # A noisy-OR is the noisy-MAX of Booleans, and a clause that does not hold draws the lowest state.
    def effect(rows: "Distributions", part: s.Node, guard: Guard | None) -> Table:
        if node.kind == "noisy_max":
            return rows.distribution(part, guard, need)
        return _parameter(rows, part, 0, guard).map(lambda p: np.concatenate([1 - p, p], axis=-1))

    base = effect(nodes, node.base, guard)
    states, draws = np.arange(base.width), list[tuple[Expressions, Table]]()
    for rows, clause in clauses:
        holds = rows.condition(clause.condition)
        drawn = effect(rows, clause.effects[0], None)
        draws.append((rows, rows.combine(np.where, holds, drawn, Table.constant(states == 0))))
    if need is not Need.DRAW:
        below = _total(nodes, [(rows, draw.map(_log_cumulative)) for rows, draw in draws], base.width, need)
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


def _total(nodes: Expressions, clauses: Sequence[tuple[Expressions, Table]], width: int, need: Need) -> Table:
    """Each node's sum of a table of logarithms over its bindings, as one table over all their uncertain parents."""
    count = len(nodes.frame)
    sizes = [np.bincount(rows.frame.owner, minlength=count) for rows, _ in clauses]
    is_crowded = sum(sizes, np.zeros(count)) > _FEW_PARENTS
    certain, uncertain = np.zeros((count, width)), list[Table]()
    shared: dict[tuple[bytes, int], Axis] = {}  # clauses often read the same parents
    for (rows, table), size in zip(clauses, sizes, strict=True):
        owner, kinds = rows.frame.owner, table.kinds(len(rows.frame))
        states = nodes.grounder.assume([axis.variables for axis in table.axes], is_crowded[owner])
        is_known = (states >= 0).all(axis=0)
        values = np.unique(table.data.reshape(-1, width), axis=0)
        if size.max() > _FEW_PARENTS and len(values) == 2 and not is_known.any():
            uncertain.append(_counted(nodes, rows, table, values, size))
            continue
        np.add.at(certain, owner[is_known], table.data[(kinds[is_known], *states[:, is_known])])
        left = np.flatnonzero(~is_known)
        uncertain += [_operand(table, left[nth], owner, count, shared) for nth in groups(places(owner[left]))]

    if need is Need.ROWS:
        # Equal operands add up to few distinct sums, but each different one multiplies them.
        alike = Counter(table.data.tobytes() for table in uncertain)
        combinations = math.prod(axis.size for axis in {axis for table in uncertain for axis in table.axes})
        nodes.reserve(min(combinations, math.prod(uses + 1 for uses in alike.values())) * width)
    result, order = Table.by_row(certain), {axis: i for i, axis in enumerate(shared.values())}
    for table in sorted(uncertain, key=lambda table: max(order.get(axis, 0) for axis in table.axes)):
        result = nodes.combine(np.add, result, table)
        if need is Need.SUPPORT and width == 2:
            result = result.map(lambda logs: np.where(np.isfinite(logs), np.sign(logs), logs))
    return result


def _counted(nodes: Expressions, rows: Expressions, table: Table, values: Floats, size: Ints) -> Table:
    """Where every binding adds one of the same two values, only the count of each matters."""

    def total(seconds: Array, all_of_them: Array) -> Array:
        firsts = np.maximum(all_of_them - seconds, 0)
        return np.where(firsts > 0, firsts * values[0], 0) + np.where(seconds > 0, seconds * values[1], 0)

    is_second = table.map(lambda data: (data == values[1]).all(axis=-1, keepdims=True))
    return nodes.dense(total, nodes.tally(rows, is_second, int(size.max())), Table.by_row(size))


def _operand(table: Table, bindings: Ints, owner: Ints, count: int, shared: dict[tuple[bytes, int], Axis]) -> Table:
    """The table of at most one binding a node, as a table for the nodes. A node that has none gets zeros."""
    axes: list[Axis] = []
    for source in table.axes:
        axis = Axis(np.full(count, CONSTANT), source.size)
        axis.variables[owner[bindings]] = source.variables[bindings]
        twin = shared.setdefault((axis.variables.tobytes(), axis.size), axis)
        axes.append(axis if twin in axes else twin)
    kind = np.full(count, len(table.data))
    kind[owner[bindings]] = table.kinds(len(owner))[bindings]
    used, kind = np.unique(kind, return_inverse=True)
    data = np.zeros((len(used), *table.data.shape[1:]))
    data[used < len(table.data)] = table.data[used[used < len(table.data)]]
    return Table(tuple(axes), data, kind)
