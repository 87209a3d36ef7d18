"""Tables over parents, for all the rows of a frame at once.

Every part of a resident evaluates to a `Table`, and parts combine by broadcasting. Before a table would grow large,
an operand becomes an auxiliary variable with a state for each of its distinct values. That is exact for any
operation, and it is what turns a long condition or an if-else chain into a chain of small factors.
"""

import math
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from reasoner.grounding.frame import Frame
from reasoner.model.arrays import Array, Flags, Floats, Ints, distinct, distinct_rows
from reasoner.model.errors import TooLargeError

DENSE = 64
"""Up to this many combinations of parents' states, one table is cheaper than auxiliary variables."""
_HOPELESS = 2**14


class Need(Enum):
    """What is needed of a distribution. `forbid` rescales each row, which is not linear, so a draw will not do."""

    DRAW = auto()  # anything that gives the child the same distribution
    ROWS = auto()  # the rows themselves
    SUPPORT = auto()  # any rows with the same zeros

    def drawable(self, *operands: int) -> tuple[int, ...]:
        return operands if self is Need.DRAW else ()


@dataclass(frozen=True, eq=False)
class Axis:
    """One parent: a variable of the network for each row. None of them has more than `size` states."""

    variables: Ints
    size: int


@dataclass(frozen=True)
class Table:
    """Row i has the values `data[kind[i]]`, with an axis for each parent and a last one for the value's components.

    A number, a truth value or a term has one component, and a distribution has one for each state. Rows with the same
    facts share a kind; without `kind`, there is only one.
    """

    axes: tuple[Axis, ...]
    data: Floats
    kind: Ints | None = None

    @classmethod
    def constant(cls, values: float | Sequence[float] | Array) -> "Table":
        return cls((), np.asarray(values, float).reshape(1, -1))

    @classmethod
    def by_row(cls, values: Array) -> "Table":
        first, kind = distinct(values) if values.ndim == 1 else distinct_rows(values)
        return cls((), values[first].astype(float).reshape(len(first), -1), kind if len(first) > 1 else None)

    @classmethod
    def over(cls, axis: Axis, values: Array) -> "Table":
        return cls((axis,), values.astype(float).reshape(1, axis.size, -1))

    @property
    def combinations(self) -> int:
        return _combinations([self])

    @property
    def width(self) -> int:
        return self.data.shape[-1]

    def map(self, function: Callable[[Floats], Array]) -> "Table":
        return Table(self.axes, function(self.data).astype(float), self.kind)

    def kinds(self, rows: int) -> Ints:
        return np.zeros(rows, np.int64) if self.kind is None else self.kind

    def first(self, where: Flags) -> tuple[int, Floats]:
        """The first row in which a mask over the data holds, and the value there."""
        place = np.unravel_index(np.argmax(where), where.shape)[: len(self.axes) + 1]
        return 0 if self.kind is None else int(np.argmax(self.kind == place[0])), self.data[place]


