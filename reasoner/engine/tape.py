"""From an elimination order to a flat tape of pairwise contractions.

A *slot* is a table: the factors first, then the constant 1, then one for each operation's result. An operation
multiplies two slots and sums onto its result's variables. Each forward result is used once, so the forward sweep is
a tree, and the reverse sweep (Darwiche, 2003) is just more operations of the same kind: an operand's derivative is
its sibling contracted with the result's derivative. A slot times its derivative is a joint marginal.
"""

import numpy as np
from numba import njit

from reasoner.model.arrays import Array

RESULT, LEFT, RIGHT, PATTERN = range(4)
"""The columns of an operation. RIGHT is GATHER in one that copies each row's own table into the buffer."""
GATHER = -1

BEGIN, END, SIZE = range(3)
"""The columns of a slot: where its variables are listed, fastest axis first, and its number of entries."""

_PAIRED = 12


@njit(cache=True, nogil=True)
def ranked(cardinality: Array, start: Array, scope: Array, stride: Array, rank: Array) -> tuple[Array, Array, Array]:
    """The cardinalities, scopes and strides with variables numbered by rank, and each scope sorted."""
    states, members, steps = np.empty_like(cardinality), np.empty_like(scope), np.empty_like(stride)
    for v in range(len(rank)):
        states[rank[v]] = cardinality[v]
    for factor in range(len(start) - 1):
        for i in range(start[factor], start[factor + 1]):
            at = i
            while at > start[factor] and members[at - 1] > rank[scope[i]]:
                members[at], steps[at] = members[at - 1], steps[at - 1]
                at -= 1
            members[at], steps[at] = rank[scope[i]], stride[i]
    return states, members, steps


@njit(cache=True, inline="always")
def _emit(ops: Array, slots: Array, done: int, inputs: int, left: int, right: int, like: int) -> int:
    """Write operation number `done`, whose result has the variables of the slot `like`."""
    result = inputs + done
    ops[done, RESULT], ops[done, LEFT], ops[done, RIGHT] = result, left, right
    for column in range(3):
        slots[result, column] = slots[like, column]
    return result


@njit(cache=True, inline="always")
def _products(cardinality: Array, slots: Array, variables: Array, left: int, right: int) -> float:
    """The size of the union of two slots' variables."""
    size, j = float(slots[left, SIZE]) * slots[right, SIZE], slots[right, BEGIN]
    for i in range(slots[left, BEGIN], slots[left, END]):
        while j < slots[right, END] and variables[j] < variables[i]:
            j += 1
        if j < slots[right, END] and variables[j] == variables[i]:
            size /= cardinality[variables[i]]
    return size


@njit(cache=True, nogil=True)
def forward_sweep(
    cardinality: Array, start: Array, scope: Array, varies: Array, outputs: int, width: int, first_maximised: int
) -> tuple[Array, Array, Array, int, int, int]:
    """Bucket elimination. Variables are numbered by rank, and those from `first_maximised` on wait for all the others.

    Returns the operations, the slots and their variables, with room for the reverse sweep; the number of operations,
    the last of which gives the probability of the evidence; the variables listed; and the first that maximises.
    """
    count, one = len(cardinality), len(start) - 1
    inputs, most = one + 1, 6 * one + 3 * count + outputs + 3
    ops, slots = np.empty((most, 4), np.int32), np.empty((inputs + most, 3), np.int32)
    variables = np.empty(len(scope) + (one + count) * width + outputs, np.int32)
    uses, bucket = np.zeros(count, np.int32), np.full(count + 1, -1, np.int32)
    following, members = np.empty(inputs + most, np.int32), np.empty(inputs + count + 1, np.int32)
    listed, done, first_maximum = len(scope), 0, 0
    slots[one, BEGIN], slots[one, END], slots[one, SIZE] = 0, 0, 1
    for factor in range(one):
        size = 1
        for i in range(start[factor], start[factor + 1]):
            variables[i] = scope[i]
            uses[scope[i]] += 1
            size *= cardinality[scope[i]]
        slots[factor, BEGIN], slots[factor, END], slots[factor, SIZE] = start[factor], start[factor + 1], size
        slot = factor
        if varies[factor]:
            slot = _emit(ops, slots, done, inputs, factor, GATHER, factor)
            done += 1
        first = scope[start[factor]] if start[factor + 1] > start[factor] else count
        following[slot], bucket[first] = bucket[first], slot

    for v in range(count + 1):
        if v == first_maximised:
            first_maximum = done
        # Smallest first. Sizes take few values, so a pass for each beats a sort.
        found, taken = 0, 0
        while True:
            slot, smallest = bucket[v], 0
            while slot >= 0:
                size = slots[slot, SIZE]
                if size == taken:
                    members[found] = slot
                    found += 1
                elif size > taken and (smallest == 0 or size < smallest):
                    smallest = size
                slot = following[slot]
            taken = smallest
            if taken == 0:
                break
        if found == 0 and v < count:
            continue
        while found < 2:
            members[found] = one
            found += 1
        for m in range(found - 1):
            if 2 < found - m <= _PAIRED and slots[members[found - 1], SIZE] > _PAIRED:
                least, first, second = np.inf, m, m + 1
                for i in range(m, found):
                    for j in range(i + 1, found):
                        products = _products(cardinality, slots, variables, members[i], members[j])
                        if products < least:
                            least, first, second = products, i, j
                members[m], members[first] = members[first], members[m]
                members[m + 1], members[second] = members[second], members[m + 1]
            left, right = members[m], members[m + 1]
            i, j, begin, size = slots[left, BEGIN], slots[right, BEGIN], listed, 1
            while i < slots[left, END] or j < slots[right, END]:
                a = variables[i] if i < slots[left, END] else count
                b = variables[j] if j < slots[right, END] else count
                u = min(a, b)
                i, j = i + (a == u), j + (b == u)
                uses[u] -= a == b
                if uses[u] > 1 or v < first_maximised <= u:
                    variables[listed] = u
                    listed += 1
                    size *= cardinality[u]
            members[m + 1] = product = _emit(ops, slots, done, inputs, left, right, one)
            slots[product, BEGIN], slots[product, END], slots[product, SIZE] = begin, listed, size
            done += 1
        if v < count:
            product = members[found - 1]
            first = variables[slots[product, BEGIN]] if slots[product, END] > slots[product, BEGIN] else count
            following[product], bucket[first] = bucket[first], product
    return ops, slots, variables, done, listed, first_maximum


