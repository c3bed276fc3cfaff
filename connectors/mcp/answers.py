"""An MCP server's answer as a reply. A large one is read in a worker."""

import json
from base64 import b64decode
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from toolrooms.connectors.mcp.packing import unpacked
from toolrooms.connectors.results import MAX_MESSAGE_BYTES, Image, Output, absent, too_large
from toolrooms.connectors.secrets import Secrets
from toolrooms.engine.failures import SourceFailure, Unreachable
from toolrooms.engine.text import one_line, shorten, web_text

MAX_IMAGES = 100
MAX_LINKS = 1000


class ToolFailed(SourceFailure):
    """The tool ran, and reported an error."""

    kind = "tool_error"


class SessionLost(Unreachable):
    """The server has forgotten our session, so it did not run the request."""


class ResourceLink(BaseModel, defer_build=True):
    uri: str
    name: str


class ToolAnswer(Output):
    tool: str
    structured: Any = None
    links: list[ResourceLink] = Field([], exclude_if=absent)
    failed: bool = Field(False, exclude=True)

    def next_steps(self) -> Sequence[str]:
        return ["read 1"] if self.links else ()


def read_answer(
    connector: str, tool: str, result: dict[str, Any], secrets: Secrets, max_chars: int
) -> ToolAnswer:
    """From the result of `tools/call`, `prompts/get` or `resources/read`."""
    result = unpacked(result, MAX_MESSAGE_BYTES)
    blocks, structured = _blocks(result), result.get("structuredContent")
    images: list[Image] = []
    links: list[ResourceLink] = []
    texts, warnings = [], []
    for block in blocks:
        inner = block.get("resource", block)
        kind, data = inner.get("mimeType") or "", inner.get("data") or inner.get("blob")
        said = _as_text(block, inner, kind)
        if block["type"] == "resource_link" and len(links) < MAX_LINKS:
            name = shorten(one_line(inner.get("title") or inner.get("name") or ""), 200)
            links.append(ResourceLink(**secrets.redact({"uri": inner["uri"], "name": name})))
            said = f"{len(links)}. {said}"
        elif data and kind.startswith("image/"):
            images.append(Image(image=data, mime_type=kind))
        texts.append(said)
    text = "\n".join(texts)
    if not text and structured is not None:
        text = json.dumps(structured, indent=2, ensure_ascii=False)
    text = secrets.redact(text)
    if len(text) > max_chars:
        structured = None
    elif warning := too_large(structured, "structured"):
        structured, warnings = None, [warning]
    if len(images) > MAX_IMAGES:
        warnings.append(f"Only the first {MAX_IMAGES} of {len(images):,} pictures are in data.")
    return ToolAnswer(
        connector=connector,
        tool=tool,
        text=text[:max_chars],
        total_chars=len(text),
        structured=secrets.redact(structured),
        images=images[:MAX_IMAGES] if len(images) > 1 else [],
        links=links,
        warnings=warnings,
        failed=bool(result.get("isError")),
        **(dict(images[0]) if images else {}),
    )


def _blocks(result: dict[str, Any]) -> list[dict[str, Any]]:
    blocks = list(result.get("content", ()))
    blocks += ({"type": "resource", "resource": one} for one in result.get("contents", ()))
    for message in (messages := result.get("messages", ())):
        if len(messages) > 1:
            blocks.append({"type": "text", "text": f"{message['role']}:"})
        blocks.append(message["content"])
    return blocks


def _as_text(block: dict[str, Any], inner: dict[str, Any], kind: str) -> str:
    if "text" in inner:
        return str(inner["text"])
    if "blob" in inner and kind.startswith("text/"):
        try:
            return web_text(b64decode(inner["blob"]), kind)
        except ValueError:
            pass  # It is then named like any other attachment.
    facts = (inner.get("name"), inner.get("uri"), kind)
    return f"[{block['type'].replace('_', ' ')}: {', '.join(filter(None, facts))}]"
