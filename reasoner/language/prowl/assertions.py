"""The findings of PR-OWL 2 and 2 RL: what is asserted or entailed on the properties that the nodes are linked to."""

from collections.abc import Iterator
from contextlib import suppress

from reasoner.graph.terms import is_iri, is_literal, plain
from reasoner.graph.vocabulary import Links
from reasoner.language.prowl.dialects import Version2, is_users, name_of
from reasoner.language.prowl.mtheory import MTheory, Node, Refusal
from reasoner.model.errors import Faults, listing, suggest


def read_assertions(dialect: Version2, theory: MTheory, faults: Faults) -> None:
    for resident in dialect.residents:
        node = theory.nodes[name_of(resident)]
        with suppress(Refusal):  # the node has its own refusal, as these are the parts that its states come from
            variable = dialect.random_variable(resident)
            for link in dialect.addresses(variable, "definesUncertaintyOf"):
                theory.links[link] = node.is_boolean and len(node.arguments) != 2
                for *entities, state in _findings(dialect, theory, node, link, _roles(dialect, variable, node)):
                    with faults.collect():
                        place = f"{theory.source}, the assertion on {plain(link)} about {listing(entities)}"
                        theory.add_finding(node.name, entities, state, place)
    _keep_facts(dialect, theory)


def _roles(dialect: Version2, variable: str, node: Node) -> list[tuple[str, bool]]:
    """For each argument, the property that it is mapped to, if any, and whether it is the object."""
    roles = [("", position == 1) for position in range(len(node.arguments))]
    for argument in dialect.all(variable, "hasArgument"):
        positions = [str(position + 1) for position in range(len(roles))]
        for position in set(map(plain, dialect.all(argument, "hasArgumentNumber"))).intersection(positions):
            for link, is_object in (("isSubjectIn", False), ("isObjectIn", True)):
                for mapped in dialect.addresses(argument, link):
                    roles[int(position) - 1] = mapped, is_object
    return roles


def _findings(
    dialect: Version2, theory: MTheory, node: Node, link: str, roles: list[tuple[str, bool]]
) -> Iterator[list[str]]:
    """The entities and then the state of each."""
    dialect.graph.complete([link, *(mapped for mapped, _ in roles)])
    stated, denied = dialect.graph.pairs(link), _denials(dialect, link)
    is_direct = all(mapped in ("", link) for mapped, _ in roles)
    way = -1 if roles and roles[0][1] else 1
    if is_direct and len(roles) == 2 and node.is_boolean:
        for pairs, state in ((stated, "true"), (denied, "false")):
            yield from ([*map(plain, pair[::way]), state] for pair in pairs)
        return
    if denied:
        cause = f"UnBBayes drops findings that only rule a state out, so those on {node.name} have no effect"
        theory.notes.append(f"{theory.source}: {cause}: {listing(plain(subject) for subject, _ in denied)}")
    if is_direct and len(roles) == 1:
        yield from (list(map(plain, pair[:: 1 if is_literal(pair[1]) else way])) for pair in stated)
        return
    arguments = [Links(dialect.graph.pairs(f"{'^' * (not is_object)}{to}") if to else ()) for to, is_object in roles]
    unplaced = []
    for helper, state in stated:
        entities = [argument[helper] for argument in arguments]
        if roles and all(len(found) == 1 for found in entities):
            yield [*(plain(found) for (found,) in entities), plain(state)]
        else:
            unplaced.append(plain(helper))
    if unplaced:
        cause = f"these findings on {node.name} have no effect, as they lack one entity for each argument"
        theory.notes.append(f"{theory.source}: {cause}: {listing(unplaced)}")


def _denials(dialect: Version2, link: str) -> list[tuple[str, ...]]:
    """The pairs for which a negative assertion denies this property, or one that it implies."""
    found = []
    for implied, is_turned in sorted(dialect.vocabulary.implied_by(link)):
        ends = "owl:sourceIndividual ?s ; owl:targetIndividual|owl:targetValue ?o"
        if is_iri(implied):
            pairs = dialect.graph.rows(f"SELECT ?s ?o {{ ?n owl:assertionProperty {implied} ; {ends} }}")
            found += [pair[:: -1 if is_turned else 1] for pair in pairs]
    return found


def _keep_facts(dialect: Version2, theory: MTheory) -> None:
    """What else the ontology says of its entities stays, for SPARQL. What may be meant as a finding gets a note."""
    graph, declared, linked = dialect.graph, dialect.vocabulary.declared_properties, theory.links.keys()
    entities = {theory.terms[name] for members in theory.members.values() for name in members}
    theory.aliases = {alias: entity for alias, entity in graph.aliases.items() if entity in entities and is_iri(alias)}
    for link in sorted(filter(is_users, {*declared, *graph.matches("?s ?x ?o")} - linked)):
        graph.complete([link])
        stated = [(subject, link, value) for subject, value in graph.pairs(link) if subject in entities]
        is_node, hint = plain(link) in theory.nodes, suggest(plain(link), map(plain, linked))
        if link in declared and not is_node:
            theory.facts += [triple for triple in stated if triple[2] in entities or is_literal(triple[2])]
        elif stated and (is_node or hint):
            cause = f"no node is linked to {plain(link)} by definesUncertaintyOf, so its assertions have no effect"
            theory.notes.append(f"{theory.source}: {cause}{hint}")
