"""The kernel that runs any tape, on a block of rows at a time.

Underflow is ruled out, not hoped against. Each slot carries bounds on its non-zero entries, which cost two products
an operation. Only when they leave a safe range is the slot scanned and rescaled. A row in which one table spans more
than that range is handed to `extended`, so a zero here is always a true zero.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from reasoner.engine.lanes import entry, load, plus, spread, store, times
from reasoner.engine.tape import GATHER, INDEX, INNER, LEFT, OUTER, PATTERN, RIGHT, SUMMED
from reasoner.model.arrays import Array

SAFE = 2.0**-480
"""The product of two entries between SAFE and 1 / SAFE is a normal float, with room for any sum."""


class Tape(NamedTuple):
    ops: Array
    patterns: Array
    offsets: Array  # the index tables
    address: Array  # of each slot in the buffer
    length: int  # of the buffer
    forward: int
    targets: int


class Inputs(NamedTuple):
    """Where the factors' tables are. `pool[0]` is 1."""

    pool: Array
    offset: Array  # per factor, into the pool; for one that varies, its row in `by_row`
    by_row: Array  # (varying factors, rows), into the pool
    floor: Array  # per factor, at most its smallest entry above zero; no entry is above 1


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


@njit(cache=True, nogil=True, error_model="numpy")
def run(
    tape: Tape, inputs: Inputs, first: int, last: int, block: tuple[int, ...], marginals: Array, log_evidence: Array
) -> None:
    """Answer the rows from `first` to `last`, `len(block)` at a time. A row that is given up gets NaN as evidence."""
    ops, patterns, index, address = tape.ops, tape.patterns, tape.offsets, tape.address
    pool, offset, by_row = inputs.pool, inputs.offset, inputs.by_row
    width, factors = len(block), len(address) - len(ops)
    room = np.empty(tape.length * width + 8)
    buffer = room[np.int64(-np.int64(room.ctypes.data) % 64 // 8) :]
    floor, ceiling, log_scale = np.empty(len(address)), np.empty(len(address)), np.empty(width)
    for slot in range(factors):
        floor[slot], ceiling[slot] = inputs.floor[slot], 1.0

    for row in range(first, last, width):
        rows = min(width, last - row)
        for lane in range(width):
            log_scale[lane] = 0.0
        for op in range(len(ops)):
            left, right, pattern, slot = ops[op, LEFT], ops[op, RIGHT], ops[op, PATTERN], factors + op
            inner = patterns[pattern, INDEX]
            outer = inner + 2 * patterns[pattern, INNER]
            summed = outer + 2 * patterns[pattern, OUTER]
            end = summed + 2 * patterns[pattern, SUMMED]
            out = address[slot]
            if right == GATHER:
                for lane in range(width):
                    table, at = by_row[offset[left], row + min(lane, rows - 1)], out * width + lane
                    for o in range(outer, summed, 2):
                        for i in range(inner, outer, 2):
                            buffer[np.uint64(at)] = pool[np.uint64(table + entry(index, o) + entry(index, i))]
                            at += width
                floor[slot], ceiling[slot] = floor[left], 1.0
                continue

            left_shared, right_shared = left < factors, right < factors
            left_at = offset[left] if left_shared else address[left]
            right_at = offset[right] if right_shared else address[right]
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

            floor[slot] = floor[left] * floor[right]
            ceiling[slot] = ceiling[left] * ceiling[right] * patterns[pattern, SUMMED]
            if floor[slot] < SAFE or ceiling[slot] > 1 / SAFE:
                floor[slot] = _rescale(buffer, address[slot], out - address[slot], width, log_scale, op < tape.forward)
                ceiling[slot] = 1.0
                if width == 1 and np.isnan(log_scale[0]):
                    break

        for lane in range(rows):
            evidence = buffer[address[factors + tape.forward - 1] * width + lane]
            log_evidence[row + lane] = np.log(evidence) + log_scale[lane] * np.log(2.0)
            column = 0
            for op in range(len(ops) - tape.targets, len(ops)):
                at = address[factors + op] * width + lane
                states, mass = patterns[ops[op, PATTERN], INNER], 0.0
                for state in range(states):
                    mass += buffer[np.uint64(at + state * width)]
                for state in range(states):
                    marginals[row + lane, np.uint64(column + state)] = buffer[np.uint64(at + state * width)] / mass
                column += states
