"""Random conditions and arithmetic. Each kind of number stays within its range by construction."""

from oracle.chance import pick, require
from oracle.contexts import COMPARISONS
from oracle.draw_terms import attribute, context_variable, entity, function, state, term
from oracle.expressions import (
    All,
    Any,
    Arithmetic,
    Call,
    CompareNumbers,
    CompareStates,
    Count,
    Dt,
    Fact,
    IfNumber,
    IsTrue,
    Junction,
    Negative,
    Not,
    Number,
)
from oracle.world import BOOLEAN

ONE = Number(1)


def symbol(rng, ordered=True):
    return rng.choice(["=", *COMPARISONS] if ordered else ["=", "=", "!="])


def compare(scope, subject, other):
    domain = subject.variable.domain
    left, right = (subject, other) if scope.rng.random() < 0.8 else (other, subject)
    return CompareStates(left, symbol(scope.rng, domain.ordered), right, domain.states)


def about(scope, subject):
    """A condition on one random term and nothing else that is random."""
    domain = subject.variable.domain
    return pick(
        scope.rng,
        (12 * (domain == BOOLEAN), lambda: IsTrue(subject)),
        (3 * (domain == BOOLEAN), lambda: Not(IsTrue(subject))),
        (0.5 * (domain == BOOLEAN), lambda: compare(scope, subject, Fact("armed", entity(scope, "Craft", 1, True)))),
        (4, lambda: compare(scope, subject, state(scope, domain))),
        (1, lambda: compare(scope, subject, function(scope, domain.name, certain=True))),
    )


def two_variables(scope):
    subject = term(scope)
    other = term(scope, within=subject.variable.domain.name)
    require(other != subject or scope.rng.random() < 0.1, "mostly two different terms")
    return compare(scope, subject, other)


def about_facts(scope):
    rng = scope.rng
    sort = rng.choice(["Craft", "Zone"])
    name, threshold = rng.choice([("share", 0.3), ("share", 0.5), ("size", 3), ("delay", 1), ("pull", 0)])
    return pick(
        rng,
        (2, lambda: IsTrue(Fact("armed", entity(scope, "Zone" if scope.focuses_on("Zone") else "Craft")))),
        (3, lambda: CompareNumbers(attribute(scope, name), symbol(rng), Number(threshold))),
        (1, lambda: CompareNumbers(attribute(scope, name), symbol(rng), attribute(scope, name))),
        (1, lambda: CompareStates(function(scope, sort), symbol(rng, False), context_variable(scope, sort))),
    )


def count(scope, depth=1):
    return scope.aggregate(lambda inner: Count(condition(inner, depth)))


def two_counts(scope):
    """count(a and b) and count(a). The first is never the greater, since b mentions no other variable."""

    def draw(inner):
        first, second = condition(inner, 0), condition(inner, 0)
        require(set(second.variables) <= {*first.variables, *scope.single}, "the two would range over different sets")
        return Count(Junction("and", (first, second)))

    part = scope.aggregate(draw)
    return part, Count(part.condition.conditions[0])


def condition(scope, depth=2):
    rng = scope.rng
    deeper = depth > 0
    aggregates = 0 if scope.inside else 5 if scope.varied else 1 if scope.many else 0.1

    def junction():
        parts = tuple(condition(scope, depth - 1) for _ in range(rng.choice([2, 2, 3])))
        return Junction(rng.choice(["and", "or"]), parts)

    return pick(
        rng,
        (7, lambda: about(scope, term(scope))),
        (2, lambda: two_variables(scope)),
        (1.3, lambda: about_facts(scope)),
        (3 * deeper, junction),
        (1 * deeper, lambda: Not(condition(scope, depth - 1))),
        (aggregates, lambda: scope.aggregate(lambda inner: Any(condition(inner, min(depth, 1))))),
        (aggregates, lambda: scope.aggregate(lambda inner: All(condition(inner, min(depth, 1))))),
        (aggregates * 0.7, lambda: CompareNumbers(count(scope), symbol(rng), Number(rng.choice([0, 1, 1, 2, 2, 3])))),
        (aggregates * 0.4, lambda: CompareNumbers(count(scope, 0), symbol(rng), count(scope, 0))),
        (0.8 * deeper, lambda: CompareNumbers(amount(scope, 1), symbol(rng), Number(rng.choice([1, 1.5, 2, 3])))),
        (0.4 * deeper, lambda: CompareNumbers(fraction(scope, 1), symbol(rng), Number(0.5))),
    )


