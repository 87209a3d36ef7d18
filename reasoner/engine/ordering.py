"""Choosing among elimination orders.

Min-fill is best on most networks, but on a long, narrow one it eats holes in the middle, whose rims then span two or
three times the width. Unrolled time, aggregates and uncertain references all have that shape, so when min-fill's
order is costly, sweeps from one end to the other are tried too, and then min-fill with noise.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numba import njit

from reasoner.engine.elimination import eliminate
from reasoner.engine.factors import Factors
from reasoner.model.arrays import Array, Flags, Ints

_A_VARIABLE = 1500  # ordering one takes as long as running this many entries of a clique
_NARROW = 50  # entries a variable, below which an order is as good as any
_TRIALS, _PATIENCE = 200, 2e7
_HUB = 8  # factors


def best_order(factors: Factors, waits: Flags, largest: float, rows: int) -> tuple[Ints, float, Ints]:
    """Each variable's rank, the summed size of the cliques, and the widest clique, as `eliminate` gives them.

    The search goes on for as long as it costs a small share of running the best order so far on `rows` rows.
    """
    shape, flat = (factors.cardinality, factors.start, factors.scope), np.zeros(len(waits), np.int32)
    best = eliminate(*shape, flat, waits, largest, 0)
    one_trial = _A_VARIABLE * (len(waits) + 50)
    if best[1] * rows < one_trial or best[1] < _NARROW * len(waits):
        return best
    trials = chain(((stage, 0) for stage in _stages(factors)), ((flat, trial) for trial in range(1, _TRIALS)))
    for tried, (stage, trial) in enumerate(trials):
        if trial and tried * one_trial > min(best[1] * rows / 4, _PATIENCE):
            break
        best = min(best, eliminate(*shape, stage, waits, largest, trial), key=lambda order: order[1])
    return best


def _stages(factors: Factors) -> Iterator[Ints]:
    last = factors.step.max(initial=0)
    if last > 0:
        yield np.where(factors.step < 0, last + 1, factors.step)
    uses = np.bincount(factors.scope, minlength=len(factors.step))
    first_use = np.append(0, np.cumsum(uses))
    used_in = np.repeat(np.arange(len(factors)), np.diff(factors.start))[np.argsort(factors.scope, kind="stable")]
    yield _levels(factors.start, factors.scope, first_use, used_in, uses > _HUB)


@njit(cache=True, nogil=True)
def _levels(start: Array, scope: Array, first_use: Array, used_in: Array, is_hub: Array) -> Array:
    """Distances from one end of each part that is connected without the hubs, part after part, and then the hubs."""
    count = len(is_hub)
    level, visit, queue = np.full(count, count, np.int32), np.zeros(count, np.int32), np.empty(count, np.int32)
    base = 0
    for seed in range(count):
        if is_hub[seed] or visit[seed]:
            continue
        # The variable that a first search finds last is at an end, and the second search starts there.
        end = np.int32(seed)
        for search in range(1, 3):
            queue[0], level[end], visit[end] = end, base, search
            taken, found = 0, 1
            while taken < found:
                end = queue[taken]
                taken += 1
                for use in range(first_use[end], first_use[end + 1]):
                    for i in range(start[used_in[use]], start[used_in[use] + 1]):
                        v = scope[i]
                        if visit[v] < search and not is_hub[v]:
                            queue[found], level[v], visit[v] = v, level[end] + 1, search
                            found += 1
        base = level[end] + 1
    return level
