"""One line of progress on standard error, if that is a terminal and the work has taken a while."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from threading import Timer
from typing import Protocol

PATIENCE = 1.0


class Tell(Protocol):
    def __call__(self, words: str, done: float = 0, total: float | None = None) -> None:
        """Say what is being done and, with `total`, how far it has come."""


_current: ContextVar[Tell | None] = ContextVar("progress", default=None)


@contextmanager
def progress() -> Iterator[Tell]:
    """Work inside other work shares its line, which is removed at the end."""
    if outer := _current.get():
        yield outer
        return
    if not (sys.stderr and sys.stderr.isatty()):
        yield lambda words, done=0, total=None: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn())
    display = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    task, delay = display.add_task("", total=None), Timer(PATIENCE, display.start)

    def tell(words: str, done: float = 0, total: float | None = None) -> None:
        display.update(task, description=f"{words}: {done / total:.0%}" if total else words)

    token = _current.set(tell)
    delay.start()
    try:
        yield tell
    finally:
        _current.reset(token)
        delay.cancel()
        delay.join()
        display.live.stop()
