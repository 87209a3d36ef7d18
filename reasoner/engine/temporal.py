"""Filtering and smoothing by the interface algorithm (Murphy, 2002): a slice plan that carries a belief.

The belief is a product of *clusters*. With a cluster for each connected part it is exact, and with smaller ones it is
the factored filter of Boyen and Koller (1998). Time is cut into stretches that each have one slice.
"""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from reasoner.engine.batches import alike
from reasoner.engine.factors import Factors, Tables
from reasoner.engine.plan import BLOCK, Price
from reasoner.engine.sweep import FUTURE, PAST, READING, TABLE, Sweep, Window
from reasoner.model.arrays import Floats, Ints, places

_AT_ONCE = 2**22  # numbers held for a run of steps
_SHORTEST_RUN = 32

Readings = Callable[[int, int], tuple[Ints, Floats]]
"""The `readings` and `weights` of a `Window`, for the steps from one to another."""


@dataclass(frozen=True)
class Recorded:
    """`Readings` from step 0 as plain arrays, which can be sent to another process."""

    readings: Ints
    weights: Floats

    def __call__(self, first: int, last: int) -> tuple[Ints, Floats]:
        return self.readings[first : last + 1], self.weights


class Impossible(Exception):
    """The evidence up to a step has probability zero."""


class Unaffordable(Exception):
    def __init__(self, price: Price) -> None:
        self.price = price


class Places(NamedTuple):
    """Some of a slice's variables, each with a series, a line of the answers, or where its cluster's belief starts."""

    variables: Ints
    at: Ints


