"""Walking back down a tape that has been run: the states that gave its maximum, or a draw from its posterior."""

import numpy as np
from numba import njit

from reasoner.engine.extended import DOWN, normal
from reasoner.engine.plan import Plan
from reasoner.engine.tape import BEGIN, END, LEFT, RIGHT
from reasoner.model.arrays import Array, Floats, Ints


def trace(plan: Plan, buffer: Floats, quantiles: Floats | None = None) -> Ints:
    """A row of states of the plan's variables for each row of quantiles. Without any, those that were maximised."""
    states = np.full((1 if quantiles is None else len(quantiles), len(plan.rank)), -1, np.int32)
    first, tables = plan.first_maximum if quantiles is None else 0, plan.factors.tables
    picks = np.full(states.shape, -1.0) if quantiles is None else quantiles
    _trace(*plan.outline, tables.pool, tables.offset, buffer, first, picks, states)
    return states[:, plan.rank]


@njit(cache=True, nogil=True)
def _trace(
    cardinality: Array,
    stride: Array,
    ops: Array,
    slots: Array,
    variables: Array,
    address: Array,
    pool: Array,
    offset: Array,
    buffer: Array,
    first: int,
    quantiles: Array,
    states: Array,
) -> None:
    """Each operation's result has its variables settled, so it settles those that it eliminated."""
    inputs = len(slots) - len(ops)
    free, steps, at = np.empty(64, np.int64), np.empty((64, 2), np.int64), np.empty(2, np.int64)
    weights = np.empty((16, 2))
    for op in range(len(ops) - 1, first - 1, -1):
        for case in range(len(states)):
            count, combinations = 0, 1
            for side in range(2):
                slot, dense = ops[op, LEFT + side], 1
                at[side] = offset[slot] if slot < inputs - 1 else address[slot]
                for i in range(slots[slot, BEGIN], slots[slot, END]):
                    v, step = variables[i], stride[i] if slot < inputs else dense
                    dense *= cardinality[v]
                    if states[case, v] >= 0:
                        at[side] += states[case, v] * np.int64(step)
                        continue
                    place = 0
                    while place < count and free[place] != v:
                        place += 1
                    if place == count:
                        free[count], steps[count, 0], steps[count, 1] = v, 0, 0
                        count, combinations = count + 1, combinations * cardinality[v]
                    steps[place, side] = step
            if count == 0:
                break
            if combinations > len(weights):
                weights = np.empty((combinations, 2))

            highest = -np.inf
            for combination in range(combinations):
                a, b, rest = at[0], at[1], combination
                for place in range(count):
                    rest, state = divmod(rest, cardinality[free[place]])
                    a, b = a + state * steps[place, 0], b + state * steps[place, 1]
                x, x_exponent = normal(pool[a], 0.0) if ops[op, LEFT] < inputs else (buffer[a, 0], buffer[a, 1])
                y, y_exponent = normal(pool[b], 0.0) if ops[op, RIGHT] < inputs else (buffer[b, 0], buffer[b, 1])
                weights[combination, 0], weights[combination, 1] = normal(x * y, x_exponent + y_exponent)
                if x * y > 0:
                    highest = max(highest, weights[combination, 1])
            total, chosen = 0.0, 0
            for combination in range(combinations):
                gap = highest - weights[combination, 1]
                weights[combination, 0] *= 1.0 if gap == 0 else DOWN if gap == 1 else 0.0
                total += weights[combination, 0]
                if weights[combination, 0] > weights[chosen, 0]:
                    chosen = combination
            left = quantiles[case, free[0]] * total
            for combination in range(combinations):
                if left >= 0 and weights[combination, 0] > 0:
                    chosen, left = combination, left - weights[combination, 0]
            for place in range(count):
                chosen, states[case, free[place]] = divmod(chosen, cardinality[free[place]])
