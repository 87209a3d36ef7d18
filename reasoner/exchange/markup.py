"""XML with line numbers, for XMLBIF and XDSL. Entities are refused, and nothing outside the file is opened."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape
from pathlib import Path
from xml.parsers import expat

from reasoner.exchange.names import printable
from reasoner.exchange.source import Source, head, read_bytes
from reasoner.model.errors import InputError

DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'

_PROLOGUE_BYTES = 2**16


@dataclass(slots=True)
class Element:
    """The tag and the names of attributes are in lower case."""

    tag: str
    at: int
    attributes: dict[str, str]
    children: list["Element"] = field(default_factory=list)
    pieces: list[str] = field(default_factory=list)

    @property
    def text(self) -> str:
        return "".join(self.pieces).strip()

    def all(self, *tags: str) -> list["Element"]:
        return [child for child in self.children if child.tag in tags]

    def descendants(self) -> Iterator["Element"]:
        for child in self.children:
            yield child
            yield from child.descendants()

    def optional(self, source: Source, tag: str) -> "Element":
        """The child with this tag, or an empty one."""
        return self.one(source, tag) if self.all(tag) else Element(tag, self.at, {})

    def one(self, source: Source, tag: str) -> "Element":
        found = self.all(tag)
        if len(found) != 1:
            raise source.fault(self.at, f"<{self.tag}> needs one <{tag}>, but has {len(found)}")
        return found[0]


def parse(path: Path, root: str) -> Element:
    source, parser = Source(path), expat.ParserCreate()
    stack = [Element("", 1, {})]

    def start(tag: str, attributes: dict[str, str]) -> None:
        element = Element(tag.lower(), parser.CurrentLineNumber, {k.lower(): v for k, v in attributes.items()})
        source.check_depth(element.at, len(stack))
        stack[-1].children.append(element)
        stack.append(element)

    def refuse_entity(name: str, *_: object) -> None:
        raise source.unsupported(parser.CurrentLineNumber, f"the XML entity {name}", "write its text in place")

    parser.buffer_text = True
    parser.specified_attributes = True  # a long default in the DTD would be copied into every element
    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: stack.pop()
    parser.CharacterDataHandler = lambda text: stack[-1].pieces.append(text)
    parser.EntityDeclHandler = parser.SkippedEntityHandler = refuse_entity
    try:
        parser.Parse(read_bytes(path), True)
    except expat.ExpatError as error:
        problem = expat.ErrorString(error.code)
        hint = "; check that the text is in the encoding that it declares" if "invalid token" in problem else ""
        raise source.fault(error.lineno, f"not valid XML: {problem}{hint}") from None
    except (LookupError, ValueError) as error:
        raise source.fault(1, f"the declared encoding cannot be read ({error}); save the file as UTF-8") from None
    [element] = stack[0].children
    if element.tag != root:
        raise source.fault(element.at, f"expected the root element <{root}>, but found <{element.tag}>")
    return element


def root_tag(path: Path) -> str:
    """The first tag of a file, in lower case. Empty if there is none near the start."""
    tags: list[str] = []
    parser = expat.ParserCreate()

    def stop(tag: str, *_: object) -> None:
        tags.append(tag.lower())
        raise StopIteration

    # A document type names the root too, and comes before any entity that could be expanded.
    parser.StartElementHandler = parser.StartDoctypeDeclHandler = stop
    with suppress(StopIteration, InputError, expat.ExpatError, LookupError, ValueError):
        parser.Parse(head(path, _PROLOGUE_BYTES))
    return "".join(tags)


def escaped(text: str) -> str:
    """Text for an element or for an attribute in double quotes."""
    return escape(printable(text), quote=False).replace('"', "&quot;")
