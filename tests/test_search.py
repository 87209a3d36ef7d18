"""Search cases: the belief against closed forms, and the stated success against simulated targets."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from pyproj import Geod
from searches import (
    BOAT,
    BREEZE,
    CAMERA,
    MISSION,
    NM,
    RAFT,
    SONAR,
    STILL,
    WIDTH,
    WRECK,
    at,
    datum,
    graph,
    planned,
    sortie,
)

import reasoner
from reasoner.model.errors import InputError, QueryError, TooLargeError
from reasoner.questions.searching import Prior, stage, sweeps
from reasoner.sea.grids import wrapped

EARTH = Geod(ellps="WGS84")
# Cells of 1,000 m about (0, 0). A datum lies in the middle of one, and a track crosses that from side to side.
CELLS = MISSION + WRECK + BOAT + ":loss search:searchCell 1000 ; search:originLatitude 0 ; search:originLongitude 0 .\n"
HERE, THERE = datum("here", 0.0045, 0.0045, 0), datum("there", 0.1, 0.1, 0)
ENTRY = ":entry a search:SweepEntry ; search:bySensor {} ; search:forObject {} ; mar:sweepWidth {} ."
FOR_WRECK = datum("a", more="mar:datumFor :wreck"), datum("b", more="mar:datumFor :wrek")
ADRIFT = MISSION + RAFT + BOAT + WIDTH + BREEZE
ACROSS = "LINESTRING (-0.02 0.0045, 0.02 0.0045)"


def passes(count):
    return [sortie(f"pass{n}", ACROSS, start=f"{n // 4:02}:{n % 4 * 15:02}") for n in range(count)]


def moments(result, time=None):
    latitude, longitude, chance = result.density(time)
    points = np.array([longitude.ravel() * 111_319, latitude.ravel() * 110_574])
    return np.average(points, 1, chance.ravel()), np.sqrt(np.cov(points, aweights=chance.ravel(), ddof=0).diagonal())


def test_a_miss_follows_bayes_rule():
    result = planned(CELLS, HERE, THERE, f":boat mar:sweepWidth {1000 / NM} .", sortie("first", ACROSS))
    assert result.datums["here"] == pytest.approx((0.5, 0.268941), abs=1e-6)
    assert result.earlier == pytest.approx(0.5 * (1 - math.exp(-1)))
    assert result.cumulative == pytest.approx(1 - (1 - result.earlier) * (1 - result.success))
    assert result.method == "exact"


def test_a_broken_sensor_stays_broken_and_the_weather_is_shared():
    other = ":launch a mar:USV ; mar:searchSpeed 10 . :other a mar:SideScanSonar ; mar:installedOn :launch ."
    result = planned(CELLS, HERE, SONAR, other, *passes(9), sortie("late", ACROSS, "launch"))
    joint = {}
    for first, second, rough in product([0, 1], repeat=3):
        prior = (0.95 if first else 0.05) * (0.95 if second else 0.05) * (0.2 if rough else 0.8)
        joint[first, second, rough] = prior * math.exp(-(9 * first + second) * 0.15 * NM * (0.7 if rough else 1) / 1000)
    left = sum(joint.values())
    assert result.earlier == pytest.approx(1 - left)
    causes = [("sensorWorks(sonar)", "true"), ("sensorWorks(other)", "true"), ("sceneWaves(loss)", "rough")]
    for i, (cause, state) in enumerate(causes):
        assert result.conditions[cause][state].now == pytest.approx(sum(p for key, p in joint.items() if key[i]) / left)


def test_no_number_of_passes_hears_a_dead_beacon():
    locator = ":ear a search:PingerLocator ; mar:installedOn :boat ; search:sensorReliability 1 ."
    result = planned(CELLS, HERE, locator, *passes(25))
    assert result.earlier == pytest.approx(0.8, abs=1e-4)
    assert result.success < 1e-3


def test_a_sortie_has_the_weather_of_its_own_time():
    spell = (
        f":loss mar:seaState 6 . :later a search:SearchWeather ; search:searchStart {at('07:00')} ; mar:waveHeight 1 ."
    )
    result = planned(CELLS, HERE, SONAR, ":sonar search:sensorReliability 1 .", spell, sortie("first", ACROSS))
    assert result.earlier == pytest.approx(1 - math.exp(-0.7 * 0.15 * NM / 1000))
    assert result.assignments[0].mean_width == pytest.approx(0.15 * NM)


@pytest.mark.parametrize(
    ("more", "miles"),
    [
        ("", 0.15),
        (ENTRY.format("mar:Sonar", "mar:SearchObject", 0.2), 0.2),
        (":sonar mar:sweepWidth 0.3 .", 0.3),
        (":sonar mar:sweepWidth 0.3 . " + ENTRY.format(":sonar", ":wreck", 1), 1),
        (":beam a mar:MultibeamEchosounder ; mar:installedOn :boat .", 0.2),
    ],
)
def test_the_most_particular_width_holds_and_sensors_add(more, miles):
    result = planned(CELLS, HERE, SONAR, ":loss mar:waveHeight 1 .", more)
    assert result.assignments[0].mean_width == pytest.approx(0.95 * miles * NM)


def test_too_many_worlds_are_sampled(monkeypatch):
    sonars = (
        f":s{n} a mar:Sonar ; mar:installedOn :boat ; mar:sweepWidth {2**n / 1e4} ; search:sensorReliability 0.6 ."
        for n in range(9)
    )
    parts = CELLS, HERE, *sonars, sortie("first", ACROSS)
    exact = planned(*parts)
    for module, limit in ((sweeps, "MOST_WORLDS"), (stage, "MOST_MASSES")):
        with monkeypatch.context() as patch:
            patch.setattr(module, limit, 500)
            sampled = planned(*parts)
        assert (exact.method, sampled.method) == ("exact", "sampled")
        assert sampled.earlier == pytest.approx(exact.earlier, abs=0.005)
        assert sampled.success == pytest.approx(exact.success, abs=3 * sampled.standard_error)


def test_scenarios_share_their_weight_and_a_clue_takes_its_own():
    result = planned(
        MISSION + WRECK + BOAT + WIDTH + ":sank search:scenarioWeight 3 .",
        datum("a", more="search:inScenario :sank ; mar:datumWeight 2"),
        datum("b", more="search:inScenario :sank ; mar:datumWeight 4"),
        datum("c"),
        datum("d", kind="search:Clue", more="mar:datumWeight 0.52"),
    )
    assert [shift.now for shift in result.datums.values()] == pytest.approx([0.12, 0.24, 0.12, 0.52])


def test_a_clue_is_discounted_where_we_have_looked():
    clue = datum("clue", 0.0045, 0.0045, 0, "mar:datumWeight 0.5", "search:Clue")
    result = planned(CELLS, THERE, clue, f":boat mar:sweepWidth {1000 / NM} .", sortie("first", ACROSS))
    assert result.datums["clue"].now == pytest.approx(0.268941, abs=1e-6)


def test_a_later_clue_is_run_back_to_an_earlier_search():
    current = ":loss mar:surfaceCurrentSpeed 1 ; mar:currentSet 90 ; search:driftError 0 . :log a mar:SearchObject ."
    # At 1 knot, what is here at 08:00 was in the middle of the track at 06:00.
    clue = datum("clue", 0.0045, 2 * NM / 111_319, 0, "mar:datumWeight 0.5", "search:Clue", "08:00")
    parts = CELLS.replace(WRECK, ""), current, THERE, clue, f":boat mar:sweepWidth {1000 / NM} ."
    assert planned(*parts, sortie("first", ACROSS)).datums["clue"].now == pytest.approx(0.268941, abs=1e-4)


def test_a_stage_waits_for_the_latest_clue():
    result = planned(ADRIFT, datum(), datum("flare", kind="search:Clue", more="mar:datumWeight 0.5", time="09:30"))
    assert result.as_data()["start"] == "2026-03-02T09:30:00Z"


def test_the_scatter_of_a_log_is_not_length_searched():
    fixes = np.linspace((-0.02, 0.0045), (0.02, 0.0045), 900) + np.random.default_rng(0).normal(0, 4e-5, (900, 2))
    log = "LINESTRING (" + ", ".join(f"{x:.7f} {y:.7f}" for x, y in fixes) + ")"
    result = planned(CELLS, HERE, ":boat mar:sweepWidth 0.2 .", sortie("first", log))
    assert result.earlier == pytest.approx(1 - math.exp(-0.2 * NM / 1000), rel=0.01)


def test_a_distant_datum_does_not_coarsen_the_search_of_a_tight_one():
    near = MISSION + WRECK + BOAT + ":boat mar:sweepWidth 0.03 ." + datum(spread=0.1)
    assert planned(near, datum("far", 1, 0, 0.1)).success == pytest.approx(planned(near).success / 2, rel=0.01)


def test_a_track_far_from_the_origin_is_within_the_endurance_on_the_ellipsoid():
    origin = ":loss search:originLatitude 5 ; search:originLongitude 0 ."
    (track,) = planned(STILL, origin).assignments
    assert 0.997 * 20 * NM < EARTH.line_length(track.longitudes, track.latitudes) <= 20 * NM


def test_a_still_prior_has_its_datum_s_mean_and_spread():
    offset = ":fix a mar:Datum ; mar:eastOffset -6 ; mar:northOffset 13 ; mar:eastSpread 4 ; mar:northSpread 2 ."
    mean, spread = moments(planned(CELLS, WIDTH, offset))
    assert mean == pytest.approx([-6 * NM, 13 * NM], abs=2)
    assert spread == pytest.approx(np.hypot([4 * NM, 2 * NM], 1000 / 12**0.5), rel=1e-3)  # Sheppard's correction


def test_the_belief_drifts_by_each_spell_of_wind():
    own = ":box a mar:SearchObject ; mar:downwindLeeway 5 . :loss search:driftError 0 ."
    veer = f":veer a search:SearchWeather ; search:searchStart {at('07:00')} ; mar:windSpeed 10 ; mar:windFrom 0 ."
    result = planned(MISSION, BOAT, WIDTH, BREEZE, own, veer, datum(spread=0.3), cell=200)
    assert moments(result)[0] == pytest.approx([0.4 * 3 * 3600, 2 * NM - 0.5 * 3600], abs=50)


def test_each_object_has_its_own_drift_and_width():
    objects = RAFT + ":person a search:PersonInWater . :loss mar:waveHeight 1 ; mar:visibility 10 ."
    datums = datum("a", more="mar:datumFor :raft"), datum("b", more="mar:datumFor :person")
    result = planned(MISSION, BOAT, CAMERA, BREEZE, objects, *datums, kept=True)
    assert result.assignments[0].mean_width == pytest.approx(0.95 * NM * (1.5 + 0.4) / 2)
    later = reasoner.questions.search(result.continued(missed=True))
    assert later.datums["a"].now < 0.5 < later.datums["b"].now


def simulated_rate(result, rng, count=20_000):
    """Rafts, sensors and weather drawn afresh and moved by plain steps, beside the waypoints that were written."""
    east, north = rng.normal(0, NM, (2, count))
    along = rng.normal(0, 0.061, count)
    side, across = rng.random(count) < 0.5, rng.standard_normal(count)
    error = rng.normal(0, 0.2 * NM / 3600, (2, count))
    visibility = rng.choice([0.2, 0.5, 0.9], count, p=[0.1, 0.25, 0.65])
    width = 1.5 * NM * visibility * (rng.random(count) < 0.7)
    (track,), cell, step, exposure = result.assignments, result.cell, 300, np.zeros(count)
    for time in np.arange(result.start - 4 * 3600, track.times[-1], step):
        east += step * ((0.0352 + along / 20) * 8 - 0.025 + along / 2 + error[0])
        right = np.where(side, 0.0062 * 8 - 0.03 + 0.9 * 0.035 * across, -0.0045 * 8 - 0.002 + 0.9 * 0.036 * across)
        north += step * (0.5 * NM / 3600 - right + error[1])
        side ^= rng.random(count) < 0.04 * step / 3600
        error += -error * step / 21_600 + rng.normal(0, 0.2 * NM / 3600 * math.sqrt(2 * step / 21_600), (2, count))
        clock = time + step / 2 + np.arange(step)
        clock = clock[(track.times[0] <= clock) & (clock < track.times[-1])]
        x, y = np.interp(clock, track.times, track.longitudes), np.interp(clock, track.times, track.latitudes)
        for here, seconds in Counter(zip(x * 111_319 // cell, y * 110_574 // cell, strict=True)).items():
            is_here = (np.floor(east / cell) == here[0]) & (np.floor(north / cell) == here[1])
            exposure += is_here * seconds * (10 * NM / 3600) / cell**2
    return np.mean(rng.exponential(size=count) < width * exposure)


@pytest.mark.parametrize("pattern", ["free", "parallel"])
def test_simulated_targets_are_found_at_the_stated_rate(pattern):
    conditions = ":loss mar:waveHeight 2 . :camera search:sensorReliability 0.7 ."
    result = planned(
        MISSION, RAFT, BOAT, CAMERA, BREEZE, conditions, datum(), pattern=pattern, particles=20_000, cell=2800
    )
    assert 0.2 < result.success <= result.bound < 0.7
    assert simulated_rate(result, np.random.default_rng(1)) == pytest.approx(result.success, abs=0.013)


@pytest.mark.parametrize(
    ("pattern", "place"),
    [("free", (-40, 179.99)), ("parallel", (60, 5)), ("square", (75, -179.99)), ("sector", (0, 200))],
)
def test_tracks_keep_to_speed_endurance_and_base(pattern, place):
    base = f":boat mar:latitude {place[0] + 0.1} ; mar:longitude {place[1]} ; mar:endurance 3 ; search:startDelay 0.5 ."
    result = planned(MISSION, WRECK, BOAT, WIDTH, base, datum("fix", *place), pattern=pattern, waypoints=30)
    (track,) = result.assignments
    legs = np.array(EARTH.line_lengths(track.longitudes, track.latitudes))
    assert legs == pytest.approx(np.diff(track.times) * 10 * NM / 3600, rel=1e-3, abs=0.01)
    assert len(legs) < 30
    assert result.start + 1800 == track.times[0] < track.times[-1] <= result.start + 3.5 * 3600 + 1e-3
    assert track.line[[0, -1], :2] == pytest.approx(np.array([[wrapped(place[1]), place[0] + 0.1]] * 2))
    assert (np.diff(result.curve) >= 0).all()
    assert 0.2 < result.success <= result.bound


def test_a_budget_goes_to_the_best_value():
    costs = ":boat mar:hourlyCost 100 . :ship mar:assignedTo :loss ; mar:cruiseSpeed 10 ; mar:endurance 5 ; "
    parts = STILL, costs, "mar:sweepWidth 1 ; mar:hourlyCost 1000 ."
    tight, ample = planned(*parts, budget=150), planned(*parts, budget=1200)
    assert ([one.searcher for one in tight.assignments], tight.idle) == (["boat"], ["ship"])
    assert tight.cost <= 150 + 1e-6 < ample.cost <= 1200 + 1e-6
    assert tight.success < ample.success


def test_a_prior_may_be_particles_or_a_grid():
    parts, axis = (MISSION, WRECK, BOAT, WIDTH), np.linspace(-0.08, 0.08, 41)
    weights = np.exp(-((axis[::-1, None] - 0.01) ** 2 + axis**2) / (2 * 0.015**2))
    on_grid = planned(*parts, prior=Prior.grid(axis[::-1], axis, weights), cell=300)
    drawn = np.random.default_rng(0).normal(0, 0.015, (2, 50_000))
    for result in (on_grid, planned(*parts, prior=Prior.particles(drawn[0] + 0.01, drawn[1]), cell=300)):
        assert np.ravel(moments(result)) == pytest.approx([0, 1106, 1670, 1659], abs=25)
    moving = planned(ADRIFT, kept=True, prior=Prior.particles([0, 0], [0, 0.1], [3, 1], "2026-03-02T08:00Z"))
    assert moments(moving)[0] == pytest.approx([2783, 0], abs=moving.cell)
    assert reasoner.questions.search(moving.continued()).success == moving.success
    with pytest.raises(InputError, match="no mass"):
        Prior.grid(axis, axis, 0 * weights)


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ((WRECK, BOAT), "one mar:SearchMission, but the files have none"),
        ((MISSION, BOAT, datum()), "nothing to find"),
        ((MISSION, WRECK, BOAT, WIDTH), "no mass: the case has no mar:Datum"),
        ((STILL, ":fix mar:datumWeight 0 ."), "no mass: every datum has the weight 0"),
        ((STILL, ":fix mar:datumWeight -1 ."), "fix: its datumWeight must be at least 0"),
        ((STILL, ":empty a search:Scenario ."), "empty: the scenario has no mass"),
        ((STILL, datum("remote", 0, 90)), "the datum remote reaches more than 600 km"),
        ((STILL, datum("odd", -125, 47)), "odd: its latitude must be from -90 to 90"),
        ((STILL, ":fix mar:latitude 1 ."), "fix: it has several values of latitude"),
        ((STILL, datum("clue", kind="search:Clue")), "clue: it needs a datumWeight"),
        ((STILL, RAFT), "fix: it needs a datumFor"),
        ((STILL, RAFT, ":fix mar:datumFor :wreck ."), "raft is sought, but is the datumFor of no datum"),
        ((MISSION, WRECK, BOAT, SONAR, *FOR_WRECK), "no searcher has a sweep width for wrek; did you mean wreck"),
        ((STILL, ":fix search:inScenario :snak . :sank search:scenarioWeight 0 ."), "snak: it needs a scenarioWeight"),
        ((STILL, ":ship mar:assignedTo :los ."), "los: a vehicle is assignedTo it, .* did you mean loss"),
        ((STILL, ":other a mar:SearchMission ."), "loss and other. Keep each case in its own files"),
        ((STILL, sortie("plan", ACROSS), sortie("log", ACROSS)), "boat flies both log and plan at 2026-03-02T06:00"),
        ((ADRIFT, datum(time="11:00")), "fix: its time, 2026-03-02T11:00:00Z, is after the stage begins"),
        ((MISSION, WRECK, datum()), "loss: the case has no searcher"),
        ((MISSION, WRECK, BOAT, CAMERA, datum()), "boat has no sweep width for wreck"),
        ((MISSION, RAFT, BOAT, WIDTH, datum()), "loss: its object drifts, so it needs a windFile"),
        ((MISSION, ":box a mar:SearchObject .", BREEZE, BOAT, WIDTH, datum()), "box: there is wind"),
        ((STILL, SONAR, ":sonar search:sensorReliability 95 ."), "sonar: its sensorReliability must be from 0 to 1"),
        ((STILL, ":loss search:caseFormat 2 ."), "saved in format 2"),
        ((STILL, ":loss search:searchBudget 5 ."), "boat: there is a budget, so it needs an hourlyCost"),
        ((STILL, sortie("first", "LINESTRING (0 0)")), "first: its track needs at least two points"),
        ((STILL, sortie("first", "POINT (0 0)")), "first: .* is not a track"),
        ((STILL, sortie("first", "gone.gpx")), "first: gone.gpx: No such file"),
        ((STILL, sortie("first", ACROSS, "baot")), "first: nothing is known of its searcher baot; did you mean boat"),
    ],
)
def test_a_bad_case_is_named(parts, message):
    with pytest.raises(InputError, match=message):
        planned(*parts)


def test_a_slip_in_a_date_is_refused():
    with pytest.raises(TooLargeError, match="from 2026-03-02T04:00:00Z to 2027-03-02T08:00:00Z, and the limit is 90"):
        planned(MISSION, RAFT, BOAT, WIDTH, BREEZE, datum(), at="2027-03-02T08:00Z")


def test_the_theory_is_needed():
    with pytest.raises(QueryError, match="needs the search theory"):
        reasoner.questions.search(reasoner.load(graph(":a :b :c .")))


@pytest.fixture
def coast(tmp_path):
    """A current of 0.5 m/s toward land, which lies east of 0.2 degrees and has a lagoon at 0.25."""
    import xarray

    axis, times = np.linspace(-0.5, 0.5, 101), np.array(["2026-03-02T00", "2026-03-02T12"], "datetime64[ns]")
    is_land = (axis > 0.205) & (abs(axis - 0.25) > 0.015)
    east, dimensions = np.broadcast_to(np.where(is_land, np.nan, 0.5), (2, 101, 101)), ("time", "lat", "lon")
    flows = {"uo": (dimensions, east, {"units": "m/s"}), "vo": (dimensions, 0 * east, {"units": "m/s"})}
    xarray.Dataset(flows, {"time": times, "lat": axis, "lon": axis}).to_netcdf(tmp_path / "coast.nc")
    return MISSION + BOAT + WIDTH + f':log a mar:SearchObject . :loss search:currentFile "{tmp_path / "coast.nc"}" .'


@pytest.mark.parametrize(("berth", "pattern"), [(0.23, "free"), (0.25, "parallel")])
def test_what_strands_stays_and_a_vessel_keeps_off_the_land(coast, berth, pattern):
    harbour = f":boat mar:latitude 0.05 ; mar:longitude {berth} ."
    result = planned(coast, harbour, datum(longitude=0.14), pattern=pattern)
    assert result.assignments[0].times[0] - result.start == pytest.approx((berth - 0.2) * 6 * 3600, abs=100)
    assert result.stranded == pytest.approx(0.5, abs=0.07)
    assert result.assignments[0].longitudes.max() < 0.205 + result.cell / 111_319
    assert result.success > 0.2


@pytest.mark.parametrize(
    ("more", "options", "message"),
    [
        (datum(longitude=0.3), {}, "the datum fix, at latitude 0.0000 and longitude 0.3000, is on land"),
        (datum(latitude=0.55), {}, "the datum fix, .* is outside the forcing: .*coast.nc covers"),
        (datum() + ":boat mar:latitude 0 ; mar:longitude 0.45 ; mar:endurance 4 .", {}, "boat is 2. km from the"),
        (datum(latitude=5), {}, "coast.nc: the area .* is outside the data"),
        (datum(latitude=0.48), {}, r"does not cover the case: \d+.\d% of the probability"),
        (datum(), {"at": "2026-03-02T11:00Z"}, "coast.nc .*2026-03-02T13:00"),
    ],
)
def test_forcing_must_cover_the_case(coast, more, options, message):
    with pytest.raises(InputError, match=message):
        planned(coast, more, **options)
