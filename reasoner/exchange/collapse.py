"""Sum auxiliary nodes out of a network, so that other programs show only the nodes that people named."""

from collections import Counter
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from reasoner.exchange.draft import MOST_PARENTS
from reasoner.model.arrays import Floats
from reasoner.model.plain import PlainNetwork, PlainNode

_HEADROOM = 64  # how many times the limit a table may reach on the way to one that fits


def collapsed(network: PlainNetwork, limit: int = 2**16) -> PlainNetwork:
    """A network with the same joint distribution over the named nodes, and fewer auxiliary ones.

    The auxiliary nodes behind a named node are summed into its table if that then has at most `limit` entries.
    Otherwise only those go whose removal takes no more room, so that a long chain stays a chain of small tables.
    An auxiliary node with no named descendant is dropped.
    """
    nodes = {node.name: _without_repeats(node) for node in network.nodes}
    seen: set[str] = set()
    groups = [_group(nodes, node.name, seen) for node in network.nodes if not node.is_auxiliary]
    nodes = {name: node for name, node in nodes.items() if name in seen}
    children = Counter(parent for node in nodes.values() for parent in node.parents)
    for group in groups:
        if len(group) > 1 and not _collapse_whole(nodes, children, group, limit):
            for name in group:
                if name in nodes:
                    _absorb_parents(nodes, children, name, limit, may_grow=False)
    return PlainNetwork(network.name, tuple(nodes.values()))


def _without_repeats(node: PlainNode) -> PlainNode:
    """A parent that is listed twice has one state, so only the diagonal of its axes counts."""
    parents = tuple(dict.fromkeys(node.parents))
    if parents == node.parents:
        return node
    return replace(node, parents=parents, table=_product([node], (*parents, node.name)))


def _product(nodes: list[PlainNode], kept: tuple[str, ...]) -> Floats:
    """The product of the tables, with an axis for each kept name and every other summed out."""
    axes = {name: number for number, name in enumerate(kept)}
    operands: list[Any] = []
    for node in nodes:
        operands += [node.table, [axes.setdefault(name, len(axes)) for name in (*node.parents, node.name)]]
    operands.append(list(range(len(kept))))
    return np.einsum(*operands)


def _group(nodes: dict[str, PlainNode], name: str, seen: set[str]) -> list[str]:
    """A named node, then the auxiliary nodes that lead to it and are in no earlier group."""
    group = [name]
    seen.add(name)
    for member in group:
        fresh = [parent for parent in nodes[member].parents if nodes[parent].is_auxiliary and parent not in seen]
        seen.update(fresh)
        group += fresh
    return group


def _collapse_whole(nodes: dict[str, PlainNode], children: Counter[str], group: list[str], limit: int) -> bool:
    """Sum the whole group into its first node, or change nothing."""
    inputs = {parent for member in group for parent in nodes[member].parents}.difference(group)
    if len(inputs) > MOST_PARENTS or prod(len(nodes[name].states) for name in (*inputs, group[0])) > limit:
        return False
    trial = {name: nodes[name] for name in (*group, *inputs)}
    counts = Counter({name: children[name] for name in group})
    _absorb_parents(trial, counts, group[0], limit * _HEADROOM, may_grow=True)
    if trial[group[0]].table.size > limit:
        return False
    nodes[group[0]] = trial[group[0]]
    for name in group[1:]:
        children[name] = counts[name]
        if name not in trial:
            del nodes[name]
    return True


def _absorb_parents(nodes: dict[str, PlainNode], children: Counter[str], name: str, limit: int, may_grow: bool) -> None:
    """Sum out auxiliary parents, the smallest result first. That is exact for a parent with no other child."""
    while True:
        child = nodes[name]
        choices = []
        for parent in (nodes[other] for other in child.parents if nodes[other].is_auxiliary and children[other] == 1):
            spliced = (parent.parents if other == parent.name else (other,) for other in child.parents)
            parents = tuple(dict.fromkeys(other for part in spliced for other in part))
            size = prod(len(nodes[other].states) for other in (*parents, name))
            room = limit if may_grow else min(limit, child.table.size + parent.table.size)
            if size <= room and len(parents) <= MOST_PARENTS:
                choices.append((size, parent.name, parents))
        if not choices:
            return
        _, gone, parents = min(choices)
        parent = nodes.pop(gone)
        nodes[name] = replace(child, parents=parents, table=_product([child, parent], (*parents, name)))
        children.subtract(set(parent.parents).intersection(child.parents))
