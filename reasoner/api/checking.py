"""Every fault in a model and its data, in one run."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from reasoner.api.loading import Source, assemble
from reasoner.grounding.grounder import Grounder
from reasoner.grounding.situation import Situation
from reasoner.grounding.world import key_of
from reasoner.language import syntax as s
from reasoner.model.errors import Faults, ModelError, TooLargeError
from reasoner.model.network import Evidence

_A_FEW_STEPS, _MOST_STEPS = 10, 100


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
        return Report(faults.messages(), [])
    situation, notes, grounding = loaded.situation, loaded.notes, Faults()
    nodes = _ground_everything(situation, notes, grounding)
    if not faults.errors and all(isinstance(error, TooLargeError) for error in grounding.errors):
        with grounding.collect():
            situation.case([])
    # A table that is too large now may be small once its parents are observed or set.
    notes += dict.fromkeys(str(error) for error in grounding.errors if isinstance(error, TooLargeError))
    faults.errors += [error for error in grounding.errors if not isinstance(error, TooLargeError)]
    return Report(
        sorted(faults.messages(), key=_place),
        notes,
        len(situation.findings.world.theory.fragments),
        nodes,
        len(situation.findings),
    )


def _ground_everything(situation: Situation, notes: list[str], faults: Faults) -> int:
    findings = situation.findings
    world, theory = findings.world, findings.world.theory
    grounder, count = Grounder(world, findings.latest(findings.in_force()) or 0, situation.settings, may_guess=False), 0
    lags = [p.step.amount for resident in theory.residents for p in resident.parents if isinstance(p.step, s.Lag)]
    longest_lag = int(
        min(max((lag.value if isinstance(lag, s.Number) else _A_FEW_STEPS for lag in lags), default=0), _MOST_STEPS)
    )
    for variable in theory.variables.values():
        if not variable.is_broken:
            with faults.collect():
                subjects = world.population(variable)
                steps = np.arange(longest_lag + 1 if variable.timed else 1)
                count += len(
                    grounder.nodes(variable, key_of(subjects[:, None], steps).ravel(), lambda _, why: ModelError(why))
                )
                if not len(subjects):
                    notes.append(
                        f"{variable.name} has no nodes: no entity matches the context of an MFrag that defines it"
                    )
    grounder.build(Evidence(), faults)
    return count


def _place(message: str) -> tuple[str, int]:
    found = re.match(r"(.+?)(?::|, line |, row )(\d+)", message)
    return (found[1], int(found[2])) if found else ("", 0)
