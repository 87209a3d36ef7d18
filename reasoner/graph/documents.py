"""Reading RDF documents and their imports, from this machine only."""

import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

import pyoxigraph as ox

from reasoner.graph.package import shipped as shipped
from reasoner.graph.store import Graph
from reasoner.graph.syntaxes import declared_prefixes, syntax_message, syntax_of, vet_document
from reasoner.graph.terms import MEBN, PREFIXES, iri, is_iri, namespace, plain
from reasoner.graph.terms import SHIPPED_BASE as SHIPPED_BASE
from reasoner.graph.vocabulary import reach
from reasoner.model.errors import Faults, InputError, ModelError, listing, suggest
from reasoner.model.files import read_bytes

if TYPE_CHECKING:
    import rdflib

CATALOG = "catalog-v001.xml"
SETTINGS = ("bands", "unit", "combine", "stepDuration", "start")
"""The annotations that an importing ontology may replace."""

_SUFFIXES = {".ttl", ".owl", ".rdf", ".xml", ".nt", ".jsonld", ".json", ".n3"}
_BOM = b"\xef\xbb\xbf"


@dataclass(eq=False)
class Document:
    name: str
    path: Path | None
    imports: list["Document"] = field(default_factory=list)
    prefixes: dict[str, str] = field(default_factory=dict)
    is_turtle: bool = True

    @property
    def is_shipped(self) -> bool:
        return self.path in shipped().values()

    @cached_property
    def text(self) -> str:
        """The file again, read only to say where a fault is."""
        with suppress(OSError, UnicodeDecodeError):
            if self.path and self.path.is_file():
                return self.path.read_bytes().decode("utf-8-sig")
        return ""

    def spelling(self, term: str) -> str:
        """A pattern for the ways in which this document can write a term."""
        home = namespace(term)
        if not is_iri(term) or not (self.is_turtle or _key(home) in self.text):
            return "(?!)"
        own = (rf"(?<![\w-]){re.escape(prefix)}:" for prefix, address in self.prefixes.items() if address == home)
        openings = "|".join([re.escape(home), "<#?", *own]) if self.is_turtle else '[:#/;<"]'
        return rf"(?:{openings}){re.escape(term[len(home) + 1 : -1])}(?![\w-])"

    def replaces(self, other: "Document") -> bool:
        """Whether this document's settings win over the other's."""
        if other.is_shipped and not self.is_shipped:
            return True
        return other in self.closure() and self not in other.closure()

    def closure(self) -> set["Document"]:
        return reach([self], lambda document: document.imports)


