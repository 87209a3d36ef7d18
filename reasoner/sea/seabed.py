"""Whether the numbers that describe a seabed are depths or elevations. A wrong guess would swap land and sea."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reasoner.model.errors import InputError
from reasoner.sea import names
from reasoner.sea.datasets import Variable
from reasoner.sea.sources import Source

_VAGUE = ("z", "band1")  # usually elevations


def split_sense(source: Source) -> tuple[Source, str | None]:
    """Take `up` or `down` from the end of a source such as `survey.nc:z,up`."""
    if source.names and (sense := source.names[-1].lower()) in ("up", "down"):
        return replace(source, names=source.names[:-1]), sense
    return source, None


def is_elevation(variable: Variable, sample: Callable[[], np.ndarray], label: str) -> bool:
    """By what the variable declares, and failing that by its name and the signs of a sample of its values."""
    name, standard = names.plain(variable.name), variable.text("standard_name")
    positive = variable.text("positive").lower()
    if positive == "up" or (positive != "down" and standard in names.ELEVATION.standard):
        return True
    declared_down = positive == "down" or standard in names.DEPTH.standard
    if not declared_down and name in names.ELEVATION.usual and name not in _VAGUE:
        return True
    values = sample()
    above, below = int((values > 0).sum()), int((values < 0).sum())
    if not below or (declared_down and above):
        return False
    if not declared_down and (not above or name in _VAGUE):
        return True
    if "depth" in name and above >= below:
        return False
    doubt = "is declared as a depth, but has no positive value" if declared_down else "has values of both signs"
    raise InputError(
        f"{label}: {variable.name} {doubt}, so land cannot be told from sea; write {label}:{variable.name},up if the "
        f"sea is negative, or {label}:{variable.name},down if it is positive"
    )