class Slice:
    """One step's factors, with those for its readings and its beliefs. A cluster's variables are listed together."""

    def __init__(
        self, factors: Factors, readings: Places, targets: Places, past: Places, future: Places, memory: float
    ) -> None:
        arity, scope, stride = [np.diff(factors.start)], [factors.scope], [factors.stride]
        kind = [np.full(len(factors), TABLE)]
        place: list[Ints] = [np.zeros(len(factors), np.int64)]
        for role, (variables, at) in ((READING, readings), (PAST, past), (FUTURE, future)):
            first = np.flatnonzero(places(at) == 0) if role != READING else np.arange(len(at))
            bits = np.log2(factors.cardinality[variables])
            before = np.cumsum(bits) - bits
            arity.append(np.diff(np.append(first, len(at))))
            within = before - np.repeat(before[first], arity[-1])
            scope.append(variables)
            stride.append(np.exp2(within).round())
            kind.append(np.full(len(first), role))
            place.append(at[first])
        self._kind, self._place, self._memory = np.concatenate(kind), np.concatenate(place), memory
        extra, tables = len(self._kind) - len(factors), factors.tables
        self._factors = replace(
            factors,
            start=np.append(0, np.cumsum(np.concatenate(arity))).astype(np.int32),
            scope=np.concatenate(scope).astype(np.int32),
            stride=np.concatenate(stride).astype(np.int32),
            tables=Tables.fixed(
                tables.pool, np.pad(tables.offset, (0, extra)), np.append(tables.floor, np.ones(extra))
            ),
        )
        self._line = np.full(len(factors.variables), -1)
        self._line[targets.variables] = targets.at
        self._alike = alike(self._factors, self._line >= 0, self._kind, BLOCK // 4)
        self._sweeps: dict[bool, list[Sweep]] = {}

    def sweeps(self, forwards: bool) -> list[Sweep]:
        if forwards not in self._sweeps:
            self._sweeps[forwards] = self._planned(forwards)
        return self._sweeps[forwards]

    def _planned(self, forwards: bool) -> list[Sweep]:
        found = [
            Sweep(self._factors, *rows, self._kind, self._place, self._line, self._memory, forwards)
            for rows in self._alike
        ]
        for sweep in found:
            if not sweep.plan.is_affordable:
                raise Unaffordable(sweep.plan.price)
        return found


@dataclass
class Chain:
    """`slices[i]` holds from step `starts[i]` on. The first is step -1, which gives the belief in what has no time."""

    starts: list[int]
    slices: list[Slice]
    entries: int  # of all the clusters' beliefs
    series: int
    lines: int

    def step_work(self) -> float:
        """The products in the costliest step of any one connected part."""
        try:
            return max((sweep.plan.price.products for one in self.slices for sweep in one.sweeps(True)), default=0)
        except Unaffordable:
            return np.inf

    def initial(self) -> Floats:
        """The belief before step 0."""
        window = self._window(
            -1, -1, lambda *_: (np.zeros((1, 0), np.int32), np.ones(1)), np.zeros((self.entries, 2)), 2
        )
        self._through(window, -1, -1, forwards=True)
        return window.past[0]

    def answers(self, readings: Readings, last: int, end: int, lag: int | None) -> Floats:
        """A row of marginals for each step to `last`, given `lag` later steps or all, but none after `end`."""
        answers = np.empty((last + 1, self.lines))
        filtered = (run[:2] for run in self.filter(readings, self.initial(), 0, end)) if lag == 0 else None
        for first, some in filtered or self.smooth(readings, end, lag):
            answers[first : first + len(some)] = some[: max(last + 1 - first, 0)]
        return answers

    def filter(self, readings: Readings, belief: Floats, first: int, last: int) -> Iterator[tuple[int, Floats, Floats]]:
        """Runs of steps: the first, a row of marginals a step, and the belief after them. Memory is constant."""
        for begin, end in self._runs(first, last, self.series + self.lines):
            window = self._window(begin, end, readings, belief, 2)
            self._through(window, begin, end, forwards=True)
            belief = window.past[(end + 1) % 2]
            yield begin, window.answers, belief

    def smooth(self, readings: Readings, last: int, lag: int | None = None) -> Iterator[tuple[int, Floats]]:
        """As `filter` from step 0, but given `lag` later steps too, or all of them.

        Only the belief at the start of each run is kept, and the others are computed again when they are needed.
        """
        runs = list(self._runs(0, last, self.series + self.lines + 2 * self.entries))
        beliefs = [self.initial()]
        for begin, end in runs[:-1]:
            beliefs.append([belief for _, _, belief in self.filter(readings, beliefs[-1], begin, end)][-1])
        future = np.zeros((2, self.entries, 2))
        future[..., 0] = 1
        for (begin, end), belief in reversed(list(zip(runs, beliefs, strict=True))):
            reach = end if lag is None else min(end + lag, last)
            window = self._window(begin, reach, readings, belief, reach - begin + 2)._replace(future=future)
            self._through(window, begin, reach, forwards=True)
            if lag is None:
                self._through(window, begin, end, forwards=False)
            for step in range(begin, end + 1) if lag is not None else ():
                # A later pass writes over all but this one's earliest step.
                future[:] = 1, 0
                self._through(window, step, min(step + (lag or 0), last), forwards=False)
                if step + (lag or 0) >= last:
                    break
            yield begin, window.answers[: end - begin + 1]

    def _runs(self, first: int, last: int, numbers: int) -> Iterator[tuple[int, int]]:
        length = max(_AT_ONCE // (numbers + 1), _SHORTEST_RUN)
        return ((begin, min(begin + length - 1, last)) for begin in range(first, last + 1, length))

    def _window(self, first: int, last: int, readings: Readings, belief: Floats, kept: int) -> Window:
        past = np.zeros((kept, self.entries, 2))
        past[first % kept] = belief
        return Window(first, *readings(first, last), past, past[:0], np.full((last - first + 1, self.lines), np.nan))

    def _through(self, window: Window, first: int, last: int, forwards: bool) -> None:
        stretches = range(bisect_right(self.starts, first) - 1, bisect_right(self.starts, last))
        for i in stretches if forwards else reversed(stretches):
            end = min(last, self.starts[i + 1] - 1) if i + 1 < len(self.starts) else last
            failures = [sweep.run(window, max(first, self.starts[i]), end) for sweep in self.slices[i].sweeps(forwards)]
            if any(step is not None for step in failures):
                raise Impossible(min(step for step in failures if step is not None))
