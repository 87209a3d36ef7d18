"""Upper bounds on the worth of every completion of a partial setting, by backward induction over the stages.

The bounds are those of a planner who knows more than ours: one who sets each switch after seeing the frontier
(Yuan, Wu and Hansen, 2010). Where a table would be too large, that planner may also set a switch anew for its later
readers. Any fixed setting is one of that planner's policies, so the bound holds whatever the signs of the arcs and
whatever ancestors are shared.

A table has several *channels*. Under a budget, channel k charges `slopes[k]` for each unit of price, and the bound
is the least of `channel + slope · money left`. With findings, the worth is a ratio N / D, and channel k bounds
N − `levels[k]` · D. That bound is convex in the level, so a chord between two channels bounds the level at which it
reaches zero, and with it the ratio.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from reasoner.engine.choices import Rules
from reasoner.engine.stages import Stage, Stages, offsets
from reasoner.model.arrays import Array, Floats, Ints

_SAMPLE = 2**12


class Bounds(NamedTuple):
    """The table for depth d starts at `pool[start[d]]`. Its axes are some switches, the channels and the frontier.

    Those switches, the slowest first, are `held[first_held[d]:first_held[d + 1]]`.
    """

    pool: Floats
    start: Ints
    first_held: Ints
    held: Ints
    slopes: Floats
    levels: Floats


def least_entries(stages: Stages) -> int:
    """For one channel, the least room that the tables can take: those that are kept, or the largest on the way."""
    sizes = [len(stage.rows) << len(stage.switches) for stage in stages.stages] + [2]
    return max(*sizes, sum(sizes[before] for before in stages.before.tolist()))


def bounds_of(stages: Stages, rules: Rules, slopes: Floats, levels: Floats, most: int) -> tuple[Bounds, bool]:
    """Bounds whose tables have at most so many entries where that is possible, and whether any had to be cut down.

    There is either one slope, which is 0, or one level.
    """
    channels = max(len(slopes), len(levels))
    table = (np.array([0.0, 1.0]) - levels[:, None] + np.zeros((channels, 1)))[None]
    held, position, was_cut = list[int](), len(stages.stages), False
    tables, scopes = list[Floats](), list[list[int]]()
    for switch, before in zip(stages.order[::-1].tolist(), stages.before[::-1].tolist(), strict=True):
        for stage in reversed(stages.stages[before:position]):
            while channels * len(stage.rows) << len({*held, *stage.switches}) > most and {*held} - {*stage.switches}:
                axis = min((i for i, s in enumerate(held) if s not in stage.switches), key=lambda i: _sway(table, i))
                table, was_cut = np.maximum(*_halves(table, axis)).reshape(-1, *table.shape[1:]), True
                del held[axis]
            table, held = _expected(table, held, stage, stages.is_weighed)
        position = before
        tables.append(table.ravel())
        scopes.append(held)
        if switch in held:
            table = _chosen(table, held, switch, rules, slopes * rules.prices[switch])
            held = [other for other in held if other != switch]
    start, first_held = (np.cumsum([0, *map(len, parts[::-1])]) for parts in (tables, scopes))
    listed = np.array([switch for scope in scopes[::-1] for switch in scope], np.int64)
    return Bounds(np.concatenate([np.empty(0), *tables[::-1]]), start, first_held, listed, slopes, levels), was_cut


def _halves(table: Floats, axis: int) -> tuple[Floats, Floats]:
    """The table with one of its switches off, and on."""
    split = table.reshape(1 << axis, 2, -1, *table.shape[1:])
    return split[:, 0], split[:, 1]


def _sway(table: Floats, axis: int) -> float:
    """Roughly how much a switch moves the bound, and so how much is lost by letting it be set twice."""
    off, on = _halves(table[:, :1, :: (table.size // _SAMPLE) | 1], axis)
    return float(np.abs(on - off).sum())


def _chosen(table: Floats, held: list[int], switch: int, rules: Rules, charges: Floats) -> Floats:
    """The better of a switch's two states, as far as the rules that it shares with the held switches allow."""
    others = [other for other in held if other != switch]
    off, on = (half.reshape(-1, *table.shape[1:]) for half in _halves(table, held.index(switch)))
    options = [off, on - charges[:, None]]
    best = np.maximum(*options)
    for _, state, other, other_state in rules.both_ways[rules.both_ways[:, 0] == switch].tolist():
        if other == switch:
            return options[1 - state]
        if other in others:
            axis = others.index(other)
            _halves(best, axis)[other_state][...] = _halves(options[1 - state], axis)[other_state]
    return best


def _expected(table: Floats, held: list[int], stage: Stage, is_weighed: bool) -> tuple[Floats, list[int]]:
    """The table before a stage, from the one after it."""
    held = [switch for switch in stage.switches if switch not in held] + held
    strides = dict(zip(stage.switches, stage.strides, strict=True))
    moves = offsets(np.full(len(held), 2), np.array([strides.get(switch, 0) for switch in held], np.int64))
    earlier = _pull_back(table, moves, stage.values, stage.rows, stage.places, stage.width)
    if is_weighed:
        # Only signs and ratios are read, and many findings would underflow.
        earlier /= np.abs(earlier).max() or 1.0
    return earlier, held


@njit(cache=True, nogil=True, fastmath={"contract"})
def _pull_back(table: Array, moves: Array, values: Array, rows: Array, places: Array, width: int) -> Array:
    earlier, one = np.empty((len(moves), table.shape[1], len(rows))), np.uint64(1)
    for setting in range(len(moves)):
        chances = values[moves[setting] :]
        for channel in range(table.shape[1]):
            later, result = table[setting & (len(table) - 1), channel], earlier[setting, channel]
            if width == 2:
                for i in range(len(rows)):
                    result[i] = chances[rows[i]] * later[places[i]] + chances[rows[i] + one] * later[places[i] + one]
                continue
            for i in range(len(rows)):
                total = 0.0
                for state in range(width):
                    total += chances[rows[i] + state] * later[places[i] + state]
                result[i] = total
    return earlier
