"""A log's findings as a ground network whose tables can be rewritten for any values of the parameters."""

from collections.abc import Collection

import numpy as np

from reasoner.analysis.learning.data import Episode
from reasoner.analysis.learning.formulas import Formulas, is_marked, unmarked
from reasoner.analysis.learning.residents import Parameters
from reasoner.analysis.learning.symbolic import SymbolicGrounder
from reasoner.analysis.parameters import carried_over
from reasoner.engine.counts import Likelihood, rewrite
from reasoner.grounding.situation import Case
from reasoner.model.arrays import Floats, Ints
from reasoner.model.errors import Faults
from reasoner.model.network import SOFT


class GroundLog:
    """The findings on the properties called `labels` can be left out and predicted."""

    def __init__(self, case: Case, parameters: Parameters, formulas: Formulas, labels: Collection[str] = ()) -> None:
        self._grounder = grounder = SymbolicGrounder(case.grounder, parameters, formulas)
        seen = np.flatnonzero((case.evidence.state >= 0) | (case.evidence.role & SOFT > 0))
        _, nodes, evidence = carried_over(case.grounder, seen, case.evidence, grounder)
        nodes, faults = np.sort(nodes), Faults()
        self._labelled = dict.fromkeys(labels, nodes[:0])
        self._observed = set()
        for variable, at, _ in grounder.identify_all(nodes):
            self._observed.add(variable)
            if variable.name in labels:
                some = nodes[at][evidence.state[nodes[at]] >= 0]
                self._labelled[variable.name] = np.append(self._labelled[variable.name], some)
        # A crowded gate's table is narrowed to what is known, so the labels must not count as known.
        unlabelled = evidence.covering(grounder.network)
        unlabelled.forget(np.concatenate([nodes[:0], *self._labelled.values()]))
        grounder.build(unlabelled, faults)
        faults.raise_any()
        pool = grounder.network.pool.values
        self._evidence, self._places = evidence.covering(grounder.network), np.flatnonzero(is_marked(pool))
        self._formulas = unmarked(pool[self._places])
        self._write(parameters.beliefs.values)

    def _write(self, entries: Floats) -> None:
        rewrite(self._grounder.network, self._places, self._grounder.formulas.evaluate(entries)[self._formulas])

    def episode(self) -> Episode:
        likelihood = Likelihood(self._grounder.engine, self._evidence, self._places)
        needed = {variable for variable, _, _ in self._grounder.identify_all(likelihood.needed.variables)}
        return Episode(likelihood, self._formulas, not needed <= self._observed)

    def predicted(self, label: str, entries: Floats) -> tuple[Floats, Ints] | None:
        """The posteriors of a property's labelled nodes, given all findings on other properties, and their labels."""
        nodes, network = self._labelled[label], self._grounder.network
        if not len(nodes):
            return None
        self._write(entries)
        evidence = self._evidence.covering(network)
        evidence.forget(nodes)
        found = self._grounder.engine.exactly().marginals(evidence, nodes)
        lines = found.lines(np.arange(len(nodes)), network.cardinality.values[nodes[0]])
        return found.values[lines], self._evidence.state[nodes]
