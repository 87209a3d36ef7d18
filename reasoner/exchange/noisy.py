"""Noisy-MAX gates, as one table or as a chain of small ones.

Each parent, and the leak, independently causes one of the node's states, and the node takes the strongest. As in
GeNIe, the first state is the strongest and the last means that nothing happened.
"""

from collections.abc import Sequence
from math import prod

import numpy as np

from reasoner.exchange.draft import MOST_PARENTS, Draft
from reasoner.exchange.names import Marker
from reasoner.model.arrays import Floats

MOST_DENSE = 2**12


def define_noisy_max(draft: Draft, at: int, name: str, effects: Sequence[tuple[str, Floats]], leak: Floats) -> None:
    """`effects` has each parent with the distribution that each of its states causes, if nothing else acts."""
    parents = [parent for parent, _ in effects]
    if len(parents) < 2 or (len(parents) <= MOST_PARENTS and prod(draft.sizes(at, name, parents)) <= MOST_DENSE):
        table = leak
        for _, effect in effects:
            table = _stronger(table, effect)
        draft.define(at, name, parents, table)
        return

    states = draft.states(at, name)
    earlier: list[str] = []
    for number, (parent, effect) in enumerate(effects, 1):
        link = name
        if number < len(effects):
            link = f"{name} (first {number})"  # an XDSL parent has no space in its name, so none is called this
            draft.declare(at, link, states, marker=Marker(auxiliary=True).encoded())
        draft.shape(at, link, [*earlier, parent])
        draft.define(at, link, [*earlier, parent], _stronger(np.eye(len(states)) if earlier else leak, effect))
        earlier = [link]


def _stronger(table: Floats, effect: Floats) -> Floats:
    """The distribution of the stronger of two causes, with the effect's parent as the last parent.

    It only adds and multiplies, so tiny probabilities keep their precision.
    """
    first = table[..., None, :]
    return first * (effect + _weaker(effect)) + _weaker(first) * effect


def _weaker(rows: Floats) -> Floats:
    """For each state, the probability of a later one."""
    tails = np.zeros_like(rows)
    tails[..., :-1] = np.cumsum(rows[..., :0:-1], axis=-1)[..., ::-1]
    return tails
