"""From `if any x have (…)` to our aggregates.

A mention of a parent ranges over its ground nodes whose arguments include one of the variables after `any`. If there
are none, the mention is *dead*: its test is false, and the other mentions go on without it.
"""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import combinations, groupby, product
from typing import NamedTuple

from reasoner.language import syntax as s
from reasoner.language.prowl.logic import FALSE, TRUE, Logic, every, some
from reasoner.language.prowl.mtheory import Call, Refusal, spelt
from reasoner.language.prowl.parents import Parents, Template, Tuples
from reasoner.language.prowl.rows import Sum
from reasoner.language.prowl.script import Branch, Mention
from reasoner.model.errors import listing, suggest

MOST_JOINS = 64


class _Operand(NamedTuple):
    text: str
    values: list[str]
    is_random: bool


class _Join(NamedTuple):
    """One choice of a parent for each live mention. It counts only if the `dead` parents have no ground nodes."""

    chosen: dict[int, Template]  # by the position of the mention
    lone: frozenset[str]
    dead: frozenset[Template]


class _Piece(NamedTuple):
    """A join as text: when it applies, its tuples, and that one of them satisfies the condition."""

    applies: Logic
    tuples: Tuples
    truth: Logic


class Condition:
    def __init__(self, branch: Branch, parents: Parents) -> None:
        self._branch, self._parents, self._theory = branch, parents, parents.theory
        self._tests = [node for node in branch.condition.walk() if isinstance(node, s.Compare)]
        self._leaves = [leaf for test in self._tests for leaf in self._sides(test)]
        self.variables = {name for leaf in self._leaves if (name := self._variable(leaf))}
        self._joins = list(self._all_joins())

    def _parent(self, mention: Mention) -> str:
        """A name in its exact case wins, be it a parent's or a variable's."""
        names = [parent.node for parent in self._parents.node.parents]
        if mention.name not in names and f"?{mention.name}" in self._parents.types:
            return ""
        return spelt(mention.name, names) or ""

    def _variable(self, mention: Mention) -> str:
        return "" if self._parent(mention) else spelt(f"?{mention.name}", self._parents.types) or ""

    def _values(self, mention: Mention) -> list[str]:
        if parent := self._parent(mention):
            return self._theory.states(parent)
        return list(self._theory.members.get(self._parents.types[self._variable(mention)], ()))

    def _constant(self, left: Mention, right: Mention) -> str | None:
        """A category must match in case. An entity need not, as a findings file declares it in capitals."""
        values, parent = self._values(left), self._parent(left)
        if right.variables or right.name in values:
            return None if right.variables else right.name
        is_other = self._parent(right) or self._variable(right) or (parent and self._theory.nodes[parent].categories)
        return None if is_other else spelt(right.name, values)

    def _sides(self, test: s.Compare) -> Iterator[Mention]:
        """The sides that are not constants."""
        left, right, node = test.left, test.right, self._parents.node
        assert isinstance(left, Mention) and isinstance(right, Mention)
        if not (self._parent(left) or self._variable(left)):
            known = [*(parent.node for parent in node.parents), *(name[1:] for name in self._parents.types)]
            cause = f"{left.name} is neither a parent of {node.name} nor an ordinary variable"
            raise Refusal(cause + suggest(left.name, known), left.at)
        for side in (left,) if self._constant(left, right) else (left, right):
            if not (self._parent(side) or self._variable(side)):
                values = self._values(left)
                cause = f"{side.name} is not a value of {left.name}, which has {listing(values) or 'none'}"
                raise Refusal(cause + suggest(side.name, values), side.at)
            if side.variables and not any(self._matches(side, p.node, p.arguments) for p in node.parents):
                raise Refusal(f"{side.name}({', '.join(side.variables)}) is not a parent of {node.name}", side.at)
            yield side

    def _matches(self, mention: Mention, node: str, arguments: tuple[str, ...]) -> bool:
        stated = [f"?{name}".casefold() for name in mention.variables]
        return node == self._parent(mention) and stated in ([], [name.casefold() for name in arguments])

    def _is_named(self, *names: str) -> bool:
        return not names or any(name[1:].casefold() in self._branch.varset for name in names)

    @property
    def names_a_variable(self) -> bool:
        return self._is_named(*self._parents.types) or not any(p.arguments for p in self._parents.node.parents)

    def _all_joins(self) -> Iterator[_Join]:
        if not all(map(self._is_named, self.variables)):
            return
        options = {
            leaf.at: tuple(
                template
                for template in self._parents.templates
                if self._matches(leaf, template.node, template.written) and self._is_named(*template.written)
            )
            for leaf in self._leaves
        }
        mortal = [one for one in dict.fromkeys(options.values()) if one and all(map(self._parents.may_be_absent, one))]
        count = 0
        for dead in (dead for size in range(len(mortal) + 1) for dead in combinations(mortal, size)):
            live = {at: one for at, one in options.items() if one and one not in dead}
            for choice in product(*live.values()):
                if (count := count + 1) > MOST_JOINS:
                    cause = f"its parents can be joined in more than the limit of {MOST_JOINS} ways"
                    raise Refusal(f"{cause}. Write each with its variables, as in Parent(x, y)", self._branch.at)
                tied = {*self._parents.node.arguments, *(name for template in choice for name in template.written)}
                absent = frozenset(template for one in dead for template in one)
                yield _Join(dict(zip(live, choice, strict=True)), frozenset(self.variables - tied), absent)

    def _operand(self, mention: Mention, join: _Join, names: dict[str, str]) -> _Operand | None:
        """None if it is dead."""
        if name := self._variable(mention):
            node = "" if name in join.lone else self._parents.reference(name)
            values = self._theory.states(node) if node else self._values(mention)
            return _Operand(self._parents.text(name, names, join.lone), values, bool(node))
        if template := join.chosen.get(mention.at):
            return _Operand(
                self._parents.text(Call(template.node, template.arguments), names), self._values(mention), True
            )
        return None

    def _truth(self, node: s.Node, join: _Join, names: dict[str, str]) -> Logic:
        match node:
            case s.Unary():
                return ~self._truth(node.operand, join, names)
            case s.Fold():
                parts = (self._truth(part, join, names) for part in (node.first, *(part for _, part in node.rest)))
                return every(parts) if node.rest[0][0] == "&" else some(parts)
        assert isinstance(node, s.Compare) and isinstance(node.left, Mention) and isinstance(node.right, Mention)
        left = self._operand(node.left, join, names)
        if constant := self._constant(node.left, node.right):
            return self._is(left, constant) if left else FALSE
        right = self._operand(node.right, join, names)
        if not (left and right):
            return FALSE
        common = list(filter(set(right.values).__contains__, left.values))
        if all(
            side.is_random or side.values == common or not (left.is_random or right.is_random) for side in (left, right)
        ):
            # A type that has no entities yet may get some from a table.
            return FALSE if left.values and right.values and not common else Logic(f"{left.text} = {right.text}")
        return some(every([self._is(left, value), self._is(right, value)]) for value in common)

    def _is(self, operand: _Operand, value: str) -> Logic:
        return Logic(f"{operand.text} = {self._parents.spelling.state(value)}") if value in operand.values else FALSE

    def _piece(self, join: _Join) -> _Piece:
        tuples = self._parents.tuples(set(join.chosen.values()), join.lone)
        applies = every(~exists(self._parents, template) for template in sorted(join.dead, key=str))
        return _Piece(applies, tuples, self._truth(self._branch.condition, join, tuples.names))

    def _may_hold(self, join: _Join) -> bool:
        return self._truth(self._branch.condition, join, _Itself()) != FALSE

    def holds(self) -> Logic:
        if self._branch.is_any:
            pieces = map(self._piece, filter(self._may_hold, self._joins))
            return some(every([applies, _any(tuples, truth)]) for applies, tuples, truth in pieces)
        alike = (list(joins) for _, joins in groupby(self._joins, lambda join: join.dead))
        return some(_all(list(map(self._piece, joins))) for joins in alike if any(map(self._may_hold, joins)))

    def count(self) -> Sum:
        """The number of tuples that satisfy the condition, given that its branch is taken."""
        pieces, total = list(map(self._piece, filter(self._may_hold, self._joins))), Sum()
        for applies, tuples, truth in pieces:
            truth = truth if self._branch.is_any else TRUE
            number = f"count({_body(tuples, truth)})" if tuples.ranging else "1"
            when = TRUE if len(pieces) == 1 else applies if tuples.ranging else every([applies, truth])
            total += _amount(number if when == TRUE else f"(if {when.text} then {number} else 0)")
        return total


