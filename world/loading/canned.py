"""A room test's canned replies, to HTTP requests and to calls of MCP tools."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any
from urllib.parse import unquote_plus, urlencode

from toolrooms.engine.failures import Rejected
from toolrooms.engine.text import without_secrets
from toolrooms.engine.web.response import Response
from toolrooms.world.spec.room_tests import CannedReply
from toolrooms.world.world import World

CANNED: ContextVar["Canned | None"] = ContextVar("canned", default=None)


class Canned:
    def __init__(self, replies: list[CannedReply]) -> None:
        self._replies = [*replies, CannedReply(url="/robots.txt", status=404)]
        self.unanswered: list[str] = []

    def response(self, method: str, url: str, query: Mapping[str, Any] | None) -> Response:
        address = f"{url}?{urlencode(query, doseq=True)}" if query else url
        for reply in self._replies:
            fits = reply.url in address or reply.url in unquote_plus(address)
            if fits and not reply.tool and reply.method in (None, method):
                return _response(reply, url)
        raise self._refusal(f"{method} {without_secrets(address)}")

    def tool_result(self, connector: str, tool: str) -> dict[str, Any]:
        """As an MCP server would send it."""
        for reply in self._replies:
            if reply.tool in (tool, f"{connector} {tool}"):
                content = [{"type": "text", "text": reply.text}]
                failed = reply.status >= 400
                return {"content": content, "structuredContent": reply.body, "isError": failed}
        raise self._refusal(f"the tool {connector} {tool}")

    def _refusal(self, asked: str) -> Rejected:
        self.unanswered.append(asked)
        return Rejected("the test has no reply for this request")


@asynccontextmanager
async def canned(world: World, replies: list[CannedReply] | None) -> AsyncIterator[list[str]]:
    """Answer all requests and tool calls from `replies`. Yields a list of those that had none."""
    if replies is None:
        yield []
        return
    await _clear_caches(world)
    token = CANNED.set(answers := Canned(replies))
    world.tools.http.stand_in = answers.response
    try:
        yield answers.unanswered
    finally:
        world.tools.http.stand_in = None
        CANNED.reset(token)
        await _clear_caches(world)


def _response(reply: CannedReply, url: str) -> Response:
    text, kind = reply.text, "text/html" if reply.text.lstrip().startswith("<") else "text/plain"
    if reply.body is not None:
        text, kind = json.dumps(reply.body), "application/json"
    headers = {"content-type": f"{kind}; charset=utf-8"}
    headers |= {name.lower(): value for name, value in reply.headers.items()}
    return Response(url, reply.status, headers, text.encode(), False, str)


async def _clear_caches(world: World) -> None:
    """Clear the room caches, so that no test sees another's canned replies."""
    for cache in list(world.caches()):
        await cache.clear()
