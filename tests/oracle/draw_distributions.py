"""Random distributions over the states of a scope's own variable."""

import itertools

from oracle.chance import pick, require, shuffled, some_of
from oracle.distributions import Cast, Clause, Forbid, If, Mix, NoisyMax, NoisyOr, Rest, Row, Same, Table, Uniform
from oracle.draw_expressions import ONE, chance, condition, fraction, strength, two_counts
from oracle.draw_terms import context_variable, state, term
from oracle.expressions import Any, Arithmetic, Name, Number
from oracle.world import BOOLEAN


def constant_weights(rng, size):
    """Weights that sum to 1: exactly, through `rest`, or nearly enough to be rescaled."""
    cuts = [0, *sorted(rng.sample(range(1, 100), size - 1)), 100]
    shares = [(high - low) / 100 for low, high in itertools.pairwise(cuts)]
    if size > 1 and rng.random() < 0.1:
        shares[0] = round(shares[0] + rng.choice([-0.0007, 0.0004]), 4)
    weights = [Number(share) for share in shares]
    if rng.random() < 0.4:
        weights[rng.randrange(size)] = Rest()
    return weights


def computed_weights(scope, size):
    rng = scope.rng
    require(size > 1, "a lone weight is 1")
    if size == 2:
        first = fraction(scope)
        return shuffled(rng, [first, Rest() if rng.random() < 0.8 else Arithmetic(ONE, "-", first)])
    limits = [Number(rng.randint(50, 95) // (size - 1) / 100) for _ in range(size - 1)]
    computed = rng.sample(range(size - 1), rng.choice([1, 1, 2]))
    weights = [
        Arithmetic(limit, "*", fraction(scope)) if index in computed else limit for index, limit in enumerate(limits)
    ]
    return shuffled(rng, [*weights, Rest()])


def row(scope, computed=0.3, gaps=0.2):
    rng, domain = scope.rng, scope.own.domain
    names = some_of(rng, domain.states) if rng.random() < gaps else shuffled(rng, domain.states)
    states = [Name(name) for name in names]
    if len(states) > 1 and rng.random() < computed:
        return Row(tuple(zip(states, computed_weights(scope, len(states)), strict=True)))
    entries = list(zip(states, constant_weights(rng, len(states)), strict=True))
    entries += [(Name(name), Number(0)) for name in domain.states if name not in names and rng.random() < 0.3]
    return Row(tuple(entries), rng.choice([None] * 19 + [20]))


def variable_row(scope):
    """A row with a variable for a state."""
    states = [context_variable(scope, scope.own.domain.name)]
    if scope.rng.random() < 0.4:
        states.append(state(scope, scope.own.domain))
        require(states[0] != states[1], "a state is listed twice")
    return Row(tuple(zip(states, constant_weights(scope.rng, len(states)), strict=True)))


def guarded_row(scope):
    """A row that would divide by zero, but for the condition around it."""
    some, every = two_counts(scope)
    first, second = some_of(scope.rng, scope.own.domain.states, 2, 2)
    ratio = Row(((Name(first), Arithmetic(some, "/", every)), (Name(second), Rest())))
    return If(Any(every.condition), ratio, row(scope))


def table(scope, depth):
    rng = scope.rng
    terms = tuple(term(scope) for _ in range(rng.choice([1, 2, 2, 3])))
    domains = [column.variable.domain for column in terms]
    patterns = [
        tuple(state(scope, domain) if rng.random() < 0.65 else None for domain in domains)
        for _ in range(rng.randint(0, 3))
    ]
    patterns = [pattern for pattern in patterns if any(pattern)]
    # The last rows cover every combination: they spell out up to two columns, and leave the others to `*`.
    spelt = some_of(rng, range(len(terms)), 0 if patterns else 1, 2)
    columns = [map(Name, domain.states) if index in spelt else [None] for index, domain in enumerate(domains)]
    patterns += shuffled(rng, itertools.product(*columns))
    require(len(patterns) <= 10, "too many rows")
    rows = [distribution(scope, depth - 1) if rng.random() < 0.2 else row(scope, 0.1) for _ in patterns]
    return Table(terms, tuple(zip(patterns, rows, strict=True)))


def mix(scope, depth):
    size = scope.rng.choice([2, 2, 3])
    weights = computed_weights(scope, size) if scope.rng.random() < 0.4 else constant_weights(scope.rng, size)
    return Mix(tuple((weight, distribution(scope, depth - 1)) for weight in weights))


def bans(scope, conditions):
    """Forbid states under the conditions, but for one state that is spared."""
    rng, domain = scope.rng, scope.own.domain
    banned = some_of(rng, domain.states, 2)[1:]
    return tuple(
        (holds, state(scope, domain) if len(conditions) == 1 else Name(rng.choice(banned))) for holds in conditions
    )


def forbid(scope, depth):
    rng = scope.rng
    inner = pick(
        rng,
        (2, lambda: row(scope, gaps=0)),
        (2, lambda: mix(scope, depth - 1)),
        (2, lambda: table(scope, depth - 1)),
        (3, lambda: gate(scope, depth - 1)),
        (1, lambda: distribution(scope, depth - 1)),
    )
    return Forbid(inner, bans(scope, [condition(scope, 1) for _ in range(rng.choice([1, 1, 2, 3]))]))


def gate(scope, depth):
    rng, domain = scope.rng, scope.own.domain

    def clauses(effects):
        return tuple(
            scope.aggregate(lambda inner: Clause(condition(inner, 1), effects(inner)))
            for _ in range(rng.choice([1, 1, 2, 2, 3]))
        )

    def draw(inner):
        return distribution(inner, min(depth - 1, 1)) if rng.random() < 0.4 else row(inner)

    return pick(
        rng,
        (2 * (domain == BOOLEAN), lambda: NoisyOr(chance(scope), clauses(lambda inner: (chance(inner),)))),
        (
            2 * (domain == BOOLEAN),
            lambda: Cast(chance(scope), clauses(lambda inner: (strength(inner), strength(inner)))),
        ),
        (1 * domain.ordered, lambda: NoisyMax(draw(scope), clauses(lambda inner: (draw(inner),)))),
    )


def distribution(scope, depth, leaves=1):
    """A distribution nested at most about `depth` deep. `leaves` scales the odds of stopping here."""
    deeper = depth > 0

    def branch():
        return distribution(scope, depth - 1)

    return pick(
        scope.rng,
        (7 * leaves, lambda: row(scope, computed=0.3 if leaves == 1 else 0.9)),
        (4 * leaves, lambda: variable_row(scope)),
        (0.6 * leaves, Uniform),
        (2.5 * leaves, lambda: Same(term(scope, within=scope.own.domain.name))),
        (4 * deeper, lambda: If(condition(scope), branch(), branch())),
        (2 * deeper, lambda: table(scope, depth)),
        (2 * deeper, lambda: mix(scope, depth)),
        (2 * deeper, lambda: forbid(scope, depth)),
        (4 * deeper, lambda: gate(scope, depth)),
        (0.3 * deeper * bool(scope.many), lambda: guarded_row(scope)),
    )
