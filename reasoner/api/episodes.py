"""Logs as independent episodes: one for each table, or for each value of its column `run`."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from reasoner.api.loading import Loaded, Source, as_table, assemble
from reasoner.graph.columns import Sheet
from reasoner.graph.mapping import ANCHORS, read_table
from reasoner.graph.tables import Table
from reasoner.graph.vocabulary import loosely
from reasoner.grounding.findings import Findings
from reasoner.grounding.situation import Situation
from reasoner.model.errors import Faults, FindingError, InputError, listing


@dataclass
class Logs:
    """`reload(log, run=…)` loads the model again with a log, for one whose facts make a world of its own."""

    loaded: Loaded
    reload: Callable[..., Loaded] | None = None

    def own(self) -> list[Situation]:
        """The model's own findings, as they are now, if it has any."""
        situation = self.loaded.situation
        return [Situation(situation.findings.fork(), situation.settings)] if len(situation.findings.in_force()) else []

    def episodes(self, logs: Iterable[Source]) -> Iterator[Situation]:
        for log in logs:
            if (source := as_table(log)) is None:
                raise InputError(f"a log is a DataFrame or the path of a CSV, TSV or xlsx table, not {log!r}")
            sheet = read_table(source, self.loaded.options)
            for run in _runs(self.loaded, sheet):
                faults = Faults()
                loaded, table = self.loaded, _table(self.loaded, sheet, run, faults)
                if table.facts and self.reload:
                    loaded = self.reload(log, run=run)
                    table = _table(loaded, sheet, run, faults)
                elif table.facts:
                    names = listing(column.name for _, column in table.facts)
                    raise FindingError(f"{sheet.source}: a log holds only findings, but these are facts: {names}")
                findings = _empty(loaded.situation.findings)
                findings.add(list(table.readings()), faults)
                faults.raise_any()
                if len(findings):
                    yield Situation(findings, loaded.situation.settings)


def is_log(files: Sequence[Source], reading: dict[str, Any]) -> list[bool]:
    """Which files are tables with a column of findings. Faults are left for the real loading to report."""
    tables = list(map(as_table, files))
    ontologies = [file for file, table in zip(files, tables, strict=True) if table is None]
    if not ontologies:
        return [False] * len(files)
    loaded = assemble(ontologies, Faults(), False, **reading)

    def has_findings(sheet: Sheet) -> bool:
        facts = [column.name for _, column in _table(loaded, sheet, _runs(loaded, sheet)[0], Faults()).facts]
        others = (
            column for column in sheet.columns if column.name not in facts and not loaded.options.excludes(column)
        )
        return any(re.sub(r"^entity\d$", "entity", loosely(column.name)) not in ANCHORS for column in others)

    return [table is not None and has_findings(read_table(table, loaded.options)) for table in tables]


def _runs(loaded: Loaded, sheet: Sheet) -> Sequence[str | None]:
    if loaded.options.run is None:
        for column in sheet.columns:
            if loosely(column.name) == "run" and column.values and not loaded.options.excludes(column):
                return column.values
    return [loaded.options.run]


def _table(loaded: Loaded, sheet: Sheet, run: str | None, faults: Faults) -> Table:
    return replace(loaded, options=replace(loaded.options, run=run)).table(sheet, faults)


def _empty(like: Findings) -> Findings:
    """An episode starts at its own first reading, unless timestamps in the world's lifetimes have fixed the start."""
    findings, lives = Findings(like.world, like.start), like.world.lives
    if lives.earliest is not None and lives.timeline is not None:
        findings.timeline = lives.timeline
    return findings
