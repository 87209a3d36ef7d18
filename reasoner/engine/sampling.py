"""Importance sampling, for factors that are too entangled for an exact plan.

Loopy belief propagation gives the proposal, as in EPIS-BN (Yuan and Druzdzel, 2003): each variable is drawn from the
product of its factors, with the variables already drawn fixed and the others summed out under their messages. The
weights correct whatever the messages get wrong, so they affect only how many samples count.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from reasoner.engine.factors import Factors
from reasoner.model.arrays import Array, Floats, Ints, ranges

TRUSTED = 200
"""The least effective sample size for an answer."""
WANTED = 20_000
"""Sampling stops at this effective size, where a standard error is at most about 0.0035."""
EFFORT = 4e8
"""Or it stops after this many looks at a table: some seconds."""

_PILOT = 1000
_SWEEPS = 20
_DOUBT = 0.2  # loops make messages too sure, and a proposal that is too sure hides its own error
_FAINTEST = 1e-6


class Estimate(NamedTuple):
    """Marginals end to end with their standard errors, and the log evidence with its own."""

    values: Floats
    errors: Floats
    log_evidence: float
    log_error: float
    effective: float
    drawn: int


def estimate(factors: Factors, targets: Ints, orders: list[Ints], seed: int) -> Estimate:
    """Sample in whichever order of the variables does best in a pilot, whose samples are then set aside."""
    rng, messages = np.random.default_rng(seed), _messages(factors)
    most = max(int(EFFORT / (len(factors.scope) + 1)), 2 * _PILOT)
    at_once = int(np.clip(2**21 // (len(factors.variables) + 1), 1, 8192))
    proposals = [_proposal(factors, messages, order) for order in orders]

    def sample(proposal: tuple[Array, ...], limit: int) -> _Sums:
        sums = _Sums(factors.cardinality[targets])
        while sums.drawn < limit and sums.effective < WANTED:
            quantiles = rng.random((min(at_once, limit - sums.drawn), len(factors.variables)))
            states, log_weights = _draw(factors.cardinality, *proposal, quantiles)
            sums.add(states[:, targets], log_weights)
        return sums

    sums = sample(max(proposals, key=lambda proposal: sample(proposal, _PILOT).effective), most)
    if not sums.total:
        return Estimate(sums.first, sums.first, -np.inf, np.inf, 0.0, sums.drawn)
    values = sums.first / sums.total
    variance = (sums.second * (1 - 2 * values) + values**2 * sums.squares) / sums.total**2
    # A state that was never drawn is not thereby known to be impossible.
    errors = np.sqrt(np.maximum(variance, 0) + sums.effective**-2)
    arity = np.diff(factors.start)
    constant = np.log(factors.tables.pool[factors.tables.offset[arity == 0]]).sum() + factors.log_scale
    log_evidence = sums.highest + np.log(sums.total / sums.drawn) + constant
    return Estimate(
        values, errors, log_evidence, max(1 / sums.effective - 1 / sums.drawn, 0) ** 0.5, sums.effective, sums.drawn
    )


class _Sums:
    """Sums of the weights and of their squares, in all and by state, in units of the highest weight so far."""

    def __init__(self, states: Ints) -> None:
        self._start = np.cumsum(states) - states
        self.first, self.second = np.zeros((2, states.sum()))
        self.total, self.squares, self.highest, self.drawn = 0.0, 0.0, -np.inf, 0

    @property
    def effective(self) -> float:
        return self.total**2 / self.squares if self.total else 0.0

    def add(self, states: Ints, log_weights: Floats) -> None:
        self.drawn += len(states)
        before, self.highest = self.highest, max(self.highest, log_weights.max())
        if self.highest > -np.inf:
            weights, shrink = np.exp(log_weights - self.highest), np.exp(before - self.highest)
            lines, spread = (states + self._start).ravel(), np.repeat(weights, states.shape[1])
            self.first = self.first * shrink + np.bincount(lines, spread, len(self.first))
            self.second = self.second * shrink**2 + np.bincount(lines, spread**2, len(self.first))
            self.total, self.squares = self.total * shrink + weights.sum(), self.squares * shrink**2 + weights @ weights


def _messages(factors: Factors) -> tuple[Floats, Ints]:
    """What each variable tells each of its factors, end to end in the order of `scope`, and where each starts."""
    sizes = factors.cardinality[factors.scope].astype(np.int64)
    first = np.cumsum(sizes) - sizes
    first_state = np.cumsum(factors.cardinality) - factors.cardinality
    line = ranges(first_state[factors.scope], sizes)[1]
    shape = (factors.cardinality, factors.start, factors.scope, factors.stride)
    told = _propagate(*shape, factors.tables.pool, factors.tables.offset, first, line)
    return np.where(told > 0, np.maximum(told, _DOUBT), 0.0), first


@njit(cache=True, nogil=True, error_model="numpy")
def _propagate(
    cardinality: Array, start: Array, scope: Array, stride: Array, pool: Array, offset: Array, first: Array, line: Array
) -> Array:
    """Damped sweeps over the factors, forwards and backwards. `line` maps each message's entries to the beliefs'.

    A zero in a message is a proof, so zeros are counted apart from the logarithms, and nothing else rounds to zero.
    """
    told, heard, fresh = np.ones(len(line)), np.ones(len(line)), np.zeros(len(line))
    log_belief, zeros = np.zeros(len(line)), np.zeros(len(line), np.int64)
    state, count = np.zeros(64, np.int64), len(start) - 1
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


def _proposal(factors: Factors, messages: tuple[Floats, Ints], order: Ints) -> tuple[Array, ...]:
    """The arguments of `_draw`: each variable's uses in turn, and for each use a table over the variables up to it."""
    turn = np.empty_like(order)
    turn[order] = np.arange(len(order))
    factor = np.repeat(np.arange(len(factors)), np.diff(factors.start))
    in_turn = np.lexsort((turn[factors.scope], factor))
    scope, stride, first = factors.scope[in_turn], factors.stride[in_turn], messages[1][in_turn]
    pool, offset = factors.tables.pool, factors.tables.offset
    tables, table_at = _partial_sums(
        factors.cardinality, factors.start, scope, stride, pool, offset, messages[0], first
    )
    uses = np.argsort(turn[scope], kind="stable")
    first_use = np.searchsorted(turn[scope][uses], np.arange(len(order) + 1))
    return order, first_use, factor[uses], table_at[uses], uses + 1 == factors.start[factor[uses] + 1], tables