class Library:
    """Loads documents into a graph, and remembers which one stated what."""

    def __init__(self, graph: Graph, faults: Faults) -> None:
        self.graph, self._faults = graph, faults
        self.documents: list[Document] = []
        self.stated_in: dict[tuple[str, ...], Document] = {}
        self.settings: dict[tuple[str, str], list[tuple[str, Document]]] = defaultdict(list)
        self._ontologies: dict[str, Document] = {}
        self._wanted: list[tuple[Document, str]] = []

    def read(self, path: Path) -> Document:
        where = path.resolve()
        where = next((own for own in shipped().values() if own.resolve() == where), where)
        if known := next((document for document in self.documents if document.path == where), None):
            return known
        document = Document(path.name if where in shipped().values() else str(path), where)
        self._load(document, read_bytes(path).removeprefix(_BOM))
        return document

    def read_rdflib(self, graph: "rdflib.Graph") -> None:
        try:
            data = graph.serialize(format="nt", encoding="utf-8")
        except Exception as error:  # rdflib raises the bare class for an invalid IRI
            raise InputError(f"the rdflib graph: {error}") from None
        prefixes = {prefix: str(address) for prefix, address in graph.namespaces()}
        usable = {prefix: address for prefix, address in prefixes.items() if _is_prefix(prefix, address)}
        self._load(Document("the rdflib graph", None, prefixes=usable), data)

    def resolve_imports(self) -> None:
        """Load what the documents import, and the model language's own vocabulary."""
        while self._wanted:
            importer, address = self._wanted.pop(0)
            with self._faults.collect():
                imported = self._ontologies.get(_key(address)) or self.read(_locate(address, importer))
                importer.imports.append(imported)
        if _key(MEBN) not in self._ontologies:
            self.read(shipped()["mebn"])
        if len(homes := self.homes()) == 1:
            self.graph.prefixes[""] = homes.pop()

    def homes(self) -> set[str]:
        """What `:` could mean outside the files. A document with MFrags decides, an importer first."""
        own = [document for document in self.documents if "" in document.prefixes and not document.is_shipped]
        holders = {document for triple, document in self.stated_in.items() if triple[2] == iri("mebn:MFrag")} & {*own}
        first = [document for document in holders if not any(other.replaces(document) for other in holders)]
        return {document.prefixes[""] for document in first or own}

    def setting(self, name: str, subject: str) -> tuple[str, Document] | None:
        """The value of a setting that no other document replaces, and where it is stated."""
        return winner(self.settings.get((name, subject), []), f"mebn:{name} of {plain(subject)}")

    def unit_of(self, subject: str) -> str:
        stated = self.setting("unit", subject)
        return plain(stated[0]) if stated else ""

    def locate(self, *terms: str) -> str:
        """The start of a message: the user's file and line where these terms first follow each other."""
        for document in self.documents:
            statement = r"(?:(?!\.\s*\n).){0,2000}?".join(map(document.spelling, terms))
            if not document.is_shipped and (found := re.search(statement, document.text, re.DOTALL)):
                return f"{document.name}, line {document.text.count(chr(10), 0, found.end()) + 1}: "
        return ""

    def _load(self, document: Document, data: bytes) -> None:
        syntax, base = syntax_of(document.name, data), document.path.as_uri() if document.path else None
        vet_document(document.name, data, syntax)
        parser = ox.parse(data, syntax, base_iri=base, rename_blank_nodes=True)
        try:
            self.graph.store.load(data, syntax, base_iri=base)
        except (SyntaxError, ValueError):
            self._load_what_parses(document, parser)
        else:
            list(islice(parser, 100))
        document.is_turtle = syntax == ox.RdfFormat.TURTLE
        # The parser knows only the prefixes that it has passed, and a large file is not worth parsing twice.
        late = {p: address for p, address in declared_prefixes(data) if document.is_turtle and _is_prefix(p, address)}
        document.prefixes |= late | parser.prefixes
        for prefix in filter(None, document.prefixes):
            self.graph.prefixes.setdefault(prefix, document.prefixes[prefix])
        if list(self.graph.store.named_graphs()):  # JSON-LD can name its graph
            self.graph.update("INSERT { ?s ?p ?o } WHERE { GRAPH ?g { ?s ?p ?o } } ; DROP NAMED")
        self.documents.append(document)

        watched = "mebn:resident mebn:context mebn:derived mebn:partOf mebn:overrides owl:imports owl:versionIRI"
        for triple in self.graph.rows(
            f"SELECT ?s ?p ?o {{ {{ VALUES ?p {{ {watched} }} ?s ?p ?o }} UNION "
            "{ VALUES (?p ?o) { (rdf:type owl:Ontology) (rdf:type mebn:MTheory) (rdf:type mebn:MFrag) } ?s ?p ?o } }"
        ):
            if triple not in self.stated_in:
                self.stated_in[triple] = document
                subject, predicate, value = (term[1:-1] for term in triple)
                if predicate.endswith("#imports"):
                    self._wanted.append((document, value))
                elif predicate.endswith("#versionIRI") or value == PREFIXES["owl"] + "Ontology":
                    self._ontologies.setdefault(_key(value if predicate.endswith("IRI") else subject), document)
        # Settings leave the store until it is known which of them win.
        for setting in SETTINGS:
            for subject, value in self.graph.pairs(f"mebn:{setting}"):
                self.settings[setting, subject].append((value, document))
            self.graph.update(f"DELETE WHERE {{ ?s mebn:{setting} ?o }}")

    def _load_what_parses(self, document: Document, parser: ox.QuadParser) -> None:
        """Report the syntax errors, and keep the rest so that later checks can speak too."""
        lines: set[int | None] = set()
        for _ in range(10 * Faults.SHOWN):
            try:
                for quad in parser:
                    self.graph.store.add(quad)
                break
            except (SyntaxError, ValueError) as error:
                line = getattr(error, "lineno", None)
                if line not in lines:
                    self._faults.add(InputError(syntax_message(document.name, error)))
                lines.add(line)
                if line is None or len(lines) >= Faults.SHOWN:
                    break


