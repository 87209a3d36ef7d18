"""Random theories in which every node is valid, whether or not a question ever reaches it."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from oracle.chance import Rejected, require, retry, shuffled
from oracle.draw_contexts import draw_family
from oracle.draw_distributions import distribution
from oracle.draw_terms import Scope
from oracle.draw_world import draw_world
from oracle.expressions import Term
from oracle.theory import Edge, Resident, Theory, Variable, single_valued
from oracle.world import BOOLEAN, Domain

NAMES = {"boolean": "flag", "enumerated": "status", "class-ranged": "place", "banded": "gauge", "relation": "tie"}
BANDS = (("slow", "fast"), ("fast", "slow"), ("calm", "moderate", "big"))


def draw_variable(rng, world, index, kind, classes, timed=False):
    domain, edges, axioms = BOOLEAN, (), []
    if kind == "enumerated":
        domain = world.domain(rng.choice(["Level", "Level", "Mode"]))
    elif kind == "class-ranged":
        domain = world.domain(rng.choice(["Zone"] * 12 + ["Craft"] * 8 + ["Inlet", "Skiff", "Buoy"]))
    elif kind == "banded":
        bands = rng.choice(BANDS)
        domain = Domain(" < ".join(bands), bands, ordered=True)
        highest = "size" if classes and rng.random() < 0.5 else rng.choice([2.5, 12, 14.2])
        edges = tuple(Edge(at, rng.random() < 0.5) for at in [rng.choice([0, 0.7, 1.25]), highest][1 - len(bands) :])
    elif kind == "relation" and rng.random() < 0.6:
        axioms.append(f"rdfs:range :{classes[1]}")
    if classes and rng.random() < 0.4:
        # A finding takes no part in entailment, so even a domain that is too narrow puts nothing in that class.
        narrower = {"Craft": "Skiff", "Zone": "Inlet"}.get(classes[0], classes[0])
        axioms.append(f"rdfs:domain :{rng.choice([classes[0], classes[0], narrower])}")
    return Variable(f"{NAMES[kind]}{index}", kind, domain, classes, timed, edges, tuple(axioms))


def draw_variables(rng, world):
    """Three to six variables. Some theories lean towards time, and some towards uncertain references."""
    timed = rng.choice([0, 0, 0, 0.6, 0.8])
    references = rng.choice([0, 0, 0, 1, 1, 2])
    variables = []
    for index in range(rng.randint(3, 5) + (references > 0)):
        (kind,) = rng.choices(list(NAMES), [7, 3.5, 0.8, 2.5, 1.5])
        if index < references:
            kind = "class-ranged"
        (arity,) = rng.choices([0, 1, 2], [2, 8, 1.5 * (kind in ("boolean", "banded"))])
        classes = tuple(rng.choices(["Craft", "Zone", "Buoy"], [6, 3, 1], k=2 if kind == "relation" else arity))
        variables.append(draw_variable(rng, world, index + 1, kind, classes, rng.random() < timed))
    return variables


def draw_fragments(rng, variables):
    """Give each variable fragments of its own, or a place in those of an earlier variable."""
    families = []
    for variable in variables:
        arity = len(variable.classes)
        hosts = [(classes, family) for classes, family in families if classes[:arity] == variable.classes]
        if hosts and rng.random() < 0.35:
            classes, (first, *others) = rng.choice(hosts)
            chosen = [first] + [other for other in others if classes == variable.classes and rng.random() < 0.6]
        else:
            chosen = draw_family(rng, variable.name.title(), variable.classes)
            families.append((variable.classes, chosen))
        for fragment in chosen:
            fragment.residents[variable] = None
    return [fragment for _, family in families for fragment in family]


def scope_of(rng, theory, fragment, variable):
    variables = tuple(theory.variables.values())
    groups = fragment.solutions(theory.world, variable).values()
    bindings = [single_valued(solutions) for solutions in groups]
    head = fragment.head[: len(variable.classes)]
    single = [name for name in fragment.sorts if name in head or (bindings and all(name in b for b in bindings))]
    varied = [
        name
        for name in fragment.sorts
        if any(len({solution[name] for solution in solutions if name in solution}) > 1 for solutions in groups)
    ]
    earlier = variables[: variables.index(variable)]
    return Scope(rng, theory, variable, earlier, fragment.sorts, tuple(single), tuple(varied))


def draw_resident(scope):
    rng = scope.rng
    lags = rng.choice(["nowhere", "aggregates", "anywhere", "anywhere"]) if scope.own.timed else "nowhere"
    resident = Resident(distribution(replace(scope, lags=lags), rng.choice([1, 1, 2, 2, 3]), leaves=0.25))
    require(len(resident.pieces) < 150, "too long to read")
    require(resident.find(Term) or not scope.earlier or rng.random() < 0.1, "few residents should be without parents")
    required = any(aggregate is None for _, aggregate in resident.lags)
    if required or (resident.lags and rng.random() < 0.45):
        return replace(resident, initially=distribution(scope, rng.choice([0, 0, 1])))
    return resident


def define(scope, fragment, arcs):
    """Draw a resident and ground its nodes. Returns `arcs` with those nodes' parents under any `latest`."""
    theory, variable = scope.theory, scope.own
    resident = draw_resident(scope)
    theory.define(fragment, variable, resident)
    steps = range(theory.last_step + 1) if resident.reads_latest else [None]
    arcs = arcs | {
        node: {parent for latest in steps for parent in theory.ground(node, latest).parents}
        for node in theory.nodes(variable)
        if theory.instances(variable)[node.entities][0] is fragment
    }
    try:
        TopologicalSorter(arcs).prepare()
    except CycleError:
        raise Rejected("a cycle") from None
    return arcs


def draw_theory(rng):
    world = draw_world(rng)
    variables = draw_variables(rng, world)
    fragments = shuffled(rng, draw_fragments(rng, variables))
    seconds = rng.choice([30, 90, 1800]) if any(variable.timed for variable in variables) else None
    theory = Theory(world, variables, fragments, seconds, last_step=rng.choice([2, 3, 3, 4]))
    require(all(theory.instances(variable) for variable in variables), "a variable has no node")
    arcs = {}
    for variable in variables:
        for fragment in fragments:
            if variable in fragment.residents:
                arcs = retry(30, define, scope_of(rng, theory, fragment, variable), fragment, arcs)
    return theory
