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

INDEX, OUTER, INNER, SUMMED, KEY = range(5)
"""The columns of a pattern: where its three index tables start, their lengths, and where its loop nest is listed."""

_INNER_ENTRIES = 256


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


@njit(cache=True, nogil=True)
def schedule(
    cardinality: Array, start: Array, scope: Array, varies: Array, targets: Array, width: int
) -> tuple[Array, Array, Array, int]:
    """Bucket elimination, then the reverse sweep to the targets. Variables are numbered by rank, and scopes sorted.

    Returns the operations, the slots, the slots' variables and the length of the forward sweep, whose last result
    is the probability of the evidence. The tape ends with one operation a target, which gives its marginal.
    """
    count, one = len(cardinality), len(start) - 1
    inputs, most = one + 1, 6 * one + 3 * count + len(targets) + 1
    ops, slots = np.empty((most, 4), np.int32), np.empty((inputs + most, 3), np.int32)
    variables = np.empty(len(scope) + (one + count) * width + len(targets), np.int32)
    uses, bucket = np.zeros(count, np.int32), np.full(count + 1, -1, np.int32)
    following, members = np.empty(inputs + most, np.int32), np.empty(inputs + count, np.int32)
    listed, done = len(scope), 0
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

    gathered = done
    for v in range(count + 1):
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
        product = members[0]
        for m in range(1, found):
            other = members[m]
            i, j, begin, size = slots[product, BEGIN], slots[other, BEGIN], listed, 1
            while i < slots[product, END] or j < slots[other, END]:
                a = variables[i] if i < slots[product, END] else count
                b = variables[j] if j < slots[other, END] else count
                u = min(a, b)
                i, j = i + (a == u), j + (b == u)
                uses[u] -= a == b
                if uses[u] > 1:
                    variables[listed] = u
                    listed += 1
                    size *= cardinality[u]
            product = _emit(ops, slots, done, inputs, product, other, one)
            slots[product, BEGIN], slots[product, END], slots[product, SIZE] = begin, listed, size
            done += 1
        if v < count:
            first = variables[slots[product, BEGIN]] if slots[product, END] > slots[product, BEGIN] else count
            following[product], bucket[first] = bucket[first], product

    # Each target is read from the smallest slot that holds it; of equals, from the one nearest the root.
    forward = done
    holder, derivative = np.full(count, -1, np.int32), np.full(inputs + forward, -1, np.int32)
    wanted = np.zeros(inputs + forward, np.int32)
    for op in range(gathered, forward):
        for side in range(LEFT, RIGHT + 1):
            slot = ops[op, side]
            for i in range(slots[slot, BEGIN], slots[slot, END]):
                if holder[variables[i]] < 0 or slots[slot, SIZE] <= slots[holder[variables[i]], SIZE]:
                    holder[variables[i]] = slot
    for target in targets:
        wanted[holder[target]] = 1
    for op in range(gathered, forward):
        wanted[inputs + op] |= wanted[ops[op, LEFT]] | wanted[ops[op, RIGHT]]
    for op in range(forward - 1, gathered - 1, -1):
        # A scalar closes a component, and the other components only scale its marginals.
        above = derivative[inputs + op] if slots[inputs + op, END] > slots[inputs + op, BEGIN] else one
        for side in range(LEFT, RIGHT + 1):
            slot = ops[op, side]
            if wanted[slot] and slots[slot, END] > slots[slot, BEGIN]:
                derivative[slot] = _emit(ops, slots, done, inputs, above, ops[op, LEFT + RIGHT - side], slot)
                done += 1
    for target in targets:
        slot = _emit(ops, slots, done, inputs, holder[target], derivative[holder[target]], one)
        slots[slot, BEGIN], slots[slot, END], slots[slot, SIZE] = listed, listed + 1, cardinality[target]
        variables[listed] = target
        listed += 1
        done += 1
    return ops[:done], slots[: inputs + done], variables, forward


@njit(cache=True, nogil=True)
def allocate(ops: Array, slots: Array, forward: int) -> tuple[Array, int]:
    """Give each result an address in the buffer, reusing dead results' room. Returns them and the buffer's length."""
    inputs = len(slots) - len(ops)
    last_use, shelf = np.full(len(slots), -1, np.int32), np.empty(len(slots), np.int32)
    for op in range(len(ops)):
        last_use[ops[op, LEFT]] = last_use[max(ops[op, RIGHT], 0)] = op
    last_use[inputs + forward - 1] = -1
    address, free, below = np.zeros(len(slots), np.int64), np.full(512, -1, np.int32), np.empty(len(slots), np.int32)
    length = 0
    for op in range(len(ops)):
        # Room comes in four sizes an octave, so that results of nearly the same size can share it.
        slot, units, shift = inputs + op, slots[inputs + op, SIZE], 0
        while units > 8:
            units, shift = (units + 1) >> 1, shift + 1
        shelf[slot] = 8 * shift + units
        spare = free[shelf[slot]]
        if spare >= 0:
            address[slot], free[shelf[slot]] = address[spare], below[spare]
        else:
            address[slot] = length
            length += units << shift
        for side in range(LEFT, RIGHT + 1):
            operand = ops[op, side]
            if operand >= inputs and last_use[operand] == op:
                below[operand], free[shelf[operand]] = free[shelf[operand]], operand
    return address, length


