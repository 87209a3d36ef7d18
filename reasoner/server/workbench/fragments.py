"""The MFrags, as the theory was read."""

from collections.abc import Mapping
from textwrap import dedent
from typing import TYPE_CHECKING, Any

from reasoner.graph.terms import plain
from reasoner.model.errors import QueryError
from reasoner.server.workbench.diagrams import diagram
from reasoner.server.workbench.nodes import nodes_of

if TYPE_CHECKING:
    from reasoner.api.knowledge import KnowledgeBase
    from reasoner.language.theory import Fragment, Resident

_BOX = (170, 44)
_DEFINITION = "<http://www.w3.org/2004/02/skos/core#definition>"


def listed(kb: "KnowledgeBase") -> list[dict[str, Any]]:
    from reasoner.grounding.labels import Labels

    labels = Labels(kb.world)
    return [
        {
            "term": fragment.term,
            "name": fragment.name,
            "label": labels[fragment.term],
            "theory": ", ".join(labels[theory] for theory in fragment.theories),
            "defines": [resident.variable.name for resident in fragment.residents],
            "parents": len({parent.variable for resident in fragment.residents for parent in resident.parents}),
        }
        for fragment in kb.world.theory.fragments
    ]


def described(kb: "KnowledgeBase", term: str) -> dict[str, Any]:
    from reasoner.grounding.labels import Labels

    world = kb.world
    fragment = next((one for one in world.theory.fragments if one.term == term), None)
    if fragment is None:
        raise QueryError(f"there is no MFrag {term[:200]}")
    labels, meanings = Labels(world), {subject: plain(text) for subject, text in world.graph.pairs(_DEFINITION)}
    return {
        "label": labels[term],
        "definition": meanings.get(term),
        "context": _tidy(fragment.context.source.text),
        "overrides": [{"term": other, "label": labels[other]} for other in sorted(fragment.overrides)],
        "residents": [_resident(kb, resident, labels, meanings) for resident in fragment.residents],
        "formulas": [_tidy(one.source.text) for one in world.theory.formulas if one.fragment is fragment],
        "diagram": _diagram(fragment) if any(resident.parents for resident in fragment.residents) else None,
    }


def _resident(
    kb: "KnowledgeBase", resident: "Resident", labels: Mapping[str, str], meanings: Mapping[str, str]
) -> dict[str, Any]:
    variable = resident.variable
    nodes = [] if variable.refusal else nodes_of(kb, variable, kb.latest or 0)
    homes = {parent.variable.name: parent.variable.residents[0].fragment.term for parent in resident.parents}
    return {
        "name": variable.name,
        "label": labels[variable.term],
        "definition": meanings.get(variable.term),
        "states": [labels[state] for state in variable.states.terms],
        "unit": variable.unit,
        "text": _tidy(resident.source.text),
        "parents": [{"term": home, "label": name} for name, home in homes.items()],
        "example": next(iter(nodes), None),
    }


def _diagram(fragment: "Fragment") -> dict[str, Any]:
    """A box for each resident and each input. The same property at an earlier step is an input."""
    import networkx

    from reasoner.language.theory import is_lagged

    graph: networkx.DiGraph[tuple[Any, str]] = networkx.DiGraph()
    graph.add_nodes_from((resident.variable, "resident") for resident in fragment.residents)
    for resident in fragment.residents:
        child = (resident.variable, "resident")
        for parent in resident.parents:
            own = (parent.variable, "resident")
            # A recursion over entities is a cycle among the properties, so its parent gets a box of its own.
            is_own = own in graph and not networkx.has_path(graph, child, own)
            kind = "earlier step" if is_lagged(parent) else "resident" if is_own else "input"
            graph.add_edge((parent.variable, kind), child)
    numbers = {node: i for i, node in enumerate(graph)}
    boxes = [
        {"name": variable.name, "kind": kind, "home": variable.residents[0].fragment.term} for variable, kind in graph
    ]
    arcs = [(numbers[parent], numbers[child]) for parent, child in graph.edges]
    return diagram(boxes, [_BOX] * len(boxes), arcs, [None] * len(boxes))


def _tidy(text: str) -> str:
    """Without the indentation that it had in its file."""
    first, *rest = text.strip().splitlines() or [""]
    return "\n".join([first, *(f"  {line}" for line in dedent("\n".join(rest)).splitlines())])
