"""Where a tape's results lie in the buffer, and the index tables that its operations loop over."""

import numpy as np
from numba import njit

from reasoner.engine.tape import BEGIN, END, GATHER, LEFT, PATTERN, RESULT, RIGHT, SIZE
from reasoner.model.arrays import Array

INDEX, OUTER, INNER, SUMMED, KEY = range(5)
"""The columns of a pattern: where its three index tables start, their lengths, and where its loop nest is listed."""

_INNER_ENTRIES = 256


@njit(cache=True, nogil=True)
def allocate(ops: Array, slots: Array, kept: int) -> tuple[Array, int]:
    """Give each result an address in the buffer. Returns them and the buffer's length.

    The room of a dead result is used again, except that of operation `kept`. If that is -1, all are kept.
    """
    inputs = len(slots) - len(ops)
    last_use, shelf = np.full(len(slots), -1, np.int32), np.empty(len(slots), np.int32)
    for op in range(len(ops)):
        last_use[ops[op, LEFT]] = last_use[max(ops[op, RIGHT], 0)] = op
    last_use[inputs + kept] = -1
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
            if operand >= inputs and last_use[operand] == op and kept >= 0:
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
