"""Tracks for several searchers."""

import numpy as np

from reasoner.questions.searching.planning.detection import miss_factors, success_curve
from reasoner.questions.searching.planning.problem import Pattern, Plan, Problem, Sortie, Track


def plan(problem: Problem, pattern: Pattern = Pattern.FREE) -> Plan:
    """An expanding square for each searcher in turn, about the likeliest cell that is left."""
    belief, sorties = problem.belief, []
    for searcher in problem.searchers:
        centre = belief.grid.centres(belief.density(searcher.start_time).argmax(keepdims=True).ravel())
        spacing, legs = max(searcher.widths.max(), belief.grid.cell), np.arange(searcher.waypoints - 4)
        turns = centre + np.cumsum((legs // 2 + 1) * spacing * 1j**legs).view(float).reshape(-1, 2)
        points = np.vstack([*filter(None, [searcher.start]), centre, turns])
        home = points[:1] if searcher.returns else points[:0]
        tracks = (
            Track.flown(np.vstack([points[:count], home]), searcher.speed, searcher.start_time)
            for count in range(len(points), 0, -1)
        )
        track = next(track for track in tracks if track.duration <= searcher.endurance)
        sorties.append(Sortie(searcher, track, Pattern.SQUARE, spacing, 90.0))
        belief = belief.after(miss_factors(belief, track, searcher.widths))
    times = np.linspace(min(s.start_time for s in problem.searchers), max(s.end_time for s in problem.searchers), 25)
    found = success_curve(problem.belief, [(s.track, s.searcher.widths) for s in sorties], times)
    return Plan(tuple(sorties), 1.0, times, found.sum(1), found[-1])
