"""Theories around one node with 9 to 13 parents, too many for a dense table."""

from dataclasses import replace
from functools import reduce

from oracle.chance import require, retry, shuffled
from oracle.contexts import Triple
from oracle.distributions import Cast, Clause, Forbid, If, Mix, NoisyMax, NoisyOr, Rest, Row, Same, Table
from oracle.draw_distributions import bans, constant_weights, row
from oracle.draw_expressions import ONE, about, compare, constant, fraction, strength, symbol
from oracle.draw_terms import Scope
from oracle.draw_theory import draw_variable, scope_of
from oracle.draw_world import draw_world
from oracle.expressions import (
    All,
    Any,
    Arithmetic,
    Call,
    CompareNumbers,
    Count,
    Fact,
    IfNumber,
    Junction,
    Name,
    Not,
    Number,
    Term,
    Var,
)
from oracle.theory import Fragment, Resident, Theory, Variable
from oracle.world import BOOLEAN

CRAFT = Var("?craft")


class Wide:
    """The shapes of the wide node. It has a parent for each craft, and perhaps a few of other kinds."""

    def __init__(self, scope, each, terms):
        self.rng, self.scope = scope.rng, scope
        self.plain = replace(scope, earlier=(), sorts={})  # draws nothing that has a parent
        self.each = each
        self.terms = terms

    def row(self, gaps=0.15):
        return row(self.plain, computed=0, gaps=gaps)

    def tests(self):
        """A condition on each parent. Now and then one also reads another parent."""
        tests = []
        for subject in shuffled(self.rng, self.terms):
            test, other = about(self.plain, subject), self.rng.choice(self.terms)
            if self.rng.random() < 0.2:
                comparable = other.variable.domain == subject.variable.domain and self.rng.random() < 0.4
                joined = Junction(self.rng.choice(["and", "or"]), (test, about(self.plain, other)))
                test = compare(self.plain, subject, other) if comparable else joined
            tests.append(test)
        return tests

    def weighted(self, weight):
        first, second = self.rng.sample(self.scope.own.domain.states, 2)
        return Row(((Name(first), weight), (Name(second), Rest())))

    def chain(self):
        return reduce(lambda otherwise, test: If(test, self.row(), otherwise), self.tests(), self.row())

    def junction(self):
        outer, inner = shuffled(self.rng, ["and", "or"])
        tests, groups = self.tests(), []
        while tests:
            size = self.rng.choice([1, 1, 2, 3])
            group, tests = tests[:size], tests[size:]
            groups.append(Junction(inner, tuple(group)) if len(group) > 1 else group[0])
        whole = Junction(outer, tuple(groups))
        return If(Not(whole) if self.rng.random() < 0.2 else whole, self.row(), self.row())

    def mix(self):
        parts = [
            Same(parent)
            if parent.variable.domain == self.scope.own.domain
            else If(about(self.plain, parent), self.row(), self.row())
            for parent in self.terms
        ]
        parts.append(self.row(gaps=0))
        weights = constant_weights(self.rng, len(parts))
        if self.rng.random() < 0.4:
            weights = [IfNumber(test, Number(0.07), Number(0.02)) for test in self.tests()[:2]]
            weights += [Number(self.rng.randint(1, 7) / 100) for _ in parts[3:]] + [Rest()]
        return Mix(tuple(zip(weights, parts, strict=True)))

    def table(self):
        patterns = []
        for _ in range(self.rng.randint(5, 12)):
            fixed = self.rng.sample(self.terms, self.rng.choice([1, 2, 2, 3, 3, 4, len(self.terms)]))
            cells = {column: Name(self.rng.choice(column.variable.domain.states)) for column in fixed}
            patterns.append(tuple(cells.get(column) for column in self.terms))
        stars = (None,) * (len(self.terms) - 1)
        last = [None] if self.rng.random() < 0.6 else map(Name, self.terms[0].variable.domain.states)
        patterns += [(first, *stars) for first in last]
        return Table(tuple(self.terms), tuple((pattern, self.row()) for pattern in patterns))

    def forbid(self):
        tests = self.tests()
        # Three parents to a clause, or nearly every row would be left with one state.
        conditions = [Junction("and", (test, *self.rng.sample(tests, 2))) for test in tests]
        return Forbid(self.row(gaps=0), bans(self.plain, conditions))

    def gate(self, scope, conditions):
        def clauses(effects):
            return tuple(Clause(holds, effects()) for holds in conditions)

        def chance():
            return Arithmetic(Number(0.4), "*", fraction(scope, 0)) if self.rng.random() < 0.7 else constant(self.rng)

        kinds = [NoisyOr, NoisyOr, Cast, Cast, NoisyMax] if self.scope.own.domain == BOOLEAN else [NoisyMax]
        kind = self.rng.choice(kinds)
        if kind is NoisyOr:
            return NoisyOr(constant(self.rng), clauses(lambda: (chance(),)))
        if kind is Cast:
            return Cast(constant(self.rng), clauses(lambda: (strength(scope), strength(scope))))
        return NoisyMax(self.low_row(), clauses(lambda: (self.low_row(),)))

    def low_row(self):
        lowest, *higher = self.scope.own.domain.states
        return Row(((Name(lowest), Rest()), *((Name(name), Number(self.rng.randint(0, 15) / 100)) for name in higher)))

    def gate_clauses(self):
        return self.gate(replace(self.plain, focus=()), self.tests())

    def bound_test(self):
        """A condition on ?craft's parent, alone or with a fact or with a parent that all the bindings share."""
        test = about(self.plain, self.each)
        shared = about(self.plain, self.rng.choice(self.terms))
        fact = CompareNumbers(Fact("share", CRAFT), ">", Number(0.3))
        other = self.rng.choice([None, None, shared, fact])
        return Junction(self.rng.choice(["and", "or"]), (test, other)) if other else test

    def gate_bindings(self):
        inside = replace(self.scope, earlier=(), focus=(CRAFT.name,))
        others = [about(self.plain, parent) for parent in self.terms if not parent.arguments]
        return self.gate(inside, [self.bound_test() for _ in range(self.rng.choice([1, 1, 2]))] + others)

    def forbid_gate(self):
        inner = self.rng.choice([self.gate_clauses, self.gate_bindings])()
        return Forbid(inner, bans(self.plain, self.tests()[: self.rng.randint(1, 3)]))

    def forbid_mix(self):
        return Forbid(self.mix(), bans(self.plain, self.tests()[: self.rng.randint(1, 3)]))

    def counts(self):
        first, second = self.bound_test(), self.bound_test()
        ratio = Arithmetic(Count(Junction("and", (first, second))), "/", Call("max", (ONE, Count(first))))
        capped = Call("min", (Number(0.9), Arithmetic(Number(self.rng.choice([0.08, 0.2])), "*", Count(second))))
        tests = [
            CompareNumbers(Count(first), symbol(self.rng), Count(self.bound_test())),
            CompareNumbers(Count(second), symbol(self.rng), Number(self.rng.randint(2, 7))),
            self.rng.choice([Any, All])(self.bound_test()),
        ]
        branches = shuffled(self.rng, [self.weighted(ratio), self.weighted(capped), self.row()])
        outer, inner = self.rng.sample(tests, 2)
        return If(outer, branches[0], If(inner, *branches[1:]))

    def sum(self):
        terms = [IfNumber(test, Number(self.rng.randint(1, 7) / 100), Number(0)) for test in self.tests()]
        return self.weighted(reduce(lambda total, addend: Arithmetic(total, "+", addend), terms))

    def reference(self):
        chosen = Term(self.each.variable, (Term(self.scope.theory.variables["chosen"]),))
        also = about(self.plain, self.rng.choice(self.terms))
        return If(about(self.plain, chosen), self.row(), If(also, self.row(), self.row()))


