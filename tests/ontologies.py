"""Random ontologies in the OWL 2 RL profile, as Turtle statements."""

import random

CLASSES = [f":C{n}" for n in range(6)]
LINKS = [f":p{n}" for n in range(4)]
INDIVIDUALS = [f":i{n}" for n in range(6)]
DECLARATIONS = [
    *(f"{kind} a owl:Class ." for kind in CLASSES),
    *(f"{link} a owl:ObjectProperty ." for link in LINKS),
    *(f"{one} a owl:NamedIndividual ." for one in INDIVIDUALS),
    ":d a owl:DatatypeProperty .",
]


class Draw(random.Random):
    def restriction(self, condition, link=None):
        return f"[ a owl:Restriction ; owl:onProperty {link or self.choice(LINKS)} ; {condition} ]"

    def junction(self, kind, part, depth):
        return f"[ a owl:Class ; owl:{kind} ( {' '.join(part(depth - 1) for _ in range(self.randint(2, 3)))} ) ]"

    def value(self):
        if self.random() < 0.3:
            return self.restriction(f"owl:hasValue {self.randint(1, 2)}", ":d")
        return self.restriction(f"owl:hasValue {self.choice(INDIVIDUALS)}")

    def condition(self, depth=2):
        """What may be a subclass."""
        if not depth or self.random() < 0.3:
            return self.choice(CLASSES)
        return self.choice(
            [
                lambda: self.junction("intersectionOf", self.condition, depth),
                lambda: self.junction("unionOf", self.condition, depth),
                lambda: self.restriction(f"owl:someValuesFrom {self.condition(depth - 1)}"),
                lambda: self.restriction("owl:someValuesFrom owl:Thing"),
                lambda: f"[ a owl:Class ; owl:oneOf ( {' '.join(self.sample(INDIVIDUALS, 2))} ) ]",
                self.value,
            ]
        )()

    def conclusion(self, depth=2):
        """What may be a superclass."""
        if not depth or self.random() < 0.5:
            return self.choice(CLASSES)
        return self.choice(
            [
                lambda: self.junction("intersectionOf", self.conclusion, depth),
                lambda: self.restriction(f"owl:allValuesFrom {self.conclusion(depth - 1)}"),
                self.value,
            ]
        )()

    def axiom(self):
        (p, q), r, (a, b) = self.sample(LINKS, 2), self.choice(LINKS), self.sample(CLASSES, 2)
        if self.random() < 0.45:
            return f"{self.condition()} rdfs:subClassOf {self.conclusion()} ."
        return self.choice(
            [
                f"{a} owl:equivalentClass [ a owl:Class ; owl:intersectionOf ( {b} {self.value()} ) ] .",
                f"{a} owl:equivalentClass {b} .",
                f"{p} rdfs:subPropertyOf {q} .",
                f"{p} owl:equivalentProperty {q} .",
                f"{p} owl:inverseOf {q} .",
                f"{p} a owl:SymmetricProperty .",
                f"{p} a owl:TransitiveProperty .",
                f"{p} owl:propertyChainAxiom ( {q} {r} ) .",
                f"{p} rdfs:domain {self.conclusion(1)} .",
                f"{p} rdfs:range {self.conclusion(1)} .",
                f"{self.choice(INDIVIDUALS)} a {self.conclusion()} .",
            ]
        )

    def constraint(self):
        (p, q), (a, b), (x, y) = self.sample(LINKS, 2), self.sample(CLASSES, 2), self.sample(INDIVIDUALS, 2)
        most = f'"{self.randint(0, 1)}"^^xsd:nonNegativeInteger'
        return self.choice(
            [
                f"{a} owl:disjointWith {self.condition(1)} .",
                f"[] a owl:AllDisjointClasses ; owl:members ( {' '.join(self.sample(CLASSES, 3))} ) .",
                f"{a} rdfs:subClassOf [ a owl:Class ; owl:complementOf {self.condition(1)} ] .",
                f"{a} rdfs:subClassOf {self.restriction(f'owl:maxCardinality {most}')} .",
                f"{a} rdfs:subClassOf {self.restriction(f'owl:maxQualifiedCardinality {most} ; owl:onClass {b}')} .",
                f"{self.condition(1)} rdfs:subClassOf owl:Nothing .",
                f"{p} a owl:{self.choice(['Functional', 'InverseFunctional', 'Irreflexive', 'Asymmetric'])}Property .",
                f"{p} owl:propertyDisjointWith {q} .",
                f"{a} owl:hasKey ( {p} {p} ) .",  # owlrl overlooks the last property of a key
                f"{x} owl:differentFrom {y} .",
                f"[] a owl:NegativePropertyAssertion ; owl:sourceIndividual {x} ; owl:assertionProperty {p} ; "
                f"owl:targetIndividual {y} .",
            ]
        )

    def fact(self):
        subject, roll = self.choice(INDIVIDUALS), self.random()
        if roll < 0.1:
            return f"{subject} :d {self.randint(1, 2)} ."
        if roll < 0.4:
            return f"{subject} a {self.choice(CLASSES)} ."
        return f"{subject} {self.choice(LINKS)} {self.choice(INDIVIDUALS)} ."

    def schema(self):
        same = ["{} owl:sameAs {} .".format(*self.sample(INDIVIDUALS, 2)) for _ in range(self.choice([0, 0, 1, 2]))]
        constraints = [self.constraint() for _ in range(self.choice([0, 1, 1, 2]))]
        return [*DECLARATIONS, *(self.axiom() for _ in range(self.randint(3, 9))), *constraints, *same]

    def facts(self):
        return sorted({self.fact() for _ in range(self.randint(5, 14))})
