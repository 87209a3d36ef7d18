"""One line of progress on standard error, if that is a terminal and the work has taken a while."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

PATIENCE, INTERVAL = 1.0, 0.1
_CLEAR = "\r\x1b[K"


@contextmanager
def progress() -> Iterator[Callable[[str], None]]:
    due, is_shown = time.monotonic() + PATIENCE, False

    def tell(text: str) -> None:
        nonlocal due, is_shown
        if time.monotonic() >= due and sys.stderr and sys.stderr.isatty():
            print(f"{_CLEAR}learning: {text}", end="", file=sys.stderr, flush=True)
            due, is_shown = time.monotonic() + INTERVAL, True

    try:
        yield tell
    finally:
        if is_shown:
            print(_CLEAR, end="", file=sys.stderr, flush=True)
