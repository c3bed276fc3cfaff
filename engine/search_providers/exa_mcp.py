"""Exa's hosted MCP server, on its keyless allowance. Its hits come as plain text."""

import re
from dataclasses import replace
from typing import Any

from pydantic import BaseModel

from engine.failures import Outage, OutOfCredit, Rejected, Unreachable, Unreadable
from engine.search_providers.provider import Api, Hit, Query, hit
from engine.web.response import Response
from engine.web.service import Service

URL = "https://mcp.exa.ai/mcp"
# Page text is not escaped, so only a separator followed by the whole heading starts a hit.
_HEAD = re.compile(
    r"(?:\A|\n\n---\n\n)Title: ?(.*)\nURL: (\S+)\n(?:Published(?: Date)?: (.*)\n)Author: ?(.*)"
    r"(?:\n(?:Highlights|Text):)?"
)


class _Content(BaseModel, defer_build=True):
    text: str = ""


class _Result(BaseModel, defer_build=True):
    content: list[_Content] = []
    isError: bool = False


class _Error(BaseModel, defer_build=True):
    message: str = ""


class _Reply(BaseModel, defer_build=True):
    result: _Result | None = None
    error: _Error | None = None


class ExaMcp(Api):
    name = "exa-mcp"
    other_names = ("exa_mcp",)
    shared_index = "exa"
    service = Service("exa-mcp", calls=2, cooldown=600)
    retried = (Outage, Unreachable)  # Its 429 is mostly the day's allowance.

    def request(self, query: Query) -> tuple[str, dict[str, Any]]:
        arguments = {"query": query.text, "numResults": query.count}
        call = {"name": "web_search_exa", "arguments": arguments}
        body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        return URL, {"json": body, "headers": {"Accept": "application/json, text/event-stream"}}

    def parse(self, response: Response, query: Query) -> list[Hit]:
        reply = _reply(response)
        if reply.result is None:
            said = reply.error.message if reply.error else ""
            failure = OutOfCredit if "rate limit" in said else Rejected
            raise failure(f"it refused the call: {response.quote(said)}")
        text = "\n\n---\n\n".join(part.text.strip() for part in reply.result.content)
        if not reply.result.isError and _HEAD.match(text):
            parts = _HEAD.split(text)[1:]
            found = (parts[i : i + 5] for i in range(0, len(parts), 5))
            return [
                hit(url, "" if title == "N/A" else title, body, date, unshown=author)
                for title, url, date, author, body in found
            ]
        if "free MCP rate limit" in text:
            raise OutOfCredit("its free allowance is spent; the exa backend takes a key")
        if reply.result.isError:
            status = re.search(r"error \((\d{3})\)", text)
            raise self.failure(response, int(status[1]) if status else 500, text)
        if text.startswith("No search results found"):
            return []
        raise Unreadable("its text holds neither hits nor a no-results notice")


def _reply(response: Response) -> _Reply:
    """From plain JSON, or from the event of a stream that answers the call."""
    bodies = [response.body]
    if not response.text.lstrip().startswith("{"):
        events = response.body.replace(b"\r\n", b"\n").split(b"\n\n")
        bodies = [b"\n".join(re.findall(rb"(?m)^data: ?(.*)", event)) for event in events]
    for body in filter(None, bodies):
        reply = replace(response, body=body).parse(_Reply)
        if reply.result or reply.error:
            return reply
    raise Unreadable("its reply does not answer the call")
