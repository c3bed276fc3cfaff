"""A server's tools and answers, as we keep and show them."""

import json
from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, Field

from engine.failures import SourceFailure, Unreachable
from world.view import Line, Result

MAX_TEXT_CHARS = 100_000


class ToolFailed(SourceFailure):
    """The tool ran, and reported an error."""

    kind = "tool_error"


class SessionLost(Unreachable):
    """The server has forgotten our session, so it did not run the request."""


class Tool(BaseModel, defer_build=True):
    name: str
    description: str
    input_schema: dict[str, Any]
    read_only: bool = False


def _absent(value: Any) -> bool:
    return value is None


class Answer(Result):
    connector: str
    tool: str
    text: str
    total_chars: int
    """More than the length of `text` if that was cut."""
    structured: Any = None
    image: str | None = Field(None, exclude_if=_absent)
    mime_type: str | None = Field(None, exclude_if=_absent)

    def lines(self) -> Sequence[Line]:
        lines = [Line(self.text or "The tool answered with no text.")]
        if self.total_chars > len(self.text):
            cut = f"Cut at {len(self.text):,} of {self.total_chars:,} characters."
            lines.append(Line(cut, "warn"))
        return lines


def read_answer(connector: str, tool: str, result: dict[str, Any]) -> Answer:
    """From a `tools/call` result as the protocol spells it."""
    blocks, structured = result.get("content", []), result.get("structuredContent")
    text = "\n".join(map(_as_text, blocks))
    if not text and structured is not None:
        text = json.dumps(structured, indent=2, ensure_ascii=False)
    picture: dict[str, Any] = next((block for block in blocks if block["type"] == "image"), {})
    return Answer(
        connector=connector,
        tool=tool,
        text=text[:MAX_TEXT_CHARS],
        total_chars=len(text),
        structured=structured if len(text) <= MAX_TEXT_CHARS else None,
        image=picture.get("data"),
        mime_type=picture.get("mimeType"),
    )


def _as_text(block: dict[str, Any]) -> str:
    inner = block.get("resource", block)
    if "text" in inner:
        return str(inner["text"])
    facts = (inner.get("name"), inner.get("uri"), inner.get("mimeType"))
    return f"[{block['type'].replace('_', ' ')}: {', '.join(filter(None, facts))}]"
