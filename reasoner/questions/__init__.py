"""The maritime questions, each asked of a knowledge base."""

from reasoner.questions.missions import Advice, MissionAssessment, mission
from reasoner.questions.records import as_turtle
from reasoner.questions.threats import Alert, Moment, ThreatAssessment, threat
from reasoner.questions.watch import ThreatWatch

__all__ = [
    "Advice",
    "Alert",
    "MissionAssessment",
    "Moment",
    "ThreatAssessment",
    "ThreatWatch",
    "as_turtle",
    "mission",
    "threat",
]
