"""Loading UnBBayes' files: a library that holds a PR-OWL theory gives way to one that holds its translation."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from reasoner.graph.documents import Document, Library
from reasoner.graph.entailment import Entailment
from reasoner.graph.store import Graph
from reasoner.graph.terms import PREFIXES, plain
from reasoner.graph.vocabulary import Vocabulary
from reasoner.grounding.findings import Findings
from reasoner.grounding.known import unproved
from reasoner.language.prowl.assertions import read_assertions
from reasoner.language.prowl.dialects import UPPER, Version1, Version2
from reasoner.language.prowl.mtheory import MTheory
from reasoner.language.prowl.orders import complete_orders
from reasoner.language.prowl.sidefiles import Layout, read_findings, read_layout
from reasoner.model.errors import Faults, InputError, ModelError, listing

_CLASSES = [f"<{UPPER}{version}.owl#MTheory>" for version in ("", "2", "2rl")]
_HAS_MFRAG = [kind.replace("#MTheory", "#hasMFrag") for kind in _CLASSES]
_TRANSLATED = ", translated"


class _Original(Document):
    """A file that is in a library only as part of a translation."""


@dataclass
class UnBBayesFiles:
    """Collects the side files of one load."""

    faults: Faults
    is_checking: bool
    _notes: list[str] = field(default_factory=list)
    _layouts: list[Layout] = field(default_factory=list)
    _findings: list[Path] = field(default_factory=list)

    def read(self, path: Path, library: Library) -> None:
        """Read any file but a table. A `.ubf` stands for the ontology that it names."""
        if path.suffix.lower() == ".plm":
            self._findings.append(path)
        elif path.suffix.lower() == ".ubf":
            self._layouts.append(layout := read_layout(path))
            library.read(layout.ontology)
            if (namesake := path.with_suffix(".owl")).is_file() and not namesake.samefile(layout.ontology):
                self._notes.append(f"{path}: its PrOwl line names {layout.ontology.name}, and not {namesake.name}")
        else:
            library.read(path)

    def translated(self, library: Library) -> Library:
        """The same library, unless it holds a PR-OWL theory."""
        roots = {root: kind for kind in _CLASSES for root in library.graph.matches(f"?x a {kind}")}
        in_use = library.graph.matches(f"?x {'|'.join(_HAS_MFRAG)} ?part")  # the editor leaves old individuals behind
        roots = {root: kind for root, kind in roots.items() if root in in_use} or roots
        if len(roots) > 1:
            raise ModelError(f"there are several PR-OWL theories, {listing(map(plain, roots))}. Load one at a time")
        if not roots:
            for path in [] if self.faults.errors else [*(layout.ontology for layout in self._layouts), *self._findings]:
                raise InputError(f"{path}: there is no PR-OWL theory among the files. Give its .ubf or .owl file too")
            return library
        from reasoner.language.prowl.translation import Writer

        root, kind = roots.popitem()
        holder = _holder(library, root)
        theory = self._theory(library, holder, root, kind)
        translation = Writer(theory).translation()
        self._notes += theory.notes
        if self.is_checking:
            self._notes += translation.remarks
            self.faults.errors += map(ModelError, translation.refusals.values())
        elif translation.refusals:
            names, first = listing(translation.refusals), next(iter(translation.refusals.values()))
            self._notes.append(f"whatever needs {names} is refused, and `reasoner check` lists each cause. {first}")

        result = Library(Graph(), self.faults)
        result.read_text(theory.source + _TRANSLATED, translation.turtle)
        for path in _companions(library, holder, kind):
            result.read(path)
        result.resolve_imports()
        if self.is_checking:  # each is reported once, above, and not again by all that needs it
            result.graph.update("DELETE WHERE { ?node mebn:refusal ?cause }")
        result.graph.prefixes = library.graph.prefixes | result.graph.prefixes
        read = [*(d.path for d in library.documents), *(layout.path for layout in self._layouts), *self._findings]
        kept = {document.path for document in result.documents}
        result.documents += [_Original(str(path), path) for path in read if path not in kept]
        return result

    def notes(self, findings: Findings) -> list[str]:
        return self._notes + (list(unproved(findings)) if not self.faults.errors else [])

    def _theory(self, library: Library, holder: Document, root: str, kind: str) -> MTheory:
        vocabulary = Vocabulary(library.graph)
        if kind == _CLASSES[0]:
            theory = Version1(vocabulary, root, holder.name).read()
        else:
            # What UnBBayes saves breaks the axioms of its own upper ontology, which a user may have loaded too.
            has_upper = any(library.graph.matches(f"{link} rdfs:domain ?x") for link in _HAS_MFRAG)
            entailment = Entailment(vocabulary, library, (), [], Faults() if has_upper else self.faults)
            if not has_upper:
                self._notes += entailment.uncovered() if self.is_checking else entailment.warning()
            theory = (dialect := Version2(vocabulary, root, holder.name)).read()
            read_assertions(dialect, theory, self.faults)
        if not self._layouts and holder.path:
            beside = (holder.path.with_suffix(ending) for ending in (".ubf", ".UBF"))
            self._layouts += [read_layout(path) for path in beside if path.is_file()][:1]
        for layout in self._layouts:
            layout.arrange(theory)
        read_findings(self._findings, theory, self.faults)
        complete_orders(theory, bool(self._layouts))
        return theory


def translation_in(library: Library) -> str | None:
    first = library.documents[0]
    return first.text if first.path is None and first.name.endswith(_TRANSLATED) else None


def beside_translation(library: Library) -> list[Path]:
    """The ontologies that were loaded with a translation, and are no part of it."""
    own = library.documents[0].closure()
    return [one.path for one in library.documents if one.path and one not in own and not isinstance(one, _Original)]


def _holder(library: Library, root: str) -> Document:
    """The document with the theory. An rdflib graph has no text to search."""
    holders = (one for one in library.documents if "hasMFrag" in one.text and plain(root) in one.text)
    return next(holders, None) or min(library.documents, key=lambda one: one.path is not None)


def _companions(library: Library, holder: Document, kind: str) -> Iterator[Path]:
    """The documents to load beside the translation, such as overriding MFrags. PR-OWL 2 has read plain assertions."""
    own = holder.closure()
    for document in (document for document in library.documents if document not in own):
        is_ours = any(PREFIXES[prefix] in document.text for prefix in ("mebn", "sosa"))
        is_apart = holder not in document.closure()
        if not document.path or (is_ours and not is_apart):
            cause = "Export the theory with `reasoner export`, and load this with the translation"
            raise InputError(f"{document.name} cannot be loaded with a PR-OWL theory. {cause}")
        if is_ours or (is_apart and kind == _CLASSES[0]):
            yield document.path
