"""A server's tools and answers, as we keep and show them. Large answers are read in a worker."""

import json
from base64 import b64decode
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from engine.failures import SourceFailure, Unreachable
from engine.text import one_line, shorten, web_text
from macros.connectors.packing import unpacked
from macros.connectors.secrets import Secrets
from world.view import Line, Result

MAX_MESSAGE_BYTES = 4 * 2**20
MAX_TEXT_CHARS = 100_000
MAX_VALUES = 20_000
MAX_DATA_CHARS = 500_000
MAX_DEPTH = 100
MAX_IMAGES = 100
MAX_LINKS = 1000


class ToolFailed(SourceFailure):
    """The tool ran, and reported an error."""

    kind = "tool_error"


class SessionLost(Unreachable):
    """The server has forgotten our session, so it did not run the request."""


def _absent(value: Any) -> bool:
    return not value


class Tool(BaseModel, defer_build=True):
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool = False
    unusable: str = Field("", exclude_if=_absent)
    """Why we cannot call it, if we cannot."""

    @property
    def names(self) -> tuple[str, ...]:
        """What the world file may call it."""
        return (self.name,)


class Image(BaseModel, defer_build=True):
    image: str
    """In base64."""
    mime_type: str


class Link(BaseModel, defer_build=True):
    uri: str
    name: str


class Output(Result):
    """What MCP servers and APIs answer alike."""

    connector: str
    text: str
    total_chars: int
    """More than the length of `text` if that was cut."""
    image: str | None = Field(None, exclude_if=_absent)
    mime_type: str | None = Field(None, exclude_if=_absent)
    images: list[Image] = Field([], exclude_if=_absent)
    """Every picture, if there are several. `image` is the first."""
    warnings: list[str] = Field([], exclude_if=_absent)

    def lines(self) -> Sequence[Line]:
        lines = [Line(self.text or "The tool answered with no text.")]
        if self.total_chars > len(self.text):
            cut = f"Cut at {len(self.text):,} of {self.total_chars:,} characters."
            lines.append(Line(cut, "warn"))
        return [*lines, *(Line(warning, "warn") for warning in self.warnings)]


class Answer(Output):
    tool: str
    structured: Any = None
    links: list[Link] = Field([], exclude_if=_absent)
    failed: bool = Field(False, exclude=True)

    def next_steps(self) -> Sequence[str]:
        return ["read 1"] if self.links else ()


def too_large(data: Any, field: str) -> str:
    """A warning if JSON data is too much for a reply, which is drawn on the event loop."""
    level, count, chars = [data], 0, 0
    for _ in range(MAX_DEPTH):
        chars += sum(len(item) for item in level if isinstance(item, str))
        chars += sum(len(key) for item in level if isinstance(item, dict) for key in item)
        inner = (v.values() if isinstance(v, dict) else v for v in level if type(v) in (dict, list))
        level = [item for items in inner for item in items]
        count += len(level)
        if not level and count <= MAX_VALUES and chars <= MAX_DATA_CHARS:
            return ""
    return (
        f"data.{field} is left out: it has over {MAX_VALUES:,} values, "
        f"{MAX_DATA_CHARS:,} characters or {MAX_DEPTH} levels."
    )


def read_answer(
    connector: str, tool: str, result: dict[str, Any], secrets: Secrets, max_chars: int
) -> Answer:
    """From the result of `tools/call`, `prompts/get` or `resources/read`."""
    result = unpacked(result, MAX_MESSAGE_BYTES)
    blocks, structured = _blocks(result), result.get("structuredContent")
    images: list[Image] = []
    links: list[Link] = []
    texts, warnings = [], []
    for block in blocks:
        inner = block.get("resource", block)
        kind, data = inner.get("mimeType") or "", inner.get("data") or inner.get("blob")
        said = _as_text(block, inner, kind)
        if block["type"] == "resource_link" and len(links) < MAX_LINKS:
            name = shorten(one_line(inner.get("title") or inner.get("name") or ""), 200)
            links.append(Link(**secrets.redact({"uri": inner["uri"], "name": name})))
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
    return Answer(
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
