"""Conditions as text, with what is constant folded away."""

from collections.abc import Iterable
from typing import NamedTuple


class Logic(NamedTuple):
    text: str
    operator: str = ""  # the outermost, if it is `and` or `or`

    def __invert__(self) -> "Logic":
        return FALSE if self == TRUE else TRUE if self == FALSE else Logic(f"not ({self.text})")


TRUE, FALSE = Logic("true"), Logic("false")


def every(parts: Iterable[Logic]) -> Logic:
    return _joined(parts, "and", TRUE)


def some(parts: Iterable[Logic]) -> Logic:
    return _joined(parts, "or", FALSE)


def _joined(parts: Iterable[Logic], operator: str, neutral: Logic) -> Logic:
    kept = [part for part in dict.fromkeys(parts) if part != neutral]
    if ~neutral in kept:
        return ~neutral
    if len(kept) < 2:
        return kept[0] if kept else neutral
    texts = (part.text if part.operator in ("", operator) else f"({part.text})" for part in kept)
    return Logic(f" {operator} ".join(texts), operator)
