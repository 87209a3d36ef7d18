"""Questions that need no sums: cycles, ancestors, and one possible state of affairs."""

import numpy as np
from numba import njit

from reasoner.engine.factors import Relevant
from reasoner.model.arrays import Array, Ints
from reasoner.model.network import SOFT, Evidence, FlatNetwork


def find_cycle(network: FlatNetwork, first: int) -> list[int]:
    """A cycle among the variables from `first` on, each a parent of the one before it. Empty if there is none."""
    arcs = (network.first_arc.values, network.arc_count.values, network.parent.values)
    return _search(*arcs, np.arange(first, len(network)), first)[1].tolist()


def ancestry(network: FlatNetwork, variables: Ints) -> Ints:
    """The variables and all their ancestors, parents first."""
    arcs = (network.first_arc.values, network.arc_count.values, network.parent.values)
    return _search(*arcs, variables.astype(np.int64), 0)[0]


def finds_witness(network: FlatNetwork, evidence: Evidence, needed: Relevant) -> bool:
    """Whether a greedy guess at every variable agrees with the evidence, which then is possible.

    Most evidence is shown possible in this way, in linear time, even where an exact plan would be far too large.
    """
    order = ancestry(network, needed.variables)
    order = order[np.isin(order, needed.variables)]
    needs_table = needed.needs_table[np.searchsorted(needed.variables, order)]
    soft = order[evidence.role[order] & SOFT > 0].tolist()
    allowed = [np.flatnonzero(np.min(evidence.likelihoods[variable], axis=0)) for variable in soft]
    if not all(map(len, allowed)):
        return False
    arcs = (network.first_arc.values, network.arc_count.values, network.parent.values, network.stride.values)
    tables = (network.cardinality.values, network.offset.values, network.pool.values)
    for from_top in (False, True):
        state = evidence.state.copy()
        for variable, states in zip(soft, allowed, strict=True):
            if state[variable] >= 0 and state[variable] not in states:
                return False
            state[variable] = state[variable] if state[variable] >= 0 else states[-from_top]
        if _guess(*arcs, *tables, order, needs_table, state, from_top):
            return True
    return False


@njit(cache=True, nogil=True)
def _guess(
    first_arc: Array,
    arc_count: Array,
    parent: Array,
    stride: Array,
    cardinality: Array,
    offset: Array,
    pool: Array,
    order: Array,
    needs_table: Array,
    state: Array,
    from_top: bool,
) -> bool:
    """Give each free variable its lowest or highest possible state, parents first."""
    for i in range(len(order)):
        v = order[i]
        row = offset[v]
        for arc in range(first_arc[v], first_arc[v] + arc_count[v] * needs_table[i]):
            row += np.int64(state[parent[arc]]) * stride[arc]
        for tried in range(cardinality[v] if state[v] < 0 else 0):
            state[v] = cardinality[v] - 1 - tried if from_top else tried
            if not needs_table[i] or pool[row + state[v]] > 0:
                break
        if needs_table[i] and pool[row + state[v]] == 0:
            return False
    return True


@njit(cache=True, nogil=True)
def _search(first_arc: Array, arc_count: Array, parent: Array, seeds: Array, first: int) -> tuple[Array, Array]:
    """Depth-first through parents numbered `first` or above. Returns the finishing order, and any cycle met."""
    count = len(first_arc) - first
    depth_of = np.zeros(count, np.int64)  # 0 before the visit and -1 after it
    path, tried, order, finished = np.empty(count, np.int64), np.zeros(count, np.int64), np.empty(count, np.int64), 0
    for seed in seeds:
        depth = 0
        if depth_of[seed - first] == 0:
            path[0], depth_of[seed - first], depth = seed, 1, 1
        while depth:
            v = path[depth - 1]
            if tried[v - first] == arc_count[v]:
                depth_of[v - first], order[finished] = -1, v
                finished, depth = finished + 1, depth - 1
                continue
            above = parent[first_arc[v] + tried[v - first]]
            tried[v - first] += 1
            if above >= first and depth_of[above - first] > 0:
                return order[:finished], path[depth_of[above - first] - 1 : depth]
            if above >= first and depth_of[above - first] == 0:
                path[depth] = above
                depth += 1
                depth_of[above - first] = depth
    return order[:finished], path[:0]
