"""From the first check to the last worker's end."""

import asyncio
import socket
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import uvicorn

from reasoner.model.errors import InputError, ReasonerWarning
from reasoner.server.app import application
from reasoner.server.guard import Access
from reasoner.server.journal import claimed
from reasoner.server.service import Service
from reasoner.server.settings import Limits, Setup

_MOST_CONNECTIONS = 1000


class _Server(uvicorn.Server):
    service: Service

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self.service.wake(is_closing=True)  # subscriptions never end by themselves
        await super().shutdown(sockets)
        await self.service.close()


def run(
    setup: Setup, limits: Limits, access: Access, port: int, data: Path | None, tell: Callable[[str, int], None]
) -> None:
    """Serve until interrupted. `tell` is given the address and the number of stored changes, once all are applied."""
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="reasoner-")))
        if data:
            stack.enter_context(claimed(data))
        listener = stack.enter_context(_bound(access.host, port))
        service = Service(setup, limits, data or scratch, data is not None, scratch)
        with suppress(KeyboardInterrupt):
            asyncio.run(_serve(service, access, listener, tell))


def _bound(host: str, port: int) -> socket.socket:
    """It is bound at once, so that a port in use is told before a long load. It listens only when all is ready."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        listener.close()
        raise InputError(f"cannot listen on {host}, port {port}: {error.strerror}") from None
    return listener


async def _serve(service: Service, access: Access, listener: socket.socket, tell: Callable[[str, int], None]) -> None:
    config = uvicorn.Config(
        application(service, access),
        log_level="warning",
        access_log=False,
        lifespan="off",
        ws="none",
        proxy_headers=False,
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS + service.limits.subscribers,
        timeout_graceful_shutdown=3,
    )
    server = _Server(config)
    server.service = service
    try:
        for note in await service.open():
            warnings.warn(note, ReasonerWarning, stacklevel=1)
        listener.listen()
        host = f"[{access.host}]" if ":" in access.host else access.host
        tell(f"http://{host}:{listener.getsockname()[1]}", service.version)
        await server.serve([listener])
    finally:
        await service.close()
