"""Who is let in. These requests go to the application in this process, through no socket."""

import asyncio
import base64

import httpx
import pytest
from conftest import HARBOUR, command
from starlette.responses import Response

from reasoner.model.errors import InputError
from reasoner.server.guard import Access, Guard

TOKEN = "a-long-secret"


def status(access, path="/ask", **headers):
    async def get():
        transport = httpx.ASGITransport(Guard(Response(), access, 100))
        async with httpx.AsyncClient(transport=transport, base_url="http://localhost:8000") as client:
            return await client.get(path, headers={name.replace("_", "-"): text for name, text in headers.items()})

    return asyncio.run(get()).status_code


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8000", "127.0.0.1:9000", "[::1]:8000"])
def test_the_names_of_loopback_are_known(host):
    assert status(Access(), host=host, origin=f"http://{host}") == 200


@pytest.mark.parametrize(
    "host", ["other.example", "localhost.other.example", "127.0.0.1.example:80", "a@localhost", ""]
)
def test_another_host_is_refused(host):
    assert status(Access(), host=host) == 403


@pytest.mark.parametrize("origin", ["http://other.example", "null", "http://localhost:8001", "http://localhost"])
def test_another_origin_is_refused_even_with_the_token(origin):
    assert status(Access(), origin=origin) == 403
    assert status(Access(token=TOKEN), origin=origin, authorization=f"Bearer {TOKEN}") == 403


def test_another_site_may_only_link_to_the_workbench():
    assert [status(Access(), path, sec_fetch_site="cross-site") for path in ("/", "/sparql")] == [200, 403]


@pytest.mark.parametrize("given", [{"host": "0.0.0.0"}, {"host": ""}, {"host": "::"}, {"names": ("ops.example",)}])
def test_beyond_loopback_needs_a_token(given):
    with pytest.raises(InputError, match="needs a token"):
        Access(**given)
    assert status(Access(token=TOKEN, **given), host="ops.example", authorization=f"Bearer {TOKEN}") == 200


@pytest.mark.parametrize("token", ["", "short", "has a space"])
def test_a_weak_token_is_refused(token):
    with pytest.raises(InputError, match="8 or more"):
        Access(token=token)


def test_the_token_is_a_bearer_or_a_password():
    password = base64.b64encode(f"anyone:{TOKEN}".encode()).decode()
    right, wrong = (
        [f"bearer {TOKEN}", f"Basic {password}"],
        ["", TOKEN, f"Bearer {TOKEN}x", "Bearer", "Basic !", b"\xff"],
    )
    found = [status(Access(token=TOKEN), authorization=text) for text in right + wrong]
    assert found == [200] * len(right) + [401] * len(wrong)


def test_the_command_refuses_before_it_listens():
    done = command("serve", *HARBOUR, "--port", 0, "--allow-host", "ops.example")
    assert done.returncode == 1
    assert "Set REASONER_TOKEN" in done.stderr
