"""Questions about a flat network's arcs alone."""

import numpy as np
from numba import njit

from reasoner.model.arrays import Array, Ints
from reasoner.model.network import FlatNetwork


def find_cycle(network: FlatNetwork, first: int) -> list[int]:
    """A cycle among the variables from `first` on, each a parent of the one before it. Empty if there is none."""
    arcs = (network.first_arc.values, network.arc_count.values, network.parent.values)
    return _search(*arcs, np.arange(first, len(network)), first)[1].tolist()


def ancestry(network: FlatNetwork, variables: Ints) -> Ints:
    """The variables and all their ancestors, parents first."""
    arcs = (network.first_arc.values, network.arc_count.values, network.parent.values)
    return _search(*arcs, variables.astype(np.int64), 0)[0]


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
