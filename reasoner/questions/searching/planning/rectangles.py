"""The rectangle method: the block of cells, with at least one pass over each, whose best split of the track finds most.

Branch and bound over ranges of the four sides. With a price on length, each cell has a best surplus of its own, and
summed-area tables of the surpluses bound every rectangle in a range at once.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from reasoner.model.arrays import Floats, Ints
from reasoner.questions.searching.planning.allocation import allocate

_PRICES = np.exp([0, -0.04, 0.04, -0.15, 0.15, -0.4, 0.4, -1.2, 1.2])  # times the price when any cells may be chosen
_WORK = 100_000_000  # table entries read, past which the best rectangle so far is taken


@dataclass(frozen=True, eq=False)
class Rectangle:
    rows: slice
    columns: slice
    passes: Floats  # over each of its cells
    success: float

    def walk(self) -> Ints:
        """To and fro along the longer side, as the column and row of each corner."""
        sides = [np.arange(side.start, side.stop) for side in (self.columns, self.rows)]
        axis = int(len(sides[1]) > len(sides[0]))
        across = sides[1 - axis].repeat(2)
        along = sides[axis][np.resize([0, -1, -1, 0], len(across))]
        return np.stack([across, along] if axis else [along, across], 1)


def best_rectangle(prior: Floats, rate: float, budget: float, floor: float = 0.0) -> Rectangle | None:
    """A pass gives the coverage `rate`, and the budget is in passes. None if no rectangle finds more than `floor`."""
    if budget < 1:
        return None
    south, west = np.argwhere(prior).min(0)
    north, east = np.argwhere(prior).max(0) + 1
    mass = np.ascontiguousarray(prior[south:north, west:east])
    with np.errstate(divide="ignore"):
        logs = np.log(mass * rate)
    prices = _price(mass, logs, rate, budget) * _PRICES
    tables = np.zeros((mass.shape[0] + 1, mass.shape[1] + 1, 2, len(prices)))
    for index, price in enumerate(prices):
        surplus = _surplus(mass, logs, rate, price)[0]
        for part, values in enumerate((np.maximum(surplus, 0), np.minimum(surplus, 0))):
            tables[1:, 1:, part, index] = values.cumsum(0).cumsum(1)
    low, high, left, right = _search(tables, prices, mass, logs, float(rate), float(budget), floor * (1 + 1e-12))
    if high == 0:
        return None
    inside = mass[low:high, left:right]
    passes = 1 + allocate(inside.ravel(), rate, budget - inside.size).reshape(inside.shape)
    success = float(-(inside * np.expm1(-rate * passes)).sum())
    return Rectangle(slice(south + low, south + high), slice(west + left, west + right), passes, success)


def _surplus(mass: Floats, logs: Floats, rate: float, price: float) -> tuple[Floats, Floats]:
    """The most that each cell finds less the price of its passes, and those passes."""
    passes = np.maximum((logs - np.log(price)) / rate, 1)
    return -mass * np.expm1(-rate * passes) - price * passes, passes


def _price(mass: Floats, logs: Floats, rate: float, budget: float) -> float:
    """The price at which the cells that have a surplus use the budget."""
    best = np.argsort(-mass, axis=None)[: int(budget) + 1]
    mass, logs = mass.ravel()[best], logs.ravel()[best]
    low, high = logs[0] - 60, logs[0]
    for _ in range(55):
        middle = (low + high) / 2
        surplus, passes = _surplus(mass, logs, rate, np.exp(middle))
        low, high = (middle, high) if passes[surplus > 0].sum() > budget else (low, middle)
    return float(np.exp(high))


@njit(cache=True)
def _search(
    tables: Floats, prices: Floats, mass: Floats, logs: Floats, rate: float, budget: float, floor: float
) -> tuple[int, int, int, int]:
    """A node is the least and the most of the first row, the row after the last, and likewise of the columns."""
    stack, best = np.zeros((200, 8), np.int64), (0, 0, 0, 0)
    rows, columns = mass.shape
    for index, value in enumerate((0, rows - 1, 1, rows, 0, columns - 1, 1, columns)):
        stack[0, index] = value
    count, work = 1, 0
    while count and work < _WORK:
        node, side = stack[count - 1], 0
        work += 24 * len(prices)
        for other in (2, 4, 6):
            if node[other + 1] - node[other] > node[side + 1] - node[side]:
                side = other
        if _bound(tables, prices, budget, node) <= floor:
            count -= 1
        elif node[side] == node[side + 1]:
            inside = slice(node[0], node[2]), slice(node[4], node[6])
            found = _split(mass[inside], logs[inside], rate, budget)
            if found > floor:
                floor, best = found, (node[0], node[2], node[4], node[6])
            count, work = count - 1, work + 10 * mass[inside].size
        else:
            upper, middle = stack[count], (node[side] + node[side + 1]) // 2
            for index in range(8):
                upper[index] = node[index]
            node[side + 1], upper[side] = middle, middle + 1
            if _bound(tables, prices, budget, node) > _bound(tables, prices, budget, upper):
                for index in (side, side + 1):  # the more promising half goes first
                    node[index], upper[index] = upper[index], node[index]
            count += 1
    return best


@njit(cache=True, _nrt=False)
def _bound(tables: Floats, prices: Floats, budget: float, node: Ints) -> float:
    """A rectangle of the node can gain within the largest one, and must lose within the smallest."""
    height, width = node[2] - node[1], node[6] - node[5]
    if node[3] <= node[0] or node[7] <= node[4] or max(height, 1) * max(width, 1) > budget:
        return -np.inf
    tallest, widest = int(budget / max(width, 1)), int(budget / max(height, 1))
    south, north = max(node[0], node[2] - tallest), min(node[3], node[1] + tallest)
    west, east = max(node[4], node[6] - widest), min(node[7], node[5] + widest)
    least = np.inf
    for at in range(len(prices)):
        gain, loss = tables[:, :, 0, at], tables[:, :, 1, at]
        most = prices[at] * budget + gain[north, east] - gain[north, west] - gain[south, east] + gain[south, west]
        if height > 0 and width > 0:
            most += loss[node[2], node[6]] - loss[node[2], node[5]] - loss[node[1], node[6]] + loss[node[1], node[5]]
        least = min(least, most)
    return least


@njit(cache=True)
def _split(mass: Floats, logs: Floats, rate: float, budget: float) -> float:
    """What the best split finds: one pass each, and the rest by Charnes and Cooper."""
    level, before, spare = -np.inf, -1, (budget - mass.size) * rate
    while True:
        total, count = 0.0, 0
        for value in logs.flat:
            if value > level:
                total, count = total + value, count + 1
        if count in (0, before):
            break
        level, before = max(level, (total - spare) / count), count
    found = 0.0
    for index, value in np.ndenumerate(logs):
        found -= mass[index] * np.expm1(-rate - (value - level if value > level else 0.0))
    return found
