"""The routes that ask. Each takes its parameters in the address or as JSON, and can be subscribed to."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response

from reasoner.server import jobs, schemas
from reasoner.server.events import STREAM, subscribe
from reasoner.server.exchanges import fields_of, respond
from reasoner.server.messages import Content
from reasoner.server.service import Job, Service

router = APIRouter()


@dataclass(frozen=True)
class Question:
    """`complete` gives the arguments that a request cannot, or has not."""

    parameters: type[schemas.Parameters]
    job: Job
    complete: Callable[[Service, dict[str, Any]], dict[str, Any]] = lambda *_: {}
    answer: Any = dict[str, Any]

    async def asked(self, service: Service, given: schemas.Parameters) -> Content:
        arguments = vars(given)
        return await service.read(self.job, **arguments | self.complete(service, arguments))


def _coa(service: Service, given: dict[str, Any]) -> dict[str, Any]:
    seconds = given["time_limit"]  # a test of robustness may take as long again
    return {"name": "coa", "time_limit": service.limits.seconds / 3 if seconds is None else seconds}


_FROM_GRAPH = Job(jobs.question)
_FROM_FILES = Job(jobs.question, is_repeatable=False, reads_files=True)  # a forecast's file may be replaced at any time
QUESTIONS = {
    "ask": Question(schemas.Ask, Job(jobs.ask, is_quick=True, together=jobs.ask_together), answer=schemas.Answers),
    "explain": Question(schemas.Explain, Job(jobs.explain)),
    "threat": Question(schemas.Threat, _FROM_GRAPH, lambda *_: {"name": "threat"}),
    "mission": Question(schemas.Mission, _FROM_GRAPH, lambda *_: {"name": "mission"}),
    "deploy": Question(schemas.Deploy, _FROM_FILES, lambda service, _: {"name": "deploy", **service.setup.sea}),
    "search": Question(schemas.Search, _FROM_FILES, lambda *_: {"name": "search"}),
    "coa": Question(schemas.Coa, _FROM_GRAPH, _coa),
}


def _in_address(request: Request, model: type[schemas.Parameters]) -> schemas.Parameters:
    """FastAPI can do this too, but takes longer over it than the rest of a remembered answer does."""
    fields = fields_of(request.scope["query_string"].decode("latin-1"))
    return model.model_validate({name: values[0] if len(values) == 1 else values for name, values in fields.items()})


def _described(model: type[schemas.Parameters]) -> list[dict[str, Any]]:
    schema = model.model_json_schema()
    required = schema.get("required", ())
    return [
        {"name": name, "in": "query", "required": name in required, "description": one["description"], "schema": one}
        for name, one in schema["properties"].items()
    ]


def _add_routes(name: str, question: Question) -> None:
    model: Any = question.parameters

    async def by_address(request: Request) -> Response:
        return respond(await question.asked(request.app.state.service, _in_address(request, model)))

    async def by_body(request: Request, given: model = None) -> Response:
        return respond(await question.asked(request.app.state.service, given or model.model_validate({})))

    async def by_subscription(request: Request) -> Response:
        given = _in_address(request, model)
        return await subscribe(request, lambda: question.asked(request.app.state.service, given))

    about: dict[str, Any] = {"summary": model.__doc__, "tags": ["Questions"], "response_model": question.answer}
    fields = {"parameters": _described(model)}
    router.get(f"/{name}", operation_id=name, openapi_extra=fields, **about)(by_address)
    router.post(f"/{name}", operation_id=f"{name}_by_post", **about)(by_body)
    router.get(
        f"/subscribe/{name}", operation_id=f"subscribe_{name}", summary=model.__doc__, openapi_extra=fields, **STREAM
    )(by_subscription)


for _name, _question in QUESTIONS.items():
    _add_routes(_name, _question)
