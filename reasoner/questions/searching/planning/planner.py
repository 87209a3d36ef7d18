"""Tracks for several searchers. Each is planned in its own part of the sea, then again given what the others miss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import degrees

import numpy as np

from reasoner.model.arrays import Flags, Floats, Ints
from reasoner.model.errors import InputError, listing
from reasoner.questions.searching.planning.allocation import allocate
from reasoner.questions.searching.planning.bound import upper_bound
from reasoner.questions.searching.planning.detection import near_misses, success_curve
from reasoner.questions.searching.planning.paths import free_path
from reasoner.questions.searching.planning.patterns import best_layout
from reasoner.questions.searching.planning.problem import Pattern, Plan, Problem, Searcher, Sortie, Track, length_of
from reasoner.questions.searching.planning.routes import waters
from reasoner.questions.searching.planning.stints import Scene, Stint

_CURVE = 24
_ROUNDS = 3
_STINTS = (3, 8)
_NOTHING = 1e-12  # a chance of success that is only rounding
_GAIN = 0.02  # of the success: a smaller one is not worth another round, or more stints


@dataclass(frozen=True, eq=False)
class _Flown:
    sortie: Sortie
    places: Ints
    miss: Floats  # (hypothesis, place)

    def finds(self, left: Floats) -> float:
        return float((left[:, self.places] * (1 - self.miss)).sum())


def plan(problem: Problem, pattern: str | Sequence[str] = Pattern.FREE) -> Plan:
    """`pattern` is one for all the searchers, or one for each. Free paths are never worse than parallel tracks."""
    patterns, belief = _patterns(problem, pattern), problem.belief
    stints = [_whole_stint(problem, searcher) for searcher in problem.searchers]
    boxed = [Pattern.PARALLEL if kind is Pattern.FREE else kind for kind in patterns]
    team = [_fly(s, kind, belief.mass * own) for s, kind, own in zip(stints, boxed, _territories(problem), strict=True)]
    is_team = len(team) > 1
    _improve(team, lambda at, left: _fly(stints[at], boxed[at], left), belief.mass, _ROUNDS if is_team else 0)
    if patterns != boxed:
        _improve(team, lambda at, left: _fly(stints[at], patterns[at], left), belief.mass, _ROUNDS if is_team else 1)

    def followed(at: int, left: Floats) -> _Flown:
        return _follow(stints[at], team[at], left) if patterns[at] is Pattern.FREE else team[at]

    if len(belief.changes):
        _improve(team, followed, belief.mass, 1)
    sorties = tuple(member.sortie for member in team)
    first, last = min(s.start_time for s in stints), max(s.end_time for s in stints)
    times = np.linspace(first, last, _CURVE + 1)
    found = success_curve(belief, [(sortie.track, sortie.searcher.widths) for sortie in sorties], times)
    return Plan(sorties, upper_bound(problem), times, found.sum(1), found[-1])


def _patterns(problem: Problem, pattern: str | Sequence[str]) -> list[Pattern]:
    names = [pattern] * len(problem.searchers) if isinstance(pattern, str) else list(pattern)
    if len(names) != len(problem.searchers):
        raise InputError(f"there are {len(names)} patterns for {len(problem.searchers)} searchers")
    if unknown := set(names) - set(Pattern):
        raise InputError(f"no pattern is called {unknown.pop()!r}; choose {listing(Pattern, 'or')}")
    return list(map(Pattern, names))


def _whole_stint(problem: Problem, searcher: Searcher) -> Stint:
    belief, obstacles, water = problem.belief, problem.obstacles(searcher), None
    start = None if searcher.start is None else np.array(searcher.start, float)
    if obstacles is not None:
        likeliest = np.where(obstacles, -1, belief.density(searcher.start_time)).argmax()
        point = belief.grid.centres(np.array(likeliest)) if start is None else start
        water = waters(obstacles, belief.grid.scaled(point)) & ~obstacles
    end = start if searcher.returns else None
    return Stint(belief, searcher, water, searcher.start_time, searcher.end_time, start, end, searcher.waypoints)


def _left(mass: Floats, team: Sequence[_Flown]) -> Floats:
    left = mass.copy()
    for member in team:
        left[:, member.places] *= member.miss
    return left


def _improve(team: list[_Flown], better: Callable[[int, Floats], _Flown], mass: Floats, rounds: int) -> None:
    """Give each member in turn what the others miss, and take the `better` track if it is so."""
    for _ in range(rounds):
        gained = 0.0
        for index, member in enumerate(team):
            left = _left(mass, team[:index] + team[index + 1 :])
            fresh = better(index, left)
            if (gain := fresh.finds(left) - member.finds(left)) > 0:
                team[index], gained = fresh, gained + gain
        if gained <= _GAIN * (mass.sum() - _left(mass, team).sum()):
            break


def _fly(stint: Stint, pattern: Pattern, left: Floats) -> _Flown:
    """The best that one searcher can do for some mass. It stays at home if it can find none."""
    scene, idle = Scene.of(stint, left), _scored(stint, np.empty((0, 2)), pattern)
    if scene is None:
        return idle
    if pattern is Pattern.FREE:
        flown = _scored(stint, _free(scene), pattern)
    else:
        layout = best_layout(scene.lattice, pattern)
        points, drawn = scene.fly(layout.points, 6)
        flown = _scored(stint, points, pattern, layout.spacing(drawn), degrees(layout.heading) % 360)
    return flown if flown.finds(left) > _NOTHING * stint.belief.total else idle


def _follow(stint: Stint, best: _Flown, left: Floats) -> _Flown:
    """A cloud that spreads or splits as it drifts is better followed in several stints."""
    for count in (count for count in _STINTS if stint.waypoints >= 10 * count):
        fresh = _scored(stint, _in_stints(stint, left, count), Pattern.FREE)
        if fresh.finds(left) <= best.finds(left) * (1 + _GAIN) + _NOTHING * stint.belief.total:
            break
        best = fresh
    return best


def _scored(stint: Stint, points: Floats, pattern: Pattern, *layout: float | None) -> _Flown:
    track = _timed(stint, points)
    sortie = Sortie(stint.searcher, track, pattern, *layout)
    return _Flown(sortie, *near_misses(stint.belief, track, stint.searcher.widths))


def _free(scene: Scene) -> Floats:
    return scene.fly(partial(free_path, diagonals=True), 2)[0]


def _timed(stint: Stint, points: Floats) -> Track:
    points = points[np.append(True, np.diff(points, axis=0).any(1))[: len(points)]]
    track = Track.flown(points, stint.searcher.speed, stint.start_time)
    return replace(track, times=np.minimum(track.times, stint.end_time))


def _in_stints(whole: Stint, left: Floats, count: int) -> Floats:
    """Each stint carries on from the last, and looks for what that missed."""
    ends = [*np.linspace(*whole.on_scene(left.sum(0)), count + 1)[1:-1], whole.end_time]
    points = np.empty((0, 2)) if whole.start is None else whole.start[None]
    for done, end_time in enumerate(ends):
        stint = replace(
            whole,
            start_time=whole.start_time + length_of(points) / whole.searcher.speed,
            end_time=end_time,
            start=points[-1] if len(points) else None,
            end=whole.end if end_time == whole.end_time else None,
            waypoints=(whole.waypoints - len(points)) // (count - done) + 1,
        )
        if (scene := Scene.of(stint, left)) and len(legs := _free(scene)):
            left = _left(left, [_scored(stint, legs, Pattern.FREE)])
            points = np.vstack([points[:-1], legs])
    return whole.cut(points) if len(points) else points


def _territories(problem: Problem) -> list[Flags]:
    """The places that each searcher is first given: compact parts of the best allocation, sized by its effort."""
    belief, searchers = problem.belief, problem.searchers
    time = float(np.mean([searcher.start_time + searcher.endurance / 2 for searcher in searchers]))
    chances = belief.mass.sum(1) / belief.total
    powers = np.array([searcher.range * (searcher.widths @ chances) for searcher in searchers]) + 1e-9
    efforts = allocate(belief.density(time).ravel(), 1, powers.sum() / belief.grid.cell**2)
    centres, places = belief.grid.centres(np.flatnonzero(efforts)), belief.places(belief.step(time))
    found = [np.ones(len(places), bool) for _ in searchers]

    def divide(team: Ints, points: Floats, weights: Floats) -> None:
        if len(team) < 2 or len(points) < 2:
            return
        axis = np.linalg.eigh(np.cov(points.T, aweights=weights, ddof=0))[1][:, -1]
        middle = np.average(points, 0, weights)
        team = team[np.argsort([np.dot(searchers[member].start or middle, axis) for member in team], kind="stable")]
        near, far = np.array_split(team, 2)
        along = points @ axis
        edge = np.quantile(along, powers[near].sum() / powers[team].sum(), weights=weights, method="inverted_cdf")
        for members, is_near in ((near, True), (far, False)):
            for member in members:
                found[member] &= (places @ axis <= edge) == is_near
            divide(members, points[(along <= edge) == is_near], weights[(along <= edge) == is_near])

    divide(np.arange(len(searchers)), centres, efforts[efforts > 0])
    return found
