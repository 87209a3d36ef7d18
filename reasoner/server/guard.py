"""Who may ask, and how much they may send. This stands before every route."""

import base64
import hmac
import ipaddress
import re
from contextlib import suppress
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reasoner.model.errors import InputError
from reasoner.server.exchanges import failure
from reasoner.server.settings import MIB

SHORTEST_TOKEN = 8
_HOST = re.compile(r"(?:\[([0-9a-f:.]+)\]|([\w.-]+))(?::\d+)?")
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="reasoner: any name, and the token as the password", charset="UTF-8"'}
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"x-frame-options", b"DENY")]


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


@dataclass(frozen=True)
class Access:
    """`host` is the address that the server listens on, and `names` are its others, such as a proxy's."""

    host: str = "127.0.0.1"
    token: str | None = None
    names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.token is None and not (is_loopback(self.host) and all(map(is_loopback, self.names))):
            where = next(name for name in (self.host, *self.names) if not is_loopback(name))
            raise InputError(
                f"other machines can reach {where or 'every address'}, so it needs a token. "
                "Set REASONER_TOKEN, or give --token-file"
            )
        if self.token is not None and not re.fullmatch(rf"[!-~]{{{SHORTEST_TOKEN},}}", self.token):
            raise InputError(f"a token is {SHORTEST_TOKEN} or more ASCII characters, with no spaces")

    def knows(self, authority: str) -> bool:
        """A page may point its own name at this machine. Beyond loopback any name will do, as it has no token."""
        named = _HOST.fullmatch(authority)
        host = (named[1] or named[2]) if named else ""
        return bool(named) and (is_loopback(host) or host in self.names or not is_loopback(self.host))

    def admits(self, authorization: str) -> bool:
        """Browsers and SPARQL clients know only Basic, so the token may be a password too."""
        if self.token is None:
            return True
        scheme, _, credentials = authorization.partition(" ")
        given = credentials.strip().encode() if scheme.lower() == "bearer" else b""
        if scheme.lower() == "basic":
            with suppress(ValueError):
                given = base64.b64decode(credentials).partition(b":")[2]
        return hmac.compare_digest(given, self.token.encode())


class Guard:
    def __init__(self, app: ASGIApp, access: Access, most: int) -> None:
        self._app, self._access, self._most = app, access, most

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        received = 0

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            self._check_size(received)
            return message

        async def marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        try:
            self._check({name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}, scope)
        except HTTPException as refusal:
            return await failure(refusal.status_code, refusal.detail, refusal.headers)(scope, receive, marked)
        return await self._app(scope, counted, marked)

    def _check(self, headers: dict[str, str], scope: Scope) -> None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._access.knows(host):
            raise HTTPException(403, f"the Host {host[:100]} is not this server's. If it is, give --allow-host")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, f"a page from the Origin {origin[:100]} may not use this server")
        # A page's images and frames carry no Origin. A link from it may open the workbench, and do nothing else.
        if headers.get("sec-fetch-site") in ("cross-site", "same-site") and scope["path"] not in ("/", "/docs"):
            raise HTTPException(403, "a page from another site may not use this server")
        if not self._access.admits(headers.get("authorization", "")):
            raise HTTPException(401, "this server needs its token, as in Authorization: Bearer TOKEN", _CHALLENGE)
        self._check_size(int(headers.get("content-length", 0)))

    def _check_size(self, size: int) -> None:
        if size > self._most:
            limit = f"the limit of {self._most / MIB:,.3g} MiB"
            raise HTTPException(413, f"the body is past {limit}. Send smaller batches, or raise --max-body")
