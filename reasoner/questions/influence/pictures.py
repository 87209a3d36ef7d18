"""What the pictures of an answer show."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from reasoner.exchange import comparison, influences
from reasoner.exchange.chart import COLOURS, Panel, draw_chart
from reasoner.model.errors import QueryError
from reasoner.questions.influence.net import Event
from reasoner.questions.influence.plans import Plan

if TYPE_CHECKING:
    from reasoner.questions.influence.courses import Courses

MOST_PLANS, MOST_PANELS = 12, 12


def _net(courses: "Courses", format: str) -> bytes:
    problem, chances, best = courses.problem, courses.profiles(), courses.best

    def shown(event: Event) -> influences.Event:
        remarks = [f"utility {problem.utilities[event]:g}"] if not problem.goal and event in problem.utilities else []
        if event in problem.actions:
            remarks += [f"cost {event.cost:,.6g}"] * bool(event.cost)
            remarks += [f"from step {best.starts[event.name]}"] if best.starts and event.name in best.starts else []
            return influences.Event(event.name, "taken" if event.name in best.actions else "not taken", None, remarks)
        remarks += ["observed"] * (problem.observed(event, problem.steps[-1]) is not None)
        role: influences.Role = "effect" if event in problem.net.effects else "uncertain"
        return influences.Event(
            event.name, "valued" if event in problem.utilities else role, chances[event.name][-1], remarks
        )

    at = {event: i for i, event in enumerate(problem.net.events)}
    is_timed = courses.deadline is not None
    arcs = [influences.Influence(at[a.cause], at[a.effect], a.h, a.g, a.delay * is_timed) for a in problem.net.arcs]
    kind = "sampled" if courses.error else "exact"
    note = f"Bars are {kind} probabilities under that plan{courses.when}. {courses.verdict}"
    return influences.draw_net(list(map(shown, at)), arcs, format, "The influence net, under the best plan found", note)


def _scale(courses: "Courses", plans: list[Plan]) -> comparison.Scale:
    from matplotlib.ticker import MaxNLocator

    if courses.goal:
        return comparison.Scale(courses.measure, 0, 1, courses.threshold)
    values = [0.0, courses.threshold or 0.0, *(plan.value for plan in plans)]
    ticks = MaxNLocator(4).tick_values(min(values), max(values) or float(not any(values)))
    return comparison.Scale(courses.measure, float(ticks[0]), float(ticks[-1]), courses.threshold)


def _option(courses: "Courses", plan: Plan, title: str) -> comparison.Option:
    marks = {name: str(plan.starts[name]) if plan.starts else "●" for name in plan.actions}
    return comparison.Option(
        title, plan.value, plan.cost, marks, bool(plan.fault) or courses.is_feasible(plan) is False
    )


def _plans(courses: "Courses", format: str) -> bytes:
    others = [*((plan.name, plan) for plan in courses.given[: MOST_PLANS // 2]), *_idle(courses)]
    ranked = [(f"rank {rank}", plan) for rank, plan in enumerate(courses.ranked[: MOST_PLANS - len(others)], 1)]
    options = [_option(courses, plan, title) for title, plan in ranked + others]
    note = "A number is the step at which an action starts. " * (courses.deadline is not None)
    note += f"A grey plan misses the threshold or breaks a rule. {courses.verdict}"
    scale = _scale(courses, [plan for _, plan in ranked + others])
    return comparison.draw_plans(options, courses.actions, scale, format, "Plans side by side", note)


def _idle(courses: "Courses") -> list[tuple[str, Plan]]:
    return [("nothing more" if courses.idle.actions else "no action", courses.idle)] if courses.idle else []


def _front(courses: "Courses", format: str) -> bytes:
    if not courses.front:
        raise QueryError("the front was not asked for. Ask with front=True")
    options = [_option(courses, plan, str(plan)) for plan in courses.front]
    note = (
        "The front is proved." if "front" in courses.settled else "The front is not proved: there may be better plans."
    )
    return comparison.draw_front(options, _scale(courses, courses.front), format, "The best plan for each cost", note)


def _profiles(courses: "Courses", format: str) -> bytes:
    problem = courses.problem
    if courses.deadline is None:
        raise QueryError("profiles are through time, so they need a deadline")
    plans = [("best plan", courses.best), *_idle(courses), *((plan.name, plan) for plan in courses.given)]
    profiles = {title: courses.profiles(plan) for title, plan in plans[: len(COLOURS)]}
    effects = [event for event in problem.net.events if event in problem.net.effects and event not in problem.actions]
    effects.sort(key=lambda event: event not in problem.utilities)
    panels = []
    for event in effects[:MOST_PANELS]:
        curves = {title: np.array(chances[event.name]) for title, chances in profiles.items()}
        wanted = {"best plan": courses.threshold} if event is problem.goal and courses.threshold else {}
        panels.append(Panel(event.name, 0, curves, [], np.full(len(problem.steps), -1), 0, wanted))
    alone = len(panels) % 2
    rows = [*([panel] for panel in panels[:alone]), *(panels[i : i + 2] for i in range(alone, len(panels), 2))]
    note = f"The best plan found is {courses.best}. {courses.verdict}"
    note += f" {len(effects) - MOST_PANELS:,} more effects are not shown." * (len(effects) > MOST_PANELS)
    return draw_chart(rows, format, "The probability of each effect", "Time is in steps.", note)


KINDS: "dict[str, Callable[[Courses, str], bytes]]" = {
    "net": _net,
    "plans": _plans,
    "profiles": _profiles,
    "front": _front,
}
