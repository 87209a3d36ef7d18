"""Plans that together answer some targets, ready to run on any rows of evidence."""

import numpy as np
from numba import njit

from reasoner.engine.batches import Batch, batches
from reasoner.engine.factors import Relevant, relevant, sliced
from reasoner.engine.plan import ONE_ROW, WORK, Plan, Price, results_for
from reasoner.model.arrays import Array, Floats, Ints, ranges
from reasoner.model.network import Evidence, FlatNetwork

_PLANNING = 2000
"""Planning for one factor takes about as long as this many products."""


class Job:
    """Priced plans for some needed factors. `products` is for one row, and is infinite if there is a `refusal`."""

    def __init__(
        self,
        network: FlatNetwork,
        evidence: Evidence,
        needed: Relevant,
        targets: Ints,
        memory: float,
        rows: int = 1,
        uses: int = 1,
    ) -> None:
        factors = sliced(network, evidence, needed)
        is_target = np.zeros(len(factors.variables), bool)
        is_target[factors.variables.searchsorted(targets)] = True
        self.log_scale, self.products, self.planning = factors.log_scale, 0.0, 200 * _PLANNING
        self.refusal: Price | None = None
        self.parts: list[tuple[Batch, Plan]] = []
        for batch in batches(factors, is_target):
            copies = 1 if batch.codes is None else batch.codes.shape[1]
            plan = Plan(batch.factors, batch.targets, memory, rows if batch.codes is None else copies, uses=uses)
            self.parts.append((batch, plan))
            self.planning += _PLANNING * len(batch.factors)
            self.products += plan.price.products * copies
            if not plan.is_affordable:
                self.products, self.refusal = np.inf, plan.price


class Circuit:
    """The results have a column for each row: the posterior of `targets[i]` from line `start[i]`, and last the log
    probability of the evidence that was needed. The targets are distinct and ascending.

    `checked` are findings that have not been shown possible. A row in which they are not gets the logarithm -inf.
    """

    def __init__(
        self,
        network: FlatNetwork,
        evidence: Evidence,
        targets: Ints,
        memory: float,
        rows: int = 1,
        checked: Ints | None = None,
        uses: int = 1,
    ) -> None:
        self._network, self._evidence, self._memory, self._rows = network, evidence, memory, rows
        self.targets, states = targets, network.cardinality.values[targets]
        ends = states.cumsum()
        self.start, self.lines = ends - states, int(ends[-1]) if len(ends) else 0
        is_free = evidence.state[targets] < 0
        needed = relevant(network, evidence, targets[is_free])
        if checked is not None and len(targets) < len(network) - 1:
            needed = needed.union(relevant(network, evidence, checked, zeros_only=True), len(network))
        elif checked is not None:
            needed = relevant(network, evidence, targets)
        whole = Job(network, evidence, needed, targets[is_free], memory, rows, uses)
        self.planning, self.columns = whole.planning, evidence.columns
        self.jobs = self._cheapest(whole, targets[is_free], 4 * WORK)
        if checked is not None and self.jobs and self.jobs != [whole]:
            self.jobs.append(
                Job(network, evidence, relevant(network, evidence, checked, True), targets[:0], memory, rows)
            )
        self.refusal = self.jobs[-1].refusal if self.jobs else whole.refusal or Price(whole.products, 0, targets[:0])
        self.products = sum(job.products for job in self.jobs) if self.refusal is None else np.inf
        self._parts = [
            (
                batch,
                plan,
                self.start[
                    targets.searchsorted(
                        batch.factors.variables[batch.targets] if batch.answers is None else batch.answers
                    )
                ],
            )
            for job in self.jobs
            for batch, plan in job.parts
        ]

        # The kernels do not write the targets that are observed.
        seen, column = (~is_free).nonzero()[0], np.full(len(network), -1)
        column[evidence.columns] = np.arange(len(evidence.columns))
        self._seen = (self.start[seen], states[seen], evidence.state[targets[seen]], column[targets[seen]])

    def _cheapest(self, whole: Job, targets: Ints, budget: float) -> list[Job]:
        """Jobs that answer the targets within a budget of products, or none.

        Targets that share causes can couple them in one plan though each is cheap alone. Then they are dealt into
        halves, for as long as that pays.
        """
        limit = min(budget, whole.products)
        if len(targets) > 1 and limit > 8 * whole.planning:
            # Where the whole is affordable, halves must each be clearly cheaper, which ends a vain search early.
            share = limit - whole.planning if whole.refusal else limit / 2 - whole.planning / self._rows
            first = self._half(targets[::2], share)
            second = first and self._half(
                targets[1::2], share - sum(job.products for job in first) * bool(whole.refusal)
            )
            if second:
                return first + second
        return [whole] if whole.products <= budget else []

    def _half(self, targets: Ints, budget: float) -> list[Job]:
        needed = relevant(self._network, self._evidence, targets)
        return self._cheapest(
            Job(self._network, self._evidence, needed, targets, self._memory, self._rows), targets, budget
        )

    def run(self, codes: Ints = ONE_ROW) -> Floats:
        rows = codes.shape[1]
        results = results_for(self.lines, rows)
        if len(self._seen[0]):
            _write_seen(*self._seen, codes, results)
        batch, plan, lines = self._parts[0]
        if len(self._parts) == 1 and batch.codes is None:
            plan.run(codes, lines, results)
            return results[:, :rows]
        log_evidence = np.zeros(rows)
        for batch, plan, lines in self._parts:
            if batch.codes is None:
                plan.run(codes, lines, results)
                log_evidence += results[-1, :rows]
            else:
                answers = plan.answers(batch.codes)
                target, state = ranges(np.zeros_like(plan.sizes), plan.sizes)
                results[lines[target] + state[:, None]] = answers[:-1, :, None]
                log_evidence += answers[-1].sum()
        results[-1, :rows] = log_evidence
        return results[:, :rows]


@njit(cache=True, nogil=True)
def _write_seen(start: Array, states: Array, fixed: Array, column: Array, codes: Array, results: Array) -> None:
    for target in range(len(start)):
        for state in range(states[target]):
            for row in range(codes.shape[1]):
                results[start[target] + state, row] = state == (
                    codes[column[target], row] if column[target] >= 0 else fixed[target]
                )
