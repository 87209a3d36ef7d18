"""The gradient of the log evidence to every entry of every table, from one reverse sweep."""

import numpy as np
from numba import njit

from reasoner.engine.assignments import affordable
from reasoner.engine.factors import Relevant, sliced
from reasoner.engine.inference import Engine
from reasoner.engine.tape import ranked
from reasoner.model.arrays import Array, Floats
from reasoner.model.network import Evidence


def gradient(engine: Engine, evidence: Evidence, needed: Relevant) -> Floats:
    """∂ log P(evidence) / ∂ pool, followed by that for the likelihoods, each scaled to a maximum of 1, by variable."""
    factors = sliced(engine.network, evidence, needed)
    plan = affordable(engine, factors, np.arange(len(factors)))
    states, scope, stride = ranked(factors.cardinality, factors.start, factors.scope, factors.stride, plan.rank)
    derivatives = plan.answers()[:-1, 0]
    return _scatter(states, factors.start, scope, stride, factors.tables.pool, factors.tables.offset, derivatives)


@njit(cache=True, nogil=True, error_model="numpy")
def _scatter(
    cardinality: Array, start: Array, scope: Array, stride: Array, pool: Array, offset: Array, derivatives: Array
) -> Array:
    """The derivatives come scaled. A factor times its true derivative sums to the evidence, which gives the scale."""
    result, places, first = np.zeros(len(pool)), np.empty(len(derivatives), np.int64), 0
    for factor in range(len(start) - 1):
        places[first], size = offset[factor], 1
        for i in range(start[factor], start[factor + 1]):
            for entry in range(size, size * cardinality[scope[i]]):
                places[first + entry] = places[first + entry - size] + stride[i]
            size *= cardinality[scope[i]]
        evidence = 0.0
        for entry in range(first, first + size):
            evidence += derivatives[entry] * pool[places[entry]]
        for entry in range(first, first + size):
            result[places[entry]] += derivatives[entry] / evidence
        first += size
    return result
