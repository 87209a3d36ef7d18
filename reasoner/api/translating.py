"""Loading UnBBayes' files: a library that holds a PR-OWL theory gives way to one that holds its translation."""

from dataclasses import dataclass, field
from pathlib import Path

from reasoner.graph.documents import Document, Library
from reasoner.graph.entailment import Entailment
from reasoner.graph.store import Graph
from reasoner.graph.terms import PREFIXES, plain
from reasoner.graph.vocabulary import Vocabulary
from reasoner.language.prowl.assertions import read_assertions
from reasoner.language.prowl.dialects import UPPER, Version1, Version2
from reasoner.language.prowl.mtheory import MTheory
from reasoner.language.prowl.orders import complete_orders
from reasoner.language.prowl.sidefiles import Layout, read_findings, read_layout
from reasoner.model.errors import Faults, InputError, ModelError, listing

_CLASSES = [f"<{UPPER}{version}.owl#MTheory>" for version in ("", "2", "2rl")]
_TRANSLATED = ", translated"


@dataclass
class UnBBayesFiles:
    """Collects the side files of one load. `notes` are for every load, and `check` adds to them."""

    faults: Faults
    is_checking: bool
    notes: list[str] = field(default_factory=list)
    _layouts: list[Layout] = field(default_factory=list)
    _findings: list[Path] = field(default_factory=list)

    def read(self, path: Path, library: Library) -> None:
        """Read any file but a table. A `.ubf` stands for the ontology that it names."""
        if path.suffix.lower() == ".plm":
            self._findings.append(path)
        elif path.suffix.lower() == ".ubf":
            self._layouts.append(read_layout(path))
            library.read(self._layouts[-1].ontology)
        else:
            library.read(path)

    def translated(self, library: Library) -> Library:
        """The same library, unless it holds a PR-OWL theory."""
        roots = {root: kind for kind in _CLASSES for root in library.graph.matches(f"?x a {kind}")}
        if len(roots) > 1:
            raise ModelError(f"there are several PR-OWL theories, {listing(map(plain, roots))}. Load one at a time")
        if not roots:
            for path in [] if self.faults.errors else [*(layout.ontology for layout in self._layouts), *self._findings]:
                raise InputError(f"{path}: there is no PR-OWL theory among the files. Give its .ubf or .owl file too")
            return library
        from reasoner.language.prowl.translation import Writer

        theory = self._theory(library, *roots.popitem())
        translation = Writer(theory).translation()
        self.notes += theory.notes + translation.remarks * self.is_checking
        if self.is_checking:
            self.faults.errors += map(ModelError, translation.refusals.values())
        elif translation.refusals:
            cause = f"{listing(translation.refusals)} cannot be translated, so whatever needs them is refused"
            self.notes.append(f"{theory.source}: {cause}. `reasoner check` says why")

        result = Library(Graph(), self.faults)
        result.read_text(theory.source + _TRANSLATED, translation.turtle)
        for document in filter(_is_in_our_language, library.documents):
            result.read(document.path or Path(document.name))
        result.resolve_imports()
        if self.is_checking:  # each is reported once, above, and not again by all that needs it
            result.graph.update("DELETE WHERE { ?node mebn:refusal ?cause }")
        result.graph.prefixes = library.graph.prefixes | result.graph.prefixes
        read = [*(d.path for d in library.documents), *(layout.path for layout in self._layouts), *self._findings]
        kept = {document.path for document in result.documents}
        result.documents += [Document(str(path), path) for path in read if path not in kept]
        return result

    def _theory(self, library: Library, root: str, kind: str) -> MTheory:
        holder = next(
            (d for d in library.documents if "hasMFrag" in d.text and plain(root) in d.text), library.documents[0]
        )
        vocabulary = Vocabulary(library.graph)
        if kind == _CLASSES[0]:
            theory = Version1(vocabulary, root, holder.name).read()
        else:
            # UnBBayes saves ontologies that are not quite consistent, and reads them all the same.
            Entailment(vocabulary, library, (), [], Faults())
            theory = (dialect := Version2(vocabulary, root, holder.name)).read()
            read_assertions(dialect, theory, self.faults)
        if not self._layouts and holder.path and (beside := holder.path.with_suffix(".ubf")).is_file():
            self._layouts.append(read_layout(beside))
        for layout in self._layouts:
            layout.arrange(theory)
        read_findings(self._findings, theory, self.faults)
        complete_orders(theory, bool(self._layouts))
        return theory


def translation_in(library: Library) -> str | None:
    first = library.documents[0]
    return first.text if first.path is None and first.name.endswith(_TRANSLATED) else None


def _is_in_our_language(document: Document) -> bool:
    """Such as an MFrag that overrides a translated one, or a file of observations."""
    return bool(document.path) and any(PREFIXES[prefix] in document.text for prefix in ("mebn", "sosa"))
