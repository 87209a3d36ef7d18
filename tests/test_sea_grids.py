"""Bounds, grids and periods, against pyproj and closed forms."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pyproj import Geod

from reasoner.graph.times import parse_time
from reasoner.model.errors import InputError, TooLargeError
from reasoner.sea.grids import Bounds, Grid
from reasoner.sea.periods import Periods

EARTH = Geod(ellps="WGS84")
boxes = st.tuples(st.integers(-360, 360), st.integers(1, 179))


def test_a_position_has_one_cell_in_either_convention():
    grid = Grid.from_centres([0, 1], np.arange(170, 291))
    rows, columns = grid.locate([0, 0, 0, 5, 0], [-179, 181, 541, 181, 0])
    assert columns.tolist() == [11, 11, 11, -1, -1]
    assert rows.tolist() == [0, 0, 0, -1, -1]


@settings(derandomize=True, max_examples=60)
@given(boxes, boxes)
def test_an_intersection_holds_the_meridians_that_both_hold(one, other):
    first, second = (Bounds(west, 0, west + width, 1) for west, width in (one, other))
    meridians = np.arange(360) + 0.5
    expected = ((meridians - one[0]) % 360 < one[1]) & ((meridians - other[0]) % 360 < other[1])
    shared = first.intersection(second)
    assert (shared.contains(0.5, meridians) == expected).all() if shared else not expected.any()


def test_bounds_across_the_antimeridian():
    assert Bounds(170, -5, -170, 5) == Bounds(-190, -5, 190 - 360, 5) == Bounds(170, -5, 190, 5)
    assert str(Bounds(170, -5.5, -170, 5)) == "5.5°S to 5°N, 170°E to 170°W"
    assert str(Bounds(0, -90, 360, 90)) == "90°S to 90°N, all longitudes"
    assert Bounds.around([1, 2], [179.9, -179.9]).east == pytest.approx(180.1)
    with pytest.raises(InputError, match="south below north"):
        Bounds(0, 10, 1, 5)


def test_sizes_are_those_of_the_ellipsoid():
    grid = Grid.regular(Bounds(12, 55, 12.03, 55.02), 0.01)
    assert grid.shape == (2, 3)
    area = EARTH.polygon_area_perimeter([12, 12.01, 12.01, 12], [55, 55, 55.01, 55.01])[0]
    assert grid.areas[0, 0] == pytest.approx(area, rel=1e-7)
    assert grid.heights[0] == pytest.approx(EARTH.inv(12, 55, 12, 55.01)[2], rel=1e-7)
    assert grid.widths[0, 0] == pytest.approx(EARTH.inv(12, 55.005, 12.01, 55.005)[2], rel=1e-7)
    assert Grid.regular(Bounds(-180, -90, 180, 90), 7).areas.sum() == pytest.approx(510_065_621.7e6, rel=1e-9)


def test_a_window_keeps_its_edges_and_a_grid_survives_pickling():
    grid = Grid.from_centres([0, 1, 4, 5], [10, 12])
    assert grid.window(slice(1, 2), slice(None)).latitude_edges.tolist() == [0.5, 2.5]
    assert pickle.loads(pickle.dumps(grid)) == grid


def test_clipping_joins_a_global_grid_at_its_seam():
    world = Grid.from_centres([0, 1], np.arange(360))
    assert world.clipped(Bounds(-2.2, 0, 1.5, 0.4)).longitudes.tolist() == [-2, -1, 0, 1]
    assert world.clipped(Bounds(179, 0, -179, 1)).longitudes.tolist() == [179, 180, 181]
    with pytest.raises(InputError, match=r"outside the data, which covers 0\.5°S to 1\.5°N"):
        world.clipped(Bounds(0, 40, 1, 41))


def test_absurd_steps_are_refused():
    with pytest.raises(InputError, match="greater than zero"):
        Grid.regular(Bounds(0, 0, 1, 1), 0)
    with pytest.raises(TooLargeError):
        Grid.regular(Bounds(0, 0, 1, 1), 1e-12)


@pytest.mark.parametrize(
    ("stamps", "asked", "weights"),
    [
        ("03-01T00 03-01T04", "03-01T01", [(0, 0.75), (1, 0.25)]),
        ("03-01T00 03-01T04", "03-01T05", []),
        ("03-01T12 03-02T12", "03-01T01", [(0, 1)]),  # daily values stand for their days
        ("03-01T12 03-02T12", "03-02T00", [(0, 0.5), (1, 0.5)]),
        ("03-01T00 03-02T00", "03-02T23", [(1, 1)]),
        ("03-01T00 03-02T00", "03-03T01", []),
        ("03-01T00 04-01T00", "03-30T00", [(0, 1)]),  # and monthly ones for their months
        ("03-16T00 07-16T00", "07-01T00", [(1, 1)]),
        ("03-16T00 07-16T00", "05-01T00", []),
        ("03-01T06", "03-01T20", [(0, 1)]),
        ("03-01T06", "03-02T20", []),
        ("03-01T00 03-01T06 03-09T00 03-09T06", "03-05T00", []),  # a week is missing
        ("03-01T00 03-01T01 03-01T07", "03-01T04", [(1, 0.5), (2, 0.5)]),
    ],
)
def test_what_a_stamp_stands_for(stamps, asked, weights):
    periods = Periods.of(np.array([parse_time(f"2026-{stamp}") for stamp in stamps.split()]))
    assert periods.blend(parse_time(f"2026-{asked}")) == weights
