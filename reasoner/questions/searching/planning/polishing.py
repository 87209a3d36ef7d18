"""Improve a walk by annealing, which also brings it to the length of the budget.

Here a walk is a list of coordinates, x, y, x, y…, in which each neighbouring pair is a corner. So changing one slides a
leg sideways, and any edit that adds or drops an even number of them leaves a connected walk.
"""

import numpy as np
from numba import njit

from reasoner.model.arrays import Flags, Floats, Ints
from reasoner.questions.searching.planning.lattice import Lattice
from reasoner.questions.searching.planning.mowing import corners

_HEAT = 0.6  # the first temperature, as a share of what a corner must earn
_ROUNDS = 400
_MOVES = 1000  # for each corner
_WORK = 3_000_000  # moves times the length of a leg
_SPENT = 40.0  # a coverage past which further passes find nothing

_inner = njit(cache=True, _nrt=False)  # counting references to the arrays would take longer than the work


def polish(lattice: Lattice, walk: Ints, price: float) -> Ints:
    """`price` is about what the least rewarding pass finds."""
    coordinates = _coordinates(walk)
    layers = np.arange(int(min(lattice.budget, _SPENT / lattice.rates.min())) + 2)
    finds = np.exp(-np.outer(layers, lattice.rates)) * -np.expm1(-lattice.rates) / price
    leg = lattice.budget / len(coordinates)
    moves = min(_MOVES * (len(coordinates) + 10), _WORK / (leg + 2))
    room = np.zeros(max(min(lattice.waypoints, 4 * len(coordinates) + 100), len(coordinates)) + 4, np.int64)
    room[: len(coordinates)] = coordinates
    count = _anneal(
        room, len(coordinates), lattice.flat, finds, lattice.blocked.ravel(), *lattice.transits, float(lattice.budget),
        lattice.shape, lattice.turn * max(1.0, leg / 10), lattice.turn * _HEAT, int(moves / _ROUNDS) + 1,
    )  # fmt: skip
    pairs = np.stack([room[: count - 1], room[1:count]], 1)
    pairs[1::2] = pairs[1::2, ::-1]
    return corners(pairs)


def _coordinates(walk: Ints) -> list[int]:
    found = walk[0].tolist()
    for corner in walk[1:].tolist():
        while corner[len(found) % 2] != found[-2] or corner[1 - len(found) % 2] != found[-1]:
            found.append(corner[len(found) % 2])
    return found


@njit(cache=True)
def _anneal(
    best: Ints, count: int, mass: Floats, finds: Floats, blocked: Flags, lead: Floats, tail: Floats, budget: float,
    shape: tuple[int, int], turn: float, hottest: float, moves: int,
) -> int:  # fmt: skip
    """Leaves in `best` the best walk within the budget, or else the last one, and returns its count."""
    np.random.seed(0)
    walk, edit, passes = best.copy(), np.empty(16, np.int64), np.zeros(mass.shape[1], np.int64)
    ground = (passes, mass, finds, blocked, lead, tail, shape[1])
    whole = count > 0  # True, but not a constant, for which numba would compile _lay again
    worth, length = _lay(walk, np.int64(0), count, whole, whole, whole, ground)
    top, best_count = worth - turn * count if length <= budget else -np.inf, count
    price, slack = 1.0, 4 + budget / 20
    for round in range(_ROUNDS):
        heat = hottest * max(0.0, 1 - round / (0.9 * _ROUNDS))
        price *= 1.02 if length > budget else 0.98
        for _ in range(moves):
            low, high, size = _propose(walk, count, edit, shape)
            grown = size - (high - low)
            if size < 2 or count + grown > len(walk) - 4:
                continue
            starts, ends = low == 0, high == count
            lost, shorter = _lay(walk, low, high, starts, ends, not whole, ground)
            won, longer = _lay(edit, low - low, size, starts, ends, whole, ground)
            added = longer - shorter
            cost = price * added * max(1 + (length + added / 2 - budget) / slack, 0.2) + turn * grown
            if won - lost - cost <= heat * np.log(1 - np.random.random()):
                _lay(edit, low - low, size, starts, ends, not whole, ground)
                _lay(walk, low, high, starts, ends, whole, ground)
                continue
            _copy(walk, high, count, walk, high + grown)
            _copy(edit, low - low, size, walk, low)
            count, worth, length = count + grown, worth + won - lost, length + added
            if (length <= budget + 1e-9 and worth - turn * count > top) or top == -np.inf:
                top, best_count = worth - turn * count if length <= budget + 1e-9 else -np.inf, count
                _copy(walk, low - low, count, best, low - low)
    return best_count


