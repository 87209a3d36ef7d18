"""Findings: what each says about its node, and how each source spells it."""

from dataclasses import dataclass
from datetime import datetime

from oracle.theory import PREFIXES, Node, Variable
from oracle.world import turtle


@dataclass(frozen=True)
class Finding:
    variable: Variable
    node: Node
    source: str  # call, triple, subproperty, inverse, negative, observation or table
    value: object  # a state, a bool, a reading or a likelihood; for a negative assertion, the states ruled out
    time: datetime | None = None  # given in place of the step

    def weights(self, world):
        if self.source == "negative":
            return {state: 1 for state in self.variable.domain.states if state not in self.value}
        if isinstance(self.value, dict):
            return self.value
        if isinstance(self.value, bool):
            return {str(self.value).lower(): 1}
        if isinstance(self.value, str):
            return {self.value: 1}
        return {self.variable.band(self.value, world, self.node.entities): 1}

    def turtle(self):
        if self.source == "observation":
            return self._observation()
        name, subject = self.variable.name, turtle(self.node.entities[0])
        is_relation = self.variable.kind == "relation"
        if self.source == "negative":
            verb = "owl:targetIndividual" if self.variable.is_object_property else "owl:targetValue"
            return "\n".join(
                f"[] a owl:NegativePropertyAssertion ; owl:sourceIndividual {subject} ; "
                f"owl:assertionProperty :{name} ; {verb} {turtle(target)} ."
                for target in (self.node.entities[1:] if is_relation else self.value)
            )
        value = turtle(self.node.entities[1] if is_relation else self.value)
        if self.source == "subproperty":
            declaration = f":{name}Sub a {self.variable.property_class} ; rdfs:subPropertyOf :{name} ."
            return f"{declaration} {subject} :{name}Sub {value} ."
        if self.source == "inverse":
            return f":{name}Of a owl:ObjectProperty ; owl:inverseOf :{name} . {value} :{name}Of {subject} ."
        return f"{subject} :{name} {value} ."

    def _observation(self):
        result = "sosa:hasResult" if self.variable.is_object_property else "sosa:hasSimpleResult"
        when = (
            f'sosa:resultTime "{self.time.isoformat()}"^^xsd:dateTime' if self.time else f"mebn:step {self.node.step}"
        )
        return (
            f"[] a sosa:Observation ; sosa:hasFeatureOfInterest {turtle(self.node.entities[0])} ; "
            f"sosa:observedProperty :{self.variable.name} ; {result} {turtle(self.value)} ; {when} ."
        )

    def keys(self):
        """The cells, by column, that say which row of a table holds this finding."""
        keys = dict(zip(("entity", "entity2"), self.node.entities, strict=False))
        if self.time:
            keys["time"] = self.time.isoformat()
        elif self.node.step is not None:
            keys["step"] = str(self.node.step)
        return keys


def table_text(findings):
    columns = list(dict.fromkeys(finding.variable.name for finding in findings))
    rows = {}
    for finding in findings:
        rows.setdefault(tuple(finding.keys().values()), {})[finding.variable.name] = str(finding.value)
    lines = [[*findings[0].keys(), *columns]]
    lines += [[*keys, *(cells.get(column, "") for column in columns)] for keys, cells in rows.items()]
    return "".join(",".join(line) + "\n" for line in lines)


def files(theory, findings):
    """The text of each file to load, by name. Findings share a table only if they need the same key columns."""
    triples = [finding.turtle() for finding in findings if finding.source != "table"]
    texts = {
        "model.ttl": theory.text(),
        "world.ttl": "\n".join([PREFIXES, "", theory.world.facts_text(), *triples, ""]),
    }
    tables = {}
    for finding in findings:
        if finding.source == "table":
            tables.setdefault(tuple(finding.keys()), []).append(finding)
    return texts | {f"log{index}.csv": table_text(rows) for index, rows in enumerate(tables.values(), 1)}
