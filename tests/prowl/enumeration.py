"""Answers by enumeration, straight from the rules in docs/prowl.md. It shares no code with the product.

A script is a tree: a block is `(assignments, branches, otherwise)`, and a branch `(quantifier, varset, test, block)`.
"""

import operator
from itertools import product

ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "MIN": min, "MAX": max}


class Undecided(Exception):
    """The state of this node is needed, and is not chosen yet."""


class World(dict):
    def __missing__(self, node):
        raise Undecided(node)


class Enumeration:
    def __init__(self, theory, scripts):
        self.theory, self.scripts, self.nodes = theory, scripts, theory.nodes
        self.homes = {node.name: fragment for fragment in theory.fragments for node in fragment.nodes}

    def members(self, kind):
        below = [name for other, above in self.theory.subtypes.items() if above == kind for name in self.members(other)]
        return self.theory.entities[kind] + below

    def states(self, name):
        states = self.nodes[name].states
        return self.members(states) if isinstance(states, str) else states

    def posterior(self, node):
        findings, weights = self.theory.findings, {}
        for state in self.states(node[0]):
            world = World(findings) | {node: state}
            weights[state] = self.chance(World(world), list(world)) if findings.get(node, state) == state else 0
        total = sum(weights.values())
        return total and {state: weight / total for state, weight in weights.items()}

    def chance(self, world, waiting):
        """The probability that these nodes have their states, summed over the ancestors that are still open."""
        result = 1.0
        for done, node in enumerate(waiting):
            try:
                result *= self.distribution(node, world)[world[node]]
            except Undecided as need:
                (parent,) = need.args
                branches = (World(world | {parent: state}) for state in self.states(parent[0]))
                return result * sum(self.chance(branch, [parent, *waiting[done:]]) for branch in branches)
            if not result:
                break
        return result

    # Contexts

    def value(self, term, binding):
        """None if the findings do not give it."""
        if isinstance(term, str):
            return binding.get(term, term)
        return self.theory.findings.get((term[0], *(self.value(part, binding) for part in term[1:])))

    def truth(self, formula, binding):
        """True, False or None, in Kleene's logic."""
        name, *parts = formula
        if name == "equalto":
            left, right = (self.value(part, binding) for part in parts)
            return None if None in (left, right) else left == right
        if name in self.nodes:
            return {"true": True, "false": False}.get(self.value(formula, binding))
        a, b = self.truth(parts[0], binding), self.truth(parts[-1], binding)
        if name in ("not", "implies"):
            a = None if a is None else not a
        if name in ("not", "iff"):
            return a if name == "not" else None if None in (a, b) else a == b
        decisive = name != "and"
        return decisive if decisive in (a, b) else None if None in (a, b) else a

    def bindings(self, names, binding, types):
        names = sorted(set(names) - set(binding))
        return [
            binding | dict(zip(names, row, strict=True)) for row in product(*(self.members(types[n]) for n in names))
        ]

    def solve(self, contexts, binding, types):
        found = self.bindings([name for name in flat(contexts) if name in types], binding, types)
        return [one for one in found if all(self.truth(formula, one) for formula in contexts)]

    def definition(self, formula, types):
        """The v and the F(…) of `v = F(…)`, where F takes entities as its states."""
        if formula[0] == "equalto":
            for name, call in (formula[1:], formula[:0:-1]):
                if name in types and isinstance(call, tuple) and isinstance(self.nodes[call[0]].states, str):
                    return name, call
        return None

    def solutions(self, fragment, binding, world):
        def outcome(term, binding):
            if isinstance(term, str):
                return binding.get(term, term)
            return world[(term[0], *(outcome(part, binding) for part in term[1:]))]

        types, contexts, is_certain = fragment.types, list(fragment.contexts), True
        while True:
            defined = {formula: found for formula in contexts if (found := self.definition(formula, types))}
            ready = {
                formula: (name, call)
                for formula, (name, call) in defined.items()
                if name not in binding and all(part in binding or part not in types for part in flat(call))
            }
            names = [name for name, _ in ready.values()]
            if not (ready := {formula: pair for formula, pair in ready.items() if names.count(pair[0]) == 1}):
                break
            for formula, (name, call) in ready.items():
                is_certain &= self.value(call, binding) is not None
                binding = binding | {name: outcome(call, binding)}
                contexts.remove(formula)
                if binding[name] not in self.members(types[name]):
                    return []
        found = self.solve(contexts, binding, types)
        for formula, (name, call) in defined.items() if is_certain and not found else ():
            rest = [other for other in contexts if other != formula]
            if name not in [*binding, *flat(rest), *flat(call)] and types[name] == self.nodes[call[0]].states:
                needed = [part for part in flat(call) if part in types]
                others = [
                    full for one in self.solve(rest, binding, types) for full in self.bindings(needed, one, types)
                ]
                is_single = len({tuple(one[part] for part in needed) for one in others}) == 1
                if is_single and self.value(call, others[0]) is None:
                    return [one | {name: outcome(call, one)} for one in others]
        return found

    def parents(self, ground, world):
        """Each ground parent: its node, the variables that it was written with, and their values."""
        node, fragment, found = self.nodes[ground[0]], self.homes[ground[0]], []
        own = dict(zip(node.variables, ground[1:], strict=True))
        for solution in self.solutions(fragment, own, world) if node.parents else ():
            for name, *written in node.parents:
                for binding in self.bindings(written, solution, fragment.types):
                    values = [binding[part] for part in written]
                    for i, part in enumerate(written):
                        if name == node.name and fragment.types[part] in self.theory.ordered:
                            order = self.theory.entities[fragment.types[part]]
                            values[i] = [None, *order][order.index(ground[i + 1])]
                    parent = ((name, *values), tuple(written), dict(zip(written, values, strict=True)))
                    if None not in values and parent[0] != ground and parent not in found:
                        found.append(parent)
        return own, found

    # Scripts

    def distribution(self, ground, world):
        states, block = self.states(ground[0]), self.scripts.get(ground[0])
        if not block:
            return dict.fromkeys(states, 1 / len(states))
        (own, parents), types = self.parents(ground, world), self.homes[ground[0]].types
        runs = parents or any(leaf[0] in types for test in tests_of(block) for leaf in leaves(test))
        names, counts = {}, {(): len(parents)}
        while block[1]:
            for name, expression in block[0]:
                names[name] = evaluate(expression, names, counts)
            branches, block = block[1], block[2]
            for quantifier, varset, test, then in branches if runs else ():
                truths = list(self.truths(test, varset, own, parents, types, world))
                if any(truths) if quantifier == "any" else truths and all(truths):
                    block, counts[varset] = then, sum(truths)
                    break
        listed = {}
        for name, expression in block[0]:
            value = evaluate(expression, names | listed, counts)
            if name in states:
                listed.setdefault(name, value)
            else:
                names[name] = value
        left = max(0, 1 - sum(listed.values())) / max(len(states) - len(listed), 1)
        row = {state: listed.get(state, left) for state in states}
        total = sum(row.values())
        return {state: weight / total if total else 1 / len(states) for state, weight in row.items()}

    def truths(self, test, varset, own, parents, types, world):
        """The truth of a condition for each tuple that is kept."""
        ranges = []
        for name, *written in leaves(test):
            if name in types:
                ranges.append([({name: entity}, entity) for entity in self.members(types[name])])
            else:
                found = [(b, world[node]) for node, via, b in parents if node[0] == name and written in ([], list(via))]
                is_live = any(not binding or set(binding) & set(varset) for binding, _ in found)
                ranges.append(found if is_live else [({}, None)])
        for row in product(*ranges):
            pairs = {*own.items(), *(pair for binding, _ in row for pair in binding.items())}
            if len(pairs) == len(dict(pairs)) and all(not b or set(b) & set(varset) for b, _ in row):
                yield holds(test, iter([value for _, value in row]))


def flat(term):
    return [term] if isinstance(term, str) else [name for part in term for name in flat(part)]


def leaves(test):
    """A side of a test is a tuple if it is a parent or a variable, and text if it is a state."""
    if test[0] == "=":
        return [side for side in test[1:] if isinstance(side, tuple)]
    return [leaf for part in test[1:] for leaf in leaves(part)]


def tests_of(block):
    own = [test for _, _, test, _ in block[1]]
    return own + [test for part in [*(branch[3] for branch in block[1]), block[2]] if part for test in tests_of(part)]


def holds(test, values):
    if test[0] == "=":
        left, right = (next(values) if isinstance(side, tuple) else side for side in test[1:])
        return left is not None and left == right
    parts = [holds(part, values) for part in test[1:]]
    return not parts[0] if test[0] == "~" else all(parts) if test[0] == "&" else any(parts)


def evaluate(expression, names, counts):
    if not isinstance(expression, tuple):
        return names[expression] if isinstance(expression, str) else expression
    if expression[0] == "CARDINALITY":
        return counts.get(expression[1:], 0)
    return ARITHMETIC[expression[0]](*(evaluate(part, names, counts) for part in expression[1:]))
