"""Loopy belief propagation. It is never an answer here, only a guide for sampling."""

from typing import NamedTuple

import numpy as np
from numba import njit

from reasoner.engine.factors import Factors
from reasoner.model.arrays import Array, Floats, Ints, ranges

_SWEEPS = 20
_DOUBT = 0.2  # loops make messages too sure, and a proposal that is too sure hides its own error
_FAINTEST = 1e-6


class Messages(NamedTuple):
    """What each variable tells each of its factors, end to end in the order of `scope`, and where each starts."""

    told: Floats
    first: Ints


def propagate(factors: Factors, rng: np.random.Generator | None = None) -> Messages:
    """Messages from an even start or, given a generator, from a random one, which may settle in another mode."""
    sizes = factors.cardinality[factors.scope].astype(np.int64)
    first, first_state = np.cumsum(sizes) - sizes, np.cumsum(factors.cardinality) - factors.cardinality
    line = ranges(first_state[factors.scope], sizes)[1]
    heard = np.ones(len(line)) if rng is None else np.exp(-3 * rng.random(factors.cardinality.sum()))[line]
    shape = (factors.cardinality, factors.start, factors.scope, factors.stride)
    told = _propagate(*shape, factors.tables.pool, factors.tables.offset, first, line, heard)
    return Messages(np.where(told > 0, np.maximum(told, _DOUBT), 0.0), first)


@njit(cache=True, nogil=True, error_model="numpy")
def _propagate(
    cardinality: Array,
    start: Array,
    scope: Array,
    stride: Array,
    pool: Array,
    offset: Array,
    first: Array,
    line: Array,
    heard: Array,
) -> Array:
    """Damped sweeps over the factors, forwards and backwards. `line` maps each message's entries to the beliefs'.

    A zero in a message is a proof, so zeros are counted apart from the logarithms, and nothing else rounds to zero.
    """
    told, fresh = np.ones(len(line)), np.zeros(len(line))
    log_belief, zeros = np.zeros(len(line)), np.zeros(len(line), np.int64)
    state, count = np.zeros(64, np.int64), len(start) - 1
    for j in range(len(line)):
        log_belief[line[j]] += np.log(heard[j])
    for turn in range(_SWEEPS * count):
        factor = turn % count if turn // count % 2 == 0 else count - 1 - turn % count
        begin, end, size = start[factor], start[factor + 1], 1
        for i in range(begin, end):
            lines, highest = range(first[i], first[i] + cardinality[scope[i]]), -np.inf
            for j in lines:
                is_ruled_out, fresh[j] = zeros[line[j]] > (heard[j] == 0), 0.0
                told[j] = -np.inf if is_ruled_out else log_belief[line[j]] - np.log(heard[j] if heard[j] else 1.0)
                highest = max(highest, told[j])
            for j in lines:
                told[j] = max(np.exp(told[j] - highest), _FAINTEST) if told[j] > -np.inf else 0.0
            size *= cardinality[scope[i]]
        for combination in range(size):
            at, rest = offset[factor], combination
            for i in range(begin, end):
                rest, state[i - begin] = divmod(rest, cardinality[scope[i]])
                at += state[i - begin] * stride[i]
            for i in range(begin, end if pool[at] > 0 else begin):
                weight = max(pool[at], 1e-100)
                for other in range(begin, end):
                    weight *= told[first[other] + state[other - begin]] if other != i else 1.0
                fresh[first[i] + state[i - begin]] += weight
        for i in range(begin, end):
            lines, highest = range(first[i], first[i] + cardinality[scope[i]]), 0.0
            for j in lines:
                highest = max(highest, fresh[j])
            for j in lines:
                if heard[j] > 0:
                    damping = 0.0 if turn < 2 * count else 0.3
                    message = fresh[j] / highest * (1 - damping) + heard[j] * damping if fresh[j] > 0 else 0.0
                    log_belief[line[j]] += np.log((message if message else 1.0) / heard[j])
                    zeros[line[j]], heard[j] = zeros[line[j]] + (message == 0), message
    return told
