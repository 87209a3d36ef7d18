"""The published experiments with the rectangle method, on cells whose side is the sweep width."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from reasoner.graph.sheet import read_sheet
from reasoner.model.arrays import Floats
from reasoner.model.errors import InputError
from reasoner.questions.searching.planning.rectangles import Rectangle, best_rectangle

SIDE = 60
STAGES = 3
EFFORTS = (1.0, 1.25, 1.5, 1.75, 2.0)

Table = tuple[str, list[str], list[list[Any]]]


@dataclass(frozen=True, eq=False)
class Stage:
    rectangle: Rectangle
    success: float  # given that the earlier stages missed
    cumulative: float


def stages(
    prior: Floats, passes: float, clues: Mapping[int, Floats] | None = None, heeded: bool = True
) -> Iterator[Stage]:
    """Search the best rectangle, update the map for a miss, and go on.

    A clue is a datum scaled to its weight, which is mixed into the map before its stage, as published.
    If the clues are not `heeded`, they are true, but the searcher plans without them.
    """
    maps, missed = np.stack([prior, prior]), 1.0
    for stage in range(1, STAGES + 1):
        maps /= maps.sum((1, 2), keepdims=True)
        if clues and stage in clues:
            maps[0] = maps[0] * (1 - clues[stage].sum()) + clues[stage]
        rectangle = _rectangle(maps[0 if heeded else 1], passes)
        maps[:, rectangle.rows, rectangle.columns] *= np.exp(-rectangle.passes)
        missed *= maps[0].sum()
        yield Stage(rectangle, float(1 - maps[0].sum()), float(1 - missed))


def experiments() -> list[Table]:
    """Each table's title, header and rows. An effort of 1 is a pass for each cell, shared between the stages."""
    clues = _datums()
    prior = clues.pop(1)
    runs = {effort: list(stages(prior, effort * prior.size / STAGES)) for effort in EFFORTS}
    uniform = np.full_like(prior, 1 / prior.size)
    ways = [(clues, True), (clues, False), ({STAGES: clues[2]}, True)]
    told = [runs[1], *(list(stages(prior, prior.size / STAGES, *way)) for way in ways)]
    return [
        (
            "Success of each stage, as the effort grows from 1 to 2 times the area",
            ["effort", "first rectangle", *(f"stage {n + 1}" for n in range(STAGES)), "cumulative"],
            [[f"{e:.2f}", _size(run[0]), *(s.success for s in run), run[-1].cumulative] for e, run in runs.items()],
        ),
        (
            "Cumulative success with the normal prior, and with a uniform one",
            ["effort", "normal", "uniform"],
            [[f"{e:.2f}", run[-1].cumulative, _rectangle(uniform, e * prior.size).success] for e, run in runs.items()],
        ),
        (
            "Success of each stage at effort 1, with and without the clue",
            ["stage", "no clue", "clue before 2", "if ignored", "clue before 3"],
            [
                *([str(n + 1), *(run[n].success for run in told)] for n in range(STAGES)),
                ["cumulative", *(run[-1].cumulative for run in told)],
            ],
        ),
    ]


def _rectangle(prior: Floats, passes: float) -> Rectangle:
    if (rectangle := best_rectangle(prior, 1, passes)) is None:
        raise InputError(f"a stage needs at least one pass, not {passes:g}")
    return rectangle


def _size(stage: Stage) -> str:
    return "{} × {}".format(*stage.rectangle.passes.shape)


def _datums() -> dict[int, Floats]:
    """The weighted datums that are new at each stage."""
    sheet = read_sheet(Path(str(files("reasoner.examples"))) / "rectangles" / "datums.csv", ["weight"])
    north, east = np.mgrid[:SIDE, :SIDE] - (SIDE - 1) / 2
    found: dict[int, Floats] = {}
    for stage, x, y, across, up, weight in zip(*(sheet.numbers(c)[c.codes] for c in sheet.columns), strict=True):
        bell = np.exp(-(((east - x) / across) ** 2 + ((north - y) / up) ** 2) / 2)
        found[int(stage)] = found.get(int(stage), 0) + weight * bell / bell.sum()
    return found
