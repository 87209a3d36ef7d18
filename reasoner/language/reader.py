"""Reading a theory from a graph's annotations.

It takes two passes. The heads say which properties are random, which entailment must know; the bodies can be read
only after entailment, which gives the states.
"""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from reasoner.graph.documents import Library
from reasoner.graph.readings import Signature
from reasoner.graph.terms import MEBN, iri, is_iri, is_literal, namespace, plain
from reasoner.graph.vocabulary import Links, UnknownName, Vocabulary
from reasoner.language import syntax as s
from reasoner.language.clocks import TIME_SETTINGS, set_clocks
from reasoner.language.context import Context, read_context, split_prefixes
from reasoner.language.formulas import FormulaResolver, entities_and_step, find_property, in_order, measured
from reasoner.language.grammar import parse_formula, parse_head, parse_resident
from reasoner.language.known import PR_OWL
from reasoner.language.resolve import Resolver
from reasoner.language.source import Source
from reasoner.language.states import BOOLEAN, States, states_of_bands, states_of_range
from reasoner.language.theory import Formula, Fragment, Resident, Theory, Variable, is_lagged
from reasoner.model.errors import Faults, ModelError, ReasonerError, listing, suggest

_COMBINERS = ("last", "mean", "min", "max")


@dataclass
class _Draft:
    """An MFrag of which only the heads are read."""

    term: str
    context: Source
    prefixes: dict[str, str]
    residents: list[tuple[Source, str | None]]
    formulas: list[tuple[Source, s.Definition, str]] = field(default_factory=list)


