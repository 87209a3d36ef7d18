"""Which course of action: influence nets, with `fragments/influence.ttl` as their theory. It commands nothing."""

from reasoner.questions.influence.courses import Courses, coa
from reasoner.questions.influence.methods import Method
from reasoner.questions.influence.plans import Plan
from reasoner.questions.influence.robustness import Robustness

__all__ = ["Courses", "Method", "Plan", "Robustness", "coa"]
