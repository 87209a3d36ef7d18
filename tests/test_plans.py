"""Plans for several searchers: that they can be flown, find what they state, and keep under a true bound."""

from dataclasses import replace
from math import pi

import numpy as np
import pytest
from pytest import approx

from reasoner.model.errors import InputError, TooLargeError
from reasoner.questions.searching.planning import (
    Belief,
    Grid,
    Pattern,
    Problem,
    Searcher,
    Track,
    miss_factors,
    plan,
    success_curve,
)
from reasoner.questions.searching.planning.allocation import allocate
from reasoner.questions.searching.planning.bound import upper_bound
from reasoner.questions.searching.planning.detection import lengths


def normal(grid, centre, spread):
    mass = np.exp(-((grid.centres() - centre) ** 2).sum(1) / (2 * spread**2))
    return mass / mass.sum()


def random_problem(seed):
    """Still or drifting, with or without land and bases, and with sweeps both narrower and wider than a cell."""
    rng = np.random.default_rng(seed)
    grid = Grid(-500, 300, 100, *rng.integers(1, 16, 2).tolist())
    worlds, corner = rng.integers(1, 4), grid.metres(grid.shape[::-1])
    if rng.random() < 0.5:
        belief = Belief(grid, rng.random((worlds, grid.size)) ** rng.choice([1, 20]))
    else:
        times = np.linspace(0, 4000, rng.integers(2, 6))
        moves = times[:, None, None] * rng.normal(rng.normal(0, 0.1, 2), 0.03, (200, 2))
        belief = Belief(
            grid, rng.random((worlds, 200)), times, rng.uniform(grid.metres((0, 0)), corner, (200, 2)) + moves
        )
    blocked = rng.random(grid.shape) < rng.choice([0, 0.1, 0.3])
    searchers = []
    for name in "abc"[: rng.integers(1, 4)]:
        start = tuple(rng.uniform(grid.metres((-2, -2)), corner + 200)) if rng.random() < 0.6 else None
        if start and grid.index(start) >= 0:
            blocked.flat[grid.index(start)] = False
        widths = rng.choice([20, 100, 350]) * rng.choice([0, 0.5, 1, 1], worlds)
        searcher = Searcher(name, rng.uniform(0.1, 3), rng.uniform(100, 3000), widths, rng.uniform(0, 1000), start)
        returns, surface, waypoints = start and rng.random() < 0.5, rng.random() < 0.8, rng.choice([4, 12, 200])
        searchers.append(replace(searcher, returns=bool(returns), surface=surface, waypoints=waypoints, hourly_cost=36))
    return Problem(belief, tuple(searchers), blocked)


def check(problem, found):
    left = problem.belief.mass.copy()
    for searcher, sortie in zip(problem.searchers, found.sorties, strict=True):
        track = sortie.track
        left *= miss_factors(problem.belief, track, searcher.widths)
        assert len(track.times) <= searcher.waypoints
        assert sortie.cost == approx(track.duration / 100)
        if len(track.times):
            assert searcher.start_time == track.times[0] < track.times[-1] <= searcher.end_time
            assert track.length == approx(track.duration * searcher.speed)
            assert searcher.start is None or tuple(track.points[0]) == searcher.start
            assert not searcher.returns or tuple(track.points[-1]) == searcher.start
            assert not searcher.surface or not lengths(problem.belief.grid, track.points)[problem.blocked].any()
    assert found.success == approx(1 - left.sum() / problem.belief.total) == found.shares.sum()
    assert (np.diff(found.curve, prepend=0) >= 0).all()
    assert found.success <= found.bound + 1e-12 <= 1 + 1e-12


@pytest.mark.parametrize("seed", range(8))
def test_every_plan_can_be_flown(seed):
    problem = random_problem(seed)
    free, parallel, other = (plan(problem, kind) for kind in ("free", "parallel", ("square", "sector")[seed % 2]))
    for found in (free, parallel, other):
        check(problem, found)
    assert free.success >= parallel.success - 1e-12


