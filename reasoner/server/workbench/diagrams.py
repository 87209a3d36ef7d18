"""Boxes and arcs, placed for the page. Lengths are in CSS pixels."""

from collections.abc import Sequence
from typing import Any

from reasoner.exchange.layering import Arc, Point, lay_out


def diagram(
    boxes: Sequence[dict[str, Any]], sizes: Sequence[Point], arcs: Sequence[Arc], steps: Sequence[int | None]
) -> dict[str, Any]:
    layout = lay_out(sizes, arcs, steps, screen=(1150, 620))
    return {
        "size": layout.size,
        "isDownward": layout.is_downward,
        "boxes": [
            box | {"corner": corner, "size": size}
            for box, corner, size in zip(boxes, layout.corners, sizes, strict=True)
        ],
        "arcs": [{"ends": ends, "path": _path(route)} for ends, route in layout.routes.items()],
        "bands": [{"step": step, "extent": extent} for step, extent in layout.bands.items()],
    }


def _path(route: Sequence[Point]) -> str:
    start, *curves = (f"{x:.1f},{y:.1f}" for x, y in route)
    return f"M{start}C{' '.join(curves)}"
