"""The detection law, the optimal allocations and the rectangle method, against worked answers and enumeration."""

from itertools import combinations, product
from math import exp, pi

import numpy as np
import pytest
from pytest import approx

from reasoner.model.errors import InputError
from reasoner.questions.searching.planning import Belief, Grid, Track, miss_factors, success_curve
from reasoner.questions.searching.planning.allocation import Allocation, Share, allocate
from reasoner.questions.searching.planning.detection import lengths
from reasoner.questions.searching.planning.experiments import experiments
from reasoner.questions.searching.planning.rectangles import best_rectangle


def found(belief, track, widths):
    return 1 - belief.after(miss_factors(belief, track, widths)).total / belief.total


def test_lengths_agree_with_small_steps_along_the_legs():
    rng, grid = np.random.default_rng(0), Grid(-30, 10, 20, 4, 6)
    for _ in range(20):
        track = Track.flown(rng.uniform((-60, -10), (120, 110), (5, 2)), 1)
        cells = grid.index(track.at((np.arange(50_000) + 0.5) / 50_000 * track.length))
        stepped = np.bincount(cells + 1, minlength=grid.size + 1)[1:] * track.length / 50_000
        assert lengths(grid, track.points).ravel() == approx(stepped, abs=0.05)


@pytest.mark.parametrize(("coverage", "chance"), [(0.5, 0.3935), (1, 0.6321), (1.5, 0.7769), (2, 0.8647)])
def test_coverage_gives_the_random_search_curve(coverage, chance):
    belief = Belief(Grid(0, 0, 100, 1, 1), np.ones((1, 1)))
    assert found(belief, Track.flown([(0, 50), (100, 50), (0, 50)], 1), [50 * coverage]) == approx(chance, abs=5e-5)


def test_a_miss_updates_by_bayes_rule():
    belief = Belief(Grid(0, 0, 100, 1, 2), np.full((1, 2), 0.5))
    left = belief.after(miss_factors(belief, Track.flown([(50, 0), (50, 100)], 1), [100]))
    assert left.density()[0, 0] == approx(0.268941, abs=1e-6)
    assert 1 - left.total == approx(0.5 * (1 - exp(-1)))


