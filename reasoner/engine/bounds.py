"""Upper bounds on the worth of every completion of a partial setting, by backward induction over the stages.

The bounds are those of a planner who knows more than ours: one who sets each switch after seeing the frontier
(Yuan, Wu and Hansen, 2010). Where a table would be too large, that planner may also set a switch anew for its later
readers. Any fixed setting is one of that planner's policies, so the bound holds whatever the signs of the arcs and
whatever ancestors are shared. The usual effect of such a switch, its *lean*, is taken out of the table first and left
to the switch itself, so that setting it anew gains only what varies about that.

A table has several *channels*. Under a budget, channel k charges `slopes[k]` for each unit of price, and the bound
is the least of `channel + slope · money left`. With findings, the worth is a ratio N / D, and channel k bounds
N − `levels[k]` · D. That bound is convex in the level, so a chord between two channels bounds the level at which it
reaches zero, and with it the ratio.
"""

from itertools import chain
from typing import NamedTuple

import numpy as np
from numba import njit

from reasoner.engine.choices import Rules
from reasoner.engine.stages import Stage, Stages, offsets
from reasoner.model.arrays import Array, Flags, Floats, Ints

_ROUNDING = 1e-14  # a lean's rounding error must not hide a setting under which the findings are very unlikely
_SAMPLES = 256
# Which switches differ from the focus in each sample of a table. Any choice gives sound bounds.
_NEARBY = np.random.default_rng(0).random((_SAMPLES, 64)) < 0.2


class Bounds(NamedTuple):
    """The table for depth d starts at `pool[start[d]]`. Its axes are some switches, the channels and the frontier.

    Those switches, the slowest first, are `held[first_held[d]:first_held[d + 1]]`. Likewise, each of the switches
    `leaning` that is on adds its row of `leans` to the channels.
    """

    pool: Floats
    start: Ints
    first_held: Ints
    held: Ints
    first_leaning: Ints
    leaning: Ints
    leans: Floats
    slopes: Floats
    levels: Floats


class Focus(NamedTuple):
    """Where the bounds should be tight: about a good setting, with its belief before each stage."""

    setting: Flags
    beliefs: list[Floats]


def least_entries(stages: Stages) -> int:
    """For one channel, the least room that the tables can take: those that are kept, or the largest on the way."""
    sizes = [len(stage.rows) << len(stage.switches) for stage in stages.stages] + [2]
    return max(*sizes, sum(sizes[before] for before in stages.before.tolist()))


def bounds_of(
    stages: Stages, rules: Rules, slopes: Floats, levels: Floats, most: int, focus: Focus
) -> tuple[Bounds, bool]:
    """Bounds whose tables have at most so many entries where that is possible, and whether any had to be cut down.

    There is either one slope, which is 0, or one level.
    """
    channels = max(len(slopes), len(levels))
    table = (np.array([0.0, 1.0]) - levels[:, None] + np.zeros((channels, 1)))[None]
    held, leans, position, was_cut = list[int](), dict[int, Floats](), len(stages.stages), False
    unset = set(stages.order.tolist())  # a rule tightens the bound only if the table holds both of its switches
    kept: list[tuple[Floats, list[int], list[int], list[Floats]]] = []
    for switch, before in zip(stages.order[::-1].tolist(), stages.before[::-1].tolist(), strict=True):
        for at in reversed(range(before, position)):
            stage = stages.stages[at]
            while channels * len(stage.rows) << len({*held, *stage.switches}) > most and {*held} - {*stage.switches}:
                spare = [axis for axis, other in enumerate(held) if other not in stage.switches]
                may_lean = at < stages.first_weighing
                axis, lean = _steadiest(table, spare, focus.setting[held], focus.beliefs[at + 1], may_lean)
                off, on = _halves(table, axis)
                table, was_cut = np.maximum(off, on - lean[:, None]).reshape(-1, *table.shape[1:]), True
                if may_lean and stages.is_weighed:
                    table += _ROUNDING
                leans[held[axis]] = leans.get(held[axis], 0) + lean
                held = held[:axis] + held[axis + 1 :]
            table, held = _expected(table, held, stage)
        position = before
        kept.append((table.ravel(), held, list(leans), list(leans.values())))
        unset.remove(switch)
        if switch in held:
            for other in sorted(unset.intersection(rules.both_ways[rules.both_ways[:, 0] == switch, 2].tolist())):
                if other not in held and table.size <= most:
                    table, held = np.concatenate([table, table]), [other, *held]
            table = _chosen(table, held, switch, rules, slopes * rules.prices[switch] - leans.pop(switch, 0))
            held = [other for other in held if other != switch]
    tables, scopes, leaning, rows = zip(*kept[::-1], strict=True)
    start, first_held, first_leaning = (np.cumsum([0, *map(len, parts)]) for parts in (tables, scopes, leaning))
    all_held, all_leaning = (np.array(list(chain(*parts)), np.int64) for parts in (scopes, leaning))
    all_leans = np.array(list(chain(*rows))).reshape(-1, channels)
    parts = (np.concatenate(tables), start, first_held, all_held, first_leaning, all_leaning, all_leans)
    return Bounds(*parts, slopes, levels), was_cut


def _halves(table: Floats, axis: int) -> tuple[Floats, Floats]:
    """The table with one of its switches off, and on."""
    split = table.reshape(1 << axis, 2, -1, *table.shape[1:])
    return split[:, 0], split[:, 1]


def _steadiest(table: Floats, axes: list[int], setting: Flags, belief: Floats, may_lean: bool) -> tuple[int, Floats]:
    """Of some switches, the one whose effect on the table is most nearly constant, and that constant for each channel.

    A constant cannot be carried back through a stage with a finding, so after one there may be no lean.
    """
    places = 1 << np.arange(len(setting))[::-1]
    rows = (_NEARBY[:, : len(setting)] ^ setting) @ places
    total = belief.cumsum()
    entries = total.searchsorted((np.arange(_SAMPLES) + 0.5) / _SAMPLES * total[-1]).clip(max=len(total) - 1)
    flips = places[axes][:, None]
    effects = table[rows | flips, :, entries] - table[rows & ~flips, :, entries]
    leans = effects.mean(axis=1, keepdims=True) * may_lean
    best = int(np.abs(effects - leans).sum(axis=(1, 2)).argmin())
    return axes[best], leans[best, 0]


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


def _expected(table: Floats, held: list[int], stage: Stage) -> tuple[Floats, list[int]]:
    """The table before a stage, from the one after it."""
    held = [switch for switch in stage.switches if switch not in held] + held
    strides = dict(zip(stage.switches, stage.strides, strict=True))
    moves = offsets(np.full(len(held), 2), np.array([strides.get(switch, 0) for switch in held], np.int64))
    earlier = _pull_back(table, moves, stage.values, stage.rows, stage.places, stage.width)
    if stage.weighs:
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
