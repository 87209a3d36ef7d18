"""What the findings did to an answer, whether they conflict, and what is worth observing next."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reasoner.engine.factors import relevant
from reasoner.engine.gradients import gradient
from reasoner.engine.inference import Engine
from reasoner.model.arrays import Floats, Ints, ranges
from reasoner.model.directory import Directory
from reasoner.model.errors import TooLargeError
from reasoner.model.network import CUT, SOFT, Evidence

ONE_BY_ONE = 300
"""The most findings that are retracted one at a time, where they cannot all be at once."""


class Impact(NamedTuple):
    """P(the explained state) without this finding and with it alone, and its own chance given all the others."""

    variable: str
    finding: str
    change: float
    without: float
    alone: float
    chance: float


class Worth(NamedTuple):
    """The mutual information between an unobserved variable and the target, and its share of the target's entropy."""

    variable: str
    label: str
    bits: float
    share: float


@dataclass(frozen=True)
class Focus:
    """One state of one variable, under some evidence."""

    engine: Engine
    directory: Directory
    evidence: Evidence
    target: int
    state: int

    def posterior(self, evidence: Evidence | None = None) -> Floats:
        return self.engine.marginals(evidence or self.evidence, np.array([self.target])).values

    def copy(self) -> Evidence:
        return self.evidence.covering(self.engine.network)

    def tilted(self, evidence: Evidence) -> Evidence:
        """With the other states halved, the evidence is (1 + P(state)) / 2 times as likely: never impossible."""
        tilted = evidence.covering(self.engine.network)
        tilted.weigh(self.target, np.where(np.arange(len(self.directory[self.target].states)) == self.state, 1.0, 0.5))
        return tilted

    @property
    def findings(self) -> Ints:
        """The named variables with a finding. An intervention is not one."""
        named = np.array(sorted(self.directory), np.int64)
        role, is_seen = self.evidence.role[named], self.evidence.state[named] >= 0
        is_seen &= self.engine.network.cardinality.values[named] > 1
        return named[(is_seen | (role & SOFT > 0)) & (role & CUT == 0)]

    def weights(self, variable: int) -> Floats:
        """A finding as a likelihood with a maximum of 1."""
        state = self.evidence.state[variable]
        return np.eye(len(self.directory[variable].states))[state] if state >= 0 else self.evidence.weights(variable)

    def describe(self, variable: int) -> str:
        entry, state = self.directory[variable], self.evidence.state[variable]
        if state >= 0:
            return f"{entry.label} is {entry.state_labels[state]}"
        return f"{entry.label} leans to {entry.state_labels[int(self.weights(variable).argmax())]}"


def impacts(focus: Focus, answer: float) -> tuple[float, list[Impact], float]:
    """P(state) with no findings; each finding's impact, largest first; and the findings' conflict in bits.

    Conflict is log₂ of Π P(finding) / P(all findings), after Jensen et al. (1991). Findings that a model explains
    together make each other more likely, so it is above 0 only where they pull apart.
    """
    findings, blank = focus.findings, focus.copy()
    blank.forget(findings)
    prior = float(focus.posterior(blank)[focus.state])
    if not len(findings):
        return prior, [], 0.0
    weights = [focus.weights(variable) for variable in findings.tolist()]

    def chances(evidence: Evidence) -> Floats:
        found = focus.engine.marginals(evidence, findings)
        return np.add.reduceat(found.values * np.concatenate(weights), found.start)

    apart, merged = chances(blank), blank.covering(focus.engine.network)
    for variable, likelihood in zip(findings.tolist(), weights, strict=True):
        if focus.evidence.state[variable] >= 0:
            merged.state[variable] = focus.evidence.state[variable]
        else:
            merged.weigh(variable, likelihood)
    conflict = (np.log(apart).sum() - focus.engine.log_evidence(merged)[0]) / np.log(2)
    alone = np.zeros(len(findings))
    if prior > 0:
        given = blank.covering(focus.engine.network)
        given.state[focus.target] = focus.state
        alone = np.minimum(prior * chances(given) / apart, 1)
    try:
        without, expected = _retracted_together(focus, blank, weights, answer)
    except TooLargeError:
        without, expected = _retracted_in_turn(focus, weights)
    found = [
        Impact(focus.directory[v].name, focus.describe(v), answer - p, p, own, chance)
        for v, p, own, chance in zip(
            findings.tolist(), without.tolist(), alone.tolist(), expected.tolist(), strict=True
        )
    ]
    return prior, sorted(found, key=lambda one: (-round(abs(one.change), 12), -abs(one.alone - prior))), float(conflict)


