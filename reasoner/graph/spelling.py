"""Names in the data that no ontology declares. RDF allows any, so a typing slip would silently lose a fact."""

from collections.abc import Iterator
from difflib import get_close_matches

from reasoner.graph.documents import Library
from reasoner.graph.terms import MEBN, is_built_in, is_iri, namespace, plain
from reasoner.graph.vocabulary import Vocabulary
from reasoner.model.errors import Faults, ModelError, suggest

_NEARLY = 0.82


def check_spelling(vocabulary: Vocabulary, library: Library, faults: Faults) -> Iterator[str]:
    """A name that is nearly a declared one in its namespace is a fault. Yields notes on names in a wrong namespace."""
    graph = vocabulary.graph
    for kind, declared, pattern in (
        ("property", vocabulary.declared_properties, "?s ?x ?o"),
        ("class", vocabulary.declared_classes, "?s a ?x"),
    ):
        for term in graph.matches(pattern):
            if term in declared or not is_iri(term) or is_built_in(term):
                continue
            name, home = plain(term), namespace(term)
            beside = {plain(other).casefold(): plain(other) for other in declared if namespace(other) == home}
            near = get_close_matches(name.casefold(), beside, 1, _NEARLY)
            if home == MEBN:
                hint = suggest(name, beside.values())
                faults.add(ModelError(f"{library.locate(name)}mebn:{name} is not a {kind} of the model language{hint}"))
            elif near and not graph.has(f"{term} ?p ?o"):
                cause = f"{name} is not a declared {kind}; did you mean {beside[near[0]]}? If not, declare it"
                faults.add(ModelError(library.locate(name) + cause))
            elif twins := [other for other in sorted(declared) if plain(other) == name and namespace(other) != MEBN]:
                yield f"{library.locate(name)}{term} is not declared, and has no effect. Did you mean {twins[0]}?"