@njit(cache=True, nogil=True)
def reverse_sweep(
    cardinality: Array,
    ops: Array,
    slots: Array,
    variables: Array,
    forward: int,
    listed: int,
    targets: Array,
    factors: Array,
) -> tuple[Array, Array]:
    """Extend the tape, so that it ends with the marginal of each target and then the derivative to each factor."""
    inputs, done = len(slots) - len(ops), forward
    one = inputs - 1
    holder, cost = np.empty(len(cardinality), np.int32), np.full(len(cardinality), np.inf)
    derivative, wanted = np.full(inputs + forward, one, np.int32), np.zeros(inputs + forward, np.int32)
    # A target is read from the cheapest slot that holds it. Results mostly need their derivatives anyway.
    for op in range(forward):
        for side in range(LEFT, RIGHT + 1 if ops[op, RIGHT] != GATHER else LEFT):
            slot, sibling = ops[op, side], ops[op, LEFT + RIGHT - side]
            price = float(slots[slot, SIZE])
            if sibling != one and (slot < inputs or ops[slot - inputs, RIGHT] == GATHER):
                price += _products(cardinality, slots, variables, slot, sibling)
            for i in range(slots[slot, BEGIN], slots[slot, END]):
                if price <= cost[variables[i]]:
                    holder[variables[i]], cost[variables[i]] = slot, price
    for target in targets:
        wanted[holder[target]] = 1
    stand_in = np.arange(inputs)  # a gathered factor's copy takes its place on the tape
    for op in range(forward):
        if ops[op, RIGHT] == GATHER:
            stand_in[ops[op, LEFT]] = inputs + op
    for factor in factors:
        wanted[stand_in[factor]] = 1
    for op in range(forward):
        if ops[op, RIGHT] != GATHER:
            wanted[inputs + op] |= wanted[ops[op, LEFT]] | wanted[ops[op, RIGHT]]
    for op in range(forward - 1, -1, -1):
        for side in range(LEFT, RIGHT + 1 if ops[op, RIGHT] != GATHER else LEFT):
            slot, sibling = ops[op, side], ops[op, LEFT + RIGHT - side]
            # A scalar closes a component, and the other components only scale its marginals.
            if wanted[slot] and slots[slot, END] > slots[slot, BEGIN]:
                derivative[slot] = derivative[inputs + op]
                if sibling != one:
                    derivative[slot] = _emit(ops, slots, done, inputs, derivative[slot], sibling, slot)
                    done += 1
    for target in targets:
        slot = _emit(ops, slots, done, inputs, holder[target], derivative[holder[target]], one)
        slots[slot, BEGIN], slots[slot, END], slots[slot, SIZE] = listed, listed + 1, cardinality[target]
        variables[listed] = target
        listed, done = listed + 1, done + 1
    for factor in factors:
        _emit(ops, slots, done, inputs, derivative[stand_in[factor]], one, factor)
        done += 1
    return ops[:done], slots[: inputs + done]
