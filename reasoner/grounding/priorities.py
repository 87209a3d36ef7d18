"""`if any(a) then … else if any(b) then …`: only the first count that is not 0 matters.

So one chain can carry the first branch that holds and its count. Its states are the sum of those of the separate
chains, where exact inference would otherwise meet their product.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import takewhile

import numpy as np

from reasoner.grounding.algebra import Axis, Table, one_hot
from reasoner.grounding.expressions import Expressions
from reasoner.language import syntax as s
from reasoner.model.arrays import Array
from reasoner.model.network import CONSTANT

_FEWEST = 3


@contextmanager
def prioritised(rows: Expressions, node: s.Cases) -> Iterator[None]:
    """Within the block, each count of the opening branches is 0 wherever an earlier one is not."""
    counts = tuple(_opening_counts(rows, node))
    if len(counts) >= _FEWEST and counts not in rows.priorities:
        rows.priorities[counts] = _chain(rows, counts)
    tables = rows.priorities.get(counts, {})
    rows.counts |= tables
    yield
    for count in tables:
        del rows.counts[count]


def _opening_counts(rows: Expressions, node: s.Cases) -> Iterator[s.Count]:
    """Those of the first branches, while they are uncertain, have the same bindings and are needed no earlier."""
    seen, first = set(rows.counts), None
    for condition, value in takewhile(lambda branch: _is_any(branch[0]), node.branches):
        count = next(child for child in condition.children() if isinstance(child, s.Count))
        first = first or count
        is_uncertain = any(isinstance(part, s.Random) for part in count.walk())
        if count in seen or not is_uncertain or not _range_alike(rows, first, count):
            return
        yield count
        seen |= {count, *(part for part in value.walk() if isinstance(part, s.Count))}


def _is_any(condition: s.Node) -> bool:
    match condition:
        case s.Compare(symbol=">", left=s.Count(), right=s.Number(value=0)):
            return True
    return False


def _range_alike(rows: Expressions, one: s.Count, other: s.Count) -> bool:
    a, b, head = rows.bindings(one), rows.bindings(other), set(rows.frame.resident.head)
    names = set(one.mentions()) - head
    if not len(a) or names != set(other.mentions()) - head or not np.array_equal(a.owner, b.owner):
        return False
    return all(np.array_equal(a.columns[name], b.columns[name]) for name in names)


def _chain(rows: Expressions, counts: tuple[s.Count, ...]) -> dict[s.Count, Table]:
    bindings, none = Expressions(rows.bindings(counts[0]), counts[0]), len(counts)
    first = Table.constant(none)
    for index, count in reversed(list(enumerate(counts))):
        first = bindings.combine(partial(_choose, index), bindings.condition(count.condition), first)

    # State 0 is that no branch holds. The others are a branch and its count.
    caps = np.array([rows.cap(count) for count in counts])
    starts = 1 + np.cumsum(caps) - caps
    branch = np.append(none, np.repeat(np.arange(none), caps))
    tally = np.append(0, np.arange(1, len(branch)) - starts[branch[1:]] + 1)
    rows.reserve(len(branch) ** 2 * (none + 1))
    following = np.repeat(np.arange(len(branch))[:, None], none + 1, axis=1)
    for index, (start, cap) in enumerate(zip(starts, caps, strict=True)):
        following[branch > index, index] = start
        following[(branch == index) & (tally < cap), index] += 1
    increments, merge = first.map(partial(one_hot, width=none + 1)), one_hot(following[..., None], len(branch))
    total = Axis(bindings.chain(increments, merge, len(branch), np.full(len(rows.frame), CONSTANT)), len(branch))
    return {count: Table.over(total, np.where(branch == index, tally, 0)) for index, count in enumerate(counts)}


def _choose(index: int, holds: Array, later: Array) -> Array:
    return np.where(holds == 1, index, later)
