"""Converting between our stored messages and pydantic-ai's. Slow to import."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    ModelResponsePart,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model

from toolrooms.engine.models.messages import Message, ModelAnswer, ToolCall, json_object

_RESPONSE = TypeAdapter(ModelResponse)
# A recording must not hold the endpoint's address.
_NOT_STORED = {"provider_url", "timestamp", "request_timestamp", "duration", "usage"}
# A chat template may write the opening tag itself, so that only the closing one arrives.
_THINKING = re.compile(r"\A.*?</think>|<think>.*", re.DOTALL)


def history(messages: Sequence[Message], name: str, model: Model) -> list[ModelMessage]:
    """Convert messages. Stored reasoning is sent back only to the model `name` that wrote it."""
    translated: list[ModelMessage] = []
    called: dict[str, str] = {}
    for message in messages:
        if message["role"] == "assistant":
            response = _response(message, name, model)
            called |= {call.tool_call_id: call.tool_name for call in response.tool_calls}
            translated.append(response)
        elif translated and isinstance(last := translated[-1], ModelRequest):
            last.parts = [*last.parts, _request_part(message, called)]
        else:
            translated.append(ModelRequest([_request_part(message, called)]))
    return translated


def answer_of(response: ModelResponse, name: str) -> ModelAnswer:
    calls = [ToolCall(c.tool_call_id, c.tool_name, _arguments(c)) for c in response.tool_calls]
    for part, call in zip(response.tool_calls, calls, strict=True):
        part.args = call.arguments or {}  # Some servers reject what is not JSON when it comes back.
    written = "".join(part.content for part in response.parts if isinstance(part, TextPart))
    text = _THINKING.sub("", written).strip()
    native = _RESPONSE.dump_python(response, mode="json", exclude=_NOT_STORED, exclude_none=True)
    message: Message = {"role": "assistant", "content": text, "model": name, "native": native}
    if calls:
        message["tool_calls"] = [
            {"id": c.id, "function": {"name": c.name, "arguments": json.dumps(c.arguments or {})}}
            for c in calls
        ]
    return ModelAnswer(text, calls, message)


def _arguments(call: ToolCallPart) -> dict[str, Any] | None:
    if isinstance(call.args, str):
        return json_object(call.args.strip() or "{}")
    return call.args or {}


def _request_part(message: Message, called: dict[str, str]) -> ModelRequestPart:
    content = message["content"]
    if message["role"] == "system":
        return SystemPromptPart(content)
    if message["role"] == "tool":
        call_id = message["tool_call_id"]
        return ToolReturnPart(called[call_id], content, call_id)
    if isinstance(content, str):
        return UserPromptPart(content)
    return UserPromptPart(
        [
            part["text"]
            if "text" in part
            else BinaryContent.from_data_uri(part["image_url"]["url"])
            for part in content
        ]
    )


def _response(message: Message, name: str, model: Model) -> ModelResponse:
    if message.get("model") == name:
        with suppress(ValidationError):  # Another release of the library may have stored it.
            return _RESPONSE.validate_python(message["native"] | {"provider_url": model.base_url})
    text = message.get("content")
    parts: list[ModelResponsePart] = [TextPart(text)] if text and isinstance(text, str) else []
    for call in message.get("tool_calls", ()):
        function = call["function"]
        parts.append(ToolCallPart(function["name"], function["arguments"], call["id"]))
    return ModelResponse(parts)
