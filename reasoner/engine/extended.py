"""The same tape in arithmetic that cannot underflow, for the rows that the fast kernel gives up, and for maxima.

Each entry is a float times 2 ** (400 · exponent), after Fukushima (2012). Unlike logarithms, these keep full
precision over any number of findings, and need no call to exp or log.
"""

import numpy as np
from numba import njit

from reasoner.engine.kernel import shifted
from reasoner.engine.lanes import entry
from reasoner.engine.layout import INDEX, INNER, OUTER, SUMMED
from reasoner.engine.tape import GATHER, LEFT, PATTERN, RIGHT
from reasoner.model.arrays import Array

_BITS = 400
_UP, DOWN, _HIGH, _LOW = 2.0**_BITS, 2.0**-_BITS, 2.0 ** (_BITS // 2), 2.0 ** -(_BITS // 2)
SMALLEST = 5e-324


@njit(cache=True, inline="always")
def normal(value: float, exponent: float) -> tuple[float, float]:
    while 0 < value < _LOW:
        value, exponent = value * _UP, exponent - 1
    if value > _HIGH:
        value, exponent = value * DOWN, exponent + 1
    return value, exponent


@njit(cache=True, inline="always")
def _add(a: float, a_exponent: float, b: float, b_exponent: float) -> tuple[float, float]:
    if a == 0 or (b != 0 and b_exponent > a_exponent):
        a, a_exponent, b, b_exponent = b, b_exponent, a, a_exponent
    gap = a_exponent - b_exponent
    return a + (b if gap == 0 else b * DOWN if gap == 1 else 0.0), a_exponent


@njit(cache=True, inline="always")
def _input(pool: Array, exponents: Array, plain: int, at: np.uint64) -> tuple[float, float]:
    return normal(pool[at], exponents[np.int64(at) - plain] if np.int64(at) >= plain else 0.0)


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
    rows: Array,
    first_maximum: int,
    buffer: Array,
    exponents: Array,
) -> None:
    """Answer some rows, as `kernel.run` does, but with maxima in place of sums from the operation `first_maximum` on.

    A probability too small for a float becomes the smallest float: only zero is zero. `exponents` are those
    of the last entries of the pool, and the others have none.
    """
    factors, plain = len(address) - len(ops), len(pool) - len(exponents)
    for row in rows:
        for op in range(len(ops)):
            left, right, pattern = ops[op, LEFT], ops[op, RIGHT], ops[op, PATTERN]
            inner = patterns[pattern, INDEX]
            outer = inner + 2 * patterns[pattern, INNER]
            summed = outer + 2 * patterns[pattern, OUTER]
            right = factors - 1 if right == GATHER else right
            left_at = shifted(offset, first_shift, shifts, codes, left, row) if left < factors - 1 else address[left]
            right_at = (
                shifted(offset, first_shift, shifts, codes, right, row) if right < factors - 1 else address[right]
            )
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
                        x, x_exponent = (
                            _input(pool, exponents, plain, a) if left < factors else (buffer[a, 0], buffer[a, 1])
                        )
                        y, y_exponent = (
                            _input(pool, exponents, plain, b) if right < factors else (buffer[b, 0], buffer[b, 1])
                        )
                        x, x_exponent = normal(x * y, x_exponent + y_exponent)
                        if op < first_maximum:
                            total, exponent = _add(total, exponent, x, x_exponent)
                        elif x > 0 and (total == 0 or (x_exponent, x) > (exponent, total)):
                            total, exponent = x, x_exponent
                    buffer[out, 0], buffer[out, 1] = normal(total, exponent)
                    out += 1

        at = address[factors + forward - 1]
        results[-1, row] = np.log(buffer[at, 0]) + buffer[at, 1] * _BITS * np.log(2.0)
        for output in range(len(lines)):
            op = len(ops) - len(lines) + output
            at, states = address[factors + op], patterns[ops[op, PATTERN], INNER] * patterns[ops[op, PATTERN], OUTER]
            total, exponent = 0.0, 0.0
            for i in range(at, at + states):
                total, exponent = _add(total, exponent, buffer[i, 0], buffer[i, 1])
            for i in range(at, at + states):
                share = buffer[i, 0] / total
                for _ in range(int(min(exponent - buffer[i, 1], 5))):
                    share *= DOWN
                results[lines[output] + i - at, row] = max(share, SMALLEST) if buffer[i, 0] > 0 else 0.0
