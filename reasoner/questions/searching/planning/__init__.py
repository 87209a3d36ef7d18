"""Search plans, on arrays alone: the detection law, bounds, patterns and free paths."""

from reasoner.questions.searching.planning.detection import miss_factors, success_curve
from reasoner.questions.searching.planning.planner import plan
from reasoner.questions.searching.planning.problem import Belief, Grid, Pattern, Plan, Problem, Searcher, Sortie, Track
from reasoner.questions.searching.planning.quick import QuickPlan, quick_plan

__all__ = [
    "Belief",
    "Grid",
    "Pattern",
    "Plan",
    "Problem",
    "QuickPlan",
    "Searcher",
    "Sortie",
    "Track",
    "miss_factors",
    "plan",
    "quick_plan",
    "success_curve",
]
