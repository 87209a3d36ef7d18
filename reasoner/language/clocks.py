"""The length and the start of a step, for each group of theories that `t` links."""

from collections.abc import Callable

from reasoner.graph.documents import Document, Library, winner
from reasoner.graph.terms import iri, plain
from reasoner.graph.times import parse_duration, parse_time
from reasoner.graph.vocabulary import Links, both_ways
from reasoner.language import syntax as s
from reasoner.language.theory import Clock, Theory
from reasoner.model.errors import Faults, InputError, ModelError, listing


def set_clocks(theory: Theory, library: Library, faults: Faults) -> None:
    pairs: list[tuple[str, ...]] = [(f.term, whole) for f in theory.fragments for whole in f.theories]
    for resident in theory.residents:
        timed = [parent.variable for parent in resident.parents if isinstance(parent.step, s.Lag)]
        pairs += [(resident.fragment.term, other.term) for other in [resident.variable, *timed] if other.timed]
    links, clocks = Links(both_ways(pairs)), dict[str, Clock]()
    for fragment in theory.fragments:
        if fragment.term not in clocks:
            group, clock, before = links.reach(fragment.term), Clock(), len(faults.errors)
            clocks |= dict.fromkeys(group, clock)
            theories = sorted({whole for other in theory.fragments if other.term in group for whole in other.theories})
            with faults.collect():
                clock.step = _agreed("stepDuration", theories, library, parse_duration)
                clock.start = _agreed("start", theories, library, parse_time)
            if len(faults.errors) > before:
                clock.step = 1.0  # so that `dt` and timestamps do not report the same fault again
        fragment.clock = clocks[fragment.term]
        for resident in fragment.residents:
            if resident.variable.timed or resident.variable.clock.step is None:
                resident.variable.clock = fragment.clock
            for node in resident.nodes if fragment.clock.step is None else ():
                if node == s.Keyword(0, "dt"):
                    faults.add(resident.source.error(node.at, "dt needs a mebn:stepDuration on this MFrag's theory"))
                    resident.variable.is_broken = True


def _agreed(setting: str, theories: list[str], library: Library, parse: Callable[[str], float]) -> float | None:
    values: dict[float, str] = {}
    for theory in theories:
        if stated := _in_force(setting, theory, library):
            text, place = plain(stated[0]), stated[1].name
            try:
                values.setdefault(parse(text), f"{plain(theory)} has {text} ({place})")
            except InputError as error:
                raise ModelError(f"{place}: the mebn:{setting} of {plain(theory)}: {error}") from None
    if len(values) > 1:
        raise ModelError(f"theories linked through t must agree on mebn:{setting}, but {listing(values.values())}")
    return next(iter(values), None)


def _in_force(setting: str, theory: str, library: Library) -> tuple[str, Document] | None:
    """A theory's own setting, unless an ontology that imports it states one for a theory of its own."""
    own = library.setting(setting, theory)
    home = own[1] if own else library.stated_in.get((theory, iri("rdf:type"), iri("mebn:MTheory")))
    others = [pair for (name, _), pairs in library.settings.items() if name == setting for pair in pairs]
    importers = [(value, document) for value, document in others if home and document.replaces(home)]
    return winner(importers, f"mebn:{setting} that replaces that of {plain(theory)}") or own
