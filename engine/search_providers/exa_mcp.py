"""Exa's hosted MCP server, on its keyless allowance. Its hits come as plain text."""

import asyncio
import re
from importlib import import_module

from toolrooms.engine.failures import OutOfCredit, Unreadable
from toolrooms.engine.search_providers.provider import Hit, Provider, Query, hit
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.upstream.declared import ON_THE_WEB
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import failure_for

URL = "https://mcp.exa.ai/mcp"
# Two searches a second, of three requests each. Its 429 is mostly the day's allowance.
SERVICE = Service("exa-mcp", calls=6, cooldown=600, retries=2, pause=0.2)
# Page text is not escaped, so only a separator followed by the whole heading starts a hit.
_HEAD = re.compile(
    r"(?:\A|\n\n---\n\n)Title: ?(.*)\nURL: (\S+)\n(?:Published(?: Date)?: (.*)\n)Author: ?(.*)"
    r"(?:\n(?:Highlights|Text):)?"
)


class ExaMcp(Provider):
    name = "exa-mcp"
    known = ON_THE_WEB
    other_names = ("exa_mcp",)
    category = "web"
    shared_index = "exa"

    async def search(self, query: Query, http: Http) -> list[Hit]:
        # The SDK is slow to load.
        await asyncio.to_thread(import_module, "toolrooms.engine.web.mcp_call")
        from toolrooms.engine.web.mcp_call import call_tool

        arguments = {"query": query.text, "numResults": query.count}
        result = await call_tool(http, SERVICE, URL, "web_search_exa", arguments)
        texts = (part.text.strip() for part in result.content if part.type == "text")
        return _hits("\n\n---\n\n".join(texts), result.is_error)


def _hits(text: str, failed: bool) -> list[Hit]:
    if not failed and _HEAD.match(text):
        parts = _HEAD.split(text)[1:]
        found = (parts[i : i + 5] for i in range(0, len(parts), 5))
        return [
            hit(url, "" if title == "N/A" else title, body, date, unshown=author)
            for title, url, date, author, body in found
        ]
    if "free MCP rate limit" in text:
        raise OutOfCredit("its free allowance is spent; the exa backend takes a key")
    if failed:
        status = re.search(r"error \((\d{3})\)", text)
        raise failure_for(int(status[1]) if status else 500, shorten(one_line(text), 160))
    if text.startswith("No search results found"):
        return []
    raise Unreadable("its text holds neither hits nor a no-results notice")
