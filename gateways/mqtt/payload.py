"""A command's payload, in JSON or msgpack, and the answer in kind."""

import json
from dataclasses import dataclass
from typing import Any, Literal

import msgpack
from pydantic_core import to_json

from toolrooms.engine.failures import Failure, TooLarge, Usage

MAX_COMMAND_BYTES = 64 * 2**10
MAX_ID_CHARS = 128
SHAPE = '{"token": "...", "line": "...", "id": "..."}'

Encoding = Literal["json", "msgpack"]
_MSGPACK_MAP = {*range(0x80, 0x90), 0xDE, 0xDF}  # No JSON text begins with one of these bytes.


@dataclass(slots=True)
class MqttCommand:
    encoding: Encoding
    token: str = ""
    line: str = ""
    id: str | int | None = None
    traceparent: str | None = None
    fault: Failure | None = None
    """Why it cannot be run. The encoding and id are still read, so that it can be answered."""


def read_command(payload: bytes) -> MqttCommand:
    command = MqttCommand("msgpack" if payload and payload[0] in _MSGPACK_MAP else "json")
    try:
        _fill(command, payload)
    except Failure as failure:
        command.fault = failure
    return command


def _fill(command: MqttCommand, payload: bytes) -> None:
    if len(payload) > MAX_COMMAND_BYTES:
        raise TooLarge(f"A command's payload may have at most {MAX_COMMAND_BYTES:,} bytes.")
    try:
        fields = json.loads(payload) if command.encoding == "json" else msgpack.unpackb(payload)
    except (ValueError, TypeError, RecursionError):
        fields = None
    if not isinstance(fields, dict):
        raise Usage(f"The payload must be a JSON or msgpack object: {SHAPE}")
    if not _is_id(fields.get("id")):
        raise Usage(f"The id is a 64-bit integer or up to {MAX_ID_CHARS} printable characters.")
    command.id = fields.get("id")
    if not isinstance(fields.get("line"), str):
        raise Usage(f"The line is missing or is not text. Send {SHAPE}")
    command.line = fields["line"]
    if isinstance(token := fields.get("token"), str) and token.isascii():
        command.token = token
    if isinstance(traceparent := fields.get("traceparent"), str):
        command.traceparent = traceparent


def _is_id(value: Any) -> bool:
    if isinstance(value, str):
        return len(value) <= MAX_ID_CHARS and value.isprintable()
    return value is None or (isinstance(value, int) and -(2**63) <= value < 2**64)


def encode(message: dict[str, Any], encoding: Encoding) -> bytes:
    if encoding == "json":
        return to_json(message, fallback=str)
    # An integer past 64 bits, which msgpack cannot hold, goes as text.
    packed: bytes = msgpack.packb(message, default=str)
    return packed
