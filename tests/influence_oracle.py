"""Random influence nets, and their answers by plain enumeration. This shares no code with the product."""

import itertools
import math
import random
from dataclasses import dataclass, field

import pandas as pd


def cast(baseline, strengths):
    """The rule as Chang et al. state it, with promoting and inhibiting influence."""
    promoting = 1 - math.prod(1 - s for s in strengths if s > 0)
    inhibiting = 1 - math.prod(1 + s for s in strengths if s < 0)
    if promoting > inhibiting:
        return baseline + (1 - baseline) * (promoting - inhibiting) / (1 - inhibiting)
    if inhibiting > promoting:
        return baseline - baseline * (inhibiting - promoting) / (1 - promoting)
    return baseline


@dataclass
class Case:
    """Effects are in causal order within a step. A finding is a likelihood (false, true) on (event, step)."""

    actions: list
    roots: list
    effects: list
    arcs: list
    baselines: dict
    utilities: dict
    costs: dict = field(default_factory=dict)
    excludes: list = field(default_factory=list)
    requires: list = field(default_factory=list)
    earliest: dict = field(default_factory=dict)
    findings: dict = field(default_factory=dict)
    budget: float | None = None
    deadline: int | None = None

    def tables(self):
        rows = [
            {
                "event": name,
                "kind": "action" if name in self.actions else "uncertain" if name in self.roots else "effect",
                "baseline": self.baselines.get(name),
                "cost": self.costs.get(name),
                "utility": self.utilities.get(name),
                "earliest": self.earliest.get(name),
                "excludes": "; ".join(b for a, b in self.excludes if a == name),
                "requires": "; ".join(b for a, b in self.requires if a == name),
            }
            for name in self.actions + self.roots + self.effects
        ]
        return [pd.DataFrame(self.arcs, columns=["cause", "effect", "h", "g", "delay"]), pd.DataFrame(rows)]

    def stated_findings(self):
        return {
            name if self.deadline is None else f"{name}@{step}": dict(zip((False, True), weights, strict=True))
            if all(weights)
            else bool(weights[1])
            for (name, step), weights in self.findings.items()
        }

    def chances(self, starts):
        """P(event at step | findings, do(starts)) for every event and step, or None if the findings cannot be."""
        steps = range((self.deadline or 0) + 1)
        worlds = [({(a, t): starts.get(a, math.inf) <= t for a in self.actions for t in steps}, 1.0)]
        for name, step in [*((root, 0) for root in self.roots), *((e, t) for t in steps for e in self.effects)]:
            arcs = [(c, h, g, step - d) for c, e, h, g, d in self.arcs if e == name and d <= step]
            held = steps if name in self.roots else [step]
            grown = []
            for world, weight in worlds:
                chance = cast(self.baselines[name], [h if world[c, t] else g for c, h, g, t in arcs])
                for state, share in ((False, 1 - chance), (True, chance)):
                    for t in held:
                        share *= self.findings.get((name, t), (1, 1))[state]
                    if share > 1e-15:
                        grown.append((world | {(name, t): state for t in held}, weight * share))
            worlds = grown
        total = sum(weight for _, weight in worlds)
        return {node: sum(w for world, w in worlds if world[node]) / total for node in worlds[0][0]} if worlds else None

    def value(self, starts):
        chances = self.chances(starts)
        return chances and sum(u * chances[name, self.deadline or 0] for name, u in self.utilities.items())

    def cost(self, starts):
        return sum(self.costs.get(action, 0) for action in starts)

    def allows(self, starts):
        return (
            (self.budget is None or self.cost(starts) <= self.budget)
            and not any(a in starts and b in starts for a, b in self.excludes)
            and all(starts.get(b, math.inf) <= starts[a] for a, b in self.requires if a in starts)
            and all(step >= self.earliest.get(action, 0) for action, step in starts.items())
        )

    def plans(self):
        """Every allowed plan that the findings permit, as (value, cost, starts), best first."""
        options = itertools.product([None, *range((self.deadline or 0) + 1)], repeat=len(self.actions))
        every = (
            {a: step for a, step in zip(self.actions, steps, strict=True) if step is not None} for steps in options
        )
        valued = [(self.value(starts), self.cost(starts), starts) for starts in every if self.allows(starts)]
        return sorted((plan for plan in valued if plan[0] is not None), key=lambda plan: -plan[0])


def random_case(seed, is_timed=False):
    rng = random.Random(seed)
    sizes = (
        (rng.randint(2, 3), rng.randint(0, 1), 2)
        if is_timed
        else (rng.randint(3, 6), rng.randint(0, 2), rng.randint(2, 4))
    )
    actions, roots, effects = ([f"{letter}{i}" for i in range(size)] for letter, size in zip("are", sizes, strict=True))
    deadline, extremes = rng.randint(1, 2) if is_timed else None, [0, 1, -1] if rng.random() < 0.3 else [0]

    def strength():
        return rng.choice(extremes) if rng.random() < 0.25 else round(rng.uniform(-0.95, 0.95), 2)

    links = {(cause, rng.choice(effects), 0) for cause in actions + roots}
    for i, effect in enumerate(effects):
        above = actions + roots + 2 * effects[:i]
        links |= {(rng.choice(above), effect, rng.randint(0, is_timed)) for _ in range(3)}
        links |= {(rng.choice(effects), effect, rng.randint(1, 2))} if is_timed else set()
    arcs = [(cause, effect, strength(), strength(), delay) for cause, effect, delay in sorted(links)]
    baselines = {name: round(rng.uniform(0.05, 0.95), 2) for name in roots + effects}
    valued = rng.sample(actions[:1] + roots + effects[:-1], 2) if rng.random() < 0.4 else []
    utilities = {name: rng.choice([-7, -2, 1, 3]) for name in valued} | {effects[-1]: 5 if valued else 1}
    case = Case(actions, roots, effects, arcs, baselines, utilities, deadline=deadline)
    case.costs = {action: rng.randint(0, 5) for action in actions}
    case.budget = rng.choice([None, rng.randint(2, 9)])
    case.excludes, case.requires = ([rng.sample(actions, 2) for _ in range(rng.randint(0, 1))] for _ in range(2))
    case.earliest = {actions[0]: 1} if is_timed and rng.random() < 0.3 else {}
    for name in rng.sample(roots + effects, rng.choice([0, 0, 1, 2])):
        case.findings[name, rng.randint(0, deadline or 0)] = rng.choice([(0, 1), (1, 0), (0.2, 0.9)])
    return case
