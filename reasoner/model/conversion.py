"""Between plain networks, as files hold them, and flat ones, as the engine runs them."""

import numpy as np
from numpy.lib.stride_tricks import as_strided

from reasoner.model.arrays import Floats
from reasoner.model.directory import Directory, Entry
from reasoner.model.errors import TooLargeError
from reasoner.model.network import CUT, Evidence, FlatNetwork
from reasoner.model.plain import PlainNetwork, PlainNode

PLAIN_ENTRIES = 2**26


def flattened(plain: PlainNetwork) -> tuple[FlatNetwork, Directory]:
    flat = FlatNetwork()
    variables = flat.add(len(plain.nodes), [len(node.states) for node in plain.nodes])
    numbers = {node.name: variable for variable, node in zip(variables.tolist(), plain.nodes, strict=True)}
    for variable, node in zip(variables[:, None], plain.nodes, strict=True):
        flat.define(variable, [np.array([numbers[parent]]) for parent in node.parents], node.table[None])
    flat.arcs_out()
    named = (node for node in plain.nodes if not node.is_auxiliary)
    return flat, Directory({numbers[node.name]: Entry(node.name, node.states, node.label) for node in named})


def table_of(flat: FlatNetwork, variable: int, pool: Floats | None = None) -> Floats:
    """A view of a variable's table, with an axis for each of its arcs and then its own, in any pool."""
    first, parents = flat.first_arc.values[variable], flat.parents(variable)
    strides = [*flat.stride.values[first : first + len(parents)].tolist(), 1]
    shape = flat.cardinality.values[[*parents, variable]].tolist()
    return as_strided(
        (flat.pool.values if pool is None else pool)[flat.offset.values[variable] :],
        shape,
        [8 * step for step in strides],
        writeable=False,
    )


def unshared(flat: FlatNetwork, variables: list[int]) -> FlatNetwork:
    """A copy in which each of these variables has a table of its own."""
    copy = flat.part(np.arange(len(flat)))
    for variable in variables:
        table, first = table_of(flat, variable).copy(), copy.first_arc.values[variable]
        copy.offset.values[variable] = copy.pool.extend(table.ravel(), table.size)
        copy.stride.values[first : first + table.ndim - 1] = table.size // np.cumprod(table.shape[:-1])
    return copy


def named_parents(flat: FlatNetwork, directory: Directory, evidence: Evidence, variable: int) -> list[int]:
    """The named variables that one depends on, directly or through auxiliary ones. An intervention leaves it none."""
    seen: dict[int, None] = {}
    waiting = [] if evidence.role[variable] & CUT else flat.parents(variable)[::-1]
    while waiting:
        if (parent := waiting.pop()) not in seen:
            seen[parent] = None
            waiting += [] if parent in directory else flat.parents(parent)[::-1]
    return [parent for parent in seen if parent in directory]


def as_plain(name: str, flat: FlatNetwork, directory: Directory, evidence: Evidence) -> PlainNetwork:
    """Interventions become tables without parents. Findings have no place in a plain network."""
    states = flat.cardinality.values.tolist()
    marker = "_"
    while any(other.startswith(marker) for other in directory.numbers):
        marker += "_"
    names = {v: directory.name(v) or f"{marker}aux{v}" for v in range(len(flat)) if v in directory or states[v] > 1}
    nodes, entries = [], 0
    for variable, own in names.items():
        parents, table = flat.parents(variable), table_of(flat, variable)
        table = table[tuple(slice(None) if parent in names else 0 for parent in parents)]
        if evidence.role[variable] & CUT:
            is_set = evidence.state[variable] >= 0
            weights = (
                np.eye(states[variable])[evidence.state[variable]] if is_set else evidence.likelihoods[variable][0]
            )
            parents, table = [], weights / weights.sum()
        if (entries := entries + table.size) > PLAIN_ENTRIES:
            raise TooLargeError(f"written out, the network's tables would have more than {PLAIN_ENTRIES:,} entries")
        entry = directory.get(variable) or Entry(own, [f"s{state}" for state in range(states[variable])])
        above = tuple(names[parent] for parent in parents if parent in names)
        label = entry.label if entry.label != own else ""
        nodes.append(PlainNode(own, tuple(entry.states), above, table.copy(), label, variable not in directory))
    return PlainNetwork(name, tuple(nodes))
