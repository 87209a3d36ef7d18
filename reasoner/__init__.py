"""Exact probabilistic reasoning over OWL ontologies.

kb = reasoner.load("model.ttl", "world.ttl", "log.csv")
kb.ask("danger(uuv1)")["High"]
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from reasoner.model.errors import (
    ClusterError,
    ContradictionError,
    FindingError,
    InputError,
    ModelError,
    QueryError,
    ReasonerError,
    ReasonerWarning,
    TooLargeError,
)

if TYPE_CHECKING:
    from reasoner import questions
    from reasoner.api.checking import Report, check
    from reasoner.api.knowledge import KnowledgeBase, load
    from reasoner.api.network import Network
    from reasoner.api.networks import read_network
    from reasoner.api.posterior import Posterior
    from reasoner.api.results import Solutions
    from reasoner.api.timelines import Monitor, Timelines
    from reasoner.model.cluster import cluster

__all__ = [
    "ClusterError",
    "ContradictionError",
    "FindingError",
    "InputError",
    "KnowledgeBase",
    "ModelError",
    "Monitor",
    "Network",
    "Posterior",
    "QueryError",
    "ReasonerError",
    "ReasonerWarning",
    "Report",
    "Solutions",
    "Timelines",
    "TooLargeError",
    "check",
    "cluster",
    "load",
    "questions",
    "read_network",
]

# Importing numba takes half a second, which `reasoner --help` should not wait for.
_HOMES = {
    "KnowledgeBase": "api.knowledge",
    "Monitor": "api.timelines",
    "Network": "api.network",
    "Posterior": "api.posterior",
    "Report": "api.checking",
    "Solutions": "api.results",
    "Timelines": "api.timelines",
    "check": "api.checking",
    "cluster": "model.cluster",
    "load": "api.knowledge",
    "read_network": "api.networks",
}


def __getattr__(name: str) -> Any:
    if name == "questions":
        return import_module("reasoner.questions")
    if name not in _HOMES:
        raise AttributeError(f"module 'reasoner' has no attribute '{name}'")
    return getattr(import_module(f"reasoner.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
