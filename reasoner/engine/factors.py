"""The factors that a question needs: irrelevant variables pruned, observed ones sliced away."""

from dataclasses import dataclass
from itertools import chain

import numpy as np
from numba import njit

from reasoner.model.arrays import Array, Flags, Floats, Ints, ranges
from reasoner.model.network import CUT, SOFT, Evidence, FlatNetwork

_SEEN, _UP, _DOWN = 1, 2, 4


@dataclass(frozen=True)
class Factors:
    """A product of tables over variables numbered from 0. Factor f spans `scope[start[f]:start[f + 1]]`."""

    variables: Ints  # their numbers in the network
    cardinality: Ints
    step: Ints
    start: Ints
    scope: Ints
    stride: Ints
    offset: Ints
    floor: Floats

    def __len__(self) -> int:
        return len(self.offset)

    def part(self, factors: Ints, variables: Ints) -> "Factors":
        """Some of the factors, which span exactly these variables, given in ascending order."""
        arity = self.start[factors + 1] - self.start[factors]
        _, entries = ranges(self.start[factors], arity)
        return Factors(
            self.variables[variables],
            self.cardinality[variables],
            self.step[variables],
            np.append(0, np.cumsum(arity)).astype(np.int32),
            np.searchsorted(variables, self.scope[entries]).astype(np.int32),
            self.stride[entries],
            self.offset[factors],
            self.floor[factors],
        )


@dataclass(frozen=True)
class Relevant:
    """The variables that bear on a question, in ascending order, and those of them whose tables are needed."""

    variables: Ints
    needs_table: Flags


def relevant(network: FlatNetwork, evidence: Evidence, seeds: Ints, zeros_only: bool = False) -> Relevant:
    """What bears on the seeds' posteriors or, for an observed seed, on the probability of its finding.

    With `zeros_only`, tables without a zero count as absent, which keeps what is possible and what is not.
    """
    reached, marks = _bayes_ball(
        network.first_arc.values,
        network.arc_count.values,
        network.parent.values,
        network.child.values,
        *network.arcs_out(),
        network.has_zero.values,
        evidence.state,
        evidence.role,
        seeds.astype(np.int64),
        zeros_only,
    )
    reached = np.sort(reached).astype(np.int64)
    return Relevant(reached, marks[reached] & _UP > 0)


@njit(cache=True, nogil=True)
def _bayes_ball(
    first_arc: Array,
    arc_count: Array,
    parent: Array,
    child: Array,
    first_out: Array,
    next_out: Array,
    has_zero: Array,
    state: Array,
    role: Array,
    seeds: Array,
    zeros_only: bool,
) -> tuple[Array, Array]:
    """Shachter's (1998) walk. A likelihood acts as an observed child, and a cut variable has no arcs into it."""
    marks, reached, count = np.zeros(len(state), np.uint8), np.empty(len(state), np.int32), 0
    stack, size = np.empty(len(seeds) + 2 * len(parent), np.int64), len(seeds)
    for i in range(size):
        stack[i] = 8 * seeds[i] + _UP + _DOWN
    while size:
        size -= 1
        v, ways = stack[size] >> 3, stack[size] & 7
        if role[v] & CUT or (zeros_only and not has_zero[v]):
            ways &= ~_UP
        if not marks[v] & _SEEN and ways != _DOWN + _SEEN:
            marks[v] |= _SEEN
            reached[count] = v
            count += 1
        ways &= ~np.int64(marks[v])
        marks[v] |= ways & (_UP + _DOWN)
        if ways & _UP:
            for arc in range(first_arc[v], first_arc[v] + arc_count[v]):
                stack[size] = 8 * np.int64(parent[arc]) + (_UP + _DOWN if state[parent[arc]] < 0 else 0)
                size += 1
        arc = first_out[v] if ways & _DOWN else -1
        while arc >= 0:
            c = np.int64(child[arc])
            if not role[c] & CUT and (has_zero[c] or not zeros_only):
                # _SEEN here says that the ball only passes through, so that a barren variable is not reached.
                stack[size] = 8 * c + (_UP if state[c] >= 0 else _UP + _DOWN if role[c] & SOFT else _DOWN + _SEEN)
                size += 1
            arc = next_out[arc]
    return reached[:count], marks


def sliced(network: FlatNetwork, evidence: Evidence, needed: Relevant) -> tuple[Factors, Floats]:
    """The needed tables at the observed states, with a factor for each likelihood, and the pool that they view."""
    owners = needed.variables[needed.needs_table]
    soft = needed.variables[evidence.role[needed.variables] & SOFT > 0]
    likelihoods = [evidence.likelihoods[variable] for variable in soft.tolist()]
    soft, weights = np.repeat(soft, list(map(len, likelihoods))), list(chain.from_iterable(likelihoods))
    lengths = network.cardinality.values[soft]
    pool = network.pool.followed_by(np.concatenate(weights) if weights else 0.0, int(lengths.sum()))
    offset = np.concatenate([network.offset.values[owners], len(network.pool) + np.cumsum(lengths) - lengths])
    floor = np.concatenate([network.floor.values[owners], [w[w > 0].min(initial=1.0) for w in weights]])

    variables = needed.variables[evidence.state[needed.variables] < 0]
    arcs = (network.first_arc.values, network.arc_count.values, network.parent.values, network.stride.values)
    start, scope, stride = _slice(*arcs, evidence.state, np.concatenate([owners, soft]), len(owners), variables, offset)
    cardinality, step = network.cardinality.values[variables], network.step.values[variables]
    return Factors(variables, cardinality, step, start, scope, stride, offset, floor), pool


@njit(cache=True, nogil=True)
def _slice(
    first_arc: Array,
    arc_count: Array,
    parent: Array,
    arc_stride: Array,
    state: Array,
    owners: Array,
    tables: int,
    variables: Array,
    offset: Array,
) -> tuple[Array, Array, Array]:
    """List the free variables of the tables, then the likelihoods, and move offsets to the observed states."""
    number, most = np.empty(len(state), np.int32), len(owners)
    for i in range(len(variables)):
        number[variables[i]] = i
    for factor in range(tables):
        most += arc_count[owners[factor]]
    start, scope, stride = np.zeros(len(owners) + 1, np.int32), np.empty(most, np.int32), np.empty(most, np.int32)
    end = 0
    for factor in range(len(owners)):
        owner = owners[factor]
        for i in range(-1, arc_count[owner] if factor < tables else 0):
            v, step = (owner, 1) if i < 0 else (parent[first_arc[owner] + i], arc_stride[first_arc[owner] + i])
            if state[v] >= 0:
                offset[factor] += np.int64(state[v]) * step
                continue
            at = start[factor]
            while at < end and scope[at] != number[v]:
                at += 1
            if at == end:
                scope[end], stride[end] = number[v], 0
                end += 1
            stride[at] += step  # a variable that a table names twice walks its diagonal
        start[factor + 1] = end
    return start, scope[:end], stride[:end]
