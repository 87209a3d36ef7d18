"""Exact posteriors on a flat network, and whether evidence is possible at all."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reasoner.engine.batches import batches
from reasoner.engine.factors import Relevant, relevant, sliced
from reasoner.engine.plan import MEMORY, WORK, Plan, Price
from reasoner.engine.structure import finds_witness
from reasoner.model.arrays import Floats, Ints
from reasoner.model.errors import TooLargeError, listing
from reasoner.model.network import SOFT, Evidence, FlatNetwork

_PLANNING = 2000
"""Planning for one factor takes about as long as this many products."""
_CONFLICT_TRIALS = 300


@dataclass(frozen=True)
class Marginals:
    """Posteriors end to end: that of target i starts at `start[i]`."""

    values: Floats
    start: Ints

    def matrix(self, targets: Ints, states: int) -> Floats:
        return self.values[self.start[targets][:, None] + np.arange(states)]


class _Job:
    """Priced plans for some targets."""

    def __init__(self, engine: "Engine", evidence: Evidence, needed: Relevant, targets: Ints) -> None:
        factors, pool = sliced(engine.network, evidence, needed)
        self.network, self.weights = engine.network, pool[len(engine.network.pool) :].copy()
        self.batches = batches(factors, np.isin(factors.variables, targets))
        self.plans = [Plan(batch.factors, batch.targets, batch.varies, engine.memory) for batch in self.batches]
        self.planning = _PLANNING * (sum(len(batch.factors) for batch in self.batches) + 200)
        self.products = 0.0
        self.refusal: tuple[Price, Ints] | None = None
        for batch, plan in zip(self.batches, self.plans, strict=True):
            self.products += plan.price.products * len(batch.answers)
            if not plan.price.within(engine.memory):
                self.products, self.refusal = np.inf, (plan.price, batch.factors.variables[plan.price.widest])

    def run(self) -> list[tuple[Ints, Floats, Floats]]:
        """For each batch: the variables answered, their marginals and the log evidence."""
        pool = self.network.pool.followed_by(self.weights, len(self.weights))
        return [
            (batch.answers, *plan.run(pool, batch.factors.offset, batch.by_row, batch.factors.floor))
            for batch, plan in zip(self.batches, self.plans, strict=True)
        ]


@dataclass
class Engine:
    """Inference on one network. `name` describes a variable for messages, or gives None for an auxiliary one."""

    network: FlatNetwork
    name: Callable[[int], str | None]
    memory: float = MEMORY

    def marginals(self, evidence: Evidence, targets: Ints) -> Marginals:
        """P(target | evidence) for each target. The evidence must be possible."""
        variables, place = np.unique(targets, return_inverse=True)
        states = self.network.cardinality.values[variables]
        start = np.cumsum(states) - states
        values, seen = np.zeros(states.sum()), evidence.state[variables]
        values[(start + seen)[seen >= 0]] = 1.0
        for job in self._cheapest(evidence, variables[seen < 0], np.inf) if (seen < 0).any() else []:
            for answers, marginals, _ in job.run():
                at = np.searchsorted(variables, answers)
                widths = states[at[0]]
                first = np.repeat(start[at] - (np.cumsum(widths) - widths), widths, axis=1)
                values[first + np.arange(marginals.shape[1])] = marginals
        return Marginals(values, start[place])

    def _cheapest(self, evidence: Evidence, targets: Ints, budget: float) -> list[_Job]:
        """Jobs that answer the targets within a budget of products, or none.

        Targets that share causes can couple them in one plan though each is cheap alone. Then they are dealt into
        halves, for as long as that pays.
        """
        whole = _Job(self, evidence, relevant(self.network, evidence, targets), targets)
        budget = min(budget, whole.products)
        if len(targets) > 1 and budget > 4 * whole.planning:
            first = self._cheapest(evidence, targets[::2], budget / 2 - whole.planning)
            second = first and self._cheapest(evidence, targets[1::2], budget / 2 - whole.planning)
            if second:
                return first + second
        if whole.refusal and budget == np.inf:
            raise self._too_large(*whole.refusal)
        return [whole] if whole.products <= budget else []

    def possible(self, evidence: Evidence, changed: Ints) -> bool:
        """Whether the evidence has a probability above zero, given that it had before these variables changed."""
        needed = relevant(self.network, evidence, changed, zeros_only=True)
        is_unconstrained = not needed.needs_table.any() and not (evidence.role[needed.variables] & SOFT).any()
        if is_unconstrained or finds_witness(self.network, evidence, needed):
            return True
        job = _Job(self, evidence, needed, changed[:0])
        if job.refusal:
            raise self._too_large(*job.refusal)
        return all((log_evidence > -np.inf).all() for _, _, log_evidence in job.run())

    def conflict(self, evidence: Evidence, changed: Ints) -> Ints:
        """A small set of the variables whose evidence, which is impossible, is impossible alone."""
        known = ((evidence.state >= 0) & (self.network.cardinality.values > 1)) | (evidence.role & SOFT > 0)
        near = relevant(self.network, evidence, changed, zeros_only=True).variables
        suspects = near[known[near]]
        blank = evidence.covering(self.network)
        blank.forget(np.flatnonzero(known))
        trials, chunk = 0, len(suspects)
        while chunk > 1 and trials < _CONFLICT_TRIALS:
            chunk, at = (chunk + 1) // 2, 0
            while at < len(suspects) and trials < _CONFLICT_TRIALS:
                kept = np.delete(suspects, slice(at, at + chunk))
                trial = blank.covering(self.network)
                trial.state[kept], trial.role[kept] = evidence.state[kept], evidence.role[kept]
                trials += 1 + len(kept) // 1000
                try:
                    needed = self.possible(trial, kept)
                except TooLargeError:
                    needed = True
                suspects, at = (suspects, at + chunk) if needed else (kept, at)
        return suspects

    def _too_large(self, price: Price, widest: Ints) -> TooLargeError:
        names = dict.fromkeys(filter(None, (self.name(self._owner(variable)) for variable in widest[:50].tolist())))
        if WORK < price.products < np.inf:
            need = f"{price.products:.1g} multiplications, and the limit is {WORK:.1g}"
        else:
            entries = np.log10(self.network.cardinality.values[widest]).sum()
            amount = (
                f"{price.memory / 2**20:,.0f} MiB" if price.memory < np.inf else f"a table of 10^{entries:.0f} entries"
            )
            need = f"{amount}, and the memory limit is {self.memory / 2**20:,.6g} MiB"
        return TooLargeError(
            f"the exact plan is too large: it needs {need}. It couples {len(widest)} variables, around "
            f"{listing(names, most=5)}. Observe some of them, loosen their links, or raise the memory limit"
        )

    def _owner(self, variable: int) -> int:
        """The named variable that an auxiliary one serves."""
        first_out, _ = self.network.arcs_out()
        while self.name(variable) is None and first_out[variable] >= 0:
            variable = int(self.network.child.values[first_out[variable]])
        return variable
