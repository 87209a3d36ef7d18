"""Taking findings and the clock from one world to the next, after its facts or its theory have changed."""

from dataclasses import replace

import numpy as np

from reasoner.graph.units import in_unit
from reasoner.grounding.findings import Findings
from reasoner.grounding.log import WEIGHED, Log
from reasoner.grounding.timeline import Timeline
from reasoner.grounding.values import banded
from reasoner.grounding.world import World, key_of, split
from reasoner.language.theory import Variable
from reasoner.model.arrays import Ints, groups
from reasoner.model.errors import FindingError


def carry(old: Findings, log: Log, world: World) -> tuple[Findings, Log]:
    """An empty log for the new world with the old clock, and some of the old one's rows as they would be in it."""
    new = Findings(world, old.start)
    new.timeline = _timeline(old, world)
    which = log.values["variable"].copy()
    for rows in groups(which):
        before = old.variables[which[rows[0]]]
        after = world.theory.observable.get(before.term)
        if after is None or (after.arity, after.timed) != (before.arity, before.timed):
            change = "no longer be random" if after is None else f"be written {after.usage}"
            raise FindingError(f"{log.place(rows[0])}: {before.name} would {change}, so retract its findings first")
        log.values["variable"][rows] = new.variables.index(after)
        owners = _move_keys(log, rows, old.world, world, after)
        _move_states(log, rows, before, after, world, owners)
    return new, log


def _timeline(old: Findings, world: World) -> Timeline:
    pairs = [(v, world.theory.observable[v.term]) for v in old.variables if v.term in world.theory.observable]
    clocks, timeline = {before.clock: after.clock for before, after in pairs}, old.timeline
    moved = replace(
        timeline,
        origins={clocks[clock]: start for clock, start in timeline.origins.items() if clock in clocks},
        adrift={clocks[clock]: place for clock, place in timeline.adrift.items() if clock in clocks},
    )
    for before, after in (pair for pair in pairs if pair[0].timed):
        start = timeline.start_of(before.clock)
        is_moved = start not in (None, moved.start_of(after.clock)) or before.clock.step not in (None, after.clock.step)
        if is_moved and old.latest(old.in_force()) is not None:
            raise FindingError(
                f"this would change when the steps of {before.name} are, and there are findings at steps"
            )
    return moved


def _move_keys(log: Log, rows: Ints, old: World, new: World, variable: Variable) -> Ints:
    """Returns the first entity of each row."""
    subjects, steps = split(log.values["key"][rows])
    entities = old.entities(subjects, variable.arity)
    if old.graph is not new.graph:
        entities = list(map(new.graph.leading, entities))
    log.values["key"][rows] = key_of(new.subjects(entities, len(rows)), steps)
    return entities[0] if entities else subjects


def _move_states(log: Log, rows: Ints, before: Variable, after: Variable, world: World, owners: Ints) -> None:
    values = log.values
    is_number = ~np.isnan(values["number"][rows])
    read, named = rows[is_number], rows[~is_number]
    values["is_finding"][rows] = not after.is_input
    if len(read):
        if not after.takes_numbers:
            raise FindingError(f"{log.place(read[0])}: {after.name} would have no bands for this reading")
        if before.unit and after.unit != before.unit:
            values["number"][read] = in_unit(values["number"][read], before.unit, after.unit, after.name)
        numbers, place = values["number"][read], lambda row: log.place(read[row])
        values["state"][read] = 0 if after.is_input else banded(world, after, numbers, owners[is_number], place)
    if after.states.terms == before.states.terms:
        return
    aliases, positions = world.graph.aliases, after.states.positions
    targets = np.array([positions.get(aliases.get(term, term), -1) for term in before.states.terms])
    for row in named.tolist():
        state = values["state"][row]
        weights = log.weights[row] if state == WEIGHED else np.arange(len(targets)) == state
        for lost in np.flatnonzero((weights > 0) & (targets < 0))[:1]:
            raise FindingError(f"{log.place(row)}: {before.states.names[lost]} would not be a state of {after.name}")
        if state == WEIGHED:
            log.weights[row] = np.zeros(len(after.states))
            np.maximum.at(log.weights[row], targets[targets >= 0], weights[targets >= 0])
        else:
            values["state"][row] = targets[state]
