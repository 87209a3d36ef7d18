"""`reasoner threat --stream`: rows in, answers out, and bad rows reported on the way."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np

from reasoner.cli import output
from reasoner.cli.rows import NO_HEADER, SOURCE, Habit, Header, Row, names_in, text_of
from reasoner.graph.mapping import TableOptions
from reasoner.graph.sheet import HEADER_WITHIN
from reasoner.graph.times import format_time
from reasoner.model.errors import FindingError, InputError, listing
from reasoner.questions.threats import ThreatAssessment
from reasoner.questions.watch import ThreatWatch

Show = Callable[[ThreatAssessment, list[int], bool], None]
"""Is given one step, the positions of the vehicles to show, and whether the step is closed."""

_MOST_WAITING = 20_000
_MOST_RUNS = 20


class Stream:
    """Passes rows to the watch a step at a time, since each call costs a pass over its window."""

    def __init__(
        self, watch: ThreatWatch, restart: Callable[[str], ThreatWatch], options: TableOptions, leap: int, show: Show
    ) -> None:
        """`restart` makes the watch afresh, given the time of step 0."""
        self._watch, self._restart, self._options, self._leap, self._show = watch, restart, options, leap, show
        self._clock, self._has_begun = watch.clock, False
        self._keys = options.anchors - {"type", "run"}
        self._habits: dict[str, Habit] = {}
        self._runs: list[str] = []
        self._waiting: list[Row] = []
        self._step = watch.now  # the latest among the rows taken or waiting
        self._leaper: tuple[Row, int] | None = None
        self._told = np.zeros(len(watch.present().vehicles), np.int64)
        self.skipped = 0

    def follow(self, lines: Iterable[bytes | None]) -> None:
        """None among the lines says that no more have arrived yet."""
        numbered = self._numbered(lines)
        header = self._first_header(numbered)
        try:
            for line, data in numbered:
                header = self._read(header, data, line)
        except InputError:
            self._close()  # the rows before the fault may hold an alarm
            raise
        self._close()
        if self._runs and self._options.run not in (None, *self._runs):
            raise self._no_run(f"has no run {self._options.run}")

    def _numbered(self, lines: Iterable[bytes | None]) -> Iterator[tuple[int, bytes]]:
        line = 0
        for data in lines:
            if data is None:
                self._pause()
            else:
                line += 1
                yield line, data

    def _first_header(self, lines: Iterator[tuple[int, bytes]]) -> Header:
        """The rows above it are titles."""
        fault, titles = InputError(f"{SOURCE} is empty. --stream reads a table from it, header first"), 0
        for line, data in lines:
            if not (text := text_of(data, line)):
                continue
            names = names_in(text, self._options)
            if not titles:
                fault = InputError(f"{SOURCE}, line {line}: {NO_HEADER}")
            if self._keys.intersection(names):
                try:
                    return self._adopt(text, line)
                except InputError as error:
                    if len(names) > 2:  # a title such as `Entity,alpha` has only two
                        raise
                    fault = error
            if (titles := titles + 1) == HEADER_WITHIN:
                break
        raise fault

    def _adopt(self, text: str, line: int) -> Header:
        header = Header(text, line, self._options, self._habits)
        self._watch.observe(header.sheet([]))  # an unknown column would spoil every row, so it is fatal
        return header

    def _close(self) -> None:
        if self._leaper:
            self._queue(*self._leaper)
        self._flush()
        if self._watch.now is not None:
            self._tell(self._watch.present(), is_closed=True)

    def _read(self, header: Header, data: bytes, line: int) -> Header:
        """Returns the header of the lines that follow, which changes if a logger restarts with other columns."""
        row = None
        try:
            text = text_of(data, line)
            names = names_in(text, self._options)
            is_header = len(names) > 1 and (not self._keys.isdisjoint(names) or len(header.names & set(names)) > 1)
            if text and text != header.text and not is_header:
                row = header.row(text, line)
        except InputError as error:
            self._flush()
            self._skip(line, str(error))
            return header
        if is_header and text != header.text:
            return self._adopt(text, line)
        if row is not None and self._is_chosen(header.run(row)):
            if header.lacks_run(row) and len(self._runs) > 1:
                self._skip(line, "the row has no run, and there are several")
            else:
                self._admit(row)
        return header

    def _is_chosen(self, run: str) -> bool:
        wanted = self._options.run
        if run and run not in self._runs and (run == wanted or len(self._runs) < _MOST_RUNS):
            self._runs.append(run)
        if wanted is None and len(self._runs) > 1:
            raise self._no_run("holds separate runs")
        return not run or wanted in (None, run)

    def _no_run(self, problem: str) -> InputError:
        return InputError(f"{SOURCE} {problem}. Choose one of {listing(self._runs, 'or')} with --run")

    def _admit(self, row: Row) -> None:
        step = row.header.step(row, self._clock)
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
        can_join = can_join and (not self._waiting or self._waiting[-1].header is row.header)
        if not can_join or (step != self._step != self._watch.now) or len(self._waiting) >= _MOST_WAITING:
            self._flush()
        self._waiting.append(row._replace(step=step))
        if step is None or not self._has_begun:  # the first row may move step 0, so it goes alone
            self._flush()
        else:
            self._step = max(step, self._step or 0)

    def _flush(self) -> None:
        rows, self._waiting = self._waiting, []
        if rows:
            self._take(rows)
        self._step = self._watch.now

    def _take(self, rows: list[Row]) -> None:
        header = rows[0].header
        try:
            watch, sheet = self._watch if self._has_begun else self._watch_from(rows[0]), header.sheet(rows)
            clock = watch.clock
            steps = [row.step if self._has_begun and row.step is not None else header.step(row, clock) for row in rows]
            closed = watch.observe(sheet, max((step for step in steps if step is not None), default=None))
        except (FindingError, InputError) as error:
            if len(rows) == 1:
                return self._skip(rows[0].line, str(error))
            self._take(rows[: len(rows) // 2])
            return self._take(rows[len(rows) // 2 :])
        self._has_begun = self._has_begun or any(step is not None for step in steps)
        self._watch, self._clock = watch, watch.clock
        for note in header.learn(sheet):
            output.complain("note", note)
        return self._tell(closed, is_closed=True) if closed else None

    def _watch_from(self, row: Row) -> ThreatWatch:
        """As in a file, the first row's time fixes step 0. Loaded without it, a lifetime's time may have done so."""
        header, step = row.header, row.header.step(row, self._clock) if row.header.has_step(row) else 0
        # A row with a step needs no start, and stating one would refuse steps that do not keep pace with their times.
        if step is None or (header.has_step(row) and self._clock.start is None):
            return self._watch
        start = None if (seconds := header.seconds(row)) is None else self._watch.start_for(seconds, step)
        return self._watch if start in (None, self._clock.start) else self._restart(format_time(start or 0))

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