class _Itself(dict[str, str]):
    """Stands for the names of variables before any are chosen."""

    def __missing__(self, name: str) -> str:
        return name


def _amount(text: str) -> Sum:
    return Sum(Fraction(1)) if text == "1" else Sum.of(text)


def _mentioning(tuples: Tuples, truth: Logic) -> Logic:
    """An aggregate ranges over the variables that it mentions, so it must mention them all."""
    mentioned = set(re.findall(r"\?\w+", truth.text))
    return every([truth, *(Logic(f"{name} = {name}") for name in tuples.ranging if name not in mentioned)])


def _body(tuples: Tuples, truth: Logic) -> str:
    return every([tuples.guard, _mentioning(tuples, truth)]).text


def _any(tuples: Tuples, truth: Logic) -> Logic:
    return Logic(f"any({_body(tuples, truth)})") if tuples.ranging else truth


def _all(pieces: list[_Piece]) -> Logic:
    """Unlike our `all`, the script's is false over nothing."""
    parts = [pieces[0].applies, some(_any(piece.tuples, TRUE) for piece in pieces)]
    for _, tuples, truth in pieces:
        if not tuples.ranging:
            parts.append(truth)
        elif truth != TRUE:
            parts.append(Logic(f"all({some([~tuples.guard, _mentioning(tuples, truth)]).text})"))
    return every(parts)


def exists(parents: Parents, template: Template) -> Logic:
    return _any(parents.tuples([template]), TRUE)


def count_parents(parents: Parents) -> Sum:
    """CARDINALITY(), the number of ground parents."""
    names = [template.node for template in parents.templates]
    if twice := [name for name in names if names.count(name) > 1]:
        raise Refusal(f"CARDINALITY() cannot tell which of the nodes of {twice[0]} come through both of its inputs")
    ranges = (parents.tuples([template]) for template in parents.templates)
    return sum((_amount(f"count({_body(one, TRUE)})" if one.ranging else "1") for one in ranges), Sum())
