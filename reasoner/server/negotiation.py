"""Choosing a media type by the Accept header, as RFC 9110 says."""

import re
from collections.abc import Collection

from reasoner.model.errors import listing
from reasoner.server.settings import Refusal

_WEIGHT = re.compile(r";\s*q\s*=\s*(\d*\.?\d+)")


def choose(accept: str, offered: Collection[str]) -> str:
    """The weightiest. Among equals, one that is named goes before a wildcard's, and then the first on offer."""
    weights = {}
    for entry in (accept.strip() or "*/*").lower().split(","):
        weight = _WEIGHT.search(entry)
        weights[entry.partition(";")[0].strip()] = float(weight[1]) if weight else 1.0

    def rank(media: str) -> tuple[float, int]:
        ranges = (media, f"{media.partition('/')[0]}/*", "*/*")
        return next(((weights[one], -vagueness) for vagueness, one in enumerate(ranges) if one in weights), (0, 0))

    best = max(offered, key=rank)
    if not rank(best)[0]:
        raise Refusal(406, f"this answer can be {listing(offered, 'or')}, but the request accepts {accept[:200]}")
    return best