class TheoryReader:
    def __init__(self, vocabulary: Vocabulary, library: Library, faults: Faults) -> None:
        self._vocabulary, self._library, self._graph, self._faults = vocabulary, library, vocabulary.graph, faults
        self.signatures: dict[str, Signature] = {}
        self._first_source: dict[str, Source] = {}
        self._declared = self._graph.matches("?x a mebn:MFrag")
        annotated = self._graph.matches("?x mebn:resident|mebn:context|mebn:derived ?text")
        self._drafts = [self._draft(term) for term in sorted({*self._declared, *annotated}) if self._is_named(term)]
        for draft in self._drafts:
            for source in self._sources(draft.term, "derived"):
                with faults.collect():
                    self._draft_formula(draft, source)

    @property
    def not_facts(self) -> set[str]:
        """The properties whose triples are findings."""
        return {name for name, signature in self.signatures.items() if not signature.may_be_fact}

    def _fault(self, subject: str, cause: str) -> None:
        documents = (document.name for triple, document in self._library.stated_in.items() if triple[0] == subject)
        self._faults.add(ModelError(f"{next(documents, 'the graph')}: MFrag {plain(subject)}: {cause}"))

    def _is_named(self, term: str) -> bool:
        if not is_iri(term):
            self._fault(term, "an MFrag needs an IRI, which gives ':' its meaning")
        return is_iri(term)

    def _sources(self, fragment: str, role: str) -> list[Source]:
        texts = self._graph.matches(f"{fragment} mebn:{role} ?x")
        if not all(map(is_literal, texts)):
            self._fault(fragment, f"its mebn:{role} must be text")
        stated_in = self._library.stated_in
        return [
            Source(plain(text), role, plain(fragment), stated_in.get((fragment, iri(f"mebn:{role}"), text)))
            for text in filter(is_literal, texts)
        ]

    def _draft(self, term: str) -> _Draft:
        contexts, residents = self._sources(term, "context"), self._sources(term, "resident")
        if term not in self._declared:
            self._fault(term, "it has a context, a resident or a formula, but is not declared a mebn:MFrag")
        if len(contexts) > 1:
            self._fault(term, f"it has {len(contexts)} contexts, and may have only one")
        context = contexts[0] if contexts else Source("", "context", plain(term), None)
        draft = _Draft(term, context, split_prefixes(context.text, namespace(term))[0], [])
        for source in residents:
            with self._faults.collect():
                head = parse_head(source, frozenset(draft.prefixes))
                source, name = replace(source, role=f"resident {head.name}"), None
                with self._faults.collect():
                    name = self._declare(head, source, draft)
                draft.residents.append((source, name))
        return draft

    def _declare(self, head: s.Call, source: Source, draft: _Draft) -> str:
        try:
            name = self._vocabulary.properties.find(head.name, draft.prefixes, draft.prefixes[""])
        except UnknownName as error:
            raise source.error(head.at, str(error).replace("not a known", "not a declared")) from None
        arity = sum(isinstance(argument, s.Var) for argument in head.arguments)
        is_relation = arity == 2 and name in self._vocabulary.object_properties
        is_relation &= not self._graph.has(f"{name} mebn:states ?class")
        signature = Signature(arity, len(head.arguments) > arity, is_relation)
        first = self._first_source.setdefault(name, source)
        if self.signatures.setdefault(name, signature) != signature:
            raise source.error(head.at, f"MFrag {first.fragment} gives {head.name} other arguments")
        if any(name == other for _, other in draft.residents):
            raise source.error(head.at, f"this MFrag defines {head.name} twice")
        return name

    def _draft_formula(self, draft: _Draft, source: Source) -> None:
        """What a formula computes or reads is an input, unless a resident defines it."""
        parsed = parse_formula(source, frozenset(draft.prefixes))
        source, names = replace(source, role=f"derived {parsed.head.name}"), []
        for call in (parsed.head, *measured(parsed.main)):
            name, (entities, step) = (
                find_property(call, source, draft.prefixes, self._vocabulary),
                entities_and_step(call),
            )
            known = self.signatures.get(name) or Signature(len(entities), step is not None, False, is_input=True)
            if known.is_input and name in self._vocabulary.object_properties:
                raise source.error(call.at, f"{call.name} is an object property, and a formula works with numbers")
            first, self.signatures[name] = self._first_source.setdefault(name, source), known
            if known[:2] != (len(entities), step is not None):
                raise source.error(call.at, f"MFrag {first.fragment} gives {call.name} other arguments")
            names.append(name)
        draft.formulas.append((source, parsed, names[0]))

    def read(self) -> Theory:
        """The theory. If there are faults, it holds only the residents that have none."""
        self._check_annotations()
        self._check_settings()
        variables: dict[str, Variable | None] = dict.fromkeys(
            name for name, signature in self.signatures.items() if not signature.is_input
        )
        for name in variables:
            with self._faults.collect():
                variables[name] = variable = self._variable(name)
                self.signatures[name] = self.signatures[name]._replace(states=variable.states.names)
        overrides = Links(self._graph.pairs("mebn:overrides"))
        fragments = [self._fragment(draft, variables, overrides) for draft in self._drafts]
        theory = Theory({name: found for name, found in variables.items() if found}, list(filter(None, fragments)))
        theory.ignores_case = bool(self._graph.matches(f"?x a mebn:MTheory ; rdfs:seeAlso {PR_OWL}"))
        self._read_formulas(theory, fragments)
        set_clocks(theory, self._library, self._faults)
        self._check_cycles(theory)
        self._check_known(theory)
        self._publish(theory)
        return theory

    def _read_formulas(self, theory: Theory, fragments: list[Fragment | None]) -> None:
        for name, signature in self.signatures.items():
            with self._faults.collect():
                if signature.is_input:
                    states, unit = States((), False), self._library.unit_of(name)
                    theory.inputs[name] = Variable(name, signature.arity, signature.timed, states, unit, is_input=True)
        formulas, variables = [], theory.observable
        for draft, fragment in zip(self._drafts, fragments, strict=True):
            for source, parsed, name in draft.formulas:
                with self._faults.collect():
                    if fragment and (variable := variables.get(name)):
                        resolver = FormulaResolver(variable, source, fragment.context, variables, self._vocabulary)
                        head = tuple(part.name for part in parsed.head.arguments if isinstance(part, s.Var))
                        formulas.append(Formula(variable, fragment, source, head, resolver.definition(parsed)))
        theory.formulas = in_order(formulas, self._faults)

    def _variable(self, name: str) -> Variable:
        signature, library = self.signatures[name], self._library
        bands, unit, combine = (library.setting(setting, name) for setting in ("bands", "unit", "combine"))
        if signature.is_relation:
            states = BOOLEAN
        elif bands:
            try:
                states = states_of_bands(plain(bands[0]), self._vocabulary, namespace(name))
            except ReasonerError as error:
                raise ModelError(f"{bands[1].name}: the mebn:bands of {plain(name)}: {error}") from None
            if unit and len({value for value, _ in library.settings["unit", name]}) > 1 and unit[1].replaces(bands[1]):
                raise ModelError(
                    f"{unit[1].name}: it changes the mebn:unit of {plain(name)}, so it must restate the bands"
                )
        else:
            try:
                states = states_of_range(name, self._vocabulary)
            except ModelError as error:
                raise self._first_source[name].error(0, str(error)) from None
        variable = Variable(name, signature.arity, signature.timed, states, library.unit_of(name))
        variable.refusal = " ".join(map(plain, self._graph.matches(f"{name} mebn:refusal ?x")))
        for edge in states.bands.edges if states.bands else ():
            if isinstance(edge, str):
                if edge in self.not_facts or not signature.arity:
                    cause = f"the edge {plain(edge)} must be a fact of the first entity of {plain(name)}"
                    raise ModelError(f"{bands and bands[1].name}: {cause}")
                variable.edge_units[edge] = library.unit_of(edge)
        if combine:
            variable.combine, place = plain(combine[0]), f"{combine[1].name}: the mebn:combine of {plain(name)}"
            if variable.combine not in _COMBINERS:
                raise ModelError(f"{place} is '{variable.combine}', but must be {listing(_COMBINERS, 'or')}")
            if not {"last": True, "mean": states.bands}.get(variable.combine, states.is_ordered):
                raise ModelError(
                    f"{place} is {variable.combine}, which needs bands" + " or ranks" * (variable.combine != "mean")
                )
        return variable

    def _fragment(self, draft: _Draft, variables: dict[str, Variable | None], overrides: Links[str]) -> Fragment | None:
        faults, before = self._faults, len(self._faults.errors)
        context: Context | None = None
        with faults.collect():
            context = read_context(draft.context, draft.prefixes[""], self._vocabulary, self.not_facts, faults)
        beaten = overrides.reach(*overrides[draft.term])
        if draft.term in beaten:
            self._fault(draft.term, f"mebn:overrides goes in a circle, among {listing(sorted(map(plain, beaten)))}")
        theories = self._graph.matches(f"{draft.term} mebn:partOf ?x")
        fragment = Fragment(draft.term, context, theories, beaten) if context else None
        is_sound = len(faults.errors) == before
        for source, name in draft.residents:
            variable, before = variables.get(name or ""), len(faults.errors)
            with faults.collect():
                parsed = parse_resident(source, frozenset(draft.prefixes))
                if variable:
                    resolver = Resolver(variable, source, context, draft.prefixes, variables, self._vocabulary, faults)
                    bodies = resolver.definition(parsed)
                    head = tuple(part.name for part in parsed.head.arguments if isinstance(part, s.Var))
                    if fragment and is_sound and len(faults.errors) == before and resolver.is_whole:
                        fragment.residents.append(Resident(variable, fragment, source, head, *bodies))
                        variable.residents.append(fragment.residents[-1])
                        continue
            if variable:
                variable.is_broken = True
        if not draft.residents and is_sound and not self._graph.has(f"{draft.term} mebn:resident|mebn:derived ?text"):
            self._fault(draft.term, "it has no mebn:resident")
        return fragment

    def _check_annotations(self) -> None:
        graph = self._graph
        theories = graph.matches("?x a mebn:MTheory")
        for link, kind, known in (("partOf", "MTheory", theories), ("overrides", "MFrag", self._declared)):
            for subject, target in graph.pairs(f"mebn:{link}"):
                if target not in known:
                    hint = _hint(target, known)
                    self._fault(subject, f"its mebn:{link}, {plain(target)}, is not a declared mebn:{kind}{hint}")
        for kind, numbers in (("rank", self._vocabulary.ranks), ("value", self._vocabulary.values)):
            for state in graph.matches(f"?x mebn:{kind} ?a, ?b FILTER (?a != ?b)") + [
                k for k, n in numbers.items() if n != n
            ]:
                self._faults.add(ModelError(f"the mebn:{kind} of {plain(state)} must be one number"))

    def _check_settings(self) -> None:
        """A setting on the wrong subject would have no effect."""
        graph, properties = self._graph, self._vocabulary.declared_properties
        wholes = set(graph.matches("{ ?x a mebn:MTheory } UNION { ?x a owl:Ontology }"))
        strays = [
            (setting, subject, stated[0][1])
            for (setting, subject), stated in self._library.settings.items()
            if stated and subject not in (wholes if setting in TIME_SETTINGS else properties)
        ]
        results = "{ ?x sosa:observedProperty ?p } UNION { ?o sosa:hasResult ?x }"
        measured = set(graph.matches(results)) if strays else set()
        strays = [stray for stray in strays if stray[0] != "unit" or stray[1] not in measured]
        for setting, subject, document in strays[: Faults.SHOWN]:
            is_time = setting in TIME_SETTINGS
            kind = "a mebn:MTheory or an owl:Ontology" if is_time else "a declared property"
            kind += ", an observation or its result" * (setting == "unit")
            place = self._library.locate(subject, iri(f"mebn:{setting}")) or f"{document.name}: "
            hint = _hint(subject, wholes if is_time else properties)
            self._faults.add(ModelError(f"{place}{plain(subject)} has mebn:{setting}, but is not {kind}{hint}"))

    def _check_known(self, theory: Theory) -> None:
        """Findings may choose a node's MFrag, but not whether it exists, nor anything that is grounded only once."""
        has_time = theory.formulas or any(variable.timed for variable in theory.variables.values())
        for fragment in theory.fragments:
            for pattern in fragment.context.known:
                variable, state, cause = theory.variables.get(pattern.variable), "".join(pattern.arguments[-1:]), ""
                if has_time:
                    cause = "mebn:known cannot be used in a model that has variables with t, or derived readings"
                elif not fragment.overrides:
                    cause = "an MFrag with mebn:known must override another, which applies while nothing is known"
                elif variable and len(pattern.arguments) != variable.arity + 1:
                    cause = f"{variable.name} is written {variable.usage}, so list its entities and then its state"
                elif variable and not state.startswith("?") and state not in variable.states.terms:
                    cause = variable.states.lacks(state, variable.name)
                if cause:
                    self._faults.add(fragment.context.source.error(pattern.start, cause))

    def _check_cycles(self, theory: Theory) -> None:
        """Find what persists, and the cycles that no facts could avoid. Grounding finds the others."""
        feeds = Links((p.variable, r.variable) for r in theory.residents for p in r.parents)
        certain: dict[Variable, list[Variable]] = {}
        for resident in theory.residents:
            variable = resident.variable
            for parent in filter(is_lagged, resident.parents):
                variable.persists |= parent.variable in feeds.reach(variable)
            own = (
                tuple(s.Var(0, name) for name in resident.head),
                s.Lag(0, s.Number(0, 0.0)) if variable.timed else None,
            )
            if len(variable.residents) == 1 and not variable.is_broken:
                parents = (node for node in resident.main.walk() if isinstance(node, s.Random))
                certain[variable] = [parent.variable for parent in parents if (parent.entities, parent.step) == own]
        try:
            TopologicalSorter(certain).prepare()
        except CycleError as error:
            cycle = error.args[1]
            resident = cycle[1].residents[0]
            at = next(parent.at for parent in resident.parents if parent.variable is cycle[0])
            self._faults.add(resident.source.error(at, f"there is a cycle: {' → '.join(v.name for v in cycle)}"))
            for variable in cycle:
                variable.is_broken = True

    def _publish(self, theory: Theory) -> None:
        """Put the winning settings and the parent links in the graph, for SPARQL."""
        triples = []
        for setting, subject in list(self._library.settings):
            with self._faults.collect():
                if is_iri(subject) and (stated := self._library.setting(setting, subject)):
                    triples.append((subject, f"<{MEBN}{setting}>", stated[0]))
        for resident in theory.residents:
            fragment, child = resident.fragment, resident.variable.term
            triples.append((fragment.term, iri("mebn:defines"), child))
            for parent in resident.parents:
                triples.append((child, iri("mebn:hasParent"), parent.variable.term))
                if is_lagged(parent):
                    triples.append((child, iri("mebn:hasEarlierParent"), parent.variable.term))
                if all(other.variable is not parent.variable for other in fragment.residents):
                    triples.append((fragment.term, iri("mebn:hasInput"), parent.variable.term))
        self._graph.add(triples)


def _hint(term: str, known: Collection[str]) -> str:
    twins = sorted(other for other in known if plain(other) == plain(term))
    return f"; did you mean {twins[0]}?" if twins else suggest(plain(term), map(plain, known))
