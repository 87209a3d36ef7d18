"""An order and a position for each node, for the programs that need them."""

from collections import Counter
from graphlib import TopologicalSorter

from reasoner.exchange.names import SpeltNode


def placed(nodes: list[SpeltNode]) -> list[tuple[SpeltNode, int, int]]:
    """Each node after its parents, with its x and y. A node is a row below its lowest parent; y grows downward.

    Nodes that already follow their parents keep their order.
    """
    depths: dict[SpeltNode, int] = {}
    turns = {node: (number, 0) for number, node in enumerate(nodes)}
    for node in TopologicalSorter({node: node.parents for node in nodes}).static_order():
        depths[node] = max((depths[parent] + 1 for parent in node.parents), default=0)
        turns[node] = max(turns[parent][0] for parent in (node, *node.parents)), depths[node]
    columns: Counter[int] = Counter()
    places = []
    for node in sorted(nodes, key=turns.__getitem__):
        places.append((node, 120 + 200 * columns[depths[node]], 70 + 130 * depths[node]))
        columns[depths[node]] += 1
    return places