@pytest.mark.parametrize("seed", range(100, 120))
def test_no_tracks_beat_the_bound(seed):
    """Tracks that circle on the likeliest spots, and so exploit the cells' corners, as no planned ones do."""
    problem, rng = random_problem(seed), np.random.default_rng(seed)
    problem = replace(problem, searchers=tuple(replace(s, returns=False) for s in problem.searchers), blocked=None)
    belief, bound = problem.belief, upper_bound(problem)
    for _ in range(5):
        flown = []
        for searcher in problem.searchers:
            likely = belief.grid.centres(np.argsort(-belief.density(searcher.start_time), axis=None)[:3])
            points = rng.choice(likely, 200) + rng.normal(0, rng.choice([30, 200]), (200, 2))
            whole = Track.flown(np.vstack([searcher.start or points[0], points]), searcher.speed)
            flown.append(
                (
                    Track.flown(whole.between(-1, searcher.endurance), searcher.speed, searcher.start_time),
                    searcher.widths,
                )
            )
        assert success_curve(belief, flown, np.array([4000.0])).sum() <= bound + 1e-12


def test_the_bound_is_the_best_allocation_and_counts_transit():
    grid = Grid(-3000, -3000, 200, 30, 30)
    mass = normal(grid, (0, 0), 500)
    belief, searcher = Belief(grid, np.outer([0.8, 0.2], mass)), Searcher("a", 2, 20_000, np.array([50.0, 0]))

    def best(length):
        return 0.8 * mass @ -np.expm1(-allocate(mass, 1, 50 * length / 200**2))

    assert upper_bound(Problem(belief, (searcher,))) == approx(best(40_000), abs=1e-6)
    assert upper_bound(Problem(belief, (searcher, searcher))) == approx(best(80_000), abs=1e-6)
    far = replace(searcher, start=(10_000, 0), returns=True)
    assert best(20_000) < upper_bound(Problem(belief, (far,))) < best(24_000)


@pytest.fixture(scope="module")
def koopman():
    """A circular normal prior, with an effort of 4 π σ²."""
    grid = Grid(-4000, -4000, 100, 80, 80)
    searcher = Searcher("a", 1, 4 * pi * 1000**2 / 50, np.array([50.0]), waypoints=500)
    problem = Problem(Belief(grid, normal(grid, (0, 0), 1000)[None]), (searcher,))
    return {pattern: plan(problem, pattern) for pattern in Pattern}


def test_patterns_reach_the_best_square_and_a_free_path_nears_koopmans_optimum(koopman):
    assert koopman["free"].bound == approx(0.593994, abs=5e-4)
    assert koopman["free"].success > 0.98 * 0.593994
    for pattern in ("parallel", "square"):
        assert koopman[pattern].success == approx(0.564872, abs=0.004)
        assert np.hypot(*koopman[pattern].sorties[0].track.points.T).max() == approx(1490 * 2**0.5, rel=0.08)


def test_patterns_have_their_standard_legs(koopman):
    def legs(pattern):
        sortie = koopman[pattern].sorties[0]
        steps = np.diff(sortie.track.points @ (1, 1j))[:-1]
        assert np.exp(1j * np.radians(90 - sortie.heading)) == approx(steps[0] / abs(steps[0]))
        return np.abs(steps) / sortie.spacing, -np.angle(steps[1:] / steps[:-1], deg=True)

    sizes, turns = legs("parallel")
    assert (sizes[1::2], sizes[::2], abs(turns)) == (approx(1), approx(sizes[0]), approx(90))
    sizes, turns = legs("square")
    assert (sizes[:6], turns) == (approx([1, 1, 2, 2, 3, 3]), approx(90))
    sizes, turns = legs("sector")
    assert (sizes, turns[:8]) == (approx(1), approx([120, 120, 0, 120, 120, 0, 120, 120], abs=1e-6))


