"""The parameters of a theory: which of its numbers can be learned, and why the others cannot."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from reasoner.analysis.learning.beliefs import Beliefs
from reasoner.analysis.learning.formulas import marks
from reasoner.analysis.learning.result import Note
from reasoner.analysis.parameters import Site, place_in, sites, stated_values, title
from reasoner.grounding.labels import Labels
from reasoner.grounding.world import World
from reasoner.language import syntax as s
from reasoner.language.theory import Resident
from reasoner.model.arrays import Flags, Floats
from reasoner.model.errors import InputError, suggest

TALLY = "# cases behind the mix weights and gate constants:"
"""Only a row can say `@ n`, so a learned resident keeps the cases of its other parameters in a last comment."""
_TALLIED = re.compile(rf"\s*{TALLY}((?: [0-9]+(?:\.[0-9]+)?(?:e[-+][0-9]+)?)+)[ \t]*(?=[\r\n]|$)")


@dataclass(frozen=True)
class Parameter:
    """`stated` has the zeros too. A gate's constant p is the pair (p, 1 − p). `first` is its first entry's number."""

    resident: Resident
    site: Site
    name: str
    stated: Floats
    first: int

    @property
    def is_free(self) -> Flags:
        return self.stated > 0

    def within(self, entries: Floats) -> Floats:
        """Its part of all the entries, with its zeros put back."""
        values = np.zeros(len(self.stated))
        values[self.is_free] = entries[self.first : self.first + self.is_free.sum()]
        return values


class Parameters(list[Parameter]):
    """Those of the residents that `only` names by property or by MFrag, or of all."""

    def __init__(self, world: World, default_cases: float, only: Collection[str] = ()) -> None:
        super().__init__()
        self.fixed: list[Note] = []
        labels, cases, entries = Labels(world), list[float](), 0
        for resident in _chosen(world, only):
            found = list(sites(resident, labels))
            tallies = tallied(resident, found)
            for site in found:
                name, place = ", ".join([title(resident, labels), *site.when]), place_in(resident, site.node.at)
                if not isinstance(site.node, s.Row):
                    name += ", mix" if isinstance(site.node, s.Mix) else f", {site.names[0]}"
                stated = _stated(site.node)
                if reason := _why_fixed(resident, site, stated):
                    self.fixed.append(Note(name, reason, place))
                    continue
                assert stated is not None
                self.fixed += [Note(name, f"{site.names[i]} is 0", place) for i in np.flatnonzero(stated == 0)]
                self.append(Parameter(resident, site, name, stated, entries))
                entries += int(np.count_nonzero(stated))
                own = site.node.cases if isinstance(site.node, s.Row) else tallies.get(site.node.at)
                cases.append(default_cases if own is None else own)
        values = [one.stated[one.is_free] for one in self]
        owner = np.repeat(np.arange(len(self)), np.array(list(map(len, values)), int))
        self.beliefs = Beliefs(np.concatenate([np.empty(0), *values]), owner, np.array(cases, float))
        written = marks(np.arange(entries))
        self._marks = {_key(one.resident, one.site.node): one.within(written) for one in self}

    def marks_of(self, resident: Resident, node: s.Node) -> Floats | None:
        """What stands for a node's numbers in a table, if it is a parameter. The theory may have been read again."""
        return self._marks.get(_key(resident, node))


def _key(resident: Resident, node: s.Node) -> tuple[str, str, int]:
    return resident.fragment.term, resident.variable.term, node.at


def _chosen(world: World, only: Collection[str]) -> list[Resident]:
    residents = [one for one in world.theory.residents if not _is_replaced(one)]
    known = {name for one in residents for name in (one.variable.name, one.fragment.name)}
    for name in sorted(set(only) - known)[:1]:
        raise InputError(f"{name} is neither a random property nor an MFrag in force{suggest(name, known)}")
    return [one for one in residents if not only or one.variable.name in only or one.fragment.name in only]


def _is_replaced(resident: Resident) -> bool:
    """Whether another overrides it wherever it applies, as one that was learned from it does."""
    own = resident.fragment.context
    return any(
        resident.fragment.term in other.fragment.overrides
        and (other.head, other.fragment.context.pattern) == (resident.head, own.pattern)
        and other.fragment.context.prefixes == own.prefixes
        for other in resident.variable.residents
    )


def _stated(node: s.Node) -> Floats | None:
    if isinstance(node, s.Row | s.Mix):
        return stated_values(node)
    return np.array([node.value, 1 - node.value]) if isinstance(node, s.Number) else None


def _why_fixed(resident: Resident, site: Site, stated: Floats | None) -> str:
    kinds = [getattr(part, "kind", "forbid" * isinstance(part, s.Forbid)) for part in site.within]
    if "cast" in kinds:
        return "it belongs to a cast"
    if stated is None:
        return "it is a formula"
    if np.count_nonzero(stated > 0) < 2:
        return "it is certain"
    if len(resident.variable.states) > 2 and "forbid" in kinds and "noisy_max" in kinds[kinds.index("forbid") :]:
        return "it belongs to a noisy_max inside a forbid"
    return ""


def untallied(text: str) -> str:
    return _TALLIED.sub("", text)


def without_cases(found: list[Site]) -> list[int]:
    """Where the mixes and the constants of gates are, in the order of the text."""
    return sorted(site.node.at for site in found if isinstance(site.node, s.Mix | s.Number))


def tallied(resident: Resident, found: list[Site]) -> dict[int, float]:
    """The cases that a resident's last comment gives, by place. An edit that makes it too long or short voids it."""
    comment, places = _TALLIED.search(resident.source.text), without_cases(found)
    cases = list(map(float, comment[1].split())) if comment else []
    return dict(zip(places, cases, strict=True)) if len(cases) == len(places) else {}
