"""Open any source of sea data as a layer of a map."""

from typing import Any

from reasoner.sea.base import Layer
from reasoner.sea.gridded import gridded_layer
from reasoner.sea.sources import Source

__all__ = ["Layer", "open_layer"]


def open_layer(name: str, source: Any, unit: str, **settings: float) -> Layer:
    return gridded_layer(name, Source.of(source), unit)
