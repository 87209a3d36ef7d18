"""`deploy`: from a knowledge base and layers to a map."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reasoner.api.knowledge import KnowledgeBase
from reasoner.graph.mapping import TableOptions
from reasoner.graph.terms import NUMBER
from reasoner.graph.units import in_unit
from reasoner.model.errors import InputError, listing
from reasoner.questions.deployment.ahp import weights_from
from reasoner.questions.deployment.extent import When, choose_grid, choose_times
from reasoner.questions.deployment.maps import DeploymentMap, Request
from reasoner.questions.deployment.scoring import Scorer
from reasoner.questions.deployment.theory import DeploymentTheory
from reasoner.sea.base import Layer
from reasoner.sea.grids import Bounds
from reasoner.sea.layers import layers_in_table, open_layer
from reasoner.sea.sources import Source

MOST_AREAS = 100


def deploy(
    kb: KnowledgeBase,
    layers: Mapping[str, Any] | None = None,
    *,
    cells: Any = None,
    time: When = None,
    compare: When = None,
    vehicles: str | Sequence[str] | None = None,
    ahp: Any = None,
    bounds: Sequence[float] | None = None,
    resolution: float | str | None = None,
    area: float | str | None = None,
    window: float | str | None = None,
    top: int = 5,
    columns: Mapping[str, str] | None = None,
    exclude: Sequence[str] = (),
    dayfirst: bool | None = None,
) -> DeploymentMap:
    """Score every cell, and rank the `top` launch areas and time windows.

    `layers` maps a layer's name to its source, and `cells` is a table with a column for each of several. `time` is an
    instant, a period "first..last" or a month "2026-07", and by default all that the layers share; over a period a
    cell has its mean suitability. `compare` is another such time. `vehicles` names those whose limits apply, and `ahp`
    is a table of pairwise comparisons. `bounds` are west, south, east and north. `resolution` is in metres, `area` in
    km² and `window` in hours, unless they are text with a unit. The rest say how to read tables, as in `load`.
    """
    if layers is not None and not isinstance(layers, Mapping):
        raise InputError('layers are a mapping such as {"depth": "gebco.nc"}. Give a table of cells as cells=')
    if not isinstance(top, int) or not 0 <= top <= MOST_AREAS:
        raise InputError(f"the number of areas to rank is from 0 to {MOST_AREAS}, not {top}")
    if bounds is not None and len(bounds) != 4:
        raise InputError("bounds are four numbers: west, south, east and north")
    theory = DeploymentTheory(kb)
    size = _quantity(area, "km^2", "the size of an area") or theory.setting("launchAreaSize")
    hours = _quantity(window, "hour", "the length of a window") or theory.setting("launchDuration")
    launched = theory.vehicles([vehicles] if isinstance(vehicles, str) else vehicles)
    limits, judged = list(theory.limits(launched)), None
    if ahp is not None:
        theory.check_weighted()
        judged = weights_from(ahp, list(theory.weights), theory.setting("maxInconsistency"))

    reading = TableOptions([exclude] if isinstance(exclude, str) else exclude, None, dayfirst, columns or {})
    opened = _open(theory, layers or {}, cells, reading)
    box = None if bounds is None else Bounds(*bounds)
    grid = choose_grid(list(opened.values()), box, _quantity(resolution, "m", "the resolution"))
    times = choose_times(list(opened.values()), time)
    other_times = None if compare is None else choose_times(list(opened.values()), compare)
    if other_times is not None and not any(layer.periods for layer in opened.values()):
        raise InputError("no layer has a time, so there is nothing to compare")
    scorer = Scorer(
        theory.placeholder((theory.factors[name].term for name in opened), judged and judged.by_criterion),
        [(theory.factors[name], layer) for name, layer in opened.items()],
        [limit for limit in limits if limit.layer in opened],
        times,
    )
    request = Request(theory, grid, launched, limits, judged, size, hours, top)
    other = None if other_times is None else DeploymentMap(request, replace(scorer, times=other_times))
    return DeploymentMap(request, scorer, other)


def _open(theory: DeploymentTheory, sources: Mapping[str, Any], cells: Any, reading: TableOptions) -> dict[str, Layer]:
    """By name, in order. A source that is given replaces a table's column, and that the ontology's."""
    units, opened = {name: factor.unit for name, factor in theory.factors.items()}, dict[str, Layer]()
    for table in cells if isinstance(cells, list | tuple) else () if cells is None else [cells]:
        source = Source.of(table, reading)
        found = layers_in_table(source, units)
        if twice := sorted(found.keys() & opened.keys()):
            raise InputError(f"{source.label}: another table of cells has {listing(twice)} too")
        opened |= found
    named = {theory.factor(name).name: source for name, source in sources.items()}
    stated = {name: one.source for name, one in theory.factors.items() if one.source and name not in opened}
    for name, given in (stated | named).items():
        opened[name] = open_layer(name, Source.of(given, reading), units[name], **theory.layer_settings)
    if not opened:
        raise InputError(f"a map needs a layer, such as depth=gebco.nc. There are {listing(units, most=20)}")
    return dict(sorted(opened.items()))


def _quantity(given: float | str | None, unit: str, what: str) -> float | None:
    """A number in a unit, or text such as "5 NM"."""
    if given is None:
        return None
    written = re.fullmatch(rf"\s*({NUMBER})\s*([^\d\s.,].*?)?\s*", str(given))
    if not written or not 0 < float(written[1]) < np.inf:
        raise InputError(f"{what} is a number above 0, in {unit} or with its unit, not {given}")
    number = np.array([float(written[1])])
    return float((in_unit(number, written[2], unit, what) if written[2] else number)[0])
