"""`reasoner threat --stream`: rows in, answers out, and bad rows reported on the way."""

from collections.abc import Callable, Iterable

import numpy as np

from reasoner.api.knowledge import KnowledgeBase
from reasoner.cli import output
from reasoner.cli.rows import SOURCE, Header, Row, text_of
from reasoner.graph.mapping import TableOptions
from reasoner.model.errors import FindingError, InputError
from reasoner.questions.common import Clock
from reasoner.questions.threats import LEVEL, ThreatAssessment
from reasoner.questions.watch import ThreatWatch

Show = Callable[[ThreatAssessment, list[int], bool], None]
"""Is given one step, the positions of the vehicles to show, and whether the step is closed."""

_MOST_WAITING = 20_000


class Stream:
    """Passes rows to the watch a step at a time, since each call costs a pass over its window."""

    def __init__(self, kb: KnowledgeBase, watch: ThreatWatch, options: TableOptions, leap: int, show: Show) -> None:
        self._kb, self._watch, self._options, self._leap, self._show = kb, watch, options, leap, show
        self._clock, self._has_begun = Clock.of(kb, LEVEL), False
        self._waiting: list[Row] = []
        self._step = watch.now  # the latest among the rows taken or waiting
        self._leaper: tuple[Row, int] | None = None
        self._told = np.zeros(len(watch.present().vehicles), np.int64)
        self.skipped = 0

    def follow(self, lines: Iterable[bytes | None]) -> None:
        """None among the lines says that no more have arrived yet."""
        line, has_header = 0, False
        for data in lines:
            if data is None:
                self._pause()
                continue
            line += 1
            if has_header:
                self._read(data, line)
            elif text := text_of(data, line):
                self._header, has_header = Header(text, line, self._options), True
                self._watch.observe(self._header.sheet([]))  # an unknown column would spoil every row, so it is fatal
        if not has_header:
            raise InputError(f"{SOURCE} is empty. --stream reads a table from it, header first")
        if self._leaper:
            self._queue(*self._leaper)
        self._flush()
        if self._watch.now is not None:
            self._tell(self._watch.present(), is_closed=True)

    def _read(self, data: bytes, line: int) -> None:
        try:
            row = self._header.row(text, line) if (text := text_of(data, line)) else None
        except InputError as error:
            self._flush()
            return self._skip(line, str(error))
        if row is None:
            return None
        step = self._header.step(row, self._clock)
        if step is not None and self._step is not None:
            # One mistyped date would make every later row too late, so a long leap needs a second row to bear it out.
            leaper, self._leaper = self._leaper, None
            if leaper and step >= leaper[1] - self._leap and step > self._step + self._leap:
                self._queue(*leaper)
            elif leaper:
                self._skip(leaper[0].line, f"step {leaper[1]:,} is far ahead of the rows on both sides of it")
            if step > self._step + self._leap:
                self._leaper = row, step
                return None
        return self._queue(row, step)

    def _queue(self, row: Row, step: int | None) -> None:
        # How late a row is counts from the rows before it, so those must first have moved the watch on.
        can_join = step is not None and self._step is not None and step <= self._step
        if not can_join or (step != self._step != self._watch.now) or len(self._waiting) >= _MOST_WAITING:
            self._flush()
        self._waiting.append(row)
        if step is None:
            self._flush()
        else:
            self._step = max(step, self._step or 0)

    def _flush(self) -> None:
        rows, self._waiting = self._waiting, []
        if rows:
            self._take(rows)
        self._step = self._watch.now

    def _take(self, rows: list[Row]) -> None:
        try:
            closed = self._watch.observe(self._header.sheet(rows))
        except (FindingError, InputError) as error:
            if len(rows) == 1:
                return self._skip(rows[0].line, str(error))
            self._take(rows[: len(rows) // 2])
            return self._take(rows[len(rows) // 2 :])
        if not self._has_begun and self._clock.start is None and self._watch.now is not None:
            # The first timestamp fixes when step 0 began, and it is the knowledge base that tells the time.
            self._kb.observe(self._header.sheet(rows))  # type: ignore[arg-type]
            self._clock, self._has_begun = Clock.of(self._kb, LEVEL), True
        return self._tell(closed, is_closed=True) if closed else None

    def _pause(self) -> None:
        """An alarm must not wait for its step to close."""
        if self._waiting:
            self._flush()
        if self._watch.now is not None:
            self._tell(self._watch.present(), is_closed=False)

    def _tell(self, present: ThreatAssessment, is_closed: bool) -> None:
        advised, alive = present.advised[:, -1], ~np.isnan(present.threat[:, -1])
        # A vehicle that has yet to report in an open step is not news.
        is_news = (advised != self._told) & (advised < len(present.states))
        shown = np.flatnonzero(alive & (is_closed | is_news))
        self._told[shown] = advised[shown]
        if len(shown):
            self._show(present, shown.tolist(), is_closed)

    def _skip(self, line: int, cause: str) -> None:
        self.skipped += 1
        causes = (text if text.startswith(SOURCE) else f"{SOURCE}, line {line}: {text}" for text in cause.split("\n"))
        output.complain("skipped", "\n".join(causes))