def amount(scope, depth=1):
    """A number from 0 upwards."""
    rng = scope.rng
    deeper = depth > 0
    seconds = scope.theory.step_seconds

    def part():
        return amount(scope, depth - 1)

    return pick(
        rng,
        (7 if scope.varied else 2 if scope.many else 0.3, lambda: count(scope, depth)),
        (1.5, lambda: attribute(scope, rng.choice(["size", "delay", "share"]))),
        (0.5, lambda: Number(rng.choice([0.5, 1, 2]))),
        (1 * bool(seconds), lambda: Arithmetic(Dt(), "/", Number(seconds * rng.choice([0.5, 2])))),
        (2 * deeper, lambda: Arithmetic(part(), "+", part())),
        (1.5 * deeper, lambda: Arithmetic(part(), "*", part())),
        (0.7 * deeper, lambda: Arithmetic(part(), "/", Arithmetic(ONE, "+", part()))),
        (0.7 * deeper, lambda: Arithmetic(part(), "^", Number(rng.choice([2, 0.5])))),
        (1 * deeper, lambda: Call(rng.choice(["min", "max"]), tuple(part() for _ in range(rng.choice([2, 2, 3]))))),
        (0.7 * deeper, lambda: Call("max", (Number(0), Arithmetic(Arithmetic(Number(3), "-", part()), "-", part())))),
        (0.7 * deeper, lambda: IfNumber(condition(scope, 0), part(), part())),
    )


def constant(rng):
    return Number(rng.choice([0, 1]) if rng.random() < 0.12 else rng.randint(2, 98) / 100)


def fraction(scope, depth=2):
    """A number from 0 to 1."""
    rng = scope.rng
    deeper = depth > 0
    counting = 1.5 * (deeper and bool(scope.many) and not scope.inside)
    rate = Number(rng.choice([0.05, 0.1, 0.15, 0.25, 0.4]))

    def part():
        return fraction(scope, depth - 1)

    def size():
        return amount(scope, depth - 1)

    def capped():
        rising = Arithmetic(Number(rng.choice([0, 0.1, 0.3])), "+", Arithmetic(rate, "*", size()))
        return Call("min", (Number(rng.choice([0.5, 0.7, 0.95, 1])), rising))

    def ratio():
        some, every = two_counts(scope)
        return Arithmetic(some, "/", Call("max", (ONE, every)))

    def guarded_ratio():
        some, every = two_counts(scope)
        return IfNumber(CompareNumbers(every, ">", Number(0)), Arithmetic(some, "/", every), constant(rng))

    def logistic():
        return Arithmetic(ONE, "/", Arithmetic(ONE, "+", Call("exp", (Arithmetic(size(), "-", size()),))))

    return pick(
        rng,
        (2, lambda: constant(rng)),
        (3, lambda: attribute(scope, "share")),
        (3 * deeper, capped),
        (1.5 * deeper, lambda: Call("exp", (Arithmetic(Negative(rate), "*", size()),))),
        (0.7 * deeper, lambda: Arithmetic(Number(rng.choice([0.5, 0.8])), "^", size())),
        (0.4 * deeper, lambda: Arithmetic(Number(2), "^", Negative(size()))),
        (0.3 * deeper, lambda: Call("exp", (Negative(Arithmetic(part(), "^", Number(2))),))),
        (0.7 * deeper, logistic),
        (1 * deeper, lambda: Arithmetic(ONE, "-", part())),
        (1 * deeper, lambda: Arithmetic(part(), "*", part())),
        (0.5 * deeper, lambda: Arithmetic(Arithmetic(part(), "+", part()), "/", Number(2))),
        (0.5 * deeper, lambda: Call(rng.choice(["min", "max"]), (part(), part()))),
        (2 * deeper, lambda: IfNumber(condition(scope, depth - 1), part(), part())),
        (counting, ratio),
        (counting / 2, guarded_ratio),
    )


def chance(scope):
    """A gate's parameter from 0 to 1."""
    return constant(scope.rng) if scope.rng.random() < 0.55 else fraction(scope, scope.rng.choice([0, 1, 1, 2]))


def strength(scope):
    """A number from -1 to 1."""
    return pick(
        scope.rng,
        (3, lambda: chance(scope)),
        (3, lambda: Negative(chance(scope))),
        (2, lambda: scope.rng.choice([Number(0), ONE, Negative(ONE)])),
        (2, lambda: attribute(scope, "pull")),
    )
