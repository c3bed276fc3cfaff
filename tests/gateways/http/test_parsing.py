import asyncio

import pytest

from tests.support.doors import agent_token
from tests.support.waiting import until
from toolrooms.gateways.http.connection import MAX_HEAD_BYTES

LOOK = '{"line": "look"}'
HEALTH = "GET /healthz HTTP/1.1\r\nHost: localhost\r\n"
LAST = f"{HEALTH}Connection: close\r\n\r\n"


@pytest.fixture
async def head(game):
    await game.start()
    return f"HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {await agent_token(game)}\r\n"


async def statuses(game, text):
    reader, writer = await asyncio.open_connection("127.0.0.1", game.server.http_port)
    writer.write(text.encode())
    answers = await reader.read()
    writer.close()
    return [int(answer[:3]) for answer in answers.split(b"HTTP/1.1 ")[1:]]


async def test_an_offer_of_http2_is_declined_and_its_body_is_read(game, head):
    offer = "Connection: Upgrade, HTTP2-Settings\r\nUpgrade: h2c\r\nHTTP2-Settings: AAMAAABk\r\n"
    request = f"POST /v1/command {head}{offer}Content-Length: {len(LOOK)}\r\n\r\n{LOOK}"
    assert await statuses(game, request * 2 + LAST) == [200, 200, 200]


@pytest.mark.parametrize(
    ("text", "answers"),
    [
        (LAST.replace("\r\n", "\n"), [200]),
        (f"{HEALTH}\r\n" * 1000 + LAST, [200] * 1001),
        (f"{HEALTH}Long: ".ljust(MAX_HEAD_BYTES + 1, "x"), [400]),
        (f"{HEALTH}Host: other.example\r\nConnection: close\r\n\r\n", [400]),
        ("CONNECT localhost:1 HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n", [404]),
        ("nonsense\r\n\r\n", [400]),
    ],
    ids=["bare LF", "pipelined", "long head", "two hosts", "tunnel", "nonsense"],
)
async def test_unusual_requests(game, head, text, answers):
    assert await statuses(game, text) == answers


async def test_a_stream_ends_with_its_connection_though_a_request_waits_behind_it(game, head):
    reader, writer = await asyncio.open_connection("127.0.0.1", game.server.http_port)
    writer.write(f"GET /v1/events {head}\r\n{LAST}".encode())
    await reader.readuntil(b"200 OK")
    (visit,) = (
        s for e in game.server.world.online.values() for s in e.sessions if s.door == "http"
    )
    assert visit.listeners
    writer.close()
    await until(lambda: not visit.listeners)
