"""The page, its files, and its data. These routes may change with the page, so OpenAPI leaves them out."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import FileResponse
from starlette.staticfiles import StaticFiles

from reasoner.api.results import saved_queries
from reasoner.server import schemas
from reasoner.server.asking import QUESTIONS
from reasoner.server.exchanges import Served, respond
from reasoner.server.service import Job
from reasoner.server.workbench import answers, fleet, fragments, networks, nodes

router = APIRouter(include_in_schema=False)
_STATIC = Path(str(files(__package__))) / "static"
_FRESH = {"Cache-Control": "no-cache"}  # an upgrade must not leave a browser with modules of two versions
# Plotly adds its rules to an empty style element, which has this hash, and sets some style attributes.
_EMPTY = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='"
_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {_EMPTY}; style-src-attr 'unsafe-inline'; "
    "img-src 'self' data:; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


class Static(StaticFiles):
    def __init__(self) -> None:
        super().__init__(directory=_STATIC)

    def file_response(self, *arguments: Any, **options: Any) -> Response:
        response = super().file_response(*arguments, **options)
        response.headers.update(_FRESH | {"Content-Security-Policy": _POLICY})
        if str(arguments[0]).endswith(".js"):
            response.headers["Content-Type"] = "text/javascript"  # Windows' registry may say otherwise
        return response


@router.get("/")
async def page() -> Response:
    return FileResponse(_STATIC / "index.html", headers=_FRESH | {"Content-Security-Policy": _POLICY})


@router.get("/workbench/plotly.js")
def plotly() -> Response:
    return FileResponse(str(files("plotly") / "package_data" / "plotly.min.js"), media_type="text/javascript")


@router.get("/workbench/queries")
def queries() -> dict[str, str]:
    return {name: path.read_text("utf-8") for name, path in saved_queries().items()}


@router.get("/workbench/overview")
async def overview(service: Served) -> Response:
    return respond(await service.read(Job(nodes.overview)))


@router.get("/workbench/nodes")
async def completions(service: Served, text: Annotated[str, Query(max_length=500)] = "") -> Response:
    return respond(await service.read(Job(nodes.completions), text=text))


@router.get("/workbench/network")
async def network(
    service: Served,
    q: str,
    most: Annotated[int, Query(ge=1, le=networks.MOST_SHOWN)],
    as_of: schemas.Step | None = None,
) -> Response:
    return respond(await service.read(Job(networks.neighbourhood), node=q, most=most, as_of=as_of))


@router.post("/workbench/explain")
async def explain(service: Served, given: schemas.Explain) -> Response:
    return respond(await service.read(Job(networks.explanation), **vars(given)))


@router.get("/workbench/mfrags")
async def mfrags(service: Served) -> Response:
    return respond(await service.read(Job(fragments.listed)))


@router.get("/workbench/mfrag")
async def mfrag(service: Served, term: str) -> Response:
    return respond(await service.read(Job(fragments.described), term=term))


@router.get("/workbench/threats")
async def threats(service: Served) -> Response:
    return respond(await service.read(Job(fleet.threats)))


@router.get("/workbench/missions")
async def missions(service: Served) -> Response:
    return respond(await service.read(Job(fleet.missions)))


@router.get("/workbench/timelines")
async def timelines(
    service: Served, node: Annotated[list[str], Query(min_length=1, max_length=50)], until: schemas.Step
) -> Response:
    return respond(await service.read(Job(fleet.timelines), series=node, until=until))


def _add_question(name: str) -> None:
    """As the API's route, with the same parameters and limits, and with what the page draws."""
    question = replace(QUESTIONS[name], job=replace(QUESTIONS[name].job, function=answers.shown))
    model: Any = question.parameters

    @router.post(f"/workbench/{name}")
    async def shown(service: Served, given: model) -> Response:
        return respond(await question.asked(service, given))


for _name in answers.VIEWS:
    _add_question(_name)
