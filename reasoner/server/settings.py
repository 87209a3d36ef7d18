"""What a server is started with."""

from dataclasses import dataclass, field
from typing import Any

from reasoner.model.errors import ReasonerError

MIB = 2**20


@dataclass(frozen=True)
class Setup:
    """The files and options of `load`, and the arguments of `deploy` that name files, which no request may do."""

    files: list[str]
    options: dict[str, Any] = field(default_factory=dict)
    sea: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Limits:
    """Sizes are in bytes. `memory` is what one request may add to its worker, and `readers` counts processes."""

    seconds: float = 30
    body: int = 10 * MIB
    result: int = 100 * MIB
    memory: int = 3072 * MIB
    subscribers: int = 100
    readers: int = 2


class Refusal(ReasonerError):
    """A request fails for a cause that has an HTTP status of its own."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status, self.message = status, message

    def __str__(self) -> str:
        return self.message
