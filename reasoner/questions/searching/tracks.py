"""Tracks that were flown, from well-known text, GPX, GeoJSON or a table."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from reasoner.graph.sheet import TABLE_SUFFIXES, read_sheet
from reasoner.graph.times import POSIX_RANGE, parse_times
from reasoner.graph.units import in_unit
from reasoner.model.arrays import Floats
from reasoner.model.errors import InputError, TooLargeError, listing
from reasoner.model.files import read_bytes

MAX_BYTES = 100_000_000
_WKT = re.compile(r"\s*(?:<\S*CRS84>\s*)?(?:MULTI)?LINESTRING\s*(Z?M?)\s*(\(.*\))\s*", re.IGNORECASE | re.DOTALL)
_COLUMNS = {
    "longitude": ("longitude", "lon", "long", "lng"),
    "latitude": ("latitude", "lat"),
    "time": ("time", "timestamp", "datetime", "utc"),
    "searcher": ("searcher", "entity", "vehicle"),
}

Line = Floats
"""A row for each fix: longitude, latitude, and POSIX time or NaN."""


def is_wkt(text: str) -> bool:
    return bool(re.match(r"\s*(<|[A-Za-z ]+\(\s*[-+\d(.].*\)\s*$)", text, re.DOTALL))


def from_wkt(text: str) -> list[Line]:
    """The measure of a LINESTRING M is the time."""
    match = _WKT.fullmatch(text)
    try:
        if not match:
            raise ValueError
        parts = [[point.split() for point in part.split(",")] for part in re.findall(r"\(([^()]*)\)", match[2])]
        lines = [np.array(part, float) for part in parts]
        if not lines or any(line.shape[1] < 2 + len(match[1]) for line in lines):
            raise ValueError
    except ValueError:
        raise InputError(f"{text[:40]!r} is not a track such as LINESTRING (-125.2 47.8, -125.1 47.8)") from None
    has_times = "M" in match[1].upper()
    if has_times and not all(POSIX_RANGE[0] <= line[0, -1] < POSIX_RANGE[1] for line in lines):
        raise InputError("the measure of a LINESTRING M is the time, in POSIX seconds from 1980 to 2100")
    return [np.column_stack([line[:, :2], line[:, -1] if has_times else [np.nan] * len(line)]) for line in lines]


def as_wkt(lines: list[Line], has_times: bool = True) -> str:
    parts = [", ".join(" ".join(map(repr, fix[: 2 + has_times])) for fix in line.tolist()) for line in lines]
    if len(parts) == 1:
        return f"LINESTRING {'M ' * has_times}({parts[0]})"
    return f"MULTILINESTRING {'M ' * has_times}(({'), ('.join(parts)}))"


def from_file(path: Path, searcher: str, others: Collection[str]) -> list[Line]:
    """The searcher's own lines, or all those of a file that has one track and does not give it to another."""
    ending = path.suffix.lower()
    if ending not in (".gpx", ".geojson", ".json", *TABLE_SUFFIXES):
        raise InputError(f"{path}: a track is read from a .gpx, .geojson or .csv file")
    if path.stat().st_size > MAX_BYTES:
        raise TooLargeError(f"{path} is past the limit of {MAX_BYTES:,} bytes for a track")
    named: dict[str, list[Line]] = defaultdict(list)
    try:
        for name, line in (_gpx if ending == ".gpx" else _table if ending in TABLE_SUFFIXES else _geojson)(path):
            named[name.strip().casefold()].append(line)
    except (ElementTree.ParseError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: this cannot be read as a track ({error})") from None
    if searcher.casefold() in named:
        return named[searcher.casefold()]
    if len(named) != 1 or named.keys() & {other.casefold() for other in others}:
        raise InputError(f"{path} has no track called {searcher}. It has {listing(map(repr, named)) or 'none'}")
    return next(iter(named.values()))


def _line(path: Path, positions: list[Any], stamps: list[Any]) -> Line:
    times = np.full(len(positions), np.nan)
    if any(stamps):
        if not all(stamps) or len(stamps) != len(positions):
            raise InputError(f"{path}: some points of a track have a time, and some do not")
        times = parse_times([str(stamp).strip() for stamp in stamps], lambda i: f"{path}, point {i + 1}")
    places = np.array(positions, float).reshape(-1, 2)
    if (unread := np.flatnonzero(~np.isfinite(places).all(axis=1))).size:
        raise InputError(f"{path}, point {unread[0] + 1}: the position is not a pair of numbers")
    return np.column_stack([places, times])


def _gpx(path: Path) -> Iterator[tuple[str, Line]]:
    """A logger may save the planned route beside what was flown, so routes count only if there is no track."""
    root = ElementTree.fromstring(read_bytes(path))
    for track in root.findall("{*}trk") or root.findall("{*}rte"):
        for points in [part.findall("{*}trkpt") for part in track.findall("{*}trkseg")] or [track.findall("{*}rtept")]:
            positions = [(point.attrib["lon"], point.attrib["lat"]) for point in points]
            stamps = [point.findtext("{*}time") for point in points]
            yield track.findtext("{*}name") or "", _line(path, positions, stamps)


def _geojson(path: Path) -> Iterator[tuple[str, Line]]:
    document = json.loads(read_bytes(path))
    for feature in document.get("features", [document]):
        shape, notes = feature.get("geometry", feature) or {}, feature.get("properties") or {}
        parts = shape.get("coordinates", [])
        stamps = notes.get("coordTimes") or notes.get("coordinateProperties", {}).get("times")
        if shape.get("type") == "LineString":
            parts, stamps = [parts], [stamps or []]
        elif shape.get("type") != "MultiLineString":
            continue
        for part, times in zip(parts, stamps or [[]] * len(parts), strict=True):
            yield str(notes.get("searcher") or notes.get("name") or ""), _line(path, [fix[:2] for fix in part], times)


def _table(path: Path) -> Iterator[tuple[str, Line]]:
    sheet = read_sheet(path, [name for names in _COLUMNS.values() for name in names])
    found = {role: [one for one in sheet.columns if one.name.lower() in names] for role, names in _COLUMNS.items()}
    fixes = np.full((len(sheet.lines), 3), np.nan)
    for i, (role, columns) in enumerate(found.items()):
        if len(columns) > 1 or (i < 2 and not columns):
            raise InputError(f"{path}: a track needs one column {role}, and this has {len(columns)}")
        for column in columns:
            if (column.codes < 0).any():
                raise InputError(f"{sheet.cell(column, -1)}: the cell is empty")
            if role == "time":
                fixes[:, i] = sheet.seconds(column)[column.codes]
            elif role != "searcher":
                numbers = sheet.numbers(column)
                if (unread := np.flatnonzero(np.isnan(numbers))).size:
                    text = column.values[unread[0]]
                    raise InputError(f"{sheet.cell(column, unread[0])}: {text!r} is not a number of decimal degrees")
                fixes[:, i] = in_unit(numbers, column.unit or "degree", "degree", str(path))[column.codes]
    names = np.array([one.values[code] for one in found["searcher"] for code in one.codes] or [""] * len(fixes), str)
    names = np.char.lower(names)
    for name in dict.fromkeys(names.tolist()):
        rows = fixes[names == name]
        yield name, rows[np.argsort(rows[:, 2], kind="stable")]
