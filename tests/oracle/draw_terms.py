"""Random terms: random variables and facts, with arguments of the right classes."""

from dataclasses import dataclass, field, replace
from random import Random

from oracle.chance import one_of, pick, require, some_of
from oracle.draw_world import FUNCTIONS, NAMED_CLASSES
from oracle.expressions import Fact, Lag, Latest, Name, Now, Number, Term, Var
from oracle.theory import Theory, Variable


@dataclass(frozen=True)
class Scope:
    """What may be mentioned at one place in a resident."""

    rng: Random
    theory: Theory
    own: Variable
    earlier: tuple = ()  # the variables that can be parents without a lag
    sorts: dict = field(default_factory=dict)
    single: tuple = ()  # the context's variables that have one value at every node
    varied: tuple = ()  # those that have several at some node
    lags: str = "nowhere"  # or "aggregates" or "anywhere"
    focus: tuple | None = None  # inside an aggregate, the variables that it should range over

    @property
    def inside(self):
        return self.focus is not None

    @property
    def may_lag(self):
        return self.lags == "anywhere" or (self.lags == "aggregates" and self.inside)

    @property
    def many(self):
        return [name for name in self.sorts if name not in self.single]

    def fits(self, sort, wanted):
        return self.theory.world.is_within(sort, wanted)

    def focuses_on(self, sort):
        return any(self.fits(self.sorts[name], sort) for name in self.focus or ())

    def aggregate(self, draw):
        """Call `draw` in the scope of a new aggregate, a few times if it leaves out the variables to range over."""
        require(not self.inside, "aggregates do not nest")
        entities = [name for name in self.many if self.sorts[name][0].isupper() and self.sorts[name] != "Level"]
        varied = [name for name in entities if name in self.varied]
        focus = pick(
            self.rng,
            (5, lambda: tuple(some_of(self.rng, varied, 1, 1))),
            (7, lambda: tuple(some_of(self.rng, varied, 2, 2))),
            (1, lambda: tuple(some_of(self.rng, entities, 1, 2))),
            (0.3, tuple),
        )
        values = tuple(name for name in self.many if name not in entities and self.rng.random() < 0.5)
        for _ in range(2 + 3 * len(focus)):
            drawn = draw(replace(self, focus=focus + values))
            if set(focus) <= set(drawn.variables):
                break
        return drawn


def context_variable(scope, sort):
    def among(names):
        return Var(one_of(scope.rng, [name for name in names if scope.fits(scope.sorts[name], sort)]))

    return pick(scope.rng, (4, lambda: among(scope.focus or ())), (1, lambda: among(scope.single)))


def entity(scope, sort, depth=2, certain=False):
    """An argument that stands for an individual of the class."""
    individuals = () if sort == "Arc" else scope.theory.world.domain(sort).states
    through_arc = sort == "Craft" and scope.focuses_on("Arc")
    return pick(
        scope.rng,
        (14 if scope.focuses_on(sort) else 6, lambda: context_variable(scope, sort)),
        (0.7, lambda: Name(one_of(scope.rng, individuals))),
        ((12 if through_arc else 1.5) * (depth > 0), lambda: function(scope, sort, depth - 1, certain)),
        (4 * (depth > 0 and not certain), lambda: term(scope, depth - 1, within=sort)),
    )


def function(scope, sort, depth=1, certain=False):
    """A fact whose value is an individual of the class."""
    choices = [(name, owner) for name, owner, result in FUNCTIONS if scope.fits(result, sort)]
    name, owner = one_of(scope.rng, [choice for choice in choices if scope.focuses_on(choice[1])] or choices)
    return Fact(name, entity(scope, owner, depth, certain))


def attribute(scope, name, certain=False):
    """A literal, bound by the context or read as a fact."""

    def fact():
        owners = [sort for sort in (*NAMED_CLASSES, "Arc") if scope.focuses_on(sort)] or ["Craft", *NAMED_CLASSES]
        return Fact(name, entity(scope, scope.rng.choice(owners), certain=certain))

    return pick(scope.rng, (1, lambda: context_variable(scope, name)), (1, fact))


def step(scope, variable, lagged):
    rng = scope.rng
    if not variable.timed:
        return None
    if lagged:
        return Lag(Number(rng.choice([1, 1, 1, 2])))
    fixed = Number(rng.randint(0, min(2, scope.theory.last_step)))
    if not scope.own.timed:
        return rng.choice([fixed, Latest()])
    return pick(
        rng,
        (5, Now),
        (0.6, lambda: fixed),
        (2 * scope.may_lag, lambda: Lag(Number(rng.choice([0, 1, 1, 1, 2, 2])))),
        (3 * scope.may_lag, lambda: Lag(context_variable(scope, "delay"))),
        (2 * scope.may_lag, lambda: Lag(attribute(scope, "delay", certain=True))),
    )


def term(scope, depth=2, within=None):
    """A random term, whose states all belong to the domain named by `within` if that is given."""
    options = [(1, variable, False) for variable in scope.earlier]
    if scope.may_lag:
        later = [other for other in scope.theory.variables.values() if other.timed and other not in scope.earlier]
        options += [(2 if variable is scope.own else 0.5, variable, True) for variable in later]
    if any(scope.focuses_on(sort) or scope.focuses_on("Arc") for sort in scope.own.classes):
        options.append((0.2, scope.own, False))
    options = [
        (weight * (5 if any(map(scope.focuses_on, variable.classes)) else 1), variable, lagged)
        for weight, variable, lagged in options
        if within is None or scope.fits(variable.domain.name, within)
    ]
    require(options, "no such variable")
    ((_, variable, lagged),) = scope.rng.choices(options, [weight for weight, _, _ in options])
    arguments = tuple(entity(scope, sort, depth) for sort in variable.classes)
    return Term(variable, arguments, step(scope, variable, lagged))


def state(scope, domain):
    return pick(
        scope.rng,
        (1, lambda: Name(scope.rng.choice(domain.states))),
        (1, lambda: context_variable(scope, domain.name)),
    )
