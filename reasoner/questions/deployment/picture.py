"""A deployment map as a heat map, with what limits each cell and how much was known there."""

import math
import textwrap
from io import BytesIO
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely
from matplotlib import colormaps, dates, patheffects, rc_context
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap, Normalize, to_hex, to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator

from reasoner.exchange.chart import COLOURS, GREY
from reasoner.exchange.page import FAINT, INK, PICTURES
from reasoner.model.arrays import Array
from reasoner.model.errors import InputError, listing
from reasoner.questions.deployment.scoring import LAND, NOTHING, UNKNOWN
from reasoner.sea.grids import wrapped

if TYPE_CHECKING:
    from reasoner.questions.deployment.maps import DeploymentMap

_PIXELS, _LABELLED = 1200, 144
_LEFT, _MAP, _PITCH, _GAP = 0.8, 4.2, 5.8, 0.95  # inches
_NO_SCORE = {LAND: "#d9cfb8", UNKNOWN: "#ffffff"}
_BEYOND, _MARK = "#3a3f47", "#c2331b"
_FACTORS = (*COLOURS, "#f0e442", "#9b72c9", "#8c6d31", "#a6d854", "#e78ac3", "#1b4965")
_STYLE: dict[Any, Any] = {
    "font.size": 8.5,
    "text.color": INK,
    "text.parse_math": False,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "axes.titlelocation": "left",
    "xtick.color": FAINT,
    "ytick.color": FAINT,
    "legend.frameon": False,
    "svg.hashsalt": "",
}


def draw(result: "DeploymentMap", format: str) -> bytes:
    if format not in PICTURES:
        raise InputError(f"{format} is not a picture format: use {listing(PICTURES, 'or')}")
    box, has_profiles = result.grid.bounds, bool(result.profiles.size)
    tallness = (box.north - box.south) / (box.east - box.west) * _stretch(result)
    side, width = float(np.clip(_MAP * tallness, 1.8, 5.5)), _LEFT + 2 * _PITCH
    height = 1.1 + 2 * (side + _GAP) + 2.2 * has_profiles
    with rc_context(_STYLE):
        figure, file = Figure((width, height)), BytesIO()

        def panel(row: int, left: float, across: float = _MAP, down: float = side) -> Axes:
            bottom = height - 0.85 - row * (side + _GAP) - down
            return figure.add_axes((left / width, bottom / height, across / width, down / height))

        figure.text(0.015, 1 - 0.35 / height, "Where to launch", size=14, weight="bold")
        figure.text(0.015, 0.12 / height, textwrap.fill(_caption(result), 195), size=8, color=FAINT)
        scale = _range(result)
        _suitability(panel(0, _LEFT), result, scale)
        if result.other:
            _suitability(panel(0, _LEFT + _PITCH), result.other, scale)
            _difference(panel(1, _LEFT), result)
            _causes(panel(1, _LEFT + _PITCH), result)
        else:
            _causes(panel(0, _LEFT + _PITCH), result)
            _influences(panel(1, _LEFT + 0.7, _MAP - 0.3), result)
            _known(panel(1, _LEFT + _PITCH), result)
        if has_profiles:
            _profiles(panel(2, _LEFT, _PITCH + _MAP, 1.5), result)
        undated = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}.get(format)
        figure.savefig(file, format=format, dpi=140, metadata=undated, bbox_inches="tight", pad_inches=0.2)
    return file.getvalue()


def _caption(result: "DeploymentMap") -> str:
    missing = [name for name in result.request.theory.factors if name not in result.layers]
    parts = [
        f"Outlines are the best launch areas of {result.request.size:g} km², by rank." * bool(result.areas),
        f"Limits: {'; '.join(map(str, result.limits))}." * bool(result.limits),
        f"No layer for {listing(missing, 'or', 20)}." * bool(missing),
        "The shipped probabilities are illustrative. Not for navigation.",
    ]
    return " ".join(filter(None, parts))


def _stretch(result: "DeploymentMap") -> float:
    """How much longer a degree northward is than one eastward."""
    return 1 / max(math.cos(math.radians(float(result.grid.latitudes.mean()))), 0.2)


