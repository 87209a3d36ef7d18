"""What providers call the quantities that are read, and the search for them among a file's variables."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from reasoner.model.errors import InputError, listing, suggest
from reasoner.sea.datasets import Variable
from reasoner.sea.sources import advice


def plain(name: str) -> str:
    """Only the letters and digits, in lower case."""
    return re.sub(r"[\W_]", "", name.lower())


@dataclass(frozen=True)
class Quantity:
    """`standard` are CF standard names, best first. `usual` are variable or column names, made plain."""

    title: str
    standard: tuple[str, ...]
    usual: tuple[str, ...]
    unit: str | None = None  # that of a variable which states none, where there is no doubt

    def is_called(self, name: str) -> bool:
        return plain(name) in self.usual


def _quantity(title: str, standard: str, usual: str, unit: str | None = None) -> Quantity:
    return Quantity(title, tuple(standard.split()), tuple(map(plain, usual.split())), unit)


def _current(way: str, letter: str) -> Quantity:
    return _quantity(
        f"{way} current",
        f"surface_{way}_sea_water_velocity {way}_sea_water_velocity sea_water_{'x' if letter == 'u' else 'y'}_velocity "
        f"surface_geostrophic_{way}_sea_water_velocity",
        f"{letter}total {letter}o {letter}os water_{letter} ss{letter} {letter}_{way} "
        f"{letter}cur current_{letter} {letter}",
    )


def _wind(way: str, letter: str) -> Quantity:
    return _quantity(
        f"{way} wind",
        f"{way}_wind {'x' if letter == 'u' else 'y'}_wind",
        f"{letter}10 10{letter} {letter}10m air_{letter} {letter}as {letter}wnd wind_{letter} {letter}wind "
        f"{letter}grd10m {letter}-component_of_wind_height_above_ground {letter}",
    )


VECTORS = {
    "current": (_current("eastward", "u"), _current("northward", "v")),
    "wind": (_wind("eastward", "u"), _wind("northward", "v")),
}
ELEVATION = _quantity(
    "elevation",
    "height_above_mean_sea_level height_above_reference_ellipsoid height_above_geoid surface_altitude altitude "
    "bedrock_altitude height",
    "elevation elev altitude topo topography rose z band1",
    "m",
)
DEPTH = _quantity(
    "depth",
    "sea_floor_depth_below_sea_surface sea_floor_depth_below_mean_sea_level sea_floor_depth_below_geoid "
    "sea_floor_depth_below_sea_level sea_floor_depth_below_reference_ellipsoid sea_floor_depth depth",
    "depth water_depth deptho bathymetry bathy wmb h",
    "m",
)
SEABED = Quantity("depth or elevation", DEPTH.standard + ELEVATION.standard, DEPTH.usual + ELEVATION.usual, "m")
MODEL_DEPTH = "deptho"  # of Copernicus Marine and CMIP, which leave exactly the land blank
SEA_MASK = _quantity("sea mask", "sea_binary_mask", "mask_rho")
POTENTIAL_TEMPERATURE = _quantity("", "sea_water_potential_temperature", "thetao votemper theta pottmp ptemp")
TEMPERATURE = _quantity(
    "temperature",
    "sea_water_potential_temperature sea_water_conservative_temperature sea_water_temperature",
    "thetao votemper theta pottmp ptemp bigthetao water_temp temperature temp t_an to t",
)
SALINITY = _quantity(
    "salinity",
    "sea_water_practical_salinity sea_water_salinity sea_water_absolute_salinity",
    "so vosaline salinity salt psal sal s_an s",
)
# Each layer as a variable or column that holds it ready.
READY = {
    "current": _quantity("current speed", "sea_water_speed", "current current_speed surface_current_speed speed"),
    "waves": _quantity(
        "significant wave height",
        "sea_surface_wave_significant_height",
        "waves swh vhm0 hs hm0 htsgw htsgwsfc thgt wave_height significant_wave_height",
        "m",
    ),
    "pycnocline": _quantity("pycnocline strength", "", "pycnocline pycnocline_strength"),
    "depth": SEABED,
    "obstacles": _quantity("obstacle density", "", "obstacles obstacle_density"),
    "fishing": _quantity("fishing density", "", "fishing fishing_density"),
    "terrain": _quantity("seabed roughness", "", "terrain roughness seabed_roughness", "m"),
    "comms": _quantity("communication coverage", "", "comms coverage communication_coverage"),
}
LASTING = ("depth", "terrain", "obstacles")  # the date of a survey does not limit when these hold


def ready(layer: str) -> Quantity:
    return READY.get(layer) or Quantity(layer, (), (plain(layer),))


def velocity_unit(name: str, standard_name: str = "") -> str | None:
    """That of a velocity which states none, if its standard name or an ocean model's name for it fixes one."""
    return "m/s" if standard_name or re.fullmatch(r"[uv](os?|total)|water[uv]", plain(name)) else None


def share_unit(unit: str, values: Callable[[], np.ndarray]) -> str:
    """That of bare numbers for a layer in `unit`. Percentages that never pass 1 are fractions."""
    return "1" if unit == "percent" and not (values() > 1).any() else unit


def find(variables: Mapping[str, Variable], quantity: Quantity, label: str, colon: str = "NAME") -> str | None:
    """The one variable that holds a quantity, if any. `colon` shows how the user would name it."""
    for standard in quantity.standard:
        if found := [name for name, variable in variables.items() if variable.text("standard_name") == standard]:
            return _only(found, quantity, label, colon)
    # A short name is trusted only if no standard name contradicts it.
    trusted = [name for name in variables if len(name) > 2 or variables[name].text("standard_name") in ("", "unknown")]
    return find_named(trusted, quantity, label, colon)


def find_named(names: Iterable[str], quantity: Quantity, label: str, colon: str = "NAME") -> str | None:
    found = list(filter(quantity.is_called, names))
    return _only(found, quantity, label, colon) if found else None


def _only(found: Sequence[str], quantity: Quantity, label: str, colon: str) -> str:
    if len(found) > 1:
        choice = advice(label, colon, "pass only one of them")
        raise InputError(f"{label}: {listing(found)} could each be the {quantity.title}; {choice}")
    return found[0]


def spelled(name: str, known: Iterable[str], label: str, kind: str = "variable") -> str:
    """A name given by the user, as the file spells it."""
    known = list(known)
    if found := [other for other in known if other == name] or [
        other for other in known if plain(other) == plain(name)
    ]:
        return found[0]
    raise InputError(
        f"{label} has no {kind} {name!r}{suggest(name, known) or '.'} It has {listing(known, most=20) or 'none'}"
    )


def not_found(title: str, known: Iterable[str], label: str, colon: str = "NAME") -> InputError:
    choice = advice(label, colon, "rename what it should be, as docs/sea.md lists")
    return InputError(f"{label}: found no {title}. It has {listing(known, most=20) or 'none'}; {choice}")