@pytest.mark.parametrize("cell", [4, 10, 50, 200, 1000])
@pytest.mark.parametrize(("coverage", "chance"), [(1, 0.6321), (2, 0.8647)])
def test_an_evenly_searched_area_gives_the_same_chance_on_any_cells(cell, coverage, chance):
    grid, spacing = Grid(-1000, -1000, cell, 3000 // cell, 3000 // cell), 100 / coverage
    belief = Belief(grid, 1.0 * (np.abs(grid.centres() - 500) < 500).all(1)[None])
    lanes = np.arange(-500 + spacing / 2, 1500, spacing).repeat(2)
    track = Track.flown(np.stack([np.resize([-500, 1500, 1500, -500], len(lanes)), lanes], 1), 1)
    assert found(belief, track, [100]) == approx(chance, abs=0.003)


def test_fine_cells_spread_one_pass_over_the_sweep_width():
    grid = Grid(0, 0, 2, 200, 200)
    belief, track = Belief(grid, np.ones((1, grid.size))), Track.flown([(0, 201), (400, 201)], 1)
    across = miss_factors(belief, track, [50]).reshape(grid.shape)[:, 100]
    assert across[88:113] == approx(exp(-1))
    assert np.delete(across, np.s_[88:113]) == approx(1)


def test_a_failed_sensor_is_shared_between_its_passes():
    belief, widths = Belief(Grid(0, 0, 100, 1, 1), np.array([[0.7], [0.3]])), [100, 0]
    track = Track.flown([(0, 50), (100, 50)], 1)
    assert found(belief, track, widths) == approx(0.7 * (1 - exp(-1)))
    left = belief.after(miss_factors(belief, track, widths))
    assert found(left, track, widths) == approx(0.7 * exp(-1) / (0.7 * exp(-1) + 0.3) * (1 - exp(-1)))


def test_a_drifting_target_is_searched_only_where_it_is_at_the_time():
    positions = np.array([[(50.0, 50)], [(150, 50)], [(950, 50)]])
    belief = Belief(Grid(0, 0, 100, 1, 3), np.ones((1, 1)), np.array([0.0, 100, 200]), positions)
    chances = [found(belief, Track.flown([(150, 0), (150, 100)], 5, start), [100]) for start in (0, 40, 90, 180)]
    assert chances == approx([0, 1 - exp(-0.5), 1 - exp(-1), 0])
    curve = success_curve(belief, [(Track.flown([(150, 0), (150, 100)], 5, 90), np.array([100]))], np.array([90, 95]))
    assert curve.ravel() == approx([0, 1 - exp(-0.25)])
    with pytest.raises(InputError, match="the drift is known only from 0 to 200 s"):
        found(belief, Track.flown([(150, 0), (150, 100)], 5, 300), [100])


@pytest.mark.parametrize(
    ("weights", "rates", "budget", "efforts"),
    [
        ((8, 4, 1, 2), (1, 4, 12, 8), 0.05, (0, 0.033333, 0, 0.016667)),
        ((4, 2, 8, 1), (4, 1, 1, 12), 0.1, (0.092980, 0, 0, 0.007020)),
        ((2, 4, 2), (9, 3, 6), 0.2, (0.073224, 0.084517, 0.042259)),
        ((1, 4, 20, 0), (8, 4, 0, 10), 0.5, (0.108904, 0.391096, 0, 0)),
        ((2, 6, 4), (6, 2, 3), 0.5, (0.083333, 0.25, 0.166667)),
        ((0.5, 0.3, 0.2), (1, 1, 1), 3, (1.475706, 0.964880, 0.559415)),
    ],
)
def test_charnes_and_cooper(weights, rates, budget, efforts):
    assert allocate(weights, rates, budget) == approx(efforts, abs=2e-6)


def test_the_success_of_the_best_allocation():
    weights = np.array([0.5, 0.3, 0.2])
    assert weights @ -np.expm1(-allocate(weights, 1, 3)) == approx(0.657074, abs=1e-6)
    normal = np.exp(-np.add.outer(*[(np.arange(-149.5, 150) / 25) ** 2] * 2) / 2).ravel() / (2 * pi * 25**2)
    assert normal @ -np.expm1(-allocate(normal, 1, 4 * pi * 25**2)) == approx(0.593994, abs=1e-5)


def test_no_split_beats_the_allocation_for_a_mixture():
    rng = np.random.default_rng(1)
    splits = np.array([(a, b, 60 - a - b) for a in range(61) for b in range(61 - a)]) / 20
    for _ in range(30):
        mass, rates = rng.random((3, 3)) ** 3, np.array([[0], [0.1], [3]]) * rng.uniform(0.5, 2)
        efforts = allocate(mass, rates, 3)
        values = (mass * -np.expm1(-rates * np.vstack([efforts, splits])[:, None])).sum((1, 2))
        assert efforts.sum() == approx(3)
        assert values[0] >= values.max() - 1e-9


def test_brown_beats_the_myopic_plan_and_meets_the_bound():
    paths, mass = np.array([(0, 0, 0), (1, 1, 1), (1, 1, 2), (1, 2, 2)]), np.array([[0.6, 0.016, 0.064, 0.32]])
    brown = Allocation(mass, [Share(1, cells, np.array([[1, 1, 0.1]]), np.zeros(1, int)) for cells in paths.T])
    brown.sweep()
    assert (brown.success, brown.bound()) == approx((0.662649, 0.862412), abs=1e-6)
    brown.sweep()
    assert (brown.success, brown.bound()) == approx((0.771647, 0.771647), abs=1e-6)
    assert np.argmax(brown.efforts, 1).tolist() == [1, 0, 0]


def test_the_best_rectangle_is_the_best_of_all():
    rng = np.random.default_rng(2)
    for _ in range(25):
        prior = rng.random((4, 5)) ** 4 * (rng.random((4, 5)) > 0.2)
        rate, budget, values = rng.choice([0.1, 1, 3]), rng.uniform(1, 30), []
        for (south, north), (west, east) in product(combinations(range(5), 2), combinations(range(6), 2)):
            if (inside := prior[south:north, west:east].ravel()).size <= budget:
                values.append(inside @ -np.expm1(-rate * (1 + allocate(inside, rate, budget - inside.size))))
        best = best_rectangle(prior, rate, budget)
        assert (best.success, best.passes.sum()) == approx((max(values), budget))
        assert best.passes.min() >= 1


def test_the_published_findings():
    by_effort, priors, clue = (rows for _, _, rows in experiments())
    assert [row[-1] for row in by_effort] == approx([1 - np.prod(1 - np.array(row[2:-1])) for row in by_effort])
    assert (np.diff([row[-1] for row in by_effort]) > 0).all()
    for effort, normal, uniform in priors:
        assert normal > uniform == approx(1 - exp(-float(effort)))
    assert all(heeded > ignored for _, _, heeded, ignored, _ in clue[1:])
    second, third, total = clue[1:]
    assert second[2] > second[1] and third[4] > third[1] and min(total[2], total[4]) > total[1]
