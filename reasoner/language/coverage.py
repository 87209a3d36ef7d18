"""Whether a table's rows cover every combination of states, without listing the combinations."""

from collections import defaultdict

_BRANCHES = 200_000


def uncovered(patterns: list[tuple[int, ...]], sizes: list[int]) -> list[int] | None:
    """A combination that no pattern matches, where -1 matches any state.

    None if there is none, or if the search runs long; grounding would still find it then.
    """
    if not all(sizes):
        return None
    waiting, seen = [(list[int](), frozenset(patterns))], set[frozenset[tuple[int, ...]]]()
    while waiting and len(seen) < _BRANCHES:
        chosen, left = waiting.pop()
        if not left:
            return chosen + [0] * (len(sizes) - len(chosen))
        if left in seen or (-1,) * (len(sizes) - len(chosen)) in left:
            continue
        seen.add(left)
        tails = defaultdict(set)
        for pattern in left:
            tails[pattern[0]].add(pattern[1:])
        for state in reversed(range(sizes[len(chosen)])):
            waiting.append(([*chosen, state], frozenset(tails[state] | tails[-1])))
    return None
