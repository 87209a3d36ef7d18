"""The same tape in arithmetic that cannot underflow, for the rows that the fast kernel gives up.

Each entry is a float times 2 ** (400 · exponent), after Fukushima (2012). Unlike logarithms, these keep full
precision over any number of findings, and need no call to exp or log.
"""

import numpy as np
from numba import njit

from reasoner.engine.kernel import Inputs, Tape
from reasoner.engine.lanes import entry
from reasoner.engine.tape import GATHER, INDEX, INNER, LEFT, OUTER, PATTERN, RIGHT, SUMMED
from reasoner.model.arrays import Array

_BITS = 400
_UP, _DOWN, _HIGH, _LOW = 2.0**_BITS, 2.0**-_BITS, 2.0 ** (_BITS // 2), 2.0 ** -(_BITS // 2)
_SMALLEST = 5e-324


@njit(cache=True, inline="always")
def _normal(value: float, exponent: float) -> tuple[float, float]:
    while 0 < value < _LOW:
        value, exponent = value * _UP, exponent - 1
    if value > _HIGH:
        value, exponent = value * _DOWN, exponent + 1
    return value, exponent


@njit(cache=True, inline="always")
def _add(a: float, a_exponent: float, b: float, b_exponent: float) -> tuple[float, float]:
    if a == 0 or (b != 0 and b_exponent > a_exponent):
        a, a_exponent, b, b_exponent = b, b_exponent, a, a_exponent
    gap = a_exponent - b_exponent
    return a + (b if gap == 0 else b * _DOWN if gap == 1 else 0.0), a_exponent


@njit(cache=True, nogil=True, error_model="numpy")
def run(tape: Tape, inputs: Inputs, rows: Array, marginals: Array, log_evidence: Array) -> None:
    """Answer the given rows. A probability too small for a float becomes the smallest float: only zero is zero."""
    ops, patterns, index, address = tape.ops, tape.patterns, tape.offsets, tape.address
    pool, factors = inputs.pool, len(address) - len(ops)
    buffer = np.empty((tape.length, 2))
    for row in rows:
        for op in range(len(ops)):
            left, right, pattern = ops[op, LEFT], ops[op, RIGHT], ops[op, PATTERN]
            inner = patterns[pattern, INDEX]
            outer = inner + 2 * patterns[pattern, INNER]
            summed = outer + 2 * patterns[pattern, OUTER]
            left_at = inputs.offset[left] if left < factors else address[left]
            if right == GATHER:
                left_at, right = inputs.by_row[left_at, row], factors - 1
            right_at = inputs.offset[right] if right < factors else address[right]
            # A shared table goes on the left, where its zeros, which fill those of long counts, are skipped at once.
            side = int(right < factors <= left)
            if side:
                left, right, left_at, right_at = right, left, right_at, left_at
            out, end = address[factors + op], summed + 2 * patterns[pattern, SUMMED]
            for o in range(outer, summed, 2):
                for i in range(inner, outer, 2):
                    total, exponent = 0.0, 0.0
                    first_a = left_at + entry(index, o + side) + entry(index, i + side)
                    first_b = right_at + entry(index, o + 1 - side) + entry(index, i + 1 - side)
                    s = summed - 2
                    while (s := s + 2) < end:
                        a = np.uint64(first_a + entry(index, s + side))
                        if (pool[a] if left < factors else buffer[a, 0]) == 0:
                            continue
                        b = np.uint64(first_b + entry(index, s + 1 - side))
                        x, x_exponent = _normal(pool[a], 0.0) if left < factors else (buffer[a, 0], buffer[a, 1])
                        y, y_exponent = _normal(pool[b], 0.0) if right < factors else (buffer[b, 0], buffer[b, 1])
                        x, x_exponent = _normal(x * y, x_exponent + y_exponent)
                        total, exponent = _add(total, exponent, x, x_exponent)
                    buffer[out, 0], buffer[out, 1] = _normal(total, exponent)
                    out += 1

        at = address[factors + tape.forward - 1]
        log_evidence[row] = np.log(buffer[at, 0]) + buffer[at, 1] * _BITS * np.log(2.0)
        column = 0
        for op in range(len(ops) - tape.targets, len(ops)):
            at, states = address[factors + op], patterns[ops[op, PATTERN], INNER]
            total, exponent = 0.0, 0.0
            for i in range(at, at + states):
                total, exponent = _add(total, exponent, buffer[i, 0], buffer[i, 1])
            for i in range(at, at + states):
                share = buffer[i, 0] / total
                for _ in range(int(min(exponent - buffer[i, 1], 5))):
                    share *= _DOWN
                marginals[row, column] = max(share, _SMALLEST) if buffer[i, 0] > 0 else 0.0
                column += 1
