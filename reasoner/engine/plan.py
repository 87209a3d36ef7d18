"""A plan: priced first, then run on any number of rows."""

import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from reasoner.engine import extended, kernel, tape
from reasoner.engine.factors import Factors
from reasoner.engine.ordering import best_order
from reasoner.model.arrays import Flags, Floats, Ints

MEMORY = 2 * 2**30
"""The default limit, in bytes, on a plan's tables."""
WORK = 5e10
"""The limit on the products in one row of a plan: about a minute."""

BLOCK = 16
_ENTRY_BYTES = 16  # as the extended kernel stores it
_WORTH_A_THREAD = 2e6


@dataclass(frozen=True)
class Price:
    """What one row costs, and the variables of the widest table. Infinite if planning gave up at the limit."""

    products: float
    memory: float
    widest: Ints

    def within(self, memory: float) -> bool:
        return self.memory <= memory and self.products <= WORK


class Plan:
    """How to get the targets' marginals from factors of a given shape. `varies` marks those that differ by row."""

    def __init__(self, factors: Factors, targets: Ints, varies: Flags, memory: float = MEMORY) -> None:
        self.memory = memory
        self.columns = int(factors.cardinality[targets].sum())
        rank, size, widest = best_order(factors, min(memory / _ENTRY_BYTES, 2.0**31 - 1))
        if size > WORK:
            self.price = Price(size, np.inf, widest)
            return
        cardinality, scope, stride = tape.ranked(
            factors.cardinality, factors.start, factors.scope, factors.stride, rank
        )
        ops, slots, variables, forward = tape.schedule(
            cardinality, factors.start, scope, varies, rank[targets], len(widest)
        )
        address, length = tape.allocate(ops, slots, forward)
        patterns, self._nests, self._entries, products = tape.find_patterns(cardinality, stride, ops, slots, variables)
        self._outline = kernel.Tape(ops, patterns, np.empty(0), address, length, forward, len(targets))
        self.price = Price(products, length * _ENTRY_BYTES + self._entries * 4, widest)

    @cached_property
    def tape(self) -> kernel.Tape:
        return self._outline._replace(offsets=tape.index_tables(self._outline.patterns, self._nests, self._entries))

    def run(self, pool: Floats, offset: Ints, by_row: Ints, floor: Floats) -> tuple[Floats, Floats]:
        """The targets' marginals, side by side in a row, and each row's log probability of the evidence."""
        rows, program = by_row.shape[1], self.tape
        inputs = kernel.Inputs(pool, np.append(offset, 0), np.ascontiguousarray(by_row), np.append(floor, 1.0))
        marginals, log_evidence = np.empty((rows, self.columns)), np.full(rows, np.nan)
        fitting = int(self.memory // (program.length * 8))
        width = BLOCK if rows >= BLOCK // 4 and fitting >= BLOCK else 1
        blocks = -(-rows // width)
        threads = min(_cores(), blocks, fitting // width, int(rows * self.price.products / _WORTH_A_THREAD))

        def answer(first: int, last: int) -> None:
            if inputs.floor.min() >= kernel.SAFE:
                kernel.run(program, inputs, first, last, (0,) * width, marginals, log_evidence)
            given_up = first + np.flatnonzero(np.isnan(log_evidence[first:last]))
            if len(given_up):
                extended.run(program, inputs, given_up, marginals, log_evidence)

        if threads > 1:
            edges = [min(rows, blocks * thread // threads * width) for thread in range(threads + 1)]
            with ThreadPoolExecutor(threads) as executor:
                list(executor.map(answer, edges, edges[1:]))
        else:
            answer(0, rows)
        return marginals, log_evidence


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
