"""Search plans, on arrays alone: the detection law, bounds, patterns and free paths."""

from reasoner.questions.searching.planning.detection import miss_factors, success_curve
from reasoner.questions.searching.planning.planner import plan
from reasoner.questions.searching.planning.problem import Belief, Grid, Pattern, Plan, Problem, Searcher, Sortie, Track

__all__ = [
    "Belief",
    "Grid",
    "Pattern",
    "Plan",
    "Problem",
    "Searcher",
    "Sortie",
    "Track",
    "miss_factors",
    "plan",
    "success_curve",
]
