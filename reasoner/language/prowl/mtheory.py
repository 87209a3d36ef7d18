"""A PR-OWL theory, whatever its dialect. Everything in it goes by UnBBayes' own name."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple, TypeAlias

from reasoner.model.errors import FindingError, ReasonerError, listing, suggest

BOOLEAN = ("true", "false", "absurd")
_MOST_ENTITIES = 3  # of a SOSA observation


class Refusal(ReasonerError):
    """Why a node cannot be translated, perhaps at a position in its script. Callers add the place."""

    def __init__(self, cause: str, at: int | None = None) -> None:
        super().__init__(cause)
        self.at = at


class Call(NamedTuple):
    """A node with arguments, or one of the operators `and or not implies iff equalto`, whose names begin with `$`."""

    name: str
    arguments: tuple["Term", ...]


Term: TypeAlias = Call | str
"""As text, `?x` is an ordinary variable, and anything else is an entity or a state."""


def variables(*terms: Term) -> Iterator[str]:
    for term in terms:
        if isinstance(term, Call):
            yield from variables(*term.arguments)
        elif term.startswith("?"):
            yield term


class Parent(NamedTuple):
    node: str
    arguments: tuple[str, ...]
    is_input: bool


@dataclass
class Node:
    """A resident node. Its states are either `categories` or the entities of `state_type`."""

    name: str
    arguments: tuple[str, ...] = ()
    categories: list[str] = field(default_factory=list)
    state_type: str = ""
    parents: list[Parent] = field(default_factory=list)
    script: str = ""
    comment: str = ""
    refusal: Refusal | None = None

    @property
    def is_boolean(self) -> bool:
        return {"true", "false"} <= set(self.categories) <= set(BOOLEAN)


@dataclass
class MFrag:
    name: str
    types: dict[str, str]  # of the ordinary variables
    nodes: list[Node] = field(default_factory=list)
    contexts: list[Term] = field(default_factory=list)
    comment: str = ""
    refusal: Refusal | None = None  # of its contexts


class Finding(NamedTuple):
    node: str
    entities: tuple[str, ...]
    state: str
    place: str


@dataclass
class MTheory:
    name: str
    source: str
    home: str  # the namespace of the names that `terms` lacks
    fragments: list[MFrag]
    members: dict[str, dict[str, None]]  # the entities of each type, those of its subtypes included
    supertypes: dict[str, set[str]]  # each type is among its own
    terms: dict[str, str] = field(default_factory=dict)
    orders: dict[str, list[str]] = field(default_factory=dict)
    findings: dict[tuple[str, ...], Finding] = field(default_factory=dict)  # by node and entities
    links: dict[str, bool] = field(default_factory=dict)  # the findings' properties, and whether each takes literals
    aliases: dict[str, str] = field(default_factory=dict)  # from the other IRIs of the entities
    facts: list[tuple[str, ...]] = field(default_factory=list)  # other triples about the entities
    notes: list[str] = field(default_factory=list)

    @cached_property
    def nodes(self) -> dict[str, Node]:
        return {node.name: node for fragment in self.fragments for node in fragment.nodes}

    @cached_property
    def signatures(self) -> dict[str, list[str]]:
        """The types of each node's arguments."""
        return {n.name: [f.types.get(name, "") for name in n.arguments] for f in self.fragments for n in f.nodes}

    def states(self, name: str) -> list[str]:
        node = self.nodes[name]
        return list(self.members[node.state_type]) if node.state_type else node.categories

    def is_within(self, kind: str, other: str) -> bool:
        return other in self.supertypes.get(kind, ())

    def add_finding(self, name: str, entities: list[str], state: str, place: str) -> None:
        """Names may be in any case, as a findings file has them in capitals."""
        try:
            node = self.nodes[_required(name, self.nodes, f"a node of {self.name}")]
            types = self.signatures[node.name]
            if len(types) != len(entities):
                raise Refusal(f"{node.name} is written {node.name}({', '.join(types)})")
            if len(types) > _MOST_ENTITIES:
                raise Refusal(
                    f"{node.name} has {len(types)} arguments, and a finding in a file may have {_MOST_ENTITIES}"
                )
            found = tuple(
                _required(entity, self.members.get(kind, {}), f"an entity of the type {kind}")
                for entity, kind in zip(entities, types, strict=True)
            )
            states = self.members[node.state_type] if node.state_type else dict.fromkeys(node.categories)
            if state not in states:
                state = _required(state, states, f"a state of {node.name}, which has {listing(states) or 'none'}")
            first = self.findings.setdefault((node.name, *found), Finding(node.name, found, state, place))
            if first.state != state:
                both = f"{node.name}({', '.join(found)}) = {state} and {first.state} (from {first.place})"
                raise Refusal(f"{both} cannot both be true")
        except Refusal as refusal:
            raise FindingError(f"{place}: {refusal}") from None


def spelt(name: str, known: Iterable[str]) -> str | None:
    """The name as the theory spells it: exactly so, or else the first that differs only in case."""
    folded = name.casefold()
    return name if name in known else next((other for other in known if other.casefold() == folded), None)


def _required(name: str, known: Mapping[str, object], what: str) -> str:
    found = [name] if name in known else [other for other in known if other.casefold() == name.casefold()]
    if len(found) > 1:
        raise Refusal(f"{name} is ambiguous: it could be {listing(found, 'or')}")
    if not found:
        raise Refusal(f"{name} is not {what}{suggest(name, known)}")
    return found[0]