class Algebra:
    def __init__(self, frame: Frame) -> None:
        self.frame, self.grounder = frame, frame.grounder

    def combine(self, function: Callable[..., Array], *tables: Table, linear: Collection[int] = ()) -> Table:
        """Apply a function. Where it is linear in a distribution, a draw from that one may stand in for it."""
        operands = list(tables)
        for i in sorted(range(len(tables)), key=lambda i: -tables[i].combinations):
            whole = _combinations(operands)
            if whole <= max(DENSE, *(operand.combinations for operand in operands)):
                break
            own = whole // _combinations(operands[:i] + operands[i + 1 :])  # what only this operand brings
            if i in linear and tables[i].width < own:
                operands[i] = Table.over(self.draw(tables[i]), np.eye(tables[i].width))
            else:
                operands[i] = self._compressed(tables[i], own)
        return self.dense(function, *operands)

    def dense(self, function: Callable[..., Array], *tables: Table) -> Table:
        """Apply a function over every combination of the tables' parents."""
        axes = _axes(tables)
        kinds = list({id(table.kind): table.kind for table in tables if table.kind is not None}.values())
        first, kind = distinct(*kinds) if len(kinds) > 1 else (None, next(iter(kinds), None))
        count = max(len(table.data) for table in tables) if first is None else len(first)
        shape = (count, *(axis.size for axis in axes))
        self.reserve(math.prod(shape) * max(table.width for table in tables))
        aligned = []
        for table in tables:
            data = table.data if first is None or table.kind is None else table.data[table.kind[first]]
            order = sorted(range(len(table.axes)), key=lambda i: axes.index(table.axes[i]))
            data = data.transpose(0, *(i + 1 for i in order), -1)
            aligned.append(data.reshape(len(data), *(a.size if a in table.axes else 1 for a in axes), table.width))
        result = function(*aligned)
        return Table(axes, np.broadcast_to(result, (*shape, result.shape[-1])).astype(float), kind)

    def stack(self, tables: Sequence[Table]) -> Table:
        """One table with the components of all."""
        if all(not table.axes and table.kind is None for table in tables):
            return Table((), np.hstack([table.data for table in tables]))
        result = tables[0]
        for table in tables[1:]:
            result = self.combine(side_by_side, result, table)
        return result

    def draw(self, distribution: Table) -> Axis:
        """An auxiliary variable with this distribution."""
        variables = self.grounder.auxiliary(self.frame.steps, distribution.width)
        self.define(variables, distribution)
        return Axis(variables, distribution.width)

    def define(self, variables: Ints, distribution: Table) -> None:
        parents = [axis.variables for axis in distribution.axes]
        self.grounder.network.define(variables, parents, distribution.data, distribution.kind)

    def _compressed(self, table: Table, replaced: int) -> Table:
        """The same values over one auxiliary variable, if they are few beside the combinations that it replaces."""
        combinations = table.combinations
        if replaced < 4 or (combinations > _HOPELESS and len(table.axes) > 8):
            return table
        values = table.data.reshape(len(table.data), combinations, table.width).swapaxes(0, 1)
        first, state = distinct_rows(values.reshape(combinations, -1))
        if len(first) == 1:
            return Table((), values[0], table.kind)
        # The new variable's own table has combinations × values entries, so many values must be a large saving.
        saving = 2 if len(first) <= DENSE // 2 else 16
        if saving * len(first) > replaced or combinations * len(first) > self.grounder.largest_table // 8:
            return table
        indicator = (state[:, None] == np.arange(len(first))).reshape(1, *table.data.shape[1:-1], -1)
        axis = self.draw(Table(table.axes, indicator.astype(float)))
        return Table((axis,), values[first].swapaxes(0, 1), table.kind)

    def reserve(self, entries: int) -> None:
        if entries > self.grounder.largest_table:
            cause = (
                f"the distribution is too large: it needs a table of over {self.grounder.largest_table:,} entries. "
                "Cap its counts with min(), give cast fewer uncertain parents, or raise the memory limit"
            )
            row = int(np.argmax(self.frame.solution_counts))
            raise TooLargeError(str(self.frame.error(self.frame.resident.main, row, cause)))


def _axes(tables: Sequence[Table]) -> tuple[Axis, ...]:
    return tuple(dict.fromkeys(axis for table in tables for axis in table.axes))


def _combinations(tables: Sequence[Table]) -> int:
    return math.prod(axis.size for axis in _axes(tables))


def side_by_side(*parts: Array) -> Array:
    shape = np.broadcast_shapes(*(part.shape[:-1] for part in parts))
    return np.concatenate([np.broadcast_to(part, (*shape, part.shape[-1])) for part in parts], axis=-1)


def one_hot(positions: Array, width: int) -> Floats:
    """From a table's data of positions to that of certain distributions."""
    return (positions == np.arange(width)).astype(float)
