"""Where to search for a lost object. The model is `fragments/search.ttl`. It advises, and commands nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from reasoner.questions.searching.datums import Prior
    from reasoner.questions.searching.planning import quick_plan
    from reasoner.questions.searching.result import SearchPlan
    from reasoner.questions.searching.stage import search

__all__ = ["Prior", "SearchPlan", "quick_plan", "search"]

# The planners work on arrays alone, and should not wait for the graph's libraries.
_HOMES = {"Prior": "datums", "SearchPlan": "result", "quick_plan": "planning", "search": "stage"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
