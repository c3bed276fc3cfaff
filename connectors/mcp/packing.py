"""Keeps a large answer from the SDK, which would parse and validate it on the event loop.

The SDK is given an empty result that carries the real one as a short string, which a worker then
reads. The supervisor runs this file with no packages: import only the standard library.
"""

import json
import zlib
from base64 import b64decode, b64encode
from typing import Any

LARGE_BYTES = 32 * 1024
_KEY = "toolrooms/packed"
_BODIES = ("content", "contents", "messages", "tools", "prompts", "resources", "resourceTemplates")
_KEPT = ("resultType", "ttlMs", "cacheScope", "nextCursor")


def packed(message: bytes) -> bytes:
    """One JSON-RPC message with no line ending, made short if it is an answer or a notification."""
    try:
        whole = json.loads(message)
        if "method" in whole and "id" not in whole:  # We read no notification of this size.
            return b'{"jsonrpc": "2.0", "method": "notifications/toolrooms/skipped"}'
        if "error" in whole:
            error = {"code": whole["error"]["code"], "message": whole["error"]["message"][:20_000]}
            return json.dumps({"jsonrpc": "2.0", "id": whole["id"], "error": error}).encode()
        result = whole["result"]
        empty: dict[str, Any] = {key: [] for key in _BODIES if key in result}
        kept = {key: result[key] for key in _KEPT if key in result}
        if "tools" in empty:  # The SDK must see those whose arguments it copies into headers.
            kept["tools"] = [one for one in result["tools"] if "x-mcp-header" in json.dumps(one)]
    except (ValueError, LookupError, TypeError, RecursionError):
        return message
    if not empty:
        return message
    meta = {_KEY: b64encode(zlib.compress(message, 1)).decode()}
    answer = {"jsonrpc": "2.0", "id": whole.get("id"), "result": empty | kept | {"_meta": meta}}
    return json.dumps(answer).encode()


def packed_event(event: bytes) -> bytes:
    """The same for one server-sent event."""
    lines = event.splitlines()
    data = b" ".join(line[5:] for line in lines if line.startswith(b"data:"))
    fields = [line for line in lines if line and not line.startswith(b"data:")]
    return b"\n".join([*fields, b"data: " + packed(data.strip()), b"\n"])


def is_packed(result: dict[str, Any]) -> bool:
    return _KEY in result.get("_meta", ())


def unpacked(result: dict[str, Any], limit: int) -> dict[str, Any]:
    """A server could send the key itself, so `limit` bounds what it inflates to."""
    if not is_packed(result):
        return result
    message = zlib.decompressobj().decompress(b64decode(result["_meta"][_KEY]), limit + 1)
    # Half a surrogate pair could be neither stored nor sent on.
    whole = json.dumps(json.loads(message)["result"], ensure_ascii=False)
    found: dict[str, Any] = json.loads(whole.encode(errors="replace"))
    return found
