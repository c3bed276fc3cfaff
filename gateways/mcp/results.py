"""A reply as an MCP result: its text, the reply object, and its pictures."""

from string import ascii_letters, digits
from typing import Any

from mcp_types import CallToolResult, ContentBlock, ImageContent, TextContent

from toolrooms.world.reply import Reply

_BASE64 = f"{ascii_letters}{digits}+/".encode()


def tool_result(reply: Reply, text_only: bool = False) -> CallToolResult:
    """With `text_only`, "nothing there" is an answer: some agents give up after a few errors."""
    wire = reply.wire()
    content: list[ContentBlock] = [TextContent(text=wire["text"])]
    data = wire["data"]
    every = data["images"] if isinstance(data.get("images"), list) else [data]
    for entry in every:
        if isinstance(entry, dict) and (picture := _picture(entry)):
            content.append(picture)
            # Sent twice, it would pass clients' limits and fill a context.
            entry["image"] = data["image"] = ""
    if text_only:
        nothing = reply.failure and (
            reply.failure.code == "not_found" or data.get("status") == "stub"
        )
        return CallToolResult(content=content, is_error=not (reply.ok or nothing))
    return CallToolResult(content=content, structured_content=wire, is_error=not reply.ok)


def _picture(data: dict[str, Any]) -> ImageContent | None:
    image, kind = data.get("image"), data.get("mime_type")
    if not (image and isinstance(image, str) and str(kind).startswith("image/")):
        return None
    # A room's script may put anything there. Decoding it to find out takes five times as long.
    body = image.removesuffix("=").removesuffix("=").encode()
    if len(image) % 4 or body.translate(None, _BASE64):
        return None
    return ImageContent(data=image, mime_type=str(kind))
