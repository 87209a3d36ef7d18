"""Where the boxes and arcs of a picture go.

The method is that of Sugiyama, Tagawa and Toda (1981): choose layers, order each layer, then place it. A long arc
has a lane in each layer that it passes, and bends only between layers, so it never meets a box.
"""

import math
import random
from bisect import bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import TypeAlias

from reasoner.model.errors import ModelError, TooLargeError

Point: TypeAlias = tuple[float, float]
Arc: TypeAlias = tuple[int, int]

MOST_LANES = 20_000
_BOX_GAP, _LANE_GAP, _LAYER_GAP, _STUB = 18.0, 10.0, 32.0, 7.0


@dataclass(frozen=True)
class Layout:
    """In points, with y downward. A route is a start, then three points for each cubic Bézier curve.

    `corners` are the boxes' top left. `bands` gives each step's extent along the way that the arcs run.
    """

    size: Point
    is_downward: bool
    corners: list[Point]
    routes: dict[Arc, list[Point]]
    bands: dict[int, tuple[float, float]]


def lay_out(
    sizes: Sequence[Point],
    arcs: Sequence[Arc],
    steps: Sequence[int | None],
    bundled: bool = True,
    screen: Point | None = None,
) -> Layout:
    """Of several layouts, the one that is best on a page, or on a `screen` of some size.

    Steps have bands unless an arc runs back in time.
    """
    ranks, steps = _ranks(arcs, steps)
    widest, root = max(Counter(ranks).values()), math.sqrt(len(sizes))
    tried = []
    for most in sorted({widest, *(min(widest, max(5, round(share * root))) for share in (1.1, 1.7))}):
        layers = _Layers(_narrowed(ranks, arcs, steps, most), arcs, bundled)
        if len(layers.level) - len(sizes) > MOST_LANES:
            continue
        clutter = 1 + 0.35 * math.sqrt(layers.untangle() / (len(arcs) + 1))
        for is_downward in (True, False):
            layout = _placed(layers, sizes, steps, is_downward)
            # How much it must shrink to fit a page, upright or on its side. People expect causes on top.
            shrink = max(min(layout.size) / 500, max(layout.size) / 720, 1)
            if screen:
                shrink = max(layout.size[0] / screen[0], layout.size[1] / screen[1], 1)
            tried.append((shrink * clutter * (1 if is_downward else 1.1), layout))
    if not tried:
        raise TooLargeError(
            f"the arcs of this picture pass more than the limit of {MOST_LANES:,} layers in all; draw a smaller part"
        )
    return min(tried, key=lambda pair: pair[0])[1]


def _ranks(arcs: Sequence[Arc], steps: Sequence[int | None]) -> tuple[list[int], Sequence[int | None]]:
    """The layers that make the arcs shortest: the dual of a minimum-cost flow (Gansner et al. 1993).

    The steps come back too, or None for each node if the layers cannot follow them.
    """
    import networkx as nx

    count = len(steps)
    graph: nx.DiGraph[int] = nx.DiGraph()
    graph.add_nodes_from(range(count))
    graph.add_edges_from(arcs, weight=-1)
    if not nx.is_directed_acyclic_graph(graph):
        raise ModelError("the network has a cycle, so it cannot be drawn in layers")
    for node in range(count):
        graph.nodes[node]["demand"] = graph.in_degree(node) - graph.out_degree(node)
    if times := sorted({step for step in steps if step is not None}):
        # A fence stands before and after each step. What has no time stays outside them all, if it can.
        timed = {node: count + times.index(step) for node, step in enumerate(steps) if step is not None}
        later, earlier = (set[int]().union(*nx.bfs_layers(way, list(timed))) for way in (graph, graph.reverse()))
        for node in range(count):
            if node in timed:
                graph.add_edges_from([(timed[node], node, {"weight": 0}), (node, timed[node] + 1, {"weight": -1})])
            elif node not in later:
                graph.add_edge(node, count, weight=-1)
            elif node not in earlier:
                graph.add_edge(count + len(times), node, weight=0)
        if not nx.is_directed_acyclic_graph(graph):
            return _ranks(arcs, [None] * count)
    flow = nx.network_simplex(graph)[1]
    bounds = [(u, v, -graph[u][v]["weight"]) for u in nx.topological_sort(graph) for v in graph[u]]
    bounds += [(v, u, -least) for u, v, least in reversed(bounds) if flow[u][v]]
    ranks, before = [0] * len(graph), None
    while ranks != before:
        before = list(ranks)
        for u, v, least in bounds:
            ranks[v] = max(ranks[v], ranks[u] + least)
    return ranks[:count], steps


