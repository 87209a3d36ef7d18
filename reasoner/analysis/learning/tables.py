"""The parameters of a plain network: the rows of its named variables' tables. Variables that share a row tie it."""

from collections.abc import Mapping

import numpy as np

from reasoner.analysis.learning.beliefs import Beliefs
from reasoner.analysis.learning.result import Naming, Note
from reasoner.model.arrays import ranges
from reasoner.model.conversion import table_of
from reasoner.model.directory import Directory
from reasoner.model.network import FlatNetwork


class Rows:
    """`starts` and `places` are where the rows and their entries lie in the pool. `cases` is by start."""

    def __init__(self, flat: FlatNetwork, directory: Directory, cases: Mapping[int, float], default: float) -> None:
        self._flat, self._directory, pool = flat, directory, flat.pool.values
        self._addresses = np.arange(len(pool), dtype=float)
        tables = [table_of(flat, variable, self._addresses)[..., 0].ravel() for variable in directory]
        starts, first = np.unique(np.concatenate(tables).astype(np.int64), return_index=True)
        variables = np.repeat(list(directory), list(map(len, tables)))[first]
        row, places = ranges(starts, flat.cardinality.values[variables])
        is_zero = pool[places] == 0
        is_open = np.bincount(row, ~is_zero) > 1
        is_free = ~is_zero & is_open[row]
        self.starts, self._variables, self.places = starts[is_open], variables[is_open], places[is_free]
        worth = np.array([cases.get(start, default) for start in self.starts.tolist()], float)
        self.beliefs = Beliefs(pool[self.places], (np.cumsum(is_open) - 1)[row[is_free]], worth)
        zeros = np.bincount(variables[row[is_zero]], minlength=len(flat))
        self.fixed = [
            Note(directory[v].name, f"zeros in its table: {zeros[v]:,}") for v in np.flatnonzero(zeros).tolist()
        ]
        self.fixed += [
            Note(entry.name, "the auxiliary tables of its gate or aggregate")
            for variable, entry in directory.items()
            if any(parent not in directory and flat.floor.values[parent] < 1 for parent in flat.parents(variable))
        ]

    def naming(self, row: int) -> Naming:
        flat, directory, variable, start = self._flat, self._directory, int(self._variables[row]), self.starts[row]
        states = np.argwhere(table_of(flat, variable, self._addresses)[..., 0] == start)[0]
        given = [
            f"{directory[parent].name} = {directory[parent].states[state]}"
            for parent, state in zip(flat.parents(variable), states, strict=True)
            if parent in directory
        ]
        entry = directory[variable]
        names = [f"P({name})" for i, name in enumerate(entry.states) if flat.pool.values[start + i] > 0]
        return Naming(entry.name + f", if {' and '.join(given)}" * bool(given), names)
