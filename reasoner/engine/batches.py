"""Components with the same shape share a plan and run as the rows of one batch."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from reasoner.engine.factors import Factors
from reasoner.engine.plan import BLOCK
from reasoner.model.arrays import Array, Flags, Ints, distinct, distinct_rows, groups

_FEW_FACTORS = 256


@dataclass(frozen=True)
class Batch:
    """Factors whose tables differ by row. Where `varies`, a factor's offset is its row in `by_row`."""

    factors: Factors
    varies: Flags
    by_row: Ints
    targets: Ints  # among the factors' variables
    answers: Ints  # (rows, targets): the network's variable that each target stands for

    @classmethod
    def single(cls, factors: Factors, is_target: Flags) -> "Batch":
        targets, varies = np.flatnonzero(is_target), np.zeros(len(factors), bool)
        return cls(factors, varies, np.empty((0, 1), np.int64), targets, factors.variables[targets][None])


def batches(factors: Factors, is_target: Flags) -> list[Batch]:
    """One batch for each shape that recurs, and one of a single row for all the rest."""
    if len(factors) <= _FEW_FACTORS:
        return [Batch.single(factors, is_target)]
    of_variable, of_factor = _components(len(factors.variables), factors.start, factors.scope)
    arity = np.diff(factors.start)
    count = int(of_factor.max()) + 1
    if count < BLOCK:
        return [Batch.single(factors, is_target)]
    variables, tables, entries = (
        _Members(owner, count) for owner in (of_variable, of_factor, np.repeat(of_factor, arity))
    )
    local = variables.places()
    found, alone = [], np.ones(count, bool)
    for alike in groups(distinct(variables.counts, tables.counts, entries.counts)[1]):
        if len(alike) < BLOCK:
            continue
        v, f, e = variables.of(alike), tables.of(alike), entries.of(alike)
        shapes = [factors.cardinality[v], is_target[v], arity[f], local[factors.scope[e]], factors.stride[e]]
        for rows in groups(distinct_rows(np.hstack(shapes, dtype=np.int32))[1]):
            if len(rows) >= BLOCK:
                alone[alike[rows]] = False
                found.append(_batch(factors, is_target, v[rows], f[rows]))
    if alone.any():
        rest = np.flatnonzero(alone[of_variable])
        found.append(Batch.single(factors.part(np.flatnonzero(alone[of_factor]), rest), is_target[rest]))
    return found


def _batch(factors: Factors, is_target: Flags, variables: Ints, tables: Ints) -> Batch:
    shape, offsets = factors.part(tables[0], variables[0]), factors.offset[tables]
    varies = (offsets != offsets[0]).any(axis=0)
    shape.offset[varies] = np.arange(varies.sum())
    shape.floor[:] = factors.floor[tables].min(axis=0)
    targets = np.flatnonzero(is_target[variables[0]])
    return Batch(shape, varies, offsets.T[varies], targets, factors.variables[variables[:, targets]])


class _Members:
    """The things that belong to each component, in ascending order."""

    def __init__(self, component: Ints, count: int) -> None:
        self.component = component
        self.order = np.argsort(component, kind="stable")
        self.counts = np.bincount(component, minlength=count)
        self.starts = np.cumsum(self.counts) - self.counts

    def places(self) -> Ints:
        position = np.empty_like(self.order)
        position[self.order] = np.arange(len(position))
        return position - self.starts[self.component]

    def of(self, components: Ints) -> Ints:
        """A row for each of some components that have equally many."""
        return self.order[self.starts[components][:, None] + np.arange(self.counts[components[0]])]


@njit(cache=True, nogil=True)
def _components(count: int, start: Array, scope: Array) -> tuple[Array, Array]:
    """The connected component of each variable and of each factor, by union-find."""
    root, label = np.empty(count, np.int64), np.empty(count, np.int64)
    for v in range(count):
        root[v] = v
    for factor in range(len(start) - 1):
        joined = -1
        for i in range(start[factor], start[factor + 1]):
            v = scope[i]
            while root[v] != v:
                root[v] = root[root[v]]
                v = root[v]
            if joined >= 0:
                root[max(v, joined)] = min(v, joined)
                v = min(v, joined)
            joined = v
    labels = 0
    for v in range(count):
        label[v] = labels if root[v] == v else label[root[v]]
        labels += root[v] == v
    of_factor = np.empty(len(start) - 1, np.int64)
    for factor in range(len(of_factor)):
        is_scalar = start[factor] == start[factor + 1]
        of_factor[factor] = labels if is_scalar else label[scope[start[factor]]]
        labels += is_scalar
    return label, of_factor