def winner(
    statements: list[tuple[str, Document]], what: str, meaning: Callable[[str], object] = str
) -> tuple[str, Document] | None:
    standing = {
        meaning(value): (value, document)
        for value, document in statements
        if not any(other is not document and other.replaces(document) for _, other in statements)
    }
    if len(standing) > 1:
        values = listing(f"'{plain(value)}' in {document.name}" for value, document in standing.values())
        raise ModelError(f"the {what} is stated more than once: {values}. Keep one, or let one file import the other")
    return next(iter(standing.values()), None)


def _is_prefix(prefix: str, address: str) -> bool:
    try:
        return not list(ox.parse(f"@prefix {prefix}: <{address}> .", ox.RdfFormat.TURTLE))
    except (SyntaxError, ValueError):
        return False


def _key(address: str) -> str:
    return address.rstrip("#/")


def _locate(address: str, importer: Document) -> Path:
    """Find an import in the package, in Protégé's catalog or among the importer's sibling files."""
    if _key(address).startswith(SHIPPED_BASE) and (own := shipped().get(_key(address).removeprefix(SHIPPED_BASE))):
        return own
    if importer.path:
        folder = importer.path.parent
        for location in (_catalog(folder).get(_key(address)), address):
            if location and (path := _local_path(location, folder)) and path.is_file():
                return path
        for path in sorted(folder.iterdir()):
            if path.suffix.lower() in _SUFFIXES and path.is_file() and _declares(path, address):
                return path
    hint = suggest(_key(address), (SHIPPED_BASE + name for name in shipped())) if "maritime-" in address else ""
    raise InputError(
        f"{importer.name} imports <{address}>, which is not among the files given, beside it or in {CATALOG}. "
        f"Nothing is fetched from the network{hint}"
    )


def _local_path(location: str, folder: Path) -> Path | None:
    from urllib.request import url2pathname

    parts = urlsplit(location)
    if parts.scheme not in ("", "file") or parts.netloc not in ("", "localhost"):
        return None
    path = url2pathname(parts.path) if parts.scheme else unquote(parts.path)
    # On Windows, two leading slashes name another machine.
    return None if re.match(r"[/\\]{2}", path) else folder / path


def _catalog(folder: Path) -> dict[str, str]:
    if not (folder / CATALOG).is_file():
        return {}
    try:
        entries = ElementTree.fromstring(read_bytes(folder / CATALOG)).iterfind(".//{*}uri")
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise InputError(f"{folder / CATALOG}: {error}") from None
    return {_key(entry.get("name", "")): entry.get("uri", "") for entry in entries}


def _declares(path: Path, address: str) -> bool:
    """Whether a file is the ontology with this IRI or version IRI. Its header is near the top."""
    try:
        with path.open("rb") as file:
            data = file.read(2**20).removeprefix(_BOM)
        syntax = syntax_of(path.name, data)
        vet_document(path.name, data, syntax, is_whole=False)
        for quad in ox.parse(data, syntax, base_iri=path.as_uri()):
            if quad.object == ox.NamedNode(PREFIXES["owl"] + "Ontology"):
                named = str(quad.subject)
            else:
                named = str(quad.object) if quad.predicate.value.endswith("#versionIRI") else ""
            if _key(named[1:-1]) == _key(address):
                return True
    except (InputError, OSError, SyntaxError, ValueError):
        pass
    return False
