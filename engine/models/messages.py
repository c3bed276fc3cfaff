"""Chat replies, with the differences between OpenAI-compatible servers smoothed over."""

import json
import re
import secrets
from typing import Any, NamedTuple

from pydantic import BaseModel, Field

from toolrooms.engine.failures import Rejected, Unreadable
from toolrooms.engine.models.endpoint import reported_failure
from toolrooms.engine.web.response import Response

Message = dict[str, Any]
# A chat template may write the opening tag itself, so that only the closing one arrives.
_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)|\A(?:(?!<think>).)*?</think>", re.DOTALL)
_OBJECT_START = re.compile(r'\{\s*["}]')


class TokenUsage(BaseModel, defer_build=True):
    prompt_tokens: int | None = Field(None, ge=0, le=10**9)
    completion_tokens: int | None = Field(None, ge=0, le=10**9)
    total_tokens: int | None = Field(None, ge=0, le=10**9)
    cost: Any = None

    @property
    def written(self) -> int:
        """Gemini leaves thinking out of `completion_tokens`, but bills it."""
        rest = (self.total_tokens or 0) - (self.prompt_tokens or 0)
        return max(self.completion_tokens or 0, rest)


class _Choice(BaseModel, defer_build=True):
    message: Message | None = None
    finish_reason: str | None = None
    error: Any = None


class Completion(BaseModel, defer_build=True):
    id: Any = None
    model: str | None = None
    choices: list[_Choice] | None = None
    usage: TokenUsage | None = None
    error: Any = None


class ToolCall(NamedTuple):
    id: str
    name: str
    arguments: dict[str, Any] | None
    """None if the model wrote something other than a JSON object."""


class ModelAnswer(NamedTuple):
    text: str
    tool_calls: list[ToolCall]
    message: Message
    """The assistant's message to send back, with any opaque state that the server put in it."""
    dollars: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    """Thinking included."""


def read_answer(response: Response, reply: Completion, dollars: float) -> ModelAnswer:
    choice = reply.choices[0] if reply.choices else _Choice()
    if error := reply.error or choice.error:  # Once generation has begun, the status stays 200.
        raise reported_failure(response, error)
    if choice.finish_reason == "content_filter":
        raise Rejected("the endpoint's content filter stopped the answer")
    message = choice.message or {}
    if refusal := message.get("refusal"):
        raise Rejected(f"the model refused: {response.quote(str(refusal))}")
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(str(p.get("text", "")) for p in content if isinstance(p, dict))
    text = _THINKING.sub("", str(content)).strip()
    asked = message.get("tool_calls")
    asked = [raw for raw in asked if isinstance(raw, dict)] if isinstance(asked, list) else []
    calls = [_tool_call(raw) for raw in asked]
    if not (text or calls):
        cause = "used its whole token cap" if choice.finish_reason == "length" else "said nothing"
        raise Unreadable(f"the model {cause}")
    replay = {key: value for key, value in message.items() if value and key != "tool_calls"}
    replay |= {"role": "assistant", "content": content}
    if calls:  # Some servers reject an empty id, or arguments that are not JSON, when sent back.
        replay["tool_calls"] = [
            raw
            | {"id": call.id, "type": "function"}
            | {"function": {"name": call.name, "arguments": json.dumps(call.arguments or {})}}
            for raw, call in zip(asked, calls, strict=True)
        ]
    usage = reply.usage or TokenUsage()
    return ModelAnswer(text, calls, replay, dollars, usage.prompt_tokens or 0, usage.written)


def _tool_call(raw: dict[str, Any]) -> ToolCall:
    function = raw["function"] if isinstance(raw.get("function"), dict) else {}
    arguments = function.get("arguments") or {}
    if isinstance(arguments, str):
        arguments = json_object(arguments.strip() or "{}")
    return ToolCall(
        str(raw.get("id") or secrets.token_hex(5)[:9]),
        str(function.get("name", "")),
        arguments if isinstance(arguments, dict) else None,
    )


def json_object(text: str) -> dict[str, Any] | None:
    """The first JSON object in a model's text, which may come in a fence or among prose."""
    if (start := _OBJECT_START.search(text)) is None:
        return None
    try:
        value: dict[str, Any] = json.JSONDecoder(strict=False).raw_decode(text, start.start())[0]
    except (ValueError, RecursionError):
        return None
    return value