@_inner
def _propose(walk: Ints, count: int, edit: Ints, shape: tuple[int, int]) -> tuple[int, int, int]:
    """Write a replacement for walk[low:high] in `edit`. Returns low, high and its size, which is 0 if it is no use.

    `low` is even, and the replacement keeps the corner at each end unless that is an end of the walk.
    """
    at, kind = int(np.random.random() * count), np.random.random()
    step = (1 if np.random.random() < 0.5 else -1) * (1 + int(np.random.random() ** 4 * 4))
    low, here = max(at - 2, 0) // 2 * 2, walk[at]
    before, after = walk[at - 1 if at else 1], walk[at + 1 if at + 1 < count else at - 1]
    along = min(before, after) + int(np.random.random() * (abs(after - before) + 1))
    size, resume = at - low, at + 1
    _copy(walk, low, at, edit, low - low)
    if kind < 0.55:  # slide a leg
        edit[size] = here + step
        size += 1
    elif kind < 0.75:  # drop a jog or a loop
        resume = at + (2 if kind < 0.68 else 4)
    elif kind < 0.9:  # slide the part of a leg on one side of a point
        edit[size], edit[size + 1], edit[size + 2] = here, along, here
        edit[size + (0 if kind < 0.825 else 2)] += step
        if at == 0 or at == count - 1:
            edit[size + 1] += int(np.random.random() * 3) - 1
        size += 3
    else:  # add a loop
        edit[size], edit[size + 1], edit[size + 2] = here, along, here + step
        edit[size + 3], edit[size + 4] = along + (1 if after > before else -1), here
        size += 5
    high = min(resume + 2, count)
    if resume > count:
        return low, high, 0
    _copy(walk, resume, high, edit, size)
    size += high - resume
    for index in range(size):
        if not 0 <= edit[index] < shape[1 - index % 2]:
            return low, high, 0
    return low, high, size


@_inner
def _lay(
    walk: Ints, low: int, high: int, starts: bool, ends: bool, adds: bool,
    ground: tuple[Ints, Floats, Floats, Flags, Floats, Floats, int],
) -> tuple[float, float]:  # fmt: skip
    """Add or take away the passes of walk[low:high], and return what they find and their length."""
    passes, mass, finds, blocked, lead, tail, columns = ground
    cell = walk[low + 1] * columns + walk[low]
    found, length = 0.0, lead[cell] if starts else 0.0
    for index in range(low + (1 if starts else 2), high):
        # The first cell of the walk counts as a leg of one step that goes nowhere.
        span = walk[index] - walk[index - 2] if index > low + 1 else 1
        stride = (columns if index % 2 else 1) * (1 if span > 0 else -1) if index > low + 1 else 0
        length += abs(span)
        for _ in range(abs(span)):
            cell += stride
            layer = min(passes[cell] if adds else passes[cell] - 1, len(finds) - 1)
            passes[cell] += 1 if adds else -1
            for kind in range(finds.shape[1]):
                found += mass[kind, cell] * finds[layer, kind]
            if blocked[cell]:
                found = -np.inf
    return found, length + (tail[cell] if ends else 0.0)


@_inner
def _copy(source: Ints, low: int, high: int, target: Ints, to: int) -> None:
    """The two may overlap."""
    for step in range(high - low):
        index = high - low - 1 - step if to > low else step
        target[to + index] = source[low + index]
