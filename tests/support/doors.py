"""HTTP and MCP clients for tests."""

import json
import os
from contextlib import asynccontextmanager

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from tests.support.clients import Message
from tests.support.process import TOOLROOMS
from toolrooms.gateways.operator import orders

REVISIONS = {"2025-11-25": "legacy", "2026-07-28": "auto"}


async def revoke(game, name, which="all"):
    await orders.revoke_token(game.server.world, name, which)


async def agent_token(game, name="Scout", **fields):
    accounts = game.server.world.accounts
    return await accounts.credentials.issue(await accounts.create(name, kind="agent", **fields))


class Http(httpx2.AsyncClient):
    def __init__(self, port, token=None, **headers):
        headers |= {"Authorization": f"Bearer {token}"} if token else {}
        base = f"http://127.0.0.1:{port}"
        super().__init__(base_url=base, headers=headers, timeout=60, trust_env=False, verify=False)

    async def __call__(self, line, arguments=None, **headers):
        """The reply, with `status` and `headers` added."""
        body = {"line": line} | ({} if arguments is None else {"arguments": arguments})
        response = await self.post("/v1/command", json=body, headers=headers)
        return Message(response.json(), status=response.status_code, headers=response.headers)

    @asynccontextmanager
    async def events(self):
        async with self.stream("GET", "/v1/events") as response:
            assert response.headers["content-type"].startswith("text/event-stream")
            lines = response.aiter_lines()
            yield (Message(json.loads(x[5:])) async for x in lines if x.startswith("data:"))


@asynccontextmanager
async def mcp_client(port, token, path="/mcp", revision="2026-07-28", **headers):
    async with Http(port, token, **headers) as http:
        transport = streamable_http_client(f"http://127.0.0.1:{port}{path}", http_client=http)
        async with Client(transport, mode=REVISIONS[revision]) as client:
            assert client.protocol_version == revision
            yield client


def desktop(arguments, revision="2026-07-28"):
    """A client that starts `toolrooms` with these arguments, and talks to it over stdio."""
    server = StdioServerParameters(command=TOOLROOMS, args=arguments, env=dict(os.environ))
    return Client(server, mode=REVISIONS[revision])


async def call(client, tool, arguments=None, **options):
    """The reply object, having checked that the rest of the result agrees with it."""
    result = await client.call_tool(tool, arguments, **options)
    reply = Message(result.structured_content)
    assert (result.is_error, result.content[0].text) == (not reply.ok, reply.text)
    return reply
