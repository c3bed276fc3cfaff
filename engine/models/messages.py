"""Messages to and from a model, as plain JSON that can be stored and recorded.

A message has a `role` (system, user, assistant or tool) and `content`. An assistant's may have
`tool_calls`, and a tool's has the `tool_call_id` that it answers, both as in OpenAI's chat format.
"""

import json
import re
from typing import Any, NamedTuple

from toolrooms.engine.json_data import well_formed

Message = dict[str, Any]
_OBJECT_START = re.compile(r'\{\s*["}]')


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: dict[str, Any] | None
    """None if the model wrote something other than a JSON object."""


class ModelAnswer(NamedTuple):
    """Recordings hold it as a list, so a new field goes last and has a default."""

    text: str
    tool_calls: list[ToolCall]
    message: Message
    """The assistant's message to send back, with its thinking and signatures."""
    dollars: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    """Thinking included."""
    vendor: str = ""
    """'' for an OpenAI-compatible endpoint, which may ignore what it does not support."""


def json_object(text: str) -> dict[str, Any] | None:
    """The first JSON object in a model's text, which may come in a fence or among prose."""
    if (start := _OBJECT_START.search(text)) is None:
        return None
    try:
        value: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]
        return well_formed(value)
    except (ValueError, RecursionError):
        return None