@pytest.mark.parametrize(
    ("coverage", "definite", "inverse_cube"), [(0.5, 0.5, 0.4691), (1, 1, 0.7899), (1.5, 1, 0.9399), (2, 1, 0.9878)]
)
def test_real_sensors_do_better_on_parallel_tracks_than_the_law_says(koopman, coverage, definite, inverse_cube):
    sortie = koopman["parallel"].sorties[0]
    across = sortie.track.points[::2] @ (1, 1j) * np.exp(1j * np.radians(sortie.heading))
    lanes, width = np.sort(across.real), coverage * sortie.spacing
    ranges = np.abs(lanes[len(lanes) // 2] + (np.arange(1000)[:, None] + 0.5) / 1000 * sortie.spacing - lanes)
    assert (ranges < width / 2).any(1).mean() == approx(definite, abs=0.002)
    assert 1 - np.exp(-(width**2 / (4 * pi * ranges**2)).sum(1)).mean() == approx(inverse_cube, abs=0.004)
    assert min(definite, inverse_cube) > 1 - np.exp(-coverage)


def test_simulated_targets_are_found_at_the_stated_rate():
    """The simulation has no cells and no steps: it moves each target and the searchers through continuous time."""

    def targets(count):
        return rng.normal(0, 1000, (count, 2)), rng.normal((0.5, -0.2), 0.05, (count, 2))

    rng, times, chances = np.random.default_rng(3), np.linspace(0, 7200, 31), [0.5, 0.3, 0.2]
    starts, speeds = targets(20_000)
    positions = starts + times[:, None, None] * speeds
    belief = Belief(Grid.around(positions, 80, 500), np.outer(chances, np.ones(20_000)), times, positions)
    searchers = (
        Searcher("boat", 4, 7200, np.array([400.0, 240, 0]), start=(-2000, 0), returns=True),
        Searcher("drone", 8, 2400, np.array([400.0, 0, 400]), start_time=3000),
    )
    found = plan(Problem(belief, searchers), ["free", "parallel"])
    (starts, speeds), worlds, exposure = targets(8000), rng.choice(3, 8000, p=chances), np.zeros(8000)
    for searcher, sortie in zip(searchers, found.sorties, strict=True):
        widths, tick = searcher.widths[worlds], sortie.track.duration / 1000
        for time in sortie.track.times[0] + tick * (np.arange(1000) + 0.5):
            east, north = np.abs(starts + time * speeds - sortie.track.at(time)).T
            exposure += (np.maximum(east, north) < widths / 2) * searcher.speed * tick / np.maximum(widths, 1)
    assert (rng.exponential(size=8000) < exposure).mean() == approx(found.success, abs=0.02)
    assert found.success > 0.75 * found.bound


def test_a_boat_goes_round_a_headland_and_an_aircraft_over_it():
    grid, blocked = Grid(0, 0, 100, 30, 40), np.zeros((30, 40), bool)
    blocked[:25, 18:21] = True
    belief = Belief(grid, normal(grid, (3200, 600), 250)[None])
    boat = Searcher("boat", 1, 20_000, np.array([40.0]), start=(500, 500), returns=True, hourly_cost=36)
    problems = [Problem(belief, (searcher,), blocked) for searcher in (boat, replace(boat, surface=False))]
    by_sea, by_air = map(plan, problems)
    check(problems[0], by_sea)
    assert by_sea.sorties[0].track.points[:, 1].max() > 2500 > by_air.sorties[0].track.points[:, 1].max()
    assert by_air.success > by_sea.success > 0.35


def test_a_searcher_that_can_find_nothing_stays_at_home():
    belief = Belief(Grid(0, 0, 100, 3, 3), np.ones((1, 9)))
    blind, far = Searcher("blind", 1, 100, np.zeros(1)), Searcher("far", 1, 100, np.ones(1), start=(9000, 0))
    found = plan(Problem(belief, (blind, far)))
    assert (found.success, found.cost, [len(sortie.track.times) for sortie in found.sorties]) == (0, 0, [0, 0])
    assert found.bound == approx(0, abs=1e-6)


def test_faults_name_their_cause():
    grid, searcher = Grid(0, 0, 100, 2, 2), Searcher("a", 1, 100, np.ones(1), start=(50, 50))
    belief = Belief(grid, np.ones((1, 4)))
    for words, build in {
        "no mass": lambda: Belief(grid, np.zeros((1, 4))),
        "not negative": lambda: Belief(grid, -np.ones((1, 4))),
        "the speed of a must be": lambda: replace(searcher, speed=0),
        "has no start point": lambda: replace(searcher, start=None, returns=True),
        "for each of 1 hypotheses": lambda: Problem(belief, (replace(searcher, widths=np.ones(2)),)),
        "cannot cross": lambda: Problem(belief, (searcher,), np.ones((2, 2), bool)),
        "no pattern is called 'spiral'": lambda: plan(Problem(belief, (searcher,)), "spiral"),
        "use larger cells": lambda: Problem(belief, (replace(searcher, endurance=1e12),)),
    }.items():
        with pytest.raises((InputError, TooLargeError), match=words):
            build()
