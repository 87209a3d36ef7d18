"""Telling the RDF syntaxes apart, and saying what is wrong with a document."""

import re
from collections.abc import Iterator
from xml.parsers import expat

import numpy as np
import pyoxigraph as ox

from reasoner.model.errors import InputError

JSON_NESTING = 200
ENTITY_LENGTH = 10_000

_JSON = re.compile(rb"\s*(\{|\[\s*\{|\[\s*\]\s*$)")
_XML = re.compile(rb"\s*<([?!]|[\w:.-]+\s)")
_OTHER_SYNTAXES = {
    "OWL/XML": re.compile(rb"^\s*<Ontology\s", re.MULTILINE),
    "OWL Functional syntax": re.compile(rb"^(Prefix|Ontology)\s*\(", re.MULTILINE),
    "Manchester syntax": re.compile(rb"^(Prefix|Ontology): ", re.MULTILINE),
}


def syntax_of(name: str, data: bytes) -> ox.RdfFormat:
    """Protégé names every syntax `.owl`, so the content decides."""
    opening = data[:8192]
    if b"\0" in opening:
        raise InputError(f"{name}: this is not UTF-8 text. Save it as Turtle or RDF/XML in UTF-8")
    for other, sign in _OTHER_SYNTAXES.items():
        if sign.search(opening) and not re.search(rb"@prefix|<rdf:RDF", opening):
            raise InputError(f"{name}: {other} is not supported. Save it as Turtle or RDF/XML")
    if _JSON.match(opening):
        return ox.RdfFormat.JSON_LD
    return ox.RdfFormat.RDF_XML if _XML.match(opening) else ox.RdfFormat.TURTLE


def vet_document(name: str, data: bytes, syntax: ox.RdfFormat, is_whole: bool = True) -> None:
    """Refuse what the store's parsers would hang on, or accept though it is cut short."""
    if syntax == ox.RdfFormat.JSON_LD:
        marks = np.frombuffer(re.sub(rb'"(?:[^"\\]++|\\.)*+"|[^][{}"]+', b"", data), np.uint8)
        if np.where(np.isin(marks, list(b"[{")), 1, -1).cumsum().max(initial=0) > JSON_NESTING:
            raise InputError(f"{name}: the JSON nests deeper than the limit of {JSON_NESTING}")
    elif syntax == ox.RdfFormat.RDF_XML:
        lengths: dict[str, int] = {}

        def declare(entity: str, _is_parameter: bool, text: str | None, *_: object) -> None:
            lengths[entity] = len(text or "") + sum(lengths.get(used, 0) for used in re.findall("&(.+?);", text or ""))
            if lengths[entity] > ENTITY_LENGTH:
                raise InputError(
                    f"{name}: the XML entity {entity} is longer than the limit of {ENTITY_LENGTH:,} characters"
                )

        parser = expat.ParserCreate()
        parser.EntityDeclHandler = declare
        try:
            parser.Parse(data, is_whole)
        except expat.ExpatError as error:
            raise InputError(
                f"{name}, line {error.lineno}, column {error.offset + 1}: {expat.ErrorString(error.code)}"
            ) from None
        except (LookupError, ValueError) as error:
            raise InputError(f"{name}: its XML encoding cannot be read ({error}). Save it as UTF-8") from None


def declared_prefixes(data: bytes) -> Iterator[tuple[str, str]]:
    """The prefixes of a Turtle document, wherever they stand, without those in a comment or a context."""
    for keyword in (b"@prefix", b"PREFIX"):  # a search that starts with fixed text is many times faster
        quotes = counted = 0
        for found in re.finditer(keyword + rb"\s+([^\s:]*):\s*<([^<>\s]*)>", data):
            at = found.start()
            quotes, counted = quotes + data.count(b'"""', counted, at), at
            before = data[max(at - 500, 0) : at].rpartition(b"\n")[2].strip()
            if (
                quotes % 2 == before.count(b'"') % 2 == 0
                and before[-1:] in b".>"
                and not re.search(rb"(^|\s)#", before)
            ):
                yield found[1].decode(errors="replace"), found[2].decode(errors="replace")


def syntax_message(name: str, error: Exception) -> str:
    cause = re.sub(r"^Parser error (at|between) .*?: ", "", str(getattr(error, "msg", error)))
    if "remote context" in cause:
        cause = "its JSON-LD context is at another address, and nothing is fetched. Copy the context into the file"
    line = getattr(error, "lineno", None)
    place = f"{name}, line {line}, column {getattr(error, 'offset', 1)}" if line else name
    return f"{place}: {cause[:300]}"
