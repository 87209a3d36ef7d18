"""The kernels compile on first use and are then cached. A person who waits for that should be told."""

from collections.abc import Callable
from typing import Any

from numba.core import event


def on_first_compilation(tell: Callable[[], None]) -> None:
    pending = [tell]

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: Any) -> None:
            while pending:
                pending.pop()()

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Listener())
