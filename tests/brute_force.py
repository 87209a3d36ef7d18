"""Small random networks, with their joint tables by brute force."""

import numpy as np

import reasoner
from reasoner.exchange.formats import encode
from reasoner.model.plain import PlainNetwork, PlainNode


def node(name, parents, table, states=None, **more):
    table = np.asarray(table, float)
    return PlainNode(name, tuple(states or (f"s{i}" for i in range(table.shape[-1]))), tuple(parents), table, **more)


def opened(folder, nodes, **options):
    (folder / "net.xmlbif").write_bytes(encode(PlainNetwork("net", tuple(nodes)), "xmlbif"))
    return reasoner.read_network(folder / "net.xmlbif", **options)


def random_nodes(rng, count=7, most_parents=3, zeros=0.0, most_states=4):
    nodes = []
    for i in range(count):
        parents = [nodes[p] for p in rng.permutation(i)[: rng.integers(0, most_parents + 1)]]
        shape = [*(len(parent.states) for parent in parents), rng.integers(2, most_states + 1)]
        table = rng.random(shape) ** 2 * (rng.random(shape) >= zeros)
        table[..., 0] += table.sum(axis=-1) == 0
        nodes.append(node(f"v{i}", [parent.name for parent in parents], table / table.sum(axis=-1, keepdims=True)))
    return nodes


def joint(nodes, findings=None, do=None):
    """P(everything, findings), with an axis for each node."""
    axes, operands = {one.name: i for i, one in enumerate(nodes)}, []
    for one in nodes:
        if one.name not in (do or {}):
            operands += [one.table, [axes[name] for name in (*one.parents, one.name)]]
        if value := {**(findings or {}), **(do or {})}.get(one.name):
            weights = value if isinstance(value, dict) else {value: 1}
            operands += [np.array([weights.get(state, 0.0) for state in one.states]), [axes[one.name]]]
    return np.einsum(*operands, range(len(nodes)))


def marginal(table, *axes):
    summed = np.einsum(table, range(table.ndim), axes)
    return summed / summed.sum()


def random_findings(rng, nodes, share=0.35, soft=0.3):
    return {
        one.name: dict(zip(one.states, (3 * rng.random(len(one.states))).tolist(), strict=True))
        if rng.random() < soft
        else str(rng.choice(one.states))
        for one in nodes
        if rng.random() < share
    }
