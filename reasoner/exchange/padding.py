"""A second, impossible state for each node that has only one, since GeNIe and pyAgrum refuse such nodes."""

from dataclasses import replace

import numpy as np

from reasoner.model.plain import PlainNetwork

_MOST_DOUBLINGS = 8


def lone_nodes(network: PlainNetwork) -> set[str]:
    """The nodes to pad. Each doubles its children's tables, so many parents of one child are left as they are."""
    lone = {node.name for node in network.nodes if len(node.states) == 1}
    families = [lone.intersection(node.parents) for node in network.nodes]
    return lone.difference(*(family for family in families if len(family) > _MOST_DOUBLINGS))


def padded(network: PlainNetwork, lone: set[str]) -> PlainNetwork:
    nodes = []
    for node in network.nodes:
        table, states = node.table, node.states
        for axis, parent in enumerate(node.parents):
            if parent in lone:
                table = table.repeat(2, axis)
        if node.name in lone:
            table = np.concatenate([table, np.zeros_like(table)], axis=-1)
            states += ("never" if states == ("impossible",) else "impossible",)
        nodes.append(replace(node, table=table, states=states))
    return replace(network, nodes=tuple(nodes))


def unpadded(network: PlainNetwork, added: set[str]) -> PlainNetwork:
    """Take the second state from these nodes, unless someone has since made it possible."""
    lone = {node.name for node in network.nodes if node.name in added and not node.table[..., 1].any()}
    if not lone:
        return network
    nodes = []
    for node in network.nodes:
        kept = tuple(slice(1 if name in lone else None) for name in (*node.parents, node.name))
        nodes.append(replace(node, table=node.table[kept].copy(), states=node.states[kept[-1]]))
    return replace(network, nodes=tuple(nodes))
