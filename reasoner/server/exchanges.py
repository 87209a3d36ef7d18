"""Requests and responses, as every route needs them."""

import re
from typing import Annotated, Any
from urllib.parse import parse_qs, quote

from fastapi import Depends, Request, Response

from reasoner.server.messages import Content, as_content
from reasoner.server.service import Service
from reasoner.server.settings import Refusal

_CHARSET = re.compile(r'charset\s*=\s*"?([\w-]+)', re.IGNORECASE)
_PLAIN = "".join(chr(code) for code in range(32, 127) if chr(code) != "%")


async def service_of(request: Request) -> Service:
    return request.app.state.service


Served = Annotated[Service, Depends(service_of)]


def respond(content: Content, status: int = 200, headers: dict[str, str] | None = None) -> Response:
    """The body has the command's shape, so what the command prints as a note goes in a header."""
    if content.notes:
        headers = {"Reasoner-Notes": quote(" | ".join(content.notes)[:1000], _PLAIN)} | (headers or {})
    return Response(content.body, status, headers, content.media)


def failure(status: int, message: str, headers: Any = None) -> Response:
    return respond(as_content({"error": message}), status, headers)


def media_of(request: Request) -> str:
    return request.headers.get("content-type", "").partition(";")[0].strip().lower()


async def text_of(request: Request) -> str:
    stated = _CHARSET.search(request.headers.get("content-type", ""))
    if stated and stated[1].lower() not in ("utf-8", "utf8", "us-ascii"):
        raise Refusal(415, f"the body must be UTF-8, not {stated[1]}")
    body = await request.body()
    try:
        return body.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = body.count(b"\n", 0, error.start) + 1
        raise Refusal(400, f"the body, line {line}: this is not UTF-8 text. Save it as UTF-8") from None


def fields_of(encoded: str) -> dict[str, list[str]]:
    try:
        return parse_qs(encoded, errors="strict", max_num_fields=1000)
    except ValueError:
        raise Refusal(400, "the parameters must be percent-encoded UTF-8, and at most 1,000") from None
