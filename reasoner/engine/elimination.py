"""Elimination orders by weighted min-fill (Kjærulff, 1990).

A variable's fill is the weight of all pairs of its neighbours less that of the pairs already joined. Both sums are
kept up to date as edges come and go, so no variable is ever scored again, and a hub with a million neighbours costs
no more than its edges.
"""

import numpy as np
from numba import njit

from reasoner.model.arrays import Array

_TOO_LARGE = 1e30
_WAITING = 1e40
_A_STEP = 1e9


@njit(cache=True, inline="always")
def _bucket(edges: Array, key: int) -> int:
    """Where an edge is in the open-addressed set, or where it would go."""
    mask = len(edges) - 1
    at = (key * 0x2545F4914F6CDD1D >> 32) & mask
    while edges[at] != key and edges[at] >= 0:
        at = (at + 1) & mask
    return at


@njit(cache=True, inline="always")
def _sift(heap: Array, scores: Array, where: Array, size: int, at: int, variable: int, score: float) -> None:
    """Put a variable in the heap's hole `at`, and move it to where its score belongs."""
    while at > 0 and scores[(at - 1) >> 1] > score:
        above = (at - 1) >> 1
        heap[at], scores[at] = heap[above], scores[above]
        where[heap[at]] = at
        at = above
    while 2 * at + 1 < size:
        below = 2 * at + 1
        if below + 1 < size and scores[below + 1] < scores[below]:
            below += 1
        if scores[below] >= score:
            break
        heap[at], scores[at] = heap[below], scores[below]
        where[heap[at]] = at
        at = below
    heap[at], scores[at], where[variable] = variable, score, at


