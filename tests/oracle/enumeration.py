"""Exact answers, by writing out the joint distribution of the ancestors of the question and of the findings."""

import math

import numpy as np

from oracle.chance import require

LARGEST_JOINT = 2**18
LEAST_EVIDENCE = 1e-6


class Impossible(Exception):
    """The findings cannot all be true."""

    def __init__(self, nodes):
        self.nodes = nodes


def last_step(nodes):
    return max((node.step for node in nodes if node.step is not None), default=None)


class Situation:
    """A theory under some findings (node -> weight by state) and interventions (node -> state)."""

    def __init__(self, theory, findings, do=None, as_of=None):
        self.theory = theory
        self.do = do or {}
        if as_of is not None:
            require((last_step(self.do) or 0) <= as_of, "an intervention after as_of")
            findings = {node: weights for node, weights in findings.items() if (node.step or 0) <= as_of}
        self.findings = {node: weights for node, weights in findings.items() if node not in self.do}
        self.latest = last_step(self.findings)
        if theory.reads_latest():
            require(self.latest is not None, "no finding has a step")
            require(self.latest == last_step([*self.findings, *self.do]), "an intervention might count for latest")

    def family(self, node):
        """The node's parents and table."""
        if node in self.do:
            return (), np.array([float(state == self.do[node]) for state in self.theory.states(node)])
        return self.theory.ground(node, self.latest)[:2]

    def ancestors(self, nodes):
        """The nodes and their ancestors, parents first."""
        found = {}

        def visit(node):
            if node not in found:
                for parent in self.family(node)[0]:
                    visit(parent)
                found[node] = None

        for node in nodes:
            visit(node)
        return list(found)

    def parts(self, questions=()):
        """The ancestors of the findings and questions, in lists that have no arc between them."""
        parts = []
        for node in self.ancestors([*self.findings, *questions]):
            parents = set(self.family(node)[0])
            joined = [other for part in parts if not parents.isdisjoint(part) for other in part]
            parts = [part for part in parts if parents.isdisjoint(part)] + [[*joined, node]]
        return parts

    def joint(self, nodes):
        """The states that the findings leave to each node, and the weight of every combination of them."""
        kept, likelihoods = {}, {}
        for node in nodes:
            weights = self.findings.get(node)
            likelihood = np.array([weights.get(state, 0) if weights else 1 for state in self.theory.states(node)])
            kept[node] = np.flatnonzero(likelihood)
            likelihoods[node] = likelihood[kept[node]]
        require(len(nodes) <= 30 and math.prod(map(len, kept.values())) <= LARGEST_JOINT, "too many joint states")

        axes = {node: kept[node].reshape((-1,) + (1,) * position) for position, node in enumerate(nodes)}
        joint = np.ones(())
        for node in nodes:
            parents, table = self.family(node)
            factor = table[tuple(axes[member] for member in (*parents, node))]
            joint = joint * (factor * likelihoods[node].reshape(axes[node].shape))
        if not joint.any():
            raise Impossible(nodes)
        require(joint.sum() > LEAST_EVIDENCE, "the findings are so unlikely that they magnify rounding")
        return kept, joint.T

    def check(self):
        for nodes in self.parts():
            self.joint(nodes)

    def posterior(self, question):
        """The answer, if `check` passes."""
        (nodes,) = (part for part in self.parts([question]) if question in part)
        kept, joint = self.joint(nodes)
        margin = joint.sum(axis=tuple(axis for axis, node in enumerate(nodes) if node != question))
        states = self.theory.states(question)
        found = {
            states[index]: float(weight / margin.sum()) for index, weight in zip(kept[question], margin, strict=True)
        }
        return {state: found.get(state, 0.0) for state in states}