def _narrowed(ranks: list[int], arcs: Sequence[Arc], steps: Sequence[int | None], most: int) -> list[int]:
    """The ranks with at most `most` boxes in each. Those without children are the first to move on."""
    parents, children = defaultdict(list), Counter(u for u, _ in arcs)
    for u, v in arcs:
        parents[v].append(u)
    levels, filled, floor, step = [0] * len(ranks), Counter[int](), 0, None
    for node in sorted(range(len(ranks)), key=lambda n: (ranks[n], steps[n] is None, -children[n], parents[n])):
        if steps[node] != step:
            floor, step = max(filled, default=-1) + 1, steps[node]
        level = max(floor, ranks[node], *(levels[parent] + 1 for parent in parents[node]))
        while filled[level] >= most:
            level += 1
        levels[node] = level
        filled[level] += 1
    used = sorted(filled)
    return [used.index(level) for level in levels]


class _Layers:
    """Boxes, then lanes, numbered as places. If `bundled`, long arcs of one parent, or one child, share lanes."""

    def __init__(self, levels: list[int], arcs: Sequence[Arc], bundled: bool) -> None:
        self.level, self.paths = list(levels), dict[Arc, list[int]]()
        long = [(u, v) for u, v in arcs if levels[v] - levels[u] > 1]
        leaving, entering = Counter(u for u, _ in long), Counter(v for _, v in long)
        lanes: dict[tuple[int, int, int], int] = {}
        for u, v in arcs:
            owner = (u, v) if not bundled else (u, -1) if leaving[u] >= entering[v] else (-1, v)
            passed = range(levels[u] + 1, levels[v])
            self.paths[u, v] = [u, *(lanes.setdefault((*owner, at), len(levels) + len(lanes)) for at in passed), v]
        self.level += [at for _, _, at in lanes]
        self.above: list[list[int]] = [[] for _ in self.level]
        self.below: list[list[int]] = [[] for _ in self.level]
        for u, v in dict.fromkeys(link for path in self.paths.values() for link in pairwise(path)):
            self.below[u].append(v)
            self.above[v].append(u)
        self.rows: list[list[int]] = []
        self._at = [0] * len(self.level)

    def untangle(self) -> int:
        """Order the rows by sweeps from several starts, and return the number of crossings left."""
        chance, best = random.Random(0), (math.inf, self.rows)
        for attempt in range(max(1, min(12, 2500 // len(self.level)))):
            self._start(chance if attempt else None)
            for sweep in range(8):
                side, rows = (self.below, self.rows[::-1]) if (sweep + attempt) % 2 else (self.above, self.rows)
                for row in rows:
                    movers = [place for place in row if side[place]]
                    movers.sort(key=lambda place: sum(self._at[n] for n in side[place]) / len(side[place]))
                    row[:] = [movers.pop(0) if side[place] else place for place in row]
                    self._number(row)
                for row in rows * 2:
                    self._swap_neighbours(row, accept_ties=sweep % 4 > 1)
                if (crossings := self._crossings()) < best[0]:
                    best = (crossings, [list(row) for row in self.rows])
            if not best[0]:
                break
        self.rows = [_centred(_centred(row, self.above, self.below), self.below, self.above) for row in best[1]]
        return int(best[0])

    def _start(self, chance: random.Random | None) -> None:
        """A depth-first order, which keeps relatives together."""
        self.rows, seen = [[] for _ in range(max(self.level) + 1)], set()
        waiting = list(reversed(range(len(self.level))))
        if chance:
            chance.shuffle(waiting)
        while waiting:
            if (place := waiting.pop()) not in seen:
                seen.add(place)
                self._at[place] = len(self.rows[self.level[place]])
                self.rows[self.level[place]].append(place)
                waiting += reversed(self.below[place] + self.above[place])

    def _number(self, row: list[int]) -> None:
        for i, place in enumerate(row):
            self._at[place] = i

    def _swap_neighbours(self, row: list[int], accept_ties: bool) -> None:
        at = self._at
        for i in range(len(row) - 1):
            left, right = row[i : i + 2]
            gaps = [at[a] - at[b] for side in (self.above, self.below) for a in side[left] for b in side[right]]
            now, then = sum(gap > 0 for gap in gaps), sum(gap < 0 for gap in gaps)
            if then < now or (accept_ties and then == now > 0):
                row[i : i + 2] = right, left
        self._number(row)

    def _crossings(self) -> int:
        total = 0
        for row in self.rows:
            ends: list[int] = []
            for end in (end for place in row for end in sorted(self._at[n] for n in self.below[place])):
                total += len(ends) - bisect_right(ends, end)
                insort(ends, end)
        return total


def _centred(row: list[int], shared: list[list[int]], onward: list[list[int]]) -> list[int]:
    """Among siblings, those that lead on go in the middle. That costs no crossing, and avoids a staircase."""
    result = []
    for relatives, group in groupby(row, key=shared.__getitem__):
        siblings = list(group)
        ends = [place for place in siblings if not onward[place]]
        if len(relatives) == 1 and (half := len(ends) // 2):
            siblings = ends[:half] + [place for place in siblings if onward[place]] + ends[half:]
        result += siblings
    return result


def _across(layers: _Layers, breadths: list[float]) -> list[float]:
    """The middle of each place across its row: near its neighbours, and with long arcs as straight as can be."""
    middles, offsets = [0.0] * len(breadths), []
    for row in layers.rows:
        sides = [(breadths[a], breadths[b]) for a, b in pairwise(row)]
        offsets.append([0.0, *accumulate((a + b) / 2 + (_BOX_GAP if a and b else _LANE_GAP) for a, b in sides)])
        for place, offset in zip(row, offsets[-1], strict=True):
            middles[place] = offset - offsets[-1][-1] / 2
    rounds = max(10, min(60, 40_000 // len(breadths)))
    for turn in range(rounds):
        for row, least in list(zip(layers.rows, offsets, strict=True))[:: -1 if turn % 2 else 1]:
            # Pooling adjacent violators gives the least squares positions that keep the order and the gaps.
            pools: list[tuple[float, float, int]] = []
            for place, offset in zip(row, least, strict=True):
                weight, total, size = 1e-4, 1e-4 * (middles[place] - offset), 1
                for other in layers.above[place] + layers.below[place]:
                    pull = 1.0 if breadths[place] or breadths[other] else 4.0
                    if 2 * turn > rounds:
                        # Late on, short offsets count for more, so that a nearly straight arc becomes straight.
                        pull /= 1 + abs(middles[other] - middles[place]) / 20
                    weight, total = weight + pull, total + pull * (middles[other] - offset)
                while pools and pools[-1][1] / pools[-1][0] > total / weight:
                    last = pools.pop()
                    weight, total, size = weight + last[0], total + last[1], size + last[2]
                pools.append((weight, total, size))
            shifts = (total / weight for weight, total, size in pools for _ in range(size))
            for place, offset, shift in zip(row, least, shifts, strict=True):
                middles[place] = offset + shift
    edge = min(middle - breadth / 2 for middle, breadth in zip(middles, breadths, strict=True))
    return [middle - edge for middle in middles]


def _placed(layers: _Layers, sizes: Sequence[Point], steps: Sequence[int | None], is_downward: bool) -> Layout:
    """Work as if the arcs ran downward, and turn the result if they do not."""

    def turned(across: float, along: float) -> Point:
        return (across, along) if is_downward else (along, across)

    padded = [turned(*size) for size in sizes] + [(0.0, 0.0)] * (len(layers.level) - len(sizes))
    breadths, depths = [size[0] for size in padded], [size[1] for size in padded]
    middles, tops, bottoms, along = _across(layers, breadths), [], [], 0.0
    for row in layers.rows:
        tops.append(along)
        bottoms.append(along + max(depths[place] for place in row))
        # Arcs that go far sideways need more room, or they would run together.
        shifts = [abs(middles[place] - middles[other]) for place in row for other in layers.below[place]]
        along = bottoms[-1] + _LAYER_GAP + min(0.07 * max(shifts, default=0) + 0.008 * sum(shifts), 170)
    starts = [(tops[at] + bottoms[at] - depth) / 2 for at, depth in zip(layers.level, depths, strict=True)]

    def port(place: int, side: list[list[int]], other: int) -> float:
        others = sorted(side[place], key=middles.__getitem__)
        spacing = min(14, 0.85 * breadths[place] / len(others))
        return middles[place] + spacing * (others.index(other) - (len(others) - 1) / 2)

    routes = {}
    for (parent, child), path in layers.paths.items():
        points = [(port(parent, layers.below, path[1]), starts[parent] + depths[parent])]
        for u, v in pairwise(path):
            leave, enter = port(u, layers.below, v), port(v, layers.above, u)
            top, bottom = bottoms[layers.level[u]], tops[layers.level[v]] - _STUB
            ease = 0.4 * (bottom - top)
            points += [points[-1], (leave, top), (leave, top)]
            points += [(leave, top + ease), (enter, bottom - ease), (enter, bottom)]
        points += [points[-1], *[(points[-1][0], starts[child])] * 2]
        routes[parent, child] = [turned(*point) for point in points]
    bands: dict[int, tuple[float, float]] = {}
    for step, at in zip(steps, layers.level, strict=False):
        if step is not None:
            first, last = bands.get(step, (math.inf, 0.0))
            bands[step] = (min(first, tops[at]), max(last, bottoms[at]))
    corners = [turned(middles[box] - breadths[box] / 2, starts[box]) for box in range(len(sizes))]
    breadth = max(middle + breadth / 2 for middle, breadth in zip(middles, breadths, strict=True))
    return Layout(turned(breadth, bottoms[-1]), is_downward, corners, routes, bands)