@njit(cache=True, nogil=True)
def eliminate(
    cardinality: Array, start: Array, scope: Array, stage: Array, waits: Array, largest: float, trial: int
) -> tuple[Array, float, Array]:
    """Order the variables of the factors `scope[start[f]:start[f + 1]]`, earlier stages first.

    One that needs no fill may go ahead of its stage, but one that `waits` goes after all that do not. Each
    `trial` above 0 perturbs the scores in its own way, and some also count the size of the clique against it.

    Returns each variable's rank, the summed size of the cliques, and the widest clique. If only cliques above
    `largest` entries remain, it stops there: the size is infinite, and the clique is the smallest of those.
    """
    count, factors = len(cardinality), len(start) - 1
    edges = np.full(64, -1, np.int64)
    links = np.empty((64, 2), np.int32)  # a neighbour, and the next link
    used = 0
    head, degree = np.full(count, -1, np.int32), np.zeros(count, np.int32)
    # Per variable, over its neighbours: Σ states, Σ states², the weight of the joined pairs, log₂ of the clique.
    sums = np.zeros((count, 4))
    bits = np.empty(count)
    rank, where = np.full(count, -1, np.int32), np.full(count, -1, np.int32)
    heap, scores, waiting = np.empty(count, np.int32), np.empty(count), 0
    changed, is_changed, changes = np.empty(count, np.int32), np.full(count, 1, np.int32), count
    members, widest, width = np.empty(count, np.int32), np.empty(count, np.int32), 0
    for v in range(count):
        changed[v] = v
        bits[v] = sums[v, 3] = np.log2(cardinality[v])
    limit, work = np.log2(largest), 0.0

    # The factors' scopes and then the eliminated variables' neighbours are all cliques to join.
    for turn in range(factors + count):
        size, chosen, fill = 0, -1, 1.0
        if turn < factors:
            for i in range(start[turn], start[turn + 1]):
                members[size] = scope[i]
                size += 1
        else:
            for i in range(changes):
                v = changed[i]
                is_changed[v] = 0
                if rank[v] < 0:
                    score = (sums[v, 0] ** 2 - sums[v, 1]) / 2 - sums[v, 2]
                    if sums[v, 3] > limit:
                        score = _TOO_LARGE * sums[v, 3]
                    else:
                        if trial and score > 0:
                            noise = ((v + 1) * (trial * 0x632BE59BD9B4E019 | 1) * 0x2545F4914F6CDD1D >> 40) & 1023
                            score = (score + (trial % 3 == 0) * 2.0 ** (sums[v, 3] - bits[v])) * (1 + noise / 1024)
                            score /= cardinality[v] ** (trial % 3 == 1)
                        # Ties go to the smaller result, which sweeps along a count's chain and keeps it narrow.
                        score += _A_STEP * stage[v] * (score > 0) + (sums[v, 3] - bits[v]) / 64
                    if waits[v]:
                        score = _WAITING * (1 + score)
                    if where[v] < 0:
                        where[v] = waiting
                        waiting += 1
                    _sift(heap, scores, where, waiting, where[v], v, score)
            changes = 0
            chosen = heap[0]
            fill = (sums[chosen, 0] ** 2 - sums[chosen, 1]) / 2 - sums[chosen, 2]
            waiting -= 1
            _sift(heap, scores, where, waiting, 0, heap[waiting], scores[waiting])
            rank[chosen] = turn - factors
            link = head[chosen]
            while link >= 0:
                if rank[links[link, 0]] < 0:
                    members[size] = links[link, 0]
                    size += 1
                link = links[link, 1]
            if size >= width or sums[chosen, 3] > limit:
                for i in range(size):
                    widest[i] = members[i]
                widest[size], width = chosen, size + 1
            if sums[chosen, 3] > limit:
                return rank, np.inf, widest[:width]
            work += 2.0 ** sums[chosen, 3]

        while used + size * size > len(links):
            old_edges, old_links = edges, links
            edges, links = np.full(4 * len(old_edges), -1, np.int64), np.empty((4 * len(old_links), 2), np.int32)
            for key in old_edges:
                if key >= 0:
                    edges[_bucket(edges, key)] = key
            for i in range(used):
                links[i, 0], links[i, 1] = old_links[i, 0], old_links[i, 1]

        for i in range(size if fill >= 1 else 0):
            for j in range(i):
                a, b = np.int64(members[i]), np.int64(members[j])
                key = min(a, b) * count + max(a, b)
                at = _bucket(edges, key)
                if edges[at] >= 0:
                    continue
                edges[at] = key
                if degree[a] > degree[b]:
                    a, b = b, a
                link, before, common = head[a], -1, 0.0
                while link >= 0:
                    c, after = np.int64(links[link, 0]), links[link, 1]
                    if rank[c] < 0:
                        before = link
                        if edges[_bucket(edges, min(b, c) * count + max(b, c))] >= 0:
                            common += cardinality[c]
                            sums[c, 2] += float(cardinality[a]) * cardinality[b]
                            if not is_changed[c]:
                                is_changed[c], changed[changes] = 1, c
                                changes += 1
                    elif before < 0:
                        head[a] = after
                    else:
                        links[before, 1] = after
                    link = after
                if chosen >= 0:
                    common += cardinality[chosen]
                for _ in range(2):
                    states = float(cardinality[b])
                    sums[a, 0] += states
                    sums[a, 1] += states * states
                    sums[a, 2] += states * common
                    sums[a, 3] += bits[b]
                    links[used, 0], links[used, 1], head[a] = b, head[a], used
                    degree[a] += 1
                    used += 1
                    a, b = b, a

        for i in range(size if chosen >= 0 else 0):
            v, states = members[i], float(cardinality[chosen])
            sums[v, 0] -= states
            sums[v, 1] -= states * states
            sums[v, 2] -= states * (sums[chosen, 0] - cardinality[v])
            sums[v, 3] -= bits[chosen]
            degree[v] -= 1
            if not is_changed[v]:
                is_changed[v], changed[changes] = 1, v
                changes += 1
    return rank, work, widest[:width]
