"""How the translation writes UnBBayes' names, and the names that it adds."""

import re
from collections.abc import Iterable
from urllib.parse import quote

from reasoner.language.grammar import RESERVED
from reasoner.language.prowl.mtheory import MTheory

_PLAIN = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


class Fresh:
    """Gives out names that differ from each other and from some that are taken."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = set(taken)

    def __call__(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}_{number}"
        self._taken.add(name)
        return name


class Spelling:
    def __init__(self, theory: MTheory) -> None:
        self._theory = theory
        entities = (name for members in theory.members.values() for name in members)
        states = (state for node in theory.nodes.values() for state in node.categories)
        self.fresh = Fresh([*theory.nodes, *theory.members, *entities, *states, *theory.terms])
        self.previous = self.fresh("previous")

    def term(self, name: str) -> str:
        """In Turtle and SPARQL."""
        home, stated = self._theory.home, self._theory.terms.get(name)
        if _PLAIN.fullmatch(name) and stated in (None, f"<{home}{name}>"):
            return f":{name}"
        return stated or f"<{home}{''.join(letter if letter.isalnum() else quote(letter, safe='') for letter in name)}>"

    def word(self, name: str) -> str:
        """In a resident."""
        term = self.term(name)
        return name if term.startswith(":") and name not in RESERVED else term

    def state(self, name: str) -> str:
        """In a resident, where it is looked up among the states of a node."""
        return name if name in ("true", "false") else self.word(name)
