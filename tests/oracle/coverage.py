"""What a case exercises. A construct counts only at a node that is joined to a question that has an answer."""

import itertools

from oracle import distributions as d
from oracle import expressions as e
from oracle.cases import Ask, Load, Observe
from oracle.contexts import Filter, Optional, Union
from oracle.draw_wide import SHAPES
from oracle.world import RULES

KINDS = (
    *(d.Row, d.Rest, d.Uniform, d.Same, d.If, d.Table, d.Mix, d.Forbid, d.NoisyOr, d.NoisyMax, d.Cast),
    *(e.Any, e.All, e.Count, e.Not, e.Junction, e.IfNumber, e.Negative, e.Fact, e.Dt, e.Latest),
)


def counts_in(piece):
    return len(set(piece.find(e.Count)))


def is_computed(weight):
    return not isinstance(weight, e.Number | d.Rest)


def overlap(table):
    return any(
        all(a is None or b is None or a == b for a, b in zip(first, second, strict=True))
        for (first, _), (second, _) in itertools.combinations(table.rows, 2)
    )


def strengths(cast):
    return [effect for clause in cast.clauses for effect in clause.effects]


def references(term):
    return [argument for argument in term.arguments if isinstance(argument, e.Term)]


def ranged(aggregate, env):
    """How many of the aggregate's variables take more than one value."""
    bindings = aggregate.bindings(env.solutions)
    return sum(len({binding[name] for binding in bindings}) > 1 for name in aggregate.variables)


def repeats(aggregate, env):
    complete = [solution for solution in env.solutions if set(aggregate.variables) <= set(solution)]
    return 1 < len(aggregate.bindings(env.solutions)) < len(complete)


# name: (kind of piece, test of a piece and its node's Env)
PIECES = {
    **{kind.__name__: (kind, lambda p, env: True) for kind in KINDS},
    "row with a variable state": (d.Row, lambda p, env: any(isinstance(state, e.Var) for state, _ in p.entries)),
    "row with computed weights": (d.Row, lambda p, env: any(is_computed(weight) for _, weight in p.entries)),
    "row with a state left out": (d.Row, lambda p, env: len(p.entries) < len(env.states)),
    "table with *": (d.Table, lambda p, env: any(None in pattern for pattern, _ in p.rows)),
    "table with overlapping rows": (d.Table, lambda p, env: overlap(p)),
    "mix with computed weights": (d.Mix, lambda p, env: any(is_computed(weight) for weight, _ in p.parts)),
    "forbid around mix": (d.Forbid, lambda p, env: isinstance(p.distribution, d.Mix)),
    "forbid around table": (d.Forbid, lambda p, env: isinstance(p.distribution, d.Table)),
    "forbid around gate": (d.Forbid, lambda p, env: isinstance(p.distribution, d.Gate)),
    "cast with strength 0": (d.Cast, lambda p, env: e.Number(0) in strengths(p)),
    "cast with strength 1": (d.Cast, lambda p, env: e.Number(1) in strengths(p)),
    "cast with strength -1": (d.Cast, lambda p, env: e.Negative(e.Number(1)) in strengths(p)),
    **{
        f"{kind.__name__} {name}": (kind, test)
        for kind in (e.Any, e.All, e.Count, d.Clause)
        for name, test in {
            "over one variable": lambda p, env: ranged(p, env) == 1 and p.find(e.Term),
            "over two variables": lambda p, env: ranged(p, env) >= 2 and p.find(e.Term),
            "over facts only": lambda p, env: ranged(p, env) and not p.find(e.Term),
            "over nothing": lambda p, env: not p.bindings(env.solutions),
            "over repeated bindings": repeats,
        }.items()
    },
    "sum of counts": (e.Arithmetic, lambda p, env: p.symbol == "+" and counts_in(p.left) and counts_in(p.right)),
    "product of counts": (e.Arithmetic, lambda p, env: p.symbol == "*" and counts_in(p.left) and counts_in(p.right)),
    "ratio of counts": (e.Arithmetic, lambda p, env: p.symbol == "/" and counts_in(p.left) and counts_in(p.right)),
    "count under ^": (e.Arithmetic, lambda p, env: p.symbol == "^" and counts_in(p)),
    "counts under min": (e.Call, lambda p, env: p.function == "min" and counts_in(p) > 1),
    "counts under max": (e.Call, lambda p, env: p.function == "max" and counts_in(p) > 1),
    "counts under exp": (e.Call, lambda p, env: p.function == "exp" and counts_in(p) > 1),
    "comparison of counts": (e.CompareNumbers, lambda p, env: counts_in(p.left) and counts_in(p.right)),
    "comparison of variables": (
        e.CompareStates,
        lambda p, env: isinstance(p.left, e.Term) and isinstance(p.right, e.Term),
    ),
    "ordered comparison": (e.CompareStates, lambda p, env: p.symbol not in ("=", "!=") and len(p.order) > 2),
    "nested facts": (e.Fact, lambda p, env: isinstance(p.argument, e.Fact)),
    "fact as an argument": (e.Term, lambda p, env: any(isinstance(argument, e.Fact) for argument in p.arguments)),
    "fact of an uncertain entity": (e.Fact, lambda p, env: isinstance(p.argument, e.Term)),
    "uncertain reference": (e.Term, lambda p, env: references(p)),
    "nested uncertain reference": (e.Term, lambda p, env: any(map(references, references(p)))),
    "uncertain reference in one argument of two": (
        e.Term,
        lambda p, env: len(p.arguments) - 1 == len(references(p)) > 0,
    ),
    "uncertain reference in an aggregate": (
        e.Aggregate,
        lambda p, env: ranged(p, env) and any(map(references, p.find(e.Term))),
    ),
    "lag by an integer": (e.Lag, lambda p, env: isinstance(p.steps, e.Number)),
    "lag by a variable": (e.Lag, lambda p, env: isinstance(p.steps, e.Var)),
    "lag by a fact": (e.Lag, lambda p, env: isinstance(p.steps, e.Fact)),
    "fixed step": (e.Term, lambda p, env: isinstance(p.step, e.Number)),
    "bindings left out before step 0": (e.Aggregate, lambda p, env: len(p.envs(env)) < len(p.bindings(env.solutions))),
}


