"""`reasoner deploy`."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from reasoner.cli import output, reports
from reasoner.cli.options import Findings, Scheduler, Sources, Style, with_optional_sources
from reasoner.cli.output import Format
from reasoner.model.errors import InputError, listing
from reasoner.model.files import check_ending
from reasoner.model.progress import progress
from reasoner.model.text import as_table

if TYPE_CHECKING:
    from reasoner.questions.deployment import DeploymentMap

_MAP, _CHOICE, _RESULTS = "The map", "The choice", "Results"


def _option(panel: str, metavar: str, help: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=help, rich_help_panel=panel)


@with_optional_sources("Tables of cells, fleets, and ontologies that override the theory.")
def deploy(
    sources: Sources,
    layer: Annotated[list[str] | None, _option(_MAP, "NAME=FILE", "A layer, such as depth=gebco.nc:elevation.")] = None,
    time: Annotated[str | None, _option(_MAP, "WHEN", "An instant, FIRST..LAST or a month. By default, all.")] = None,
    compare: Annotated[str | None, _option(_MAP, "WHEN", "Another time, such as another season.")] = None,
    bounds: Annotated[str | None, _option(_MAP, "W,S,E,N", "The part to map, in degrees.")] = None,
    resolution: Annotated[str | None, _option(_MAP, "M", "A cell's side. By default, the finest layer's.")] = None,
    findings: Findings = None,
    vehicle: Annotated[list[str] | None, _option(_CHOICE, "NAME", "A vehicle or a fleet whose limits apply.")] = None,
    ahp: Annotated[Path | None, _option(_CHOICE, "FILE", "A table that compares the criteria in pairs.")] = None,
    area: Annotated[str | None, _option(_CHOICE, "KM2", "The size of a launch area.")] = None,
    window: Annotated[str | None, _option(_CHOICE, "HOURS", "The length of a time window.")] = None,
    top: Annotated[int, _option(_CHOICE, "N", "How many areas and windows to rank.")] = 5,
    out: Annotated[
        list[Path] | None, _option(_RESULTS, "FILE", "Ends in .nc .csv .geojson .ttl .png .svg or .pdf.", "-o", "--out")
    ] = None,
    plot: Annotated[Path | None, _option(_RESULTS, "FILE", "Draw the map, in this PNG, SVG or PDF file.")] = None,
    outlines: Annotated[Path | None, _option(_RESULTS, "FILE", "Write the launch areas as GeoJSON.")] = None,
    style: Style = Format.TABLE,
    scheduler: Scheduler = None,
) -> None:
    """Map where and when to launch, from depth, waves, currents, AIS and other layers."""
    from reasoner import cluster, questions
    from reasoner.exchange.page import PICTURES
    from reasoner.questions.deployment import outputs
    from reasoner.sea.layers import is_table_of_cells

    paths = [*(out or ()), *filter(None, [plot])]
    check_ending(plot, PICTURES)
    outputs.check_names(paths, outlines)
    layers, box = named_layers(layer or [], sources.files), None if bounds is None else _bounds(bounds)
    with progress() as tell, cluster(scheduler):
        tell("Reading the files")
        reading = {name: value for name, value in sources.options.items() if name in ("columns", "exclude", "dayfirst")}
        tables = [file for file in sources.files if is_table_of_cells(Path(file), reading.get("columns"))]
        kb = reports.load(replace(sources, files=[file for file in sources.files if file not in tables]), "deployment")
        kb.observe(findings or ())
        choice: dict[str, Any] = {"vehicles": vehicle, "ahp": ahp, "area": area, "window": window, "top": top}
        extent: dict[str, Any] = {"time": time, "compare": compare, "bounds": box, "resolution": resolution}
        result = questions.deploy(kb, layers, cells=tables, **extent, **choice, **reading)
        tell("Writing the results")
        read = [*map(Path, sources.files), *filter(None, [ahp])]
        outputs.save(result, paths, outlines, [path for path in read if path.is_file()])
    if style is Format.CSV:
        outputs.write_cells(result, sys.stdout)
        return
    written = [str(path) for path in (*paths, outlines) if path]
    print(render(result, style) + f"\n\nWrote {listing(written)}." * (bool(written) and style is Format.TABLE))


def named_layers(texts: list[str], files: list[str]) -> dict[str, str]:
    for file in (file for file in files if Path(file).suffix.lower() in (".nc", ".nc4", ".geojson", ".nmea")):
        raise InputError(f"{file}: say which layer this is, as in --layer depth={file}")
    layers: dict[str, str] = {}
    for text in texts:
        name, _, source = (part.strip() for part in text.partition("="))
        if not name or not source:
            raise InputError(f"--layer {text}: write NAME=FILE or NAME=FILE:VARIABLE, as in depth=gebco.nc:elevation")
        if name.casefold() in map(str.casefold, layers):
            raise InputError(f"the {name} layer is given twice. For files that follow on in time, write 'era5_*.nc'")
        layers[name] = source
    return layers


def _bounds(text: str) -> list[float]:
    try:
        return [float(side) for side in text.replace(",", " ").split()]
    except ValueError:
        raise InputError(f"--bounds {text}: write west, south, east and north, as in 12.2,55.2,13.1,56.3") from None


def render(result: "DeploymentMap", style: Format) -> str:
    """The summary, as a table or as JSON."""
    if style is Format.JSON:
        return output.as_json(result.as_data())
    parts = [_heading(result), *_choices(result)]
    if other := result.other:
        change = result.change
        parts += [
            f"Compared: {other.period}. Suitability changes by {change.mean:+.4f} on average: "
            f"{change.better:.0%} of the cells are better, and {change.worse:.0%} worse.",
            *_choices(other),
        ]
    rows = [(one.factor, one.swing, one.loss, _percent(one.limits)) for one in result.influences]
    parts.append(as_table(["factor", "swing", "cost here", "limits"], rows))
    return "\n\n".join([*parts, "\n".join(_notes(result))])


def _percent(share: float | None) -> str | None:
    return None if share is None else f"{share:4.0%}"


def _heading(result: "DeploymentMap") -> str:
    counts = {"scored": result.scored, "land": result.counts["land"], "unknown": result.counts["unknown"]}
    lines = [
        f"Suitability of {result.grid}: {', '.join(f'{n:,} {kind}' for kind, n in counts.items() if n)}.",
        f"Time: {result.period}." * bool(result.period),
        "The shipped probabilities are illustrative. Inference is exact.",
    ]
    layers = as_table(["layer", "from"], [(name, layer.description) for name, layer in result.layers.items()])
    return "\n".join(filter(None, lines)) + f"\n\n{layers}"


def _choices(result: "DeploymentMap") -> list[str]:
    from reasoner.graph.times import format_time

    request = result.request
    if not result.areas:
        return [f"No launch area was found: {request.size:g} km² of connected water within the limits."] * bool(
            request.top
        )
    header = ["area", "latitude", "longitude", "km²", "suitability", "lowest", "known", "limiting factor"]
    rows = [
        (
            a.rank,
            a.latitude,
            a.longitude,
            f"{a.size:.3g}" if a.size < 999 else f"{a.size:,.0f}",
            a.suitability,
            a.lowest,
            _percent(a.known),
            a.limiting,
        )
        for a in result.areas
    ]
    parts = [as_table(header, rows)]
    if result.windows:
        spells = [(w.area, format_time(w.start), format_time(w.end), w.lowest, w.mean) for w in result.windows]
        parts.append(as_table(["area", "window from", "until", "lowest", "mean"], spells))
    elif len(result.times) > 1:
        parts.append(f"In none of these areas do the limits hold for {request.hours:g} hours on end within this time.")
    return parts


def _notes(result: "DeploymentMap") -> list[str]:
    request = result.request
    weights = ", ".join(f"{name} {weight:.3f}" for name, weight in result.weights.items())
    notes = [
        "Swing is a factor's best band less its worst. It limits the cells that it holds back most.",
        f"Weights: {weights}" + (f"; consistency ratio {request.judged.consistency:.3f}." if request.judged else "."),
    ]
    for limit in result.limits:
        count = result.counts[limit.name]
        notes.append(
            f"Limit: {limit}"
            + f", which is the limiting factor in {reports.counted(count, 'cell')}" * bool(count)
            + "."
        )
    if unchecked := [str(limit) for limit in request.limits if limit not in result.limits]:
        notes.append(f"Not checked, for lack of a layer: {listing(unchecked)}.")
    if result.unchecked:
        cells = reports.counted(result.unchecked, "scored cell")
        notes.append(f"Left out of the launch areas: {cells} where the layer of a limit has no value.")
    if all(request.theory.factors[name].land is None for name in result.layers):
        notes.append("With no depth layer, land is left out only where the layers have no value.")
    return notes


def demonstration(style: Format) -> reports.Demonstration:
    from reasoner.cli.deploy_demo import demonstrate

    return demonstrate(style)
