"""A temporal theory as a chain of slices.

A *series* is a variable's nodes for one subject through time, or one node without time. One step of each stretch is
grounded, with all earlier nodes left as stubs. The belief covers each series as far back as any slice reads it.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reasoner.engine.batches import components
from reasoner.engine.factors import Factors, Relevant, sliced
from reasoner.engine.inference import Settings
from reasoner.engine.structure import ancestry
from reasoner.engine.temporal import Chain, Places, Slice
from reasoner.grounding.findings import Findings
from reasoner.grounding.grounder import Grounder
from reasoner.grounding.series import Series
from reasoner.grounding.world import key_of, split
from reasoner.model.arrays import Flags, Ints
from reasoner.model.errors import Faults, ModelError
from reasoner.model.network import Evidence

EXACT_BELIEF = 2**16
"""A connected part whose belief would have more entries than this is factored."""
CLUSTER = 2**10
STEP_WORK = 1e8
"""Smaller beliefs are factored too, while a step of some part would take more products than this: about 0.1 s."""


class _Named(NamedTuple):
    """A grounder's named nodes, with the series of each and how many steps before the slice it lies."""

    nodes: Ints
    series: Ints
    age: Ints


@dataclass
class _Step:
    """The grounding of one step. Step -1 has the nodes without time."""

    step: int
    grounder: Grounder
    evidence: Evidence
    named: _Named