def patterns_in(patterns):
    return [inner for pattern in patterns for inner in (pattern, *patterns_in(getattr(pattern, "patterns", ())))]


def node_features(theory, node, ground):
    variable, fragment, env = theory.variables[node.name], ground.fragment, ground.env
    resident = fragment.residents[variable]
    beaten = [
        other
        for other in fragment.chain()
        if variable in other.residents and node.entities in other.solutions(theory.world, variable)
    ]
    initial = ground.distribution is resident.initially
    kinds = {type(pattern) for pattern in patterns_in(fragment.context)}
    return {
        **{
            name: any(test(piece, env) for piece in ground.distribution.find(kind))
            for name, (kind, test) in PIECES.items()
        },
        **{
            f"{kind} variable": variable.kind == kind
            for kind in ("boolean", "enumerated", "class-ranged", "banded", "relation")
        },
        **{f"{arity} entities": len(node.entities) == arity for arity in range(3)},
        **{f"context with {kind.__name__}": kind in kinds for kind in (Optional, Filter, Union)},
        "no context": not fragment.context,
        "duplicate solutions": any(first == second for first, second in itertools.combinations(env.solutions, 2)),
        "override": beaten,
        "override through a chain only": beaten and fragment.overrides not in beaten,
        "one node through two terms": any(len(set(terms)) > 1 for terms in env.parents.readers.values()),
        "parent of the same variable and step": any(parent[::2] == node[::2] for parent in ground.parents),
        "initially": initial,
        "initially after step 0": initial and node.step > 0,
        "initially for lags in aggregates only": initial and all(aggregate for _, aggregate in resident.lags),
    }


def finding_features(theory, finding):
    variable, value = finding.variable, finding.value
    is_reading = variable.kind == "banded" and isinstance(value, int | float)
    edges = [edge for edge in variable.edges if edge.position(theory.world, finding.node.entities) == value]
    sources = ("call", "triple", "subproperty", "inverse", "negative", "observation", "table")
    return {
        **{f"finding by {source}": finding.source == source for source in sources},
        "finding with a timestamp": finding.time,
        "finding on two entities in a file": len(finding.node.entities) == 2 and finding.source != "call",
        "likelihood": isinstance(value, dict),
        "reading": is_reading,
        "reading on an edge": edges,
        "reading on an edge that is a fact": any(isinstance(edge.at, str) for edge in edges),
    }


def ask_features(ask, standing):
    found = [finding.node for finding in standing + ask.findings]
    answered = not ask.conflict
    return {
        "list of questions": answered and len(ask.questions) > 1,
        "findings for one call": answered and ask.findings,
        "do": answered and ask.situation.do,
        "do on a finding": answered and any(node in ask.situation.do for node in found),
        "as_of leaves out a finding": answered
        and ask.as_of is not None
        and any((n.step or 0) > ask.as_of for n in found),
        "conflict for one call": ask.conflict and ask.findings,
        "conflict apart from the question": ask.conflict
        and set(ask.conflicting).isdisjoint(ask.situation.ancestors(ask.questions)),
    }


def entailment_features(theory, definitions):
    """Whether each rule changes the solutions of a context in use."""

    def solutions(world):
        return [fragment.solutions(world, variable) for fragment, variable in definitions]

    entailed = solutions(theory.world)
    return {f"entailment by {rule}": solutions(theory.world.without(rule)) != entailed for rule in RULES}


def features(case):
    """Every feature's name, and whether the case has it."""
    theory, reports, standing, grounds = case.theory, [], [], {}
    for call in case.calls:
        if not isinstance(call, Ask):
            standing += call.findings if isinstance(call, Load) else [call.finding]
            continue
        reports.append(ask_features(call, standing))
        if not call.conflict:
            situation = call.situation
            joined = [
                node for part in situation.parts(call.questions) if set(part) & set(call.questions) for node in part
            ]
            grounds |= {node: theory.ground(node, situation.latest) for node in joined if node not in situation.do}
            used = [finding for finding in standing + call.findings if finding.node in situation.findings]
            reports += [finding_features(theory, finding) for finding in used if finding.node in joined]
    reports += [node_features(theory, node, ground) for node, ground in grounds.items()]
    definitions = dict.fromkeys((ground.fragment, theory.variables[node.name]) for node, ground in grounds.items())
    is_wide = any(len(ground.parents) >= 9 for ground in grounds.values())
    reports += [
        entailment_features(theory, definitions),
        {f"wide {shape}": is_wide and case.shape == shape for shape in SHAPES},
        {
            "conflict in the files": case.calls[0].conflict,
            "conflict from observe": any(isinstance(call, Observe) and call.conflict for call in case.calls),
        },
    ]
    found = {}
    for report in reports:
        for name, present in report.items():
            found[name] = found.get(name, False) or bool(present)
    return found
