"""An MCP server's lists of tools, resources and prompts. A large page is read in a worker."""

import json
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel

from toolrooms.connectors.mcp.packing import is_packed, unpacked
from toolrooms.connectors.results import MAX_MESSAGE_BYTES, Tool
from toolrooms.connectors.secrets import Secrets
from toolrooms.engine.failures import TooLarge
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.workers import Workers

if TYPE_CHECKING:
    from mcp import Client

MAX_ENTRIES = 1000
MAX_PAGES = 200

T = TypeVar("T", bound=BaseModel)


class Resource(BaseModel, defer_build=True):
    uri: str
    name: str
    description: str
    mime_type: str


class Listing(NamedTuple, Generic[T]):
    method: str
    """The SDK's."""
    key: str
    """Of the entries, in a page."""
    entry: Callable[[dict[str, Any], Secrets], T]

    async def of(self, client: "Client", secrets: Secrets, workers: Workers) -> list[T]:
        """It stops one past MAX_ENTRIES."""
        found: list[T] = []
        cursor, size = None, 0
        for _ in range(MAX_PAGES):
            page = await getattr(client, self.method)(cursor=cursor)
            data = page.model_dump(mode="json", by_alias=True, exclude_none=True)
            if is_packed(data):
                entries, chars = await workers.run(self._read, data, secrets)
            else:
                entries, chars = self._read(data, secrets)
            found += entries
            if (size := size + chars) > MAX_MESSAGE_BYTES:
                raise TooLarge(f"its list of {self.key} is over {MAX_MESSAGE_BYTES >> 20} MiB")
            if not (cursor := page.next_cursor) or len(found) > MAX_ENTRIES:
                return found[: MAX_ENTRIES + 1]
        raise TooLarge(f"its list of {self.key} goes on for more than {MAX_PAGES} pages")

    def _read(self, page: dict[str, Any], secrets: Secrets) -> tuple[list[T], int]:
        """The entries and their size."""
        listed = unpacked(page, MAX_MESSAGE_BYTES)[self.key][: MAX_ENTRIES + 1]
        entries = [self.entry(one, secrets) for one in listed]
        return entries, sum(len(entry.model_dump_json()) for entry in entries)


def _tool(tool: dict[str, Any], secrets: Secrets) -> Tool:
    unusable = ""
    if (tool.get("execution") or {}).get("taskSupport") == "required":
        unusable = "it runs only as an MCP task"
    elif re.search(r'"\$ref": "[^#]', json.dumps(tool["inputSchema"])):
        unusable = "its schema refers to another file"
    hints = tool.get("annotations") or {}
    read_only = bool(hints.get("readOnlyHint"))
    writes = not read_only and ("readOnlyHint" in hints or "destructiveHint" in hints)
    return Tool(
        name=tool["name"],
        description=secrets.redact(tool.get("description") or "").strip(),
        input_schema=secrets.redact(tool["inputSchema"]),
        read_only=read_only,
        destructive=bool(hints.get("destructiveHint", True)) if writes else None,
        idempotent=bool(hints.get("idempotentHint")),
        unusable=unusable,
    )


def _prompt(prompt: dict[str, Any], secrets: Secrets) -> Tool:
    prompt = secrets.redact(prompt)
    arguments = prompt.get("arguments") or []
    known = {
        one["name"]: {"type": "string", "description": one.get("description") or ""}
        for one in arguments
    }
    needed = [one["name"] for one in arguments if one.get("required")]
    return Tool(
        name=prompt["name"],
        description=prompt.get("description") or "",
        input_schema={"type": "object", "properties": known, "required": needed},
        read_only=True,
    )


def _resource(resource: dict[str, Any], secrets: Secrets) -> Resource:
    resource = secrets.redact(resource)
    return Resource(
        uri=resource.get("uri") or resource["uriTemplate"],
        name=shorten(one_line(resource.get("title") or resource["name"]), 200),
        description=shorten(one_line(resource.get("description") or ""), 200),
        mime_type=resource.get("mimeType") or "",
    )


TOOLS = Listing("list_tools", "tools", _tool)
PROMPTS = Listing("list_prompts", "prompts", _prompt)
RESOURCES = Listing("list_resources", "resources", _resource)
TEMPLATES = Listing("list_resource_templates", "resourceTemplates", _resource)
