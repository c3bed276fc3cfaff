import asyncio
import json

import pytest

from tests.support.doors import Http, agent_token
from tests.support.services import HN, hn
from tests.support.upstream import hang
from tests.support.waiting import until

REVISION = "2026-07-28"
HEADERS = {
    "Accept": "application/json, text/event-stream",
    "MCP-Protocol-Version": REVISION,
    "Mcp-Method": "tools/call",
    "Mcp-Name": "find",
}
PARAMS = {
    "name": "find",
    "arguments": {"query": "tides", "engine": "hn"},
    "_meta": {
        "io.modelcontextprotocol/protocolVersion": REVISION,
        "io.modelcontextprotocol/clientCapabilities": {},
    },
}
CALL = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": PARAMS}


@pytest.fixture
async def finding(game):
    await game.start(request_seconds=1)
    async with Http(game.server.http_port, await agent_token(game, room="library")) as http:
        yield lambda: http.stream("POST", "/mcp/rooms/library", json=CALL, headers=HEADERS)


async def test_a_slow_call_sends_blanks_and_then_its_answer(finding, upstream):
    answer = asyncio.Event()

    async def held(request):
        await answer.wait()
        return hn(("tides", "2020-01-01"))

    upstream.on(HN, held)
    async with finding() as response:
        chunks = response.aiter_bytes()
        body = await anext(chunks)
        assert body.isspace() and response.headers["content-type"] == "application/json"
        answer.set()
        reply = json.loads(body + b"".join([chunk async for chunk in chunks]))
    assert reply["id"] == 7 and len(reply["result"]["structuredContent"]["data"]["results"]) == 1


async def test_hanging_up_ends_the_call(finding, game, upstream):
    upstream.on(HN, hang)
    totals = game.server.tools.telemetry.commands.totals
    async with finding():
        await upstream.asked(HN)
    await until(lambda: any(verb == "find" for verb, _ in totals))
    assert {key: n for key, n in totals.items() if key[0] == "find"} == {("find", "cancelled"): 1}
