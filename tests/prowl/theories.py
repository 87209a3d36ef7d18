"""A theory as plain data, and its files as UnBBayes would lay them out.

A formula is a tuple such as `("not", ("equalto", "x", ("Berth", "y")))`.
"""

import json
from dataclasses import dataclass, field
from itertools import count

BOOLEAN = ["true", "false", "absurd"]
HOME = "https://example.org/patrol#"


@dataclass
class Node:
    name: str
    arguments: str  # with spaces between
    states: list | str  # or the name of a type
    script: str = ""
    parents: list = field(default_factory=list)  # formulas

    @property
    def variables(self):
        return self.arguments.split()


@dataclass
class MFrag:
    name: str
    types: dict
    nodes: list
    contexts: list = field(default_factory=list)


@dataclass
class Theory:
    entities: dict
    fragments: list
    findings: dict = field(default_factory=dict)  # from (node, entity, …) to a state
    ordered: tuple = ()
    subtypes: dict = field(default_factory=dict)  # from a type to the one above it

    @property
    def nodes(self):
        return {node.name: node for fragment in self.fragments for node in fragment.nodes}

    def save(self, folder, version="1", name="patrol"):
        """Returns the files to load. PR-OWL 1 has its findings in a .plm file, and the others in the ontology."""
        text = version1(self) if version == "1" else version2(self, version)
        (folder / f"{name}.owl").write_text(text, encoding="utf-8")
        orders = "".join(f"ObjEntity={kind}\nInstances={','.join(self.entities[kind])}\n" for kind in self.ordered)
        (folder / f"{name}.ubf").write_text(f'Version=0.04\nPrOwl="{name}.owl"\n{orders}', encoding="utf-8")
        if version != "1":
            return [folder / f"{name}.ubf"]
        findings = "(IN-DIALECT :KIF)\n" + "".join(map(assertion, self.findings.items()))
        (folder / f"{name}.plm").write_text(findings, encoding="utf-8")
        return [folder / f"{name}.ubf", folder / f"{name}.plm"]


def assertion(finding):
    node, state = f"({' '.join(finding[0])})".upper(), finding[1]
    return f"(ASSERT {({'true': node, 'false': f'(not {node})'}).get(state, f'(= {node} {state.upper()})')})\n"


def prologue(home, upper):
    return [
        f"@prefix : <{home}> . @prefix p: <http://www.pr-owl.org/{upper}.owl#> .",
        "@prefix owl: <http://www.w3.org/2002/07/owl#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .",
        "@prefix xsd: <http://www.w3.org/2001/XMLSchema#> .",
    ]


def version1(theory):
    lines, numbers = prologue("http://www.pr-owl.org/pr-owl.owl#", "pr-owl"), count(1)

    def address(name):
        return f":Domain_Res.{name}" if name in theory.nodes else f":{name}"

    def arguments(holder, parts, fragment):
        for position, part in enumerate(parts, 1):
            if isinstance(part, tuple):
                term = context(part, fragment)
                lines.append(f"{term} :isInnerTermOf {holder} .")
            else:
                term = f":{fragment.name}.{part}" if part in fragment.types else f":{part}"
            lines.append(f"{holder} :hasArgument {holder}_{position} .")
            lines.append(f"{holder}_{position} :hasArgNumber {position} ; :hasArgTerm {term} .")

    def context(formula, fragment):
        term = f":CX{next(numbers)}"
        lines.append(f":Domain_MFrag.{fragment.name} :hasContextNode {term} .")
        lines.append(f"{term} a :Context ; :isContextInstanceOf {address(formula[0])} .")
        arguments(term, formula[1:], fragment)
        return term

    for kind, names in theory.entities.items():
        lines.append(f":{kind} a owl:Class ; rdfs:subClassOf :{theory.subtypes.get(kind, 'ObjectEntity')} .")
        lines += [f":{kind}_label a :MetaEntity .", *(f":{name} a :{kind} ." for name in names)]
    for fragment in theory.fragments:
        part = f":Domain_MFrag.{fragment.name}"
        lines.append(f":Patrol a :MTheory ; :hasMFrag {part} . {part} a :Domain_MFrag .")
        for name, kind in fragment.types.items():
            variable = f":{fragment.name}.{name}"
            lines.append(f"{part} :hasOVariable {variable} . {variable} a :OVariable ; :isSubsBy :{kind}_label .")
        for formula in fragment.contexts:
            context(formula, fragment)
        for node in fragment.nodes:
            term = address(node.name)
            lines.append(f"{part} :hasResidentNode {term} . {term} a :Domain_Res ; :hasProbDist :{node.name}_Table .")
            lines.append(f":{node.name}_Table a :DeclarativeDist ; :hasDeclaration {json.dumps(node.script)} .")
            states = [f"{node.states}_label"] if isinstance(node.states, str) else node.states
            lines += [f"{term} :hasPossibleValues :{state} ." for state in states]
            arguments(term, node.variables, fragment)
            for name, *parts in node.parents:
                parent = address(name)
                if not is_resident(fragment, name, parts):
                    parent = f":IX{next(numbers)}"
                    lines.append(f"{parent} a :Generative_input ; :isInputInstanceOf {address(name)} .")
                    arguments(parent, parts, fragment)
                lines.append(f"{term} :hasParent {parent} .")
    return "\n".join(lines) + "\n"


