"""How far an answer moves when one parameter does. The other entries of its row keep their proportions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from reasoner.analysis.findings import Focus
from reasoner.engine.factors import relevant
from reasoner.engine.gradients import gradient
from reasoner.model.arrays import Floats
from reasoner.model.conversion import table_of, unshared

MOVE = 0.2
"""A number moves by this share of itself, and a probability above a half by this share of its complement."""
MOST = 20


class Sensitivity(NamedTuple):
    """The answer when a parameter is moved down and up. It is None where the move makes the model invalid.

    `value` is None for a fact, which is scaled for all entities.
    """

    parameter: str
    value: float | None
    down: float | None
    up: float | None
    swing: float
    place: str = ""


def step_of(probability: float | Floats) -> Floats:
    return MOVE * np.minimum(probability, 1 - probability)


def of_tables(focus: Focus, answer: float) -> list[Sensitivity]:
    """The table entries that matter most.

    The probability of any evidence is linear in an entry, so two gradients give every answer exactly (Coupé and van der
    Gaag, 2002).
    """
    directory = focus.directory
    if focus.evidence.state[focus.target] >= 0:
        return []
    needed = relevant(focus.engine.network, focus.evidence, np.array([focus.target]))
    network = unshared(
        focus.engine.network, [v for v in needed.variables[needed.needs_table].tolist() if v in directory]
    )
    gradients = [
        gradient(replace(focus.engine, network=network), e, needed)
        for e in (focus.evidence, focus.tilted(focus.evidence))
    ]
    found = []
    for variable in needed.variables[needed.needs_table].tolist():
        parents = network.parents(variable)
        if not all(v in directory for v in [variable, *parents]):
            continue
        table = table_of(network, variable)
        step, slopes = step_of(table), []
        for derivatives in (table_of(network, variable, values) for values in gradients):
            others = (derivatives * table).sum(axis=-1, keepdims=True) - derivatives * table
            slopes.append(step * (derivatives - others / np.where(table < 1, 1 - table, 1)))
        down, up = ((1 + answer) * (1 + way * slopes[1]) / (1 + way * slopes[0]) - 1 for way in (-1, 1))
        # In a row with two possible states, both entries are one parameter.
        is_twin = ((table > 0).sum(axis=-1, keepdims=True) == 2) & (np.cumsum(table > 0, axis=-1) == 2)
        swings = np.where(is_twin, 0, abs(up - down))
        for flat in np.argsort(-swings, axis=None)[:MOST]:
            at = np.unravel_index(flat, table.shape)
            if swings[at] > 1e-13:
                *given, own = (
                    f"{directory[v].label} = {directory[v].state_labels[s]}"
                    for v, s in zip([*parents, variable], at, strict=True)
                )
                name = f"P({own}{' | ' * bool(given)}{', '.join(given)})"
                found.append(
                    Sensitivity(
                        name, float(table[at]), max(float(down[at]), 0.0), max(float(up[at]), 0.0), float(swings[at])
                    )
                )
    return sorted(found, key=lambda one: -one.swing)[:MOST]
