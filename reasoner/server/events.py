"""Subscriptions, as server-sent events: an answer at once, and another whenever it changes."""

import asyncio
import json
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from typing import Any

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from reasoner.server.messages import Content, as_content
from reasoner.server.service import Service
from reasoner.server.settings import Refusal

Ask = Callable[[], Awaitable[Content]]
_HEARTBEAT = 15  # seconds, after which a comment keeps proxies from closing a quiet stream


class _Events(StreamingResponse):
    media_type = "text/event-stream"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            scope["app"].state.subscribers -= 1


STREAM: dict[str, Any] = {"tags": ["Subscriptions"], "response_class": _Events, "status_code": 200}


async def subscribe(request: Request, ask: Ask) -> Response:
    """A question that fails at first is refused as any other is."""
    state = request.app.state
    if state.subscribers >= (most := state.service.limits.subscribers):
        raise Refusal(429, f"there are {most} subscribers, which is the limit. Close one, or raise --max-subscribers")
    state.subscribers += 1
    try:
        first = await ask()
    except BaseException:
        state.subscribers -= 1
        raise
    return _Events(_answers(state.service, ask, first), headers={"X-Accel-Buffering": "no"})


async def _answers(service: Service, ask: Ask, told: Content) -> AsyncIterator[bytes]:
    """A client that is slow, or a question that is, skips to the newest answer, so nothing piles up."""
    version = told.version
    yield _event(told)
    while not service.is_closing:
        try:
            await asyncio.wait_for(service.after(version), _HEARTBEAT)
        except TimeoutError:
            yield b":\n\n"
        if service.version == version:
            continue
        # A client that leaves must not break off a worker's call halfway.
        kind, found = await asyncio.shield(_attempt(ask, service.version))
        version = found.version
        if found.body != told.body and not _is_same(json.loads(found.body), json.loads(told.body)):
            yield _event(told := found, kind)


async def _attempt(ask: Ask, version: int) -> tuple[str, Content]:
    try:
        return "", await ask()
    except Refusal as refusal:
        return "failure", as_content({"error": str(refusal)})._replace(version=version)


def _event(content: Content, kind: str = "") -> bytes:
    return (f"event: {kind}\n" * bool(kind) + f"id: {content.version}\ndata: ").encode() + content.body + b"\n\n"


def _is_same(one: Any, other: Any) -> bool:
    """But for rounding, as an unrelated finding may change the order of a sum."""
    if isinstance(one, float) and isinstance(other, float):
        return math.isclose(one, other, rel_tol=1e-12)
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_is_same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_is_same, one, other))
    return one == other
