"""The deployment map, the search plan and the courses of action, each with what the page draws."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from reasoner import questions
from reasoner.graph.times import format_time
from reasoner.model.arrays import Array
from reasoner.model.errors import TooLargeError

if TYPE_CHECKING:
    from reasoner.api.knowledge import KnowledgeBase
    from reasoner.questions.deployment import DeploymentMap
    from reasoner.questions.influence.courses import Courses
    from reasoner.questions.searching.result import SearchPlan

_SIDE = 400  # cells. A larger map is sent as every so many


def shown(kb: "KnowledgeBase", name: str, **options: Any) -> dict[str, Any]:
    return VIEWS[name](getattr(questions, name)(kb, **options))


def _deployment(found: "DeploymentMap") -> dict[str, Any]:
    import shapely

    grid = found.grid
    rows, columns = (slice(None, None, -(-count // _SIDE)) for count in grid.shape)
    layers = {"suitability": found.suitability[rows, columns], "known": found.known((rows, columns))}
    layers |= {"difference": found.difference((rows, columns))} if found.other else {}

    def outline(shape: Any) -> list[list[list[float]]]:
        """Eastward from the map's edge, as its longitudes are."""
        from reasoner.sea.grids import wrapped

        rings = map(shapely.get_coordinates, shapely.get_rings(shapely.get_parts(shape)))
        return [[wrapped(ring[:, 0], grid.longitude_edges[0] - 1e-4).tolist(), ring[:, 1].tolist()] for ring in rings]

    return {
        "period": found.period,
        "shape": grid.shape,
        "scored": found.scored,
        "latitudes": [*grid.latitude_edges[:-1][rows].tolist(), float(grid.latitude_edges[-1])],
        "longitudes": [*grid.longitude_edges[:-1][columns].tolist(), float(grid.longitude_edges[-1])],
        "layers": {name: _cells(values) for name, values in layers.items()},
        "cause": found.cause[rows, columns].tolist(),
        "causes": found.causes,
        "limits": list(map(str, found.limits)),
        "missing": [name for name in found.request.theory.factors if name not in found.layers],
        "areas": [area.summary | {"outline": outline(area.shape)} for area in found.areas],
        "windows": [w._asdict() | {"start": format_time(w.start), "end": format_time(w.end)} for w in found.windows],
        "influences": [one._asdict() for one in found.influences],
    }


def _cells(values: Array) -> list[list[float | None]]:
    return [[value if value == value else None for value in row] for row in np.round(values.astype(float), 4).tolist()]


def _search(plan: "SearchPlan") -> dict[str, Any]:
    files = {format: plan.waypoints(format).decode() for format in ("gpx", "geojson", "csv")}
    return plan.as_data() | {"pictures": {"map": plan.draw("svg").decode()}, "waypoints": files}


def _courses(courses: "Courses") -> dict[str, Any]:
    kinds = ["net", "plans", *["profiles"] * (courses.deadline is not None), *["front"] * bool(courses.front)]
    pictures, notes = {}, []
    for kind in kinds:
        try:
            pictures[kind] = courses.draw("svg", kind).decode()
        except TooLargeError as error:
            notes.append(str(error))
    about = {"verdict": courses.verdict, "measure": courses.measure, "idle": courses.idle and courses.idle.as_data()}
    return courses.as_data() | about | {"pictures": pictures, "notes": notes}


VIEWS: dict[str, Callable[[Any], dict[str, Any]]] = {"deploy": _deployment, "search": _search, "coa": _courses}