SHAPES = (
    "chain",
    "junction",
    "mix",
    "table",
    "forbid",
    "gate_clauses",
    "gate_bindings",
    "forbid_gate",
    "forbid_mix",
    "counts",
    "sum",
    "reference",
)


def draw_wide(rng, shape):
    """The variable `wide` has the shape. Its parents may share a parent, and it may have a child."""
    kind = rng.choice(["boolean", "enumerated"])
    copied = shape in ("mix", "forbid_mix")  # so the parents have the wide node's states
    width = 9 if shape == "reference" or (copied and kind == "enumerated") else rng.randint(9, 13)
    crafts = width - (0 if shape in ("counts", "reference") else rng.choice([0, 1, 2, 3]))
    world = draw_world(rng, crafts)
    wide = Variable("wide", kind, BOOLEAN if kind == "boolean" else world.domain("Level"))
    each = replace(wide, name="each", classes=("Craft",)) if copied else Variable("each", "boolean", classes=("Craft",))
    root, child = Variable("root", "boolean"), Variable("child", "boolean")
    kinds = rng.choices(["boolean", "banded", "enumerated"], k=width - crafts)
    others = [draw_variable(rng, world, index + 1, other, ()) for index, other in enumerate(kinds)]
    chosen = [Variable("chosen", "class-ranged", world.domain("Craft"))] * (shape == "reference")

    everyone = (Triple(CRAFT.name, "a", "Craft"),)
    priors = Fragment("Priors", (), (), residents=dict.fromkeys([root, *others, *chosen, child]))
    fleet = Fragment("Fleet", everyone, (CRAFT.name,), {CRAFT.name: "Craft"}, residents=dict.fromkeys([each, wide]))
    theory = Theory(world, [root, each, *others, *chosen, child, wide], [priors, fleet], largest_table=2**15)

    def depending_on(parent, variable, draw_row):
        scope = Scope(rng, theory, variable)
        return If(about(scope, Term(parent)), draw_row(scope), draw_row(scope)) if parent else draw_row(scope)

    def full_row(scope):
        return row(scope, computed=0, gaps=0)

    def craft_row(scope):
        spread = Arithmetic(Number(0.1), "+", Arithmetic(Number(0.8), "*", Fact("share", CRAFT)))
        return Mix(((spread, row(scope, computed=0, gaps=0.5)), (Rest(), full_row(scope))))

    theory.define(priors, root, Resident(depending_on(None, root, full_row)))
    theory.define(fleet, each, Resident(depending_on(rng.choice([None, root]), each, craft_row)))
    for variable in others + chosen:
        theory.define(priors, variable, Resident(depending_on(rng.choice([None, root]), variable, full_row)))
    theory.define(priors, child, Resident(depending_on(wide, child, full_row)))

    terms = [Term(each, (Name(craft),)) for craft in world.domain("Craft").states] + [Term(other) for other in others]
    shapes = Wide(scope_of(rng, theory, fleet, wide), Term(each, (CRAFT,)), shuffled(rng, terms))

    def define_wide():
        theory.define(fleet, wide, Resident(getattr(shapes, shape)()))
        require(len(theory.ground(*theory.nodes(wide)).parents) >= 9, "too few parents")

    retry(5, define_wide)
    return theory
