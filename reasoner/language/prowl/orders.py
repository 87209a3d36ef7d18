"""The order of an ordered type, where no `.ubf` file gives all of it."""

import re

from reasoner.language.prowl.mtheory import MTheory, spelt, variables
from reasoner.model.errors import ModelError, listing


def complete_orders(theory: MTheory, has_layout: bool) -> None:
    """Entities that are numbered, like T0 and T1, go by their numbers, and a note says so."""
    for kind in () if has_layout else _recursive_types(theory):
        theory.orders[kind] = []
    for kind, listed in theory.orders.items():
        found = (spelt(name, theory.members[kind]) for name in listed)  # a findings file declares names in capitals
        theory.orders[kind] = stated = list(dict.fromkeys(filter(None, found)))
        unplaced = sorted(theory.members[kind].keys() - stated)
        order = _by_number(list(theory.members[kind]))
        if unplaced and [name for name in order or () if name in stated] == stated and order:
            cause = f"no .ubf file places {listing(unplaced)} in the order of {kind}"
            theory.notes.append(f"{theory.source}: {cause}, so it is taken to be {listing(order)}")
            theory.orders[kind] = order
        elif unplaced:
            raise ModelError(
                f"{theory.source}: the type {kind} is ordered, but no .ubf file places {listing(unplaced)} in its "
                f"order. Give a .ubf file with the lines ObjEntity={kind} and Instances=…, earliest first"
            )


def _recursive_types(theory: MTheory) -> set[str]:
    """The types that must be ordered, or each node would be a parent of all its fellows."""
    found = set()
    for fragment in theory.fragments:
        constrained = set(variables(*fragment.contexts))
        for node in fragment.nodes:
            for parent in (parent for parent in node.parents if parent.node == node.name):
                others = set(parent.arguments) - set(node.arguments)
                found |= {fragment.types[name] for name in others - constrained if len(others) == 1}
    return found


def _by_number(names: list[str]) -> list[str] | None:
    parts = [match for name in names if (match := re.fullmatch(r"(.*?)([0-9]{1,18})", name))]
    numbers = {int(match[2]): match[0] for match in parts}
    if len(numbers) == len(names) and len({match[1].casefold() for match in parts}) == 1:
        return [numbers[number] for number in sorted(numbers)]
    return names if len(names) == 1 else None