class Slicer:
    """Builds the chain for some target series, given which series may have findings.

    `rows` are the findings on variables without time, and `lag` is the longest.
    `is_factored[i]` says that target i's answers are approximate.
    """

    def __init__(
        self,
        findings: Findings,
        series: Series,
        targets: Ints,
        observed: Ints,
        rows: Ints,
        last: int,
        lag: int,
        settings: Settings,
    ) -> None:
        self._findings, self._series, self._settings = findings, series, settings
        self._targets, self._observed = targets, observed
        world = findings.world
        turns = np.concatenate(
            [[0], *(world.turning_points(clock) for clock in {v.clock for v in world.theory.variables.values()})]
        )
        starts = np.unique(turns[:, None] + np.arange(lag + 1)).astype(np.int64)
        self.horizon = starts[starts > last].min(initial=2**31)  # the first step that the slices do not cover
        self._steps = [self._blank(step) for step in [-1, *starts[starts <= last].tolist()]]
        self._ground(rows)
        self._reach = np.zeros(len(series), np.int64)  # how many steps back each is read; 1 if it has no time
        for step in self._steps[1:]:
            np.maximum.at(
                self._reach, step.named.series, np.where(series.is_timed[step.named.series], step.named.age, 1)
            )
        prelude = self._steps[0]
        fixed = np.full(len(series), -1)
        fixed[prelude.named.series] = prelude.evidence.state[prelude.named.nodes]
        self._reach[(fixed >= 0) | (series.states == 1)] = 0
        for step in self._steps[1:]:
            self._add_stubs(step)
            step.evidence = Evidence().covering(step.grounder.network)
            is_fixed = fixed[step.named.series] >= 0
            step.evidence.state[step.named.nodes[is_fixed]] = fixed[step.named.series[is_fixed]]
        limit = min(EXACT_BELIEF, settings.memory / 2**12)
        while True:
            cluster, is_factored = self._clusters(limit)
            self.chain, self.is_factored = self._chain(cluster), is_factored[targets]
            if settings.exact or limit <= CLUSTER or self.chain.step_work() <= STEP_WORK:
                break
            limit /= 4

    def _blank(self, step: int) -> _Step:
        grounder = Grounder(self._findings.world, None, self._settings, may_guess=False)
        grounder.since = step if step >= 0 else None
        return _Step(step, grounder, Evidence(), _Named(*np.empty((3, 0), np.int64)))

    def _ground(self, rows: Ints) -> None:
        """Ground every series at each step. Their stubs are further series, until there are no more."""
        series, done, faults = self._series, 0, Faults()
        while done < len(series):
            fresh, done = np.arange(done, len(series)), len(series)
            for step in self._steps:
                self._demand(step, fresh[series.is_timed[fresh] == (step.step >= 0)], max(step.step, 0))
                step.grounder.build(Evidence(), faults)
                faults.raise_any()
                self._survey(step)
        prelude = self._steps[0]
        nodes = np.empty(len(rows), np.int64)
        for variable, same, keys in self._findings.by_variable(rows):
            nodes[same] = prelude.grounder.nodes(variable, keys, lambda _, why: ModelError(why))
        prelude.evidence = Evidence().covering(prelude.grounder.network)
        self._findings.apply(rows, nodes, prelude.evidence, faults)
        faults.raise_any()

    def _demand(self, step: _Step, wanted: Ints, at: int) -> None:
        series = self._series
        for variable, some in series.by_variable(wanted[series.exists(wanted, at)]):
            step.grounder.nodes(variable, key_of(series.subjects[some], at), lambda _, why: ModelError(why))

    def _survey(self, step: _Step) -> None:
        parts = [np.empty((3, 0), np.int64)]
        for variable, nodes, keys in step.grounder.identify_all(np.arange(len(step.grounder.network))):
            subjects, steps = split(keys)
            parts.append(
                np.array([nodes, self._series.number(variable, subjects), (step.step - steps) * variable.timed])
            )
        step.named = _Named(*np.hstack(parts))

    def _add_stubs(self, step: _Step) -> None:
        """What the belief holds must pass through a slice even if that one does not read it."""
        is_timed = self._series.is_timed
        self._demand(step, np.flatnonzero((self._reach > 0) & ~is_timed), 0)
        for age in range(1, min(self._reach.max(initial=0), step.step) + 1):
            self._demand(step, np.flatnonzero((self._reach >= age) & is_timed), step.step - age)
        self._survey(step)

    def _factors(self, step: _Step, seeds: Ints) -> Factors:
        network, named = step.grounder.network, step.named
        variables = np.sort(ancestry(network, seeds))
        is_stub = (named.age > 0) | (~self._series.is_timed[named.series] & (step.step >= 0))
        return sliced(network, step.evidence, Relevant(variables, ~np.isin(variables, named.nodes[is_stub])))

    def _clusters(self, limit: float) -> tuple[Ints, Flags]:
        """Each series' cluster, and whether its part of the model had to be factored."""
        series, count = self._series, len(self._series)
        matters = (self._reach > 0) | np.isin(np.arange(count), self._observed) | ~series.is_timed
        part = self._parts(matters)
        bits = np.log2(series.states) * self._reach
        is_factored = (np.bincount(part, bits) > np.log2(limit))[part]
        cluster = part.copy()
        # An entity's own variables depend on each other most, so they stay together as far as there is room.
        split_up = np.flatnonzero(is_factored & (bits > 0))
        number, room, owner = count, 0.0, -1
        for one in split_up[np.argsort(series.owners[split_up], kind="stable")].tolist():
            if series.owners[one] != owner or bits[one] > room:
                number, room, owner = number + 1, np.log2(min(CLUSTER, limit)), series.owners[one]
            cluster[one], room = number, room - bits[one]
        if is_factored.any():
            wider = self.independent_parts()
            is_factored = np.isin(wider, wider[is_factored])
        return cluster, is_factored

    def independent_parts(self) -> Ints:
        """A number for each series, which is the same for all that depend on each other."""
        return self._parts(np.ones(len(self._series), bool))

    def _parts(self, matters: Flags) -> Ints:
        """Which series the ancestors of those that matter connect, at any step."""
        count, scopes, arities = len(self._series), [], []
        for step in self._steps:
            factors = self._factors(step, step.named.nodes[matters[step.named.series]])
            number = count + np.arange(len(factors.variables))
            is_free = np.isin(step.named.nodes, factors.variables)
            number[factors.variables.searchsorted(step.named.nodes[is_free])] = step.named.series[is_free]
            scopes.append(number[factors.scope])
            arities.append(np.diff(factors.start))
            count += len(number)
        start = np.append(0, np.cumsum(np.concatenate(arities))).astype(np.int32)
        return components(count, start, np.concatenate(scopes).astype(np.int32))[0][: len(self._series)]

    def _chain(self, cluster: Ints) -> Chain:
        series, (_, cluster) = self._series, np.unique(cluster, return_inverse=True)
        sizes = np.exp2(np.bincount(cluster, np.log2(series.states) * self._reach)).round().astype(np.int64)
        sizes[sizes == 1] = 0
        start = (np.cumsum(sizes) - sizes)[cluster]
        column, line = np.full((2, len(series)), -1)
        column[self._observed] = np.arange(len(self._observed))
        line[self._targets] = np.cumsum(series.states[self._targets]) - series.states[self._targets]
        slices = [self._slice(step, start, column, line) for step in self._steps]
        lines = int(series.states[self._targets].sum())
        return Chain([step.step for step in self._steps], slices, int(sizes.sum()), len(self._observed), lines)

    def _slice(self, step: _Step, start: Ints, column: Ints, line: Ints) -> Slice:
        factors = self._factors(step, step.named.nodes)
        nodes, series, age = (part[step.evidence.state[step.named.nodes] < 0] for part in step.named)
        is_timed, held = self._series.is_timed[series], self._reach[series]

        def where(chosen: Flags, at: Ints) -> Places:
            rows = np.flatnonzero(chosen)
            rows = rows[np.lexsort((age[rows], series[rows], at[series[rows]]))]
            return Places(factors.variables.searchsorted(nodes[rows]), at[series[rows]])

        is_now = is_timed & (age == 0)
        past = where(np.where(is_timed, age > 0, step.step >= 0) & (held > 0), start)
        readings, targets = where(is_now & (column[series] >= 0), column), where(is_now & (line[series] >= 0), line)
        return Slice(factors, readings, targets, past, where(age < held, start), self._settings.memory)
