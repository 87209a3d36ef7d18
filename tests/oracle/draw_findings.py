"""Random ways of saying that a node is in a state."""

from datetime import timedelta, timezone

from oracle.chance import one_of, pick, some_of
from oracle.findings import Finding
from oracle.theory import START


def reading(rng, theory, node, state):
    """A number in the band: on an edge, just beside one, or well inside."""
    variable = theory.variables[node.name]
    edges = [edge.position(theory.world, node.entities) for edge in variable.edges]
    numbers = [round(edge + offset, 2) for edge in edges for offset in (0, 0, 0, -0.01, 0.01, -0.4, 3)]
    return one_of(rng, [number for number in numbers if variable.band(number, theory.world, node.entities) == state])


def timestamp(rng, theory, step):
    """A moment in the step, in UTC, in another zone or without a zone. None, half of the time."""
    if step is None or rng.random() < 0.5:
        return None
    seconds = theory.step_seconds
    moment = START + timedelta(seconds=step * seconds + rng.choice([0, seconds // 2, seconds - 1]))
    return rng.choice([moment, moment.astimezone(timezone(timedelta(hours=2))), moment.replace(tzinfo=None)])


def draw_call(rng, theory, node, state, excluded):
    """A finding for `observe` or `ask` that allows the state and none of those excluded."""
    variable = theory.variables[node.name]

    def likelihood():
        others = [other for other in variable.domain.states if other != state and other not in excluded]
        weights = {other: rng.choice([0, 0.05, 0.1, 0.3, 1, 2.5]) for other in others if rng.random() < 0.85}
        return weights | {state: rng.choice([0.2, 0.8, 4])}

    value = pick(
        rng,
        (2, lambda: state),
        (2 * (state in ("true", "false")), lambda: state == "true"),
        (4 * (variable.kind == "banded"), lambda: reading(rng, theory, node, state)),
        (2, likelihood),
    )
    return Finding(variable, node, "call", value)


def draw_stated(rng, theory, node, state, excluded):
    """Likewise, for a file."""
    variable = theory.variables[node.name]
    value = reading(rng, theory, node, state) if variable.kind == "banded" else state
    arity, is_relation = len(node.entities), variable.kind == "relation"
    assertable = not variable.timed and (arity == 1 or is_relation)
    positive = assertable and not (is_relation and state == "false")
    negative = assertable and variable.kind != "banded" and not (is_relation and state == "true")

    def finding(source):
        return lambda: Finding(variable, node, source, value, timestamp(rng, theory, node.step))

    def denial():
        others = some_of(rng, [other for other in variable.domain.states if other != state])
        return Finding(variable, node, "negative", tuple(dict.fromkeys([*others, *excluded])))

    return pick(
        rng,
        (4 * positive, finding("triple")),
        (0.7 * positive, finding("subproperty")),
        (1.5 * (positive and variable.is_object_property), finding("inverse")),
        (2.5 * negative, denial),
        (3 * (variable.timed and arity == 1), finding("observation")),
        (2 * (arity > 0), finding("table")),
    )