@njit(cache=True, nogil=True)
def find_patterns(
    cardinality: Array, stride: Array, ops: Array, slots: Array, variables: Array
) -> tuple[Array, Array, int, float]:
    """Give each operation its loop nest, shared by all the operations that have the same.

    A nest is listed as its length and its number of kept axes, then each axis's extent and stride in both operands.
    Returns the patterns, the nests, the entries that their index tables will need, and the number of products.
    """
    inputs = len(slots) - len(ops)
    patterns, nests = np.empty((len(ops), 5), np.int64), np.empty(1024, np.int64)
    buckets = 64
    while buckets < 2 * len(ops):
        buckets *= 2
    table = np.full(buckets, -1, np.int32)
    count, listed, entries, work = 0, 0, 0, 0.0
    for op in range(len(ops)):
        if listed + 512 > len(nests):
            old, nests = nests, np.empty(2 * len(nests), np.int64)
            for i in range(listed):
                nests[i] = old[i]
        out, left, right = ops[op, RESULT], ops[op, LEFT], ops[op, RIGHT]
        if right == GATHER:
            right = inputs - 1
        i, j, k = slots[left, BEGIN], slots[right, BEGIN], slots[out, BEGIN]
        kept = slots[out, END] - k
        at_kept, end = listed + 2, listed + 2 + 3 * kept
        dense_left, dense_right, outer, inner, summed = 1, 1, 1, 1, 1
        while i < slots[left, END] or j < slots[right, END] or k < slots[out, END]:
            a = variables[i] if i < slots[left, END] else len(cardinality)
            b = variables[j] if j < slots[right, END] else len(cardinality)
            c = variables[k] if k < slots[out, END] else len(cardinality)
            u = min(a, min(b, c))
            extent = cardinality[u]
            if c == u:
                at, at_kept, k = at_kept, at_kept + 3, k + 1
                if inner < _INNER_ENTRIES:
                    inner *= extent
                else:
                    outer *= extent
            else:
                at, end, summed = end, end + 3, summed * extent
            nests[at], nests[at + 1], nests[at + 2] = extent, 0, 0
            if a == u:
                nests[at + 1] = stride[i] if left < inputs else dense_left
                dense_left, i = dense_left * extent, i + 1
            if b == u:
                nests[at + 2] = stride[j] if right < inputs else dense_right
                dense_right, j = dense_right * extent, j + 1
        nests[listed], nests[listed + 1] = end - listed, kept
        work += float(outer) * inner * summed

        code = 0
        for i in range(listed, end):
            code = (code + nests[i]) * 0x2545F4914F6CDD1D
        at = (code >> 32) & (buckets - 1)
        while table[at] >= 0:
            key, i = patterns[table[at], KEY], 0
            while i < end - listed and nests[key + i] == nests[listed + i]:
                i += 1
            if i == end - listed:
                break
            at = (at + 1) & (buckets - 1)
        if table[at] < 0:
            table[at] = count
            patterns[count, INDEX], patterns[count, KEY] = entries, listed
            patterns[count, OUTER], patterns[count, INNER], patterns[count, SUMMED] = outer, inner, summed
            count, listed, entries = count + 1, end, entries + 2 * (outer + inner + summed)
        ops[op, PATTERN] = table[at]
    return patterns[:count], nests, entries, work


@njit(cache=True, nogil=True)
def index_tables(patterns: Array, nests: Array, entries: int) -> Array:
    """Unroll each nest into pairs of offsets: for the inner kept axes, the outer kept axes and the summed axes."""
    index = np.zeros(entries, np.int32)
    for pattern in range(len(patterns)):
        at, axis = patterns[pattern, INDEX], patterns[pattern, KEY] + 2
        for part in (INNER, OUTER, SUMMED):
            filled = 1
            while filled < patterns[pattern, part]:
                for i in range(filled, filled * nests[axis]):
                    index[at + 2 * i] = index[at + 2 * (i - filled)] + nests[axis + 1]
                    index[at + 2 * i + 1] = index[at + 2 * (i - filled) + 1] + nests[axis + 2]
                filled, axis = filled * nests[axis], axis + 3
            at += 2 * filled
    return index
