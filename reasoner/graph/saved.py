"""What the header of a saved situation says: its format, its prefixes and how far its logs reached."""

import math

from reasoner.graph.documents import Library
from reasoner.graph.readings import SITUATION
from reasoner.graph.store import Graph
from reasoner.graph.tables import End
from reasoner.graph.terms import number, plain
from reasoner.model.errors import InputError

FORMAT = 1
VERSION, PREFIX, REACHED = (f"<{SITUATION}{name}>" for name in ("formatVersion", "prefix", "reachedStep"))


def read_header(graph: Graph, library: Library) -> list[End]:
    """Also restores the prefixes, which not every syntax keeps."""
    for _, version in graph.pairs(VERSION):
        if number(version) != FORMAT:
            raise InputError(
                f"{library.locate(VERSION)}this situation was saved in format {plain(version)}, but this version of "
                f"maritime-reasoner reads format {FORMAT}. Install a newer one"
            )
    for _, declaration in graph.pairs(PREFIX):
        prefix, _, address = plain(declaration).partition(": ")
        graph.prefixes.setdefault(prefix, address)
    return [End(name, number(step), -math.inf) for name, step in graph.pairs(REACHED) if number(step) >= 0]
