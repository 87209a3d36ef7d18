"""The part of a question's network that is nearest to it. The beliefs are given the whole."""

from collections import defaultdict
from heapq import heappop, heappush
from typing import TYPE_CHECKING, Any

from reasoner.model.errors import QueryError
from reasoner.server.workbench.diagrams import diagram

if TYPE_CHECKING:
    from reasoner.api.knowledge import KnowledgeBase
    from reasoner.model.directory import Entry

MOST_SHOWN = 200
_WIDTH, _HEADING, _ROW, _MOST_ROWS = 196, 46, 20, 8  # as in network.css. More states than these scroll
_ACROSS_STEPS = 3  # an arc to another step counts as this many, so that the question's own step fills in first


def neighbourhood(kb: "KnowledgeBase", node: str, most: int) -> dict[str, Any]:
    network = kb.network(node)
    if len(network.asked) != 1:
        raise QueryError(f"{node} is several nodes, and the network is drawn around one")
    entries = {entry.name: entry for entry in network._directory.values()}
    parents = {name: network.parents(name) for name in entries}
    neighbours = defaultdict(list, {name: list(above) for name, above in parents.items()})
    for name, above in parents.items():
        for parent in above:
            neighbours[parent].append(name)
    shown = _nearest(network.asked[0], neighbours, entries, most)
    posteriors, findings = kb.ask(list(shown)), network.findings
    boxes = [
        {
            "name": name,
            "label": entries[name].label,
            "states": entries[name].states,
            "stateLabels": entries[name].state_labels,
            "beliefs": list(posterior.values()),
            "finding": findings.get(name),
            "hidden": sum(other not in shown for other in neighbours[name]),
        }
        for name, posterior in zip(shown, posteriors, strict=True)
    ]
    sizes = [(_WIDTH, _HEADING + _ROW * min(len(entries[name].states), _MOST_ROWS)) for name in shown]
    arcs = [(shown[parent], i) for name, i in shown.items() for parent in parents[name] if parent in shown]
    error = max(max(posterior.standard_error.values()) for posterior in posteriors)
    about = {"total": len(entries), "findings": len(findings), "error": error}
    return about | diagram(boxes, sizes, arcs, [entries[name].step for name in shown])


def _nearest(start: str, neighbours: dict[str, list[str]], entries: dict[str, "Entry"], most: int) -> dict[str, int]:
    """The nodes that Dijkstra's search reaches first, each with its rank."""
    found, waiting = dict[str, int](), [(0, start)]
    while waiting and len(found) < most:
        distance, name = heappop(waiting)
        if name not in found:
            found[name] = len(found)
            for other in neighbours[name]:
                is_across = len({entries[name].step, entries[other].step} - {None}) > 1
                heappush(waiting, (distance + (_ACROSS_STEPS if is_across else 1), other))
    return found
