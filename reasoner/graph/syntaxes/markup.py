"""An XML parser that opens nothing else, and that refuses entities which would fill the memory."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from xml.parsers import expat

from reasoner.model.errors import InputError

ENTITY_LENGTH = 10_000


@contextmanager
def xml_parser(name: str) -> Iterator[expat.XMLParserType]:
    """It reads UTF-8, and its errors become those of the file with this name."""
    parser, lengths = expat.ParserCreate("utf-8"), dict[str, int]()

    def declare(entity: str, _is_parameter: bool, text: str | None, *_: object) -> None:
        place = f"{name}, line {parser.CurrentLineNumber}: the XML entity {entity}"
        if text is None:
            raise InputError(f"{place} is in another file, and nothing is fetched. Copy its text into this one")
        lengths[entity] = len(text) + sum(lengths.get(used, 0) for used in re.findall("&(.+?);", text))
        if lengths[entity] > ENTITY_LENGTH:
            raise InputError(f"{place} is longer than the limit of {ENTITY_LENGTH:,} characters")

    def skip(entity: str, _is_parameter: bool) -> None:
        raise InputError(f"{name}, line {parser.CurrentLineNumber}: the XML entity {entity} is not declared here")

    parser.EntityDeclHandler, parser.SkippedEntityHandler = declare, skip
    try:
        yield parser
    except expat.ExpatError as error:
        place = f"{name}, line {error.lineno}, column {error.offset + 1}"
        raise InputError(f"{place}: {expat.ErrorString(error.code)}") from None
