"""Questions that need no sums: cycles, ancestors, and states drawn from parents to children."""

import numpy as np
from numba import njit

from reasoner.engine.factors import Relevant
from reasoner.model.arrays import Array, Flags, Floats, Ints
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
    for end in (0, -1):
        state = evidence.state.copy()
        for variable in soft:
            allowed = np.flatnonzero(np.min(evidence.likelihoods[variable], axis=0))
            allowed = allowed if state[variable] < 0 else allowed[allowed == state[variable]]
            if not len(allowed):
                return False
            state[variable] = allowed[end]
        if draw_forward(network, order, needs_table, state[None], np.full((1, len(order)), -float(end))):
            return True
    return False


def draw_forward(network: FlatNetwork, order: Ints, needs_table: Flags, states: Ints, quantiles: Floats) -> bool:
    """Fill in each row of states, parents first. A quantile of 0 picks the lowest possible state, and 1 the highest.

    False if a state that was given is impossible.
    """
    arcs = (network.first_arc.values, network.arc_count.values, network.parent.values, network.stride.values)
    tables = (network.cardinality.values, network.offset.values, network.pool.values)
    return _draw_forward(*arcs, *tables, order, needs_table, states, quantiles)


@njit(cache=True, nogil=True)
def _draw_forward(
    first_arc: Array,
    arc_count: Array,
    parent: Array,
    stride: Array,
    cardinality: Array,
    offset: Array,
    pool: Array,
    order: Array,
    needs_table: Array,
    states: Array,
    quantiles: Array,
) -> bool:
    for case in range(len(states)):
        for i in range(len(order)):
            v = order[i]
            row, left = offset[v], quantiles[case, i]
            for arc in range(first_arc[v], first_arc[v] + arc_count[v] * needs_table[i]):
                row += np.int64(states[case, parent[arc]]) * stride[arc]
            for state in range(cardinality[v] if states[case, v] < 0 else 0):
                chance = pool[row + state] if needs_table[i] else 1 / cardinality[v]
                if chance > 0:
                    states[case, v], left = state, left - chance
                    if left < 0:
                        break
            if needs_table[i] and pool[row + states[case, v]] == 0:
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
