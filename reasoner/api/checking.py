"""Every fault in a model and its data, in one run."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from reasoner.api.loading import Source, assemble
from reasoner.grounding.grounder import Grounder
from reasoner.grounding.series import longest_lag
from reasoner.grounding.situation import Situation
from reasoner.grounding.world import World, key_of, split
from reasoner.language.theory import Variable
from reasoner.model.arrays import Ints, ranges
from reasoner.model.errors import Faults, ModelError, TooLargeError
from reasoner.model.network import Evidence

_MOST_STEPS = 100


@dataclass(frozen=True)
class Report:
    """`faults` must be mended. `notes` are things that may not be what the author meant."""

    faults: list[str]
    notes: list[str]
    fragments: int = 0
    nodes: int = 0
    findings: int = 0


def check(*sources: Source, **options: Any) -> Report:
    """Load as `load` does, then ground every node, through the first steps, and test that the findings are possible."""
    faults, loaded = Faults(), None
    with faults.collect():
        loaded = assemble(sources, faults, False, **options)
    if loaded is None:
        return Report(_lines(faults), [])
    situation, notes, grounding = loaded.situation, loaded.notes, Faults()
    notes += loaded.naming.slips()
    if faults.errors:
        _check_other_findings(situation, faults)
    nodes = _ground_everything(situation, notes, grounding)
    if not faults.errors and all(isinstance(error, TooLargeError) for error in grounding.errors):
        with grounding.collect():
            situation.case([])
    # A table that is too large now may be small once its parents are observed or set.
    notes += dict.fromkeys(str(error) for error in grounding.errors if isinstance(error, TooLargeError))
    faults.errors += [error for error in grounding.errors if not isinstance(error, TooLargeError)]
    return Report(
        sorted(_lines(faults), key=_place),
        notes,
        len(situation.findings.world.theory.fragments),
        nodes,
        len(situation.findings.in_force()),
    )


def _check_other_findings(situation: Situation, faults: Faults) -> None:
    """A finding on a node that does not exist hides the others of its property, so look again without it."""
    findings = situation.findings
    rows = findings.in_force()
    for variable, same, keys in findings.by_variable(rows):
        if not variable.is_broken:
            with faults.collect():
                is_defined = findings.world.definers(variable, split(keys)[0]) >= 0
                findings.retract(rows[same][~(is_defined & findings.world.is_alive(variable, keys))])
    situation.forget_evidence()
    with faults.collect():
        situation.check_findings(faults)


def _telling_keys(world: World, variable: Variable, subjects: Ints, lag: int) -> Ints:
    """Each subject's first steps, and those after lifetimes begin or end, where a parent may be missing."""
    if not variable.timed:
        return key_of(subjects)
    first, last = world.lifetimes(variable, subjects)
    turns, after = world.turning_points(variable.clock), np.arange(lag + 1)
    # What persists is grounded from its first step on, so a far turn would be costly.
    start, end = np.searchsorted(turns, first), np.searchsorted(turns, np.minimum(last, first + _MOST_STEPS), "right")
    owner, at = ranges(start, np.maximum(end - start, 0))
    owner, steps = np.append(np.arange(len(subjects)), owner), np.append(first, turns[at])[:, None] + after
    return np.unique(key_of(subjects[owner, None], steps)[steps <= last[owner, None]])


def _ground_everything(situation: Situation, notes: list[str], faults: Faults) -> int:
    findings = situation.findings
    world, theory = findings.world, findings.world.theory
    grounder, count = Grounder(world, findings.latest(findings.in_force()) or 0, situation.settings, may_guess=False), 0
    lag = 0
    for resident in theory.residents:
        with faults.collect():
            lag = max(lag, int(min(longest_lag(world, resident), _MOST_STEPS)))
    for formula in theory.formulas:
        with faults.collect():
            findings.derived.bindings(formula)
    for variable in theory.variables.values():
        if not variable.is_broken:
            with faults.collect():
                subjects = world.population(variable)
                keys = _telling_keys(world, variable, subjects, lag)
                count += len(grounder.nodes(variable, keys, lambda _, why: ModelError(why)))
                if not len(subjects):
                    notes.append(
                        f"{variable.name} has no nodes: no entity matches the context of an MFrag that defines it"
                    )
    grounder.build(Evidence(), faults)
    return count


def _lines(faults: Faults) -> list[str]:
    """One fault a line, as an error may list several."""
    return list(dict.fromkeys(line for message in faults.messages() for line in message.split("\n")))


def _place(message: str) -> tuple[str, int]:
    found = re.match(r"(.+?)(?::|, line |, row )(\d+)", message)
    return (found[1], int(found[2])) if found else ("", 0)
