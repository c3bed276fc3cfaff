"""A room test's canned HTTP replies."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import unquote_plus, urlencode

from engine.failures import Rejected
from engine.text import without_url_secrets
from engine.web.response import Response
from world.spec import CannedReply
from world.world import World

_NO_RULES = CannedReply(url="/robots.txt", status=404)


@asynccontextmanager
async def canned(world: World, replies: list[CannedReply] | None) -> AsyncIterator[list[str]]:
    """Meanwhile no request leaves. It yields a list of those that no reply fitted."""
    unanswered: list[str] = []
    if replies is None:
        yield unanswered
        return

    def answer(method: str, url: str, query: Mapping[str, Any] | None) -> Response:
        address = f"{url}?{urlencode(query, doseq=True)}" if query else url
        for reply in (*replies, _NO_RULES):
            fits = reply.url in address or reply.url in unquote_plus(address)
            if fits and reply.method in (None, method):
                return _response(reply, url)
        unanswered.append(world.settings.redact(f"{method} {without_url_secrets(address)}"))
        raise Rejected("the test has no reply for this request")

    await _clear_caches(world)
    world.tools.http.stand_in = answer
    try:
        yield unanswered
    finally:
        world.tools.http.stand_in = None
        await _clear_caches(world)


def _response(reply: CannedReply, url: str) -> Response:
    text, kind = reply.text, "text/html" if reply.text.lstrip().startswith("<") else "text/plain"
    if reply.body is not None:
        text, kind = json.dumps(reply.body), "application/json"
    headers = {"content-type": f"{kind}; charset=utf-8"}
    headers |= {name.lower(): value for name, value in reply.headers.items()}
    return Response(url, reply.status, headers, text.encode(), False, str)


async def _clear_caches(world: World) -> None:
    """So that no test is answered with another's replies."""
    for cache in list(world.caches()):
        await cache.clear()