def _overview(result: "DeploymentMap") -> tuple[slice, slice]:
    """Every so many cells, where there are more than the picture has pixels."""
    rows, columns = (slice(None, None, -(-count // _PIXELS)) for count in result.grid.shape)
    return rows, columns


def _paint(axes: Axes, result: "DeploymentMap", values: Array, **look: Any) -> Any:
    grid, (rows, columns) = result.grid, _overview(result)
    parallels = np.append(grid.latitude_edges[:-1][rows], grid.latitude_edges[-1])
    meridians = np.append(grid.longitude_edges[:-1][columns], grid.longitude_edges[-1])
    return axes.pcolorfast(meridians, parallels, np.ma.masked_invalid(values), **look)


def _map(axes: Axes, result: "DeploymentMap", title: str, values: Array, **look: Any) -> Any:
    """Some values of the overview's cells, over land and unknown water."""
    cause = result.cause[_overview(result)]
    _paint(axes, result, np.where(cause == LAND, 1, np.nan), cmap=ListedColormap([_NO_SCORE[LAND]]))
    image = _paint(axes, result, np.where(cause >= NOTHING, values, np.nan), **look)
    axes.set_title(title)
    axes.set_aspect(_stretch(result))
    axes.set_anchor("NW")
    for axis, sides in ((axes.xaxis, "EW"), (axes.yaxis, "NS")):
        axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
        axis.set_major_formatter(
            FuncFormatter(lambda at, _, s=sides: f"{abs(wrapped(at)):.7g}°{s[int(wrapped(at) < 0)]}")
        )
    return image


def _scale(axes: Axes, image: Any, **how: Any) -> None:
    figure: Any = axes.figure
    width = 0.14 / (axes.get_position().width * figure.get_figwidth())
    figure.colorbar(image, cax=axes.inset_axes((1.03, 0, width, 1)), **how).outline.set_visible(False)


def _numbers(axes: Axes, result: "DeploymentMap", values: Array, is_dark: Array, form: str) -> None:
    """On a small map, each cell's value."""
    for row, column in np.argwhere(~np.isnan(values)) if result.grid.size <= _LABELLED else ():
        x, y, colour = result.grid.longitudes[column], result.grid.latitudes[row], "w" if is_dark[row, column] else INK
        axes.text(x, y, format(values[row, column], form), ha="center", va="center", size=8, color=colour)


def _when(result: "DeploymentMap") -> str:
    stamps = dict.fromkeys(
        np.datetime_as_string(result.times.astype("datetime64[s]")[[0, -1] * bool(len(result.times))], "m")
    )
    period = " to ".join(stamp.removesuffix("T00:00").replace("T", " ") for stamp in stamps)
    return f", {period}" * bool(period)


def _range(result: "DeploymentMap") -> Normalize:
    """Whole tenths around the scores of both seasons. A score of 0 lies below it."""
    values = np.concatenate([one.suitability[_overview(one)].ravel() for one in (result, result.other) if one])
    values = values[values > 0] if (values > 0).any() else np.array([0, 1])
    low, high = math.floor(10 * values.min()) / 10, math.ceil(10 * values.max()) / 10
    return Normalize(max(min(low, high - 0.1), 1e-9), high)


def _suitability(axes: Axes, result: "DeploymentMap", scale: Normalize) -> None:
    values, title = (
        result.suitability[_overview(result)],
        "Mean suitability" if len(result.times) > 1 else "Suitability",
    )
    colours = colormaps["viridis"].with_extremes(under=_BEYOND)
    _scale(axes, _map(axes, result, title + _when(result), values, cmap=colours, norm=scale))
    _numbers(axes, result, values, scale(values) < 0.6, ".2f")
    halo = [patheffects.withStroke(linewidth=2.8, foreground="w")]
    for area in result.areas:
        for ring in shapely.get_rings(shapely.get_parts(area.outline)):
            axes.plot(*ring.xy, color=_MARK, lw=1.2, path_effects=halo, scalex=False, scaley=False)
        west, _, _, north = area.outline.bounds
        spot = area.outline.representative_point().coords[0] if result.grid.size > _LABELLED else (west, north)
        shift = (0, 0) if result.grid.size > _LABELLED else (7, -8)
        look: dict[str, Any] = {"ha": "center", "va": "center", "weight": "bold", "color": _MARK, "path_effects": halo}
        axes.annotate(str(area.rank), spot, shift, textcoords="offset points", **look)
    keys = {"land": (_NO_SCORE[LAND], result.counts["land"]), "unknown": (_NO_SCORE[UNKNOWN], result.counts["unknown"])}
    keys["beyond a limit"] = _BEYOND, int((values == 0).sum())
    if patches := [Patch(fc=colour, ec=GREY, lw=0.5, label=name) for name, (colour, count) in keys.items() if count]:
        axes.legend(handles=patches, ncols=3, loc="upper left", bbox_to_anchor=(0, 0), borderaxespad=0, borderpad=2.2)


def _difference(axes: Axes, result: "DeploymentMap") -> None:
    values = result.difference(_overview(result))
    most = max(float(np.nan_to_num(abs(values)).max()), 0.05)
    _scale(axes, _map(axes, result, "Change from left to right", values, cmap="RdBu", norm=Normalize(-most, most)))
    _numbers(axes, result, values, abs(values) > 0.6 * most, "+.2f")


def _cause_colours(result: "DeploymentMap") -> dict[str, str]:
    """A factor has the same colour on every map of one model, and its limits are darker."""
    factors = dict.fromkeys([*result.request.theory.factors, *(one.factor for one in result.influences)])
    colours = {name: _FACTORS[i % len(_FACTORS)] for i, name in enumerate(factors)}
    for limit in result.limits:
        colours[limit.name] = to_hex(tuple(np.multiply(to_rgb(colours[limit.layer]), 0.55 if limit.is_cap else 0.25)))
    return colours | {result.causes[NOTHING]: "#e3ebf3"}


def _causes(axes: Axes, result: "DeploymentMap") -> None:
    colours, names = _cause_colours(result), [name for number, name in result.causes.items() if number >= NOTHING]
    palette, title = ListedColormap([colours[name] for name in names]), "Limiting factor"
    values = result.cause[_overview(result)]
    _map(
        axes, result, title + _when(result) * bool(result.other), values, cmap=palette, vmin=-0.5, vmax=len(names) - 0.5
    )
    shown = sorted((name for name in names if result.counts[name]), key=lambda name: -result.counts[name])
    patches = [Patch(fc=colours[name], label=f"{name} {result.counts[name] / result.scored:.0%}") for name in shown]
    axes.legend(handles=patches, loc="upper left", bbox_to_anchor=(1.02, 1), borderaxespad=0, handlelength=1)


def _known(axes: Axes, result: "DeploymentMap") -> None:
    count, values = len(result.request.theory.factors), result.layers_known[_overview(result)]
    norm = BoundaryNorm(np.arange(0.5 - 1, count + 1), 256)
    image = _map(axes, result, f"Layers known, of {count}", values, cmap="Blues", norm=norm)
    _scale(axes, image, ticks=MaxNLocator(count, integer=True))


def _influences(axes: Axes, result: "DeploymentMap") -> None:
    ranked, colours = result.influences[::-1], _cause_colours(result)
    names = [one.factor + " (no layer)" * (one.loss is None) for one in ranked]
    paints = [colours[one.factor] for one in ranked]
    axes.barh(names, [one.swing for one in ranked], 0.7, color=paints, alpha=0.3)
    axes.barh(names, [one.loss or 0 for one in ranked], 0.35, color=paints)
    keys = {"best band less worst": 0.3, "mean cost on this map": 1.0}
    axes.legend(handles=[Patch(fc=GREY, alpha=alpha, label=name) for name, alpha in keys.items()], loc="lower right")
    axes.set_title("Influence on suitability")
    axes.spines[["top", "right"]].set_visible(False)


def _profiles(axes: Axes, result: "DeploymentMap") -> None:
    times = result.times.astype("datetime64[s]")
    for rank, profile in enumerate(result.profiles[: len(COLOURS)], 1):
        axes.plot(times, profile, color=COLOURS[rank - 1], lw=1.4, label=f"area {rank}", zorder=3 - rank / 10)
    for best in result.windows[:1]:
        ends = np.array([best.start, best.end]).astype("datetime64[s]")
        axes.axvspan(*ends, color="#e3ebf3", label=f"best window,\nin area {best.area}")
    axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(axes.xaxis.get_major_locator()))
    axes.set(ylim=(-0.03, 1.03), xlim=times[[0, -1]], title="Suitability through time (UTC), 0 while a limit is broken")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="upper left", bbox_to_anchor=(1.01, 1), borderaxespad=0)
