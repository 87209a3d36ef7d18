"""The maritime questions, each asked of a knowledge base."""

from reasoner.questions.threats import Alert, ThreatAssessment, threat

__all__ = ["Alert", "ThreatAssessment", "threat"]
