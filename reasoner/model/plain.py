"""A Bayesian network as other programs store it: named nodes, each with a dense table."""

from dataclasses import dataclass

from reasoner.model.arrays import Floats


@dataclass(frozen=True, eq=False)
class PlainNode:
    """The table's axes are the parents in order, then the node itself.

    An auxiliary node is part of how a gate or an aggregate is encoded, and is not shown to people.
    """

    name: str
    states: tuple[str, ...]
    parents: tuple[str, ...]
    table: Floats
    label: str = ""
    is_auxiliary: bool = False


@dataclass(frozen=True, eq=False)
class PlainNetwork:
    name: str
    nodes: tuple[PlainNode, ...]