def is_resident(fragment, name, parts):
    return any((node.name, node.variables) == (name, parts) for node in fragment.nodes)


def version2(theory, version):
    lines, numbers = prologue(HOME, f"pr-owl{version}"), count(1)
    lines.append(f"<{HOME[:-1]}> a owl:Ontology ; owl:imports <http://www.pr-owl.org/pr-owl{version}.owl> .")
    a, b = ("A", "B") if version == "2rl" else ("", "")
    distribution = "hasProbabilisticDistributionA" if a else "hasProbabilityDistribution"

    def address(name):
        return f'"{HOME}{name}"^^xsd:anyURI'

    def expression(formula, fragment):
        term, name = f":MEXPRESSION_{next(numbers)}", formula[0]
        applied = f":RV_{name}" if name in theory.nodes else f"p:{name.replace('equalto', 'equalTo')}"
        lines.append(f"{term} a p:MExpression ; p:typeOfMExpression {applied} .")
        for position, part in enumerate(formula[1:], 1):
            if isinstance(part, tuple):
                inner = expression(part, fragment)
            else:
                inner = f":{fragment.name}.{part}" if part in fragment.types else f":{part}"
            lines.append(f"{term} p:hasArgument{a} [ p:hasArgumentNumber {position} ; p:typeOfArgument {inner} ] .")
        return term

    def variable(node):
        term, link = f":RV_{node.name}", f"has{node.name}"
        kind = "BooleanRandomVariable" if node.states == BOOLEAN else "RandomVariable"
        lines.append(f"{term} a p:{kind} ; p:definesUncertaintyOf {address(link)} .")
        states = [node.states] if isinstance(node.states, str) else [] if node.states == BOOLEAN else node.states
        lines.extend(f"{term} p:hasPossibleValues {address(state)} ." for state in states if state != "absurd")
        for position in range(1, len(node.variables) + 1) if has_helper(node) else ():
            mapping = f"p:hasArgumentNumber {position} ; p:isObjectIn {address(f'{link}_{position}')}"
            lines.append(f"{term} p:hasArgument{b} [ {mapping} ] .")

    for kind, names in theory.entities.items():
        lines.append(f":{kind} a owl:Class .")
        lines += [f":{kind} rdfs:subClassOf :{theory.subtypes[kind]} ."] if kind in theory.subtypes else []
        lines += [f":{name} a :{kind} ." for name in names]
    for fragment in theory.fragments:
        part = f":Domain_MFrag.{fragment.name}"
        lines.append(f":Patrol a p:MTheory ; p:hasMFrag {part} . {part} a p:DomainMFrag .")
        for name, kind in fragment.types.items():
            lines.append(f"{part} p:hasOrdinaryVariable :{fragment.name}.{name} .")
            lines.append(f":{fragment.name}.{name} a p:OrdinaryVariable ; p:isSubstitutedBy{a} {address(kind)} .")
        for formula in fragment.contexts:
            term = f":CX{next(numbers)}"
            lines.append(f"{part} p:hasContextNode {term} . {term} p:hasMExpression {expression(formula, fragment)} .")
        for node in fragment.nodes:
            term, own = f":Domain_Res.{node.name}", expression((node.name, *node.variables), fragment)
            lines.append(f"{part} p:hasResidentNode {term} . {term} p:hasMExpression {own} .")
            lines.append(f"{term} p:{distribution} [ p:hasDeclaration {json.dumps(node.script)} ] .")
            variable(node)
            for name, *parts in node.parents:
                if is_resident(fragment, name, parts):
                    lines.append(f"{term} p:hasParent{a} :Domain_Res.{name} .")
                else:
                    parent, used = f":IX{next(numbers)}", expression((name, *parts), fragment)
                    lines.append(f"{term} p:hasParent{b} {parent} . {parent} p:hasMExpression {used} .")
    lines += [triples(theory.nodes[name], entities, state) for (name, *entities), state in theory.findings.items()]
    return "\n".join(lines) + "\n"


def has_helper(node):
    return len(node.variables) > (2 if node.states == BOOLEAN else 1)


def triples(node, entities, state):
    link, value = f":has{node.name}", state if state in ("true", "false") else f":{state}"
    if has_helper(node):
        return f"[] {link} {value} ; {' ; '.join(f'{link}_{i} :{name}' for i, name in enumerate(entities, 1))} ."
    if len(entities) == 1:
        return f":{entities[0]} {link} {value} ."
    if state == "true":
        return f":{entities[0]} {link} :{entities[1]} ."
    ends = f"owl:sourceIndividual :{entities[0]} ; owl:targetIndividual :{entities[1]}"
    return f"[] a owl:NegativePropertyAssertion ; owl:assertionProperty {link} ; {ends} ."