@njit(cache=True, nogil=True)
def _partial_sums(
    cardinality: Array, start: Array, scope: Array, stride: Array, pool: Array, offset: Array, told: Array, first: Array
) -> tuple[Array, Array]:
    table_at, length = np.empty(len(scope) + 1, np.int64), 0
    for factor in range(len(start) - 1):
        size = 1
        for i in range(start[factor], start[factor + 1]):
            size *= cardinality[scope[i]]
            table_at[i], length = length, length + size
    table_at[-1], tables = length, np.zeros(length)
    for factor in range(len(start) - 1):
        begin, last = start[factor], start[factor + 1] - 1
        for combination in range(table_at[last + 1] - table_at[last] if last >= begin else 0):
            at, rest = offset[factor], combination
            for i in range(last, begin - 1, -1):
                rest, state = divmod(rest, cardinality[scope[i]])
                at += state * stride[i]
            tables[table_at[last] + combination] = pool[at]
        for i in range(last, begin, -1):
            for combination in range(table_at[i + 1] - table_at[i]):
                before, state = divmod(combination, cardinality[scope[i]])
                tables[table_at[i - 1] + before] += tables[table_at[i] + combination] * told[first[i] + state]
    return tables, table_at


@njit(cache=True, nogil=True, error_model="numpy")
def _draw(
    cardinality: Array,
    order: Array,
    first_use: Array,
    factor: Array,
    table_at: Array,
    completes: Array,
    tables: Array,
    quantiles: Array,
) -> tuple[Array, Array]:
    """A row of states and a log weight for each row of quantiles."""
    states, log_weights = np.zeros(quantiles.shape, np.int32), np.zeros(len(quantiles))
    entry, chances = np.empty(factor.max() + 1, np.int64), np.empty(cardinality.max())
    for case in range(len(quantiles)):
        entry[:], weight = 0, 1.0
        for turn in range(len(order)):
            v, size, total = order[turn], cardinality[order[turn]], 1.0
            for state in range(size):
                chances[state] = 1.0
            for use in range(first_use[turn], first_use[turn + 1]):
                at, scale, total = (
                    table_at[use] + entry[factor[use]] * size,
                    1 / total if total < 1e-50 or total > 1e50 else 1.0,
                    0.0,
                )
                for state in range(size):
                    chances[state] *= tables[at + state] * scale
                    total += chances[state]
            if not total > 0:
                weight = 0.0
                break
            left, chosen = quantiles[case, turn] * total, 0
            for state in range(size):
                if left >= 0 and chances[state] > 0:
                    chosen, left = state, left - chances[state]
            states[case, v], weight = chosen, weight * total / chances[chosen]
            for use in range(first_use[turn], first_use[turn + 1]):
                entry[factor[use]] = entry[factor[use]] * size + chosen
                if completes[use]:
                    weight *= tables[table_at[use] + entry[factor[use]]]
                if not 1e-100 < weight < 1e100:
                    log_weights[case], weight = log_weights[case] + np.log(weight), 1.0
        log_weights[case] += np.log(weight)
    return states, log_weights