def _retracted_together(focus: Focus, blank: Evidence, weights: list[Floats], answer: float) -> tuple[Floats, Floats]:
    """As a likelihood, a finding has derivatives that sum to P(the others) / P(all), so two sweeps retract each."""
    network, findings, soft = focus.engine.network, focus.findings, blank.covering(focus.engine.network)
    for variable, likelihood in zip(findings.tolist(), weights, strict=True):
        soft.weigh(variable, likelihood)
    sums = []
    for evidence in (soft, focus.tilted(soft)):
        needed = relevant(network, evidence, np.append(findings, focus.target))
        weighed = needed.variables[evidence.role[needed.variables] & SOFT > 0]
        lengths = network.cardinality.values[weighed] * [len(evidence.likelihoods[v]) for v in weighed.tolist()]
        starts = len(network.pool) + (np.cumsum(lengths) - lengths)[weighed.searchsorted(findings)]
        finding, entries = ranges(starts, network.cardinality.values[findings])
        sums.append(np.bincount(finding, gradient(focus.engine, evidence, needed)[entries]))
    return np.clip(sums[1] / sums[0] * (1 + answer) - 1, 0, 1), 1 / sums[0]


def _retracted_in_turn(focus: Focus, weights: list[Floats]) -> tuple[Floats, Floats]:
    """For findings that keep the plan small only while they stay observed."""
    if len(weights) > ONE_BY_ONE:
        raise TooLargeError(
            f"the {len(weights):,} findings are too entangled to weigh together, and the limit for weighing them one "
            f"at a time is {ONE_BY_ONE}. Raise the memory limit"
        )
    rows = []
    for variable, likelihood in zip(focus.findings.tolist(), weights, strict=True):
        evidence = focus.copy()
        evidence.forget(np.array([variable]))
        own = focus.engine.marginals(evidence, np.array([variable])).values
        rows.append((focus.posterior(evidence)[focus.state], own @ likelihood))
    without, expected = np.array(rows).T
    return without, expected


def worth_observing(focus: Focus, posterior: Floats, candidates: Ints) -> list[Worth]:
    """The unobserved candidates that would tell something about the target, the most telling first."""
    evidence, states = focus.evidence, np.flatnonzero(posterior > 1e-15)
    candidates = candidates[(evidence.state[candidates] < 0) & (candidates != focus.target)]
    if len(states) < 2 or not len(candidates):
        return []
    given = []
    for state in states:
        supposed = focus.copy()
        supposed.state[focus.target] = state
        given.append(focus.engine.marginals(supposed, candidates))
    conditional = np.array([marginals.values for marginals in given])
    joint = posterior[states, None] * conditional
    ratio = np.divide(conditional, joint.sum(axis=0), out=np.ones_like(joint), where=joint > 0)
    bits = np.add.reduceat((joint * np.log2(ratio)).sum(axis=0), given[0].start)
    entropy = -(posterior[states] * np.log2(posterior[states])).sum()
    entries = ((focus.directory[candidates[i]], float(bits[i])) for i in np.argsort(-bits.round(12), kind="stable"))
    return [Worth(entry.name, entry.label, gain, min(gain / entropy, 1.0)) for entry, gain in entries if gain > 1e-12]
