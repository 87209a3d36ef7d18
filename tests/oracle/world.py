"""Facts, and what they entail. An individual is its local name, and a Boolean is "true" or "false"."""

from dataclasses import dataclass, replace
from functools import cached_property

RULES = ("subclass", "subproperty", "inverse", "symmetric", "transitive", "domain", "range")


def turtle(value):
    """Spell a value, a variable or `a` as Turtle and SPARQL do."""
    if not isinstance(value, str):
        return f"{value:g}"
    return value if value in ("a", "true", "false") or value.startswith(("?", "_:")) else f":{value}"


@dataclass(frozen=True)
class Domain:
    """A set of states, lowest first if they are ordered."""

    name: str
    states: tuple
    ordered: bool = False


BOOLEAN = Domain("boolean", ("false", "true"), ordered=True)


@dataclass(frozen=True)
class Enumeration:
    """A class closed by owl:oneOf."""

    name: str
    members: tuple
    ranks: tuple = ()

    def domain(self):
        if not self.ranks:
            return Domain(self.name, self.members)
        return Domain(self.name, tuple(name for _, name in sorted(zip(self.ranks, self.members, strict=True))), True)

    def text(self):
        listed = " ".join(map(turtle, self.members))
        lines = [f":{self.name} a owl:Class ; owl:equivalentClass [ a owl:Class ; owl:oneOf ( {listed} ) ] ."]
        for index, member in enumerate(self.members):
            rank = f" ; mebn:rank {self.ranks[index]}" if self.ranks else ""
            lines.append(f":{member} a owl:NamedIndividual{rank} .")
        return "\n".join(lines)


@dataclass(frozen=True)
class Property:
    """A property that is a fact. It is a datatype property if it has a datatype."""

    name: str
    domain: str | None = None
    range: str | None = None
    datatype: str | None = None
    parent: str | None = None
    inverse: str | None = None
    symmetric: bool = False
    transitive: bool = False

    def text(self):
        kinds = ["owl:DatatypeProperty" if self.datatype else "owl:ObjectProperty"]
        kinds += ["owl:SymmetricProperty"] * self.symmetric + ["owl:TransitiveProperty"] * self.transitive
        axioms = {
            "a": ", ".join(kinds),
            "rdfs:domain": self.domain and turtle(self.domain),
            "rdfs:range": self.datatype or (self.range and turtle(self.range)),
            "rdfs:subPropertyOf": self.parent and turtle(self.parent),
            "owl:inverseOf": self.inverse and turtle(self.inverse),
        }
        return f":{self.name} " + " ; ".join(f"{verb} {value}" for verb, value in axioms.items() if value) + " ."


@dataclass(frozen=True)
class World:
    superclasses: dict  # every open class -> its superclass, or None
    enumerations: tuple
    properties: tuple
    asserted: tuple
    rules: tuple = RULES

    def without(self, rule):
        return replace(self, rules=tuple(other for other in self.rules if other != rule))

    @cached_property
    def facts(self):
        """Each predicate's (subject, value) pairs, asserted or entailed."""
        triples = set(self.asserted)
        while fresh := {triple for rule, triple in self._consequences(triples) if rule in self.rules} - triples:
            triples |= fresh
        facts = {}
        for subject, predicate, value in sorted(triples):
            facts.setdefault(predicate, []).append((subject, value))
        return facts

    def _consequences(self, triples):
        properties = {declared.name: declared for declared in self.properties}
        inverses = {declared.name: declared.inverse for declared in self.properties if declared.inverse}
        inverses |= {second: first for first, second in inverses.items()}
        for subject, predicate, value in triples:
            if predicate == "a":
                if self.superclasses.get(value):
                    yield "subclass", (subject, "a", self.superclasses[value])
                continue
            declared = properties[predicate]
            if declared.parent:
                yield "subproperty", (subject, declared.parent, value)
            if predicate in inverses:
                yield "inverse", (value, inverses[predicate], subject)
            if declared.symmetric:
                yield "symmetric", (value, predicate, subject)
            if declared.transitive:
                for middle, other, end in triples:
                    if (middle, other) == (value, predicate):
                        yield "transitive", (subject, predicate, end)
            if declared.domain:
                yield "domain", (subject, "a", declared.domain)
            if declared.range:
                yield "range", (value, "a", declared.range)

    def fact(self, predicate, entity):
        (value,) = (value for subject, value in self.facts[predicate] if subject == entity)
        return value

    def domain(self, name):
        for enumeration in self.enumerations:
            if enumeration.name == name:
                return enumeration.domain()
        return Domain(name, tuple(subject for subject, value in self.facts["a"] if value == name))

    def is_within(self, name, other):
        """Whether a class, or any other sort of value, is the other or lies below it."""
        return name is not None and (name == other or self.is_within(self.superclasses.get(name), other))

    def schema_text(self):
        classes = [
            f":{name} a owl:Class{f' ; rdfs:subClassOf :{parent}' if parent else ''} ."
            for name, parent in self.superclasses.items()
        ]
        return "\n".join(classes + [part.text() for part in self.enumerations + self.properties])

    def facts_text(self):
        by_subject = {}
        for subject, predicate, value in self.asserted:
            by_subject.setdefault(subject, []).append(f"{turtle(predicate)} {turtle(value)}")
        return "\n".join(f"{turtle(subject)} {' ; '.join(rest)} ." for subject, rest in by_subject.items())
