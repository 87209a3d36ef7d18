"""Findings as they were given, in one flat log, and the evidence that they amount to."""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from reasoner.graph.readings import Readings
from reasoner.graph.tables import in_unit
from reasoner.graph.times import format_time
from reasoner.grounding.values import banded, find_state
from reasoner.grounding.world import World, key_of, split
from reasoner.language.theory import Variable
from reasoner.model.arrays import Floats, Growing, Ints, distinct, groups
from reasoner.model.errors import ContradictionError, Faults, FindingError, ReasonerError, listing
from reasoner.model.network import TIMELESS, Evidence

LAST_STEP = 2**31 - 1
_WEIGHED = -1
_ROW = np.dtype(
    [
        ("variable", np.int32),
        ("state", np.int32),
        ("key", np.int64),
        ("step", np.int64),  # when it became known; a variable without time can have one too
        ("number", np.float64),
        ("seconds", np.float64),
        ("holds", np.bool_),
    ]
)


@dataclass
class Findings:
    """Appending can be undone by `rewind`, which is how a failed observation or a what-if leaves no trace."""

    world: World
    start: float | None = None
    earliest: float | None = None
    _log: Growing = field(default_factory=lambda: Growing(_ROW))
    _weights: dict[int, Floats] = field(default_factory=dict)
    _places: list[tuple[int, Callable[[int], str]]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.variables = list(self.world.theory.variables.values())

    def __len__(self) -> int:
        return len(self._log)

    def mark(self) -> tuple[int, float | None]:
        return len(self), self.earliest

    def rewind(self, mark: tuple[int, float | None]) -> None:
        length, self.earliest = mark
        self._log.values = self._log.values[:length]
        while self._places and self._places[-1][0] >= length:
            self._places.pop()
        while self._weights and next(reversed(self._weights)) >= length:
            self._weights.popitem()

    def in_force(self, as_of: int | None = None, first: int = 0) -> Ints:
        log = self._log.values[first:]
        return first + np.flatnonzero(log["holds"] if as_of is None else log["holds"] & (log["step"] <= as_of))

    def latest(self, rows: Ints) -> int | None:
        """The last step at which these rows have a finding on a variable with time."""
        is_timed = np.array([variable.timed for variable in self.variables], bool)
        steps = self._log.values["step"][rows][is_timed[self._log.values["variable"][rows]]]
        return int(steps.max()) if len(steps) else None

    def by_variable(self, rows: Ints) -> list[tuple[Variable, Ints, Ints]]:
        """For each variable: the positions within `rows` that are about it, and their keys."""
        which, keys = self._log.values["variable"][rows], self._log.values["key"][rows]
        return [(self.variables[which[same[0]]], same, keys[same]) for same in groups(which)]

    def about(self, variable: Variable, keys: Ints) -> Ints:
        log = self._log.values
        return np.flatnonzero(
            log["holds"] & (log["variable"] == self.variables.index(variable)) & np.isin(log["key"], keys)
        )

    def retract(self, rows: Ints) -> None:
        self._log.values["holds"][rows] = False

    def place(self, row: int) -> str:
        first, place = self._places[bisect_right(self._places, row, key=lambda entry: entry[0]) - 1]
        return place(row - first)

    def describe(self, row: int) -> str:
        """A finding and where it came from. One that came from a call is its own place."""
        record, place = self._log.values[row], self.place(row)
        variable = self.variables[record["variable"]]
        node = self.world.node_name(variable, record["key"])
        if record["state"] == _WEIGHED:
            return place if place.startswith(node) else f"{place}, on {node}"
        finding = f"{node} = {variable.states.names[record['state']]}"
        return finding if place == finding else f"{finding} (from {place})"

    def add(self, batches: list[Readings], faults: Faults) -> None:
        times = [np.nanmin(r.seconds) for r in batches if r.seconds is not None and not np.isnan(r.seconds).all()]
        if self.earliest is None and times:
            self.earliest = float(min(times))
        for readings in batches:
            if variable := self.world.theory.variables.get(readings.property):
                with faults.collect():
                    self._add(variable, readings)

    def add_likelihood(self, variable: Variable, keys: Ints, weights: Floats, place: str) -> None:
        first = self._append(variable, keys, split(keys)[1] if variable.timed else TIMELESS, _WEIGHED, lambda _: place)
        self._weights |= dict.fromkeys(range(first, len(self)), weights)

    def _append(
        self, variable: Variable, keys: Ints, steps: Ints | int, states: Ints | int, place: Callable[[int], str]
    ) -> int:
        rows = np.empty(len(keys), _ROW)
        rows["variable"], rows["key"], rows["step"], rows["state"] = self.variables.index(variable), keys, steps, states
        rows["number"], rows["seconds"], rows["holds"] = np.nan, np.nan, True
        self._places.append((len(self), place))
        return self._log.extend(rows, len(rows))

    def _add(self, variable: Variable, readings: Readings) -> None:
        place, count = readings.place, len(readings.codes)
        if len(readings.entities) != variable.arity:
            raise FindingError(
                f"{place(0)}: {variable.name} is written {variable.usage}, so it takes {variable.arity} entities"
            )
        steps = self.steps(variable, readings.steps, readings.seconds, count, place)
        keys = key_of(self.world.subjects(readings.entities, count), steps if variable.timed else 0)
        states, numbers = self.states(variable, readings)
        if readings.rules_out:
            for row in np.flatnonzero(~np.isnan(numbers))[:1]:
                raise FindingError(f"{place(row)}: one number cannot rule out a whole band; name the band")
            first = self._append(variable, keys, steps, _WEIGHED, place)
            positions = np.arange(len(variable.states))
            self._weights |= {first + row: (positions != state) * 1.0 for row, state in enumerate(states.tolist())}
        else:
            first = self._append(variable, keys, steps, states, place)
            self._log.values["number"][first:] = numbers
            self._log.values["seconds"][first:] = np.nan if readings.seconds is None else readings.seconds

    def states(self, variable: Variable, readings: Readings) -> tuple[Ints, Floats]:
        """Each reading's state, and its number in the variable's unit if that fell in a band."""
        place, codes, faults = readings.place, readings.codes, Faults()
        numbers = np.where(variable.states.bands is not None, readings.numbers, np.nan)
        if readings.unit:
            numbers = in_unit(numbers, readings.unit, variable.unit, f"{place(0)}, {variable.name}")
        positions, used = np.full(len(numbers), _WEIGHED), np.bincount(codes, minlength=len(numbers)) > 0
        for code in np.flatnonzero(np.isnan(numbers) & used).tolist():
            try:
                positions[code], numbers[code] = find_state(
                    self.world, variable, readings.labels[code], readings.numbers[code]
                )
            except ReasonerError as error:
                faults.add(FindingError(f"{place(int(np.argmax(codes == code)))}: {error}"))
                if len(faults.errors) == Faults.SHOWN:
                    break
        faults.raise_any()
        states, numbers = positions[codes], numbers[codes]
        rows = np.flatnonzero(states == _WEIGHED)
        if len(rows):
            owners = readings.entities[0][rows] if readings.entities else rows
            states[rows] = banded(self.world, variable, numbers[rows], owners, lambda row: place(rows[row]))
        return states, numbers

    def start_of(self, variable: Variable) -> float | None:
        """When step 0 begins, in POSIX seconds."""
        clock = variable.clock
        if self.start is not None or clock.start is not None:
            return clock.start if self.start is None else self.start
        return None if self.earliest is None or clock.step is None else self.earliest // clock.step * clock.step

    def steps(
        self, variable: Variable, stated: Floats | None, seconds: Floats | None, count: int, place: Callable[[int], str]
    ) -> Ints:
        steps = np.full(count, np.nan) if stated is None else stated.copy()
        rows = np.flatnonzero(np.isnan(steps) & (False if seconds is None else ~np.isnan(seconds)))
        start, length = self.start_of(variable), variable.clock.step
        if len(rows) and seconds is not None and start is not None and length:
            # Timestamps are good to a microsecond, and one on a step's edge must not round into the step before.
            steps[rows] = np.floor((seconds[rows] - start + 5e-7) / length)
            for row in rows[steps[rows] < 0][: int(variable.timed)]:
                raise FindingError(
                    f"{place(row)}: {format_time(seconds[row])} is before the start, {format_time(start)}"
                )
            steps[rows[steps[rows] < 0]] = np.nan
        elif len(rows) and variable.timed:
            lacking = "a start" if length else "a mebn:stepDuration on its theory"
            raise FindingError(f"{place(rows[0])}: a timestamp for {variable.name} needs {lacking}")
        for row in np.flatnonzero(np.isnan(steps))[: int(variable.timed)]:
            raise FindingError(f"{place(row)}: {variable.name} has time, so this needs a step or a time")
        for row in np.flatnonzero((steps < 0) | (steps > LAST_STEP) | (steps != np.floor(steps)) & ~np.isnan(steps))[
            :1
        ]:
            raise FindingError(f"{place(row)}: a step is a whole number from 0 to {LAST_STEP:,}, not {steps[row]:g}")
        return np.nan_to_num(steps, nan=TIMELESS).astype(np.int64)

    def apply(self, rows: Ints, nodes: Ints, evidence: Evidence, faults: Faults) -> None:
        """Enter rows as evidence on their nodes. They must be all the rows in force for those nodes."""
        log = self._log.values
        is_soft = log["state"][rows] == _WEIGHED
        for row, node in zip(rows[is_soft].tolist(), nodes[is_soft].tolist(), strict=True):
            if not self._weights[row].any():
                faults.add(ContradictionError(f"{self.describe(row)} rules out every state"))
            else:
                evidence.weigh(node, self._weights[row])
        rows, nodes = rows[~is_soft], nodes[~is_soft]
        evidence.state[nodes] = log["state"][rows]
        disputed = np.isin(nodes, nodes[evidence.state[nodes] != log["state"][rows]])
        rows, nodes = rows[disputed], nodes[disputed]
        for variable, same, _ in self.by_variable(rows):
            with faults.collect():
                first, group = distinct(nodes[same])
                evidence.state[nodes[same][first]] = self._combined(variable, rows[same], first, group)

    def _combined(self, variable: Variable, rows: Ints, first: Ints, group: Ints) -> Ints:
        """One state for each group of readings that differ."""
        records = self._log.values[rows]
        if variable.combine == "mean" and not np.isnan(records["number"]).any():
            means = np.bincount(group, records["number"]) / np.bincount(group)
            means = np.array([float(f"{mean:.13g}") for mean in means])  # so that a mean on an edge is on it
            owners = [*self.world.entities(split(records["key"][first])[0], variable.arity), first][0]
            return banded(self.world, variable, means, owners, lambda i: self.place(rows[first[i]]))
        priority: Mapping[str, Floats] = {"min": -records["state"], "max": records["state"], "last": records["seconds"]}
        if variable.combine in priority:
            order = np.lexsort((priority[variable.combine], group))
            return records["state"][order[np.cumsum(np.bincount(group)) - 1]]
        faults = Faults()
        for same in groups(group)[: Faults.SHOWN]:
            differing = listing(self.describe(row) for row in rows[same][distinct(records["state"][same])[0]])
            remedy = "mean needs numbers" if variable.combine else f"{variable.name} has no mebn:combine"
            faults.add(ContradictionError(f"{differing} cannot both be true, and {remedy}"))
        faults.raise_any()
        raise AssertionError
