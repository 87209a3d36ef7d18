"""The kernel that runs any tape, on a block of rows at a time.

Underflow is ruled out, not hoped against. Each slot carries bounds on its non-zero entries, which cost two products
an operation. Only when they leave a safe range is the slot scanned and rescaled. A row in which one table spans more
than that range is handed to `extended`, so a zero here is always a true zero.
"""

import math

import numpy as np
from numba import njit

from reasoner.engine.lanes import entry, gather, load, over, plus, spread, store, times
from reasoner.engine.layout import INDEX, INNER, OUTER, SUMMED
from reasoner.engine.tape import GATHER, LEFT, PATTERN, RIGHT
from reasoner.model.arrays import Array

SAFE = 2.0**-480
"""The product of two entries between SAFE and 1 / SAFE is a normal float, with room for any sum."""


@njit(cache=True, inline="always")
def _rescale(buffer: Array, at: int, size: int, width: int, log_scale: Array, counts: bool) -> float:
    """Bring each row's largest entry near 1, and return the smallest above zero. NaN marks a row that is given up."""
    floor = 1.0
    for lane in range(width):
        largest, smallest = 0.0, np.inf
        for i in range(at, at + size):
            value = buffer[i * width + lane]
            largest = max(largest, value)
            smallest = min(smallest, value if value > 0 else np.inf)
        if largest > 0:
            exponent = math.frexp(largest)[1]
            scale = math.ldexp(1.0, -exponent)
            if smallest * scale < SAFE:
                log_scale[lane], scale = np.nan, 0.0
            else:
                floor = min(floor, smallest * scale)
                log_scale[lane] += exponent if counts else 0
            for i in range(at, at + size):
                buffer[i * width + lane] *= scale
    return floor


@njit(cache=True, inline="always")
def shifted(offset: Array, first_shift: Array, shifts: Array, codes: Array, factor: int, row: int) -> int:
    """Where a factor starts in the pool, in one row."""
    at = offset[factor]
    for i in range(first_shift[factor], first_shift[factor + 1]):
        at += codes[shifts[i, 0], row] * shifts[i, 1]
    return at


@njit(cache=True, nogil=True, error_model="numpy")
def run(
    ops: Array,
    patterns: Array,
    index: Array,
    address: Array,
    forward: int,
    lines: Array,
    pool: Array,
    offset: Array,
    floors: Array,
    first_shift: Array,
    shifts: Array,
    codes: Array,
    results: Array,
    first: int,
    last: int,
    block: tuple[int, ...],
    room: Array,
) -> int:
    """Answer the rows from `first` to `last`, `len(block)` at a time. Returns how many it gave up.

    A row's results are a column of `results`, which is padded to whole blocks: output k from line `lines[k]` on,
    and in the last line the log probability of the evidence, or NaN for a row given up. Factors that are not gathered
    are read at the block's first row.
    """
    width, factors, given_up = len(block), len(address) - len(ops), 0
    buffer = room[np.int64(-np.int64(room.ctypes.data) % 64 // 8) :]
    bounds, where = np.empty((len(address), 2)), np.zeros(factors + width, np.int64)
    log_scale, blocks = np.empty(width), results.shape[1] // width
    for slot in range(factors):
        bounds[slot, 0], bounds[slot, 1] = floors[slot] if slot < factors - 1 else 1.0, 1.0
        if bounds[slot, 0] < SAFE:
            for row in range(first, last):
                results[-1, row] = np.nan
            return last - first

    for row in range(first, last, width):
        for lane in range(width):
            log_scale[lane] = 0.0
        for factor in range(factors - 1):
            where[factor] = shifted(offset, first_shift, shifts, codes, factor, row)
        for op in range(len(ops)):
            left, right, pattern, slot = ops[op, LEFT], ops[op, RIGHT], ops[op, PATTERN], factors + op
            inner = patterns[pattern, INDEX]
            outer = inner + 2 * patterns[pattern, INNER]
            summed = outer + 2 * patterns[pattern, OUTER]
            end = summed + 2 * patterns[pattern, SUMMED]
            out = address[slot]
            if right == GATHER:
                for lane in range(width):
                    where[factors + lane] = shifted(offset, first_shift, shifts, codes, left, min(row + lane, last - 1))
                for o in range(outer, summed, 2):
                    for i in range(inner, outer, 2):
                        store(buffer, out, gather(pool, entry(index, o) + entry(index, i), where, factors, block))
                        out += 1
                bounds[slot, 0], bounds[slot, 1] = bounds[left, 0], 1.0
                continue

            left_shared, right_shared = left < factors, right < factors
            left_at = where[left] if left_shared else address[left]
            right_at = where[right] if right_shared else address[right]
            for o in range(outer, summed, 2):
                left_outer, right_outer = left_at + entry(index, o), right_at + entry(index, o + 1)
                for i in range(inner, outer, 2):
                    a, b = left_outer + entry(index, i), right_outer + entry(index, i + 1)
                    total = times(
                        spread(pool, a, block) if left_shared else load(buffer, a, block),
                        spread(pool, b, block) if right_shared else load(buffer, b, block),
                    )
                    s = summed + 2
                    while s < end:
                        c, d = a + entry(index, s), b + entry(index, s + 1)
                        product = times(
                            spread(pool, c, block) if left_shared else load(buffer, c, block),
                            spread(pool, d, block) if right_shared else load(buffer, d, block),
                        )
                        total = plus(total, product)
                        s += 2
                    store(buffer, out, total)
                    out += 1

            floor = bounds[left, 0] * bounds[right, 0]
            ceiling = bounds[left, 1] * bounds[right, 1] * patterns[pattern, SUMMED]
            if floor < SAFE or ceiling > 1 / SAFE:
                floor, ceiling = (
                    _rescale(buffer, address[slot], out - address[slot], width, log_scale, op < forward),
                    1.0,
                )
                if width == 1 and np.isnan(log_scale[0]):
                    break
            bounds[slot, 0], bounds[slot, 1] = floor, ceiling

        for output in range(len(lines)):
            op = len(ops) - len(lines) + output
            at, size = address[factors + op], patterns[ops[op, PATTERN], INNER] * patterns[ops[op, PATTERN], OUTER]
            mass = load(buffer, at, block)
            for i in range(1, size):
                mass = plus(mass, load(buffer, at + i, block))
            for i in range(size):
                store(results, (lines[output] + i) * blocks + row // width, over(load(buffer, at + i, block), mass))
        for lane in range(min(width, last - row)):
            evidence = buffer[address[factors + forward - 1] * width + lane]
            results[-1, row + lane] = np.log(evidence) + log_scale[lane] * np.log(2.0)
            given_up += np.isnan(log_scale[lane])
    return given_up
