"""Importance sampling, for factors that are too entangled for an exact plan.

Loopy belief propagation gives the proposal, as in EPIS-BN (Yuan and Druzdzel, 2003): each variable is drawn from the
product of its factors, with the variables already drawn fixed and the others summed out under their messages. The
weights correct whatever the messages get wrong, but only where samples go: messages that settle in one mode would give
a wrong answer with a small standard error. So the proposal is a mixture (Hesterberg, 1995) with one that ignores the
messages, and with any other modes that random restarts find.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from reasoner.engine.factors import Factors
from reasoner.engine.propagation import Messages, propagate
from reasoner.model.arrays import Array, Floats, Ints

TRUSTED = 200
"""The least effective sample size for an answer."""
WANTED = 20_000
"""Sampling stops at this effective size, where a standard error is at most about 0.0035."""
EFFORT = 6e8
"""Or it stops after this many looks at a table: some seconds."""

_PILOT = 500
_RESTARTS = 4


class Estimate(NamedTuple):
    """Marginals end to end with their standard errors, and the log evidence with its own."""

    values: Floats
    errors: Floats
    log_evidence: float
    log_error: float
    effective: float
    drawn: int


def estimate(factors: Factors, targets: Ints, orders: list[Ints], seed: int) -> Estimate:
    """Each part of the mixture takes the order that does best in a pilot, whose samples are then set aside."""
    rng, count = np.random.default_rng(seed), len(factors.variables)
    guides = [propagate(factors)]
    for other in [propagate(factors, rng) for _ in range(_RESTARTS)]:
        if all(abs(other.told - guide.told).max(initial=0) > 0.5 for guide in guides):
            guides.append(other)
    guides.append(guides[0]._replace(told=np.sign(guides[0].told)))

    def sample(mixture: list[tuple[Array, ...]], limit: int) -> _Sums:
        sums, parts = _Sums(factors.cardinality[targets]), len(mixture)
        each = max(min(2**21 // (count + 1), 8192, limit) // parts, 1)
        while sums.drawn < limit and sums.effective < WANTED:
            states = np.full((parts, each, count), -1, np.int32)
            own = [
                _draw(factors.cardinality, *part, rng.random((each, count)), rows)
                for part, rows in zip(mixture, states, strict=True)
            ]
            log_weights, drawn = np.concatenate(own), states.reshape(-1, count)
            alive = np.flatnonzero(log_weights > -np.inf)
            if parts > 1 and len(alive):
                under = [_draw(factors.cardinality, *part, np.empty((0, 0)), drawn[alive]) for part in mixture]
                log_weights[alive] = np.log(parts) - np.logaddexp.reduce(np.negative(under))
            sums.add(np.maximum(drawn[:, targets], 0), log_weights)
        return sums

    mixture = [
        max((_proposal(factors, guide, order) for order in orders), key=lambda part: sample([part], _PILOT).effective)
        for guide in guides
    ]
    sums = sample(mixture, max(int(EFFORT / (len(factors.scope) + 1) / (len(mixture) + 1)), 4 * _PILOT))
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


def _proposal(factors: Factors, messages: Messages, order: Ints) -> tuple[Array, ...]:
    """The arguments of `_draw`: each variable's uses in turn, and for each use a table over the variables up to it."""
    turn = np.empty_like(order)
    turn[order] = np.arange(len(order))
    factor = np.repeat(np.arange(len(factors)), np.diff(factors.start))
    in_turn = np.lexsort((turn[factors.scope], factor))
    scope, stride, first = factors.scope[in_turn], factors.stride[in_turn], messages.first[in_turn]
    pool, offset = factors.tables.pool, factors.tables.offset
    tables, table_at = _partial_sums(
        factors.cardinality, factors.start, scope, stride, pool, offset, messages.told, first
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
    states: Array,
) -> Array:
    """Draw a row of states for each row of quantiles, or take the states as given. Returns log (product / proposal)."""
    log_weights = np.zeros(len(states))
    entry, chances = np.empty(factor.max() + 1, np.int64), np.empty(cardinality.max())
    for case in range(len(states)):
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
            chosen = states[case, v]
            if not total > 0:
                weight = 0.0 if chosen < 0 else np.inf
                break
            left = quantiles[case, turn] * total if chosen < 0 else -1.0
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
    return log_weights
