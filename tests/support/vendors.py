"""Each model vendor's protocol: a reply that thinks and calls a tool, and one that answers."""

import json
from base64 import b64encode
from collections.abc import Callable
from typing import NamedTuple

SIGNATURE = b64encode(b"opaque signature 1").decode()
THOUGHT = "I should look."


class Vendor(NamedTuple):
    model: str
    variable: str
    path: str
    reply: Callable
    """Of a text, or of a tool's name and arguments. Each used 1,000 and 200 tokens."""
    thinking: Callable
    """From a request's body, what it sends back of the thinking."""
    effort: Callable


def _openai(text, arguments=None):
    part = {"type": "output_text", "text": text, "annotations": []}
    output = [{"type": "message", "id": "msg_1", "role": "assistant", "content": [part]}]
    if arguments is not None:
        summary = [{"type": "summary_text", "text": THOUGHT}]
        call = {"call_id": "call_1", "name": text, "arguments": json.dumps(arguments)}
        output = [
            {"type": "reasoning", "id": "rs_1", "summary": summary, "encrypted_content": SIGNATURE},
            {"type": "function_call", "id": "fc_1", **call},
        ]
    usage = {"input_tokens": 1000, "output_tokens": 200, "total_tokens": 1200}
    head = {"id": "resp_1", "object": "response", "created_at": 1, "model": "gpt-5.4"}
    return head | {"status": "completed", "output": output, "usage": usage}


def _anthropic(text, arguments=None):
    content = [{"type": "text", "text": text}]
    if arguments is not None:
        content = [
            {"type": "thinking", "thinking": THOUGHT, "signature": SIGNATURE},
            {"type": "tool_use", "id": "toolu_1", "name": text, "input": arguments},
        ]
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": "claude-sonnet-4-6"}
    stop = "end_turn" if arguments is None else "tool_use"
    usage = {"input_tokens": 1000, "output_tokens": 200}
    return head | {"content": content, "stop_reason": stop, "usage": usage}


def _google(text, arguments=None):
    parts = [{"text": text}]
    if arguments is not None:
        call = {"functionCall": {"name": text, "args": arguments}, "thoughtSignature": SIGNATURE}
        parts = [{"text": THOUGHT, "thought": True}, call]
    usage = {"promptTokenCount": 1000, "candidatesTokenCount": 50, "thoughtsTokenCount": 150}
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": usage | {"totalTokenCount": 1200},
        "modelVersion": "gemini-3-flash-preview",
    }


def _openrouter(text, arguments=None):
    message = {"role": "assistant", "content": text}
    if arguments is not None:
        function = {"name": text, "arguments": json.dumps(arguments)}
        detail = {"type": "reasoning.text", "text": THOUGHT, "signature": SIGNATURE}
        message |= {
            "content": None,
            "reasoning_details": [detail | {"format": "anthropic-claude-v1", "index": 0}],
            "tool_calls": [{"id": "call_1", "type": "function", "function": function}],
        }
    finish = "stop" if arguments is None else "tool_calls"
    choice = {"index": 0, "message": message, "finish_reason": finish}
    usage = {"prompt_tokens": 1000, "completion_tokens": 200, "total_tokens": 1200, "cost": 0.0071}
    head = {"id": "gen-1", "object": "chat.completion", "created": 1, "provider": "Anthropic"}
    return head | {"model": "anthropic/claude-sonnet-4.6", "choices": [choice], "usage": usage}


def _first(items, kind):
    return next(item for item in items if item.get("type") == kind)


def _openai_thinking(body):
    item = _first(body["input"], "reasoning")
    return item["summary"][0]["text"], item["encrypted_content"]


def _anthropic_thinking(body):
    block = _first(body["messages"][1]["content"], "thinking")
    return block["thinking"], block["signature"]


def _google_thinking(body):
    thought, call = body["contents"][1]["parts"]
    return thought["thought"] and thought["text"], call["thoughtSignature"]


def _openrouter_thinking(body):
    (detail,) = next(m for m in body["messages"] if m["role"] == "assistant")["reasoning_details"]
    return detail["text"], detail["signature"]


VENDORS = {
    "openai": Vendor(
        "openai:gpt-5.4",
        "OPENAI_API_KEY",
        "api.openai.com/v1/responses",
        _openai,
        _openai_thinking,
        lambda body: body["reasoning"]["effort"],
    ),
    "anthropic": Vendor(
        "anthropic:claude-sonnet-4-6",
        "ANTHROPIC_API_KEY",
        "api.anthropic.com/v1/messages",
        _anthropic,
        _anthropic_thinking,
        lambda body: body["output_config"]["effort"],
    ),
    "google": Vendor(
        "google:gemini-3-flash-preview",
        "GEMINI_API_KEY",
        "generativelanguage.googleapis.com/v1beta/models/",
        _google,
        _google_thinking,
        lambda body: next(iter(body["generationConfig"]["thinkingConfig"].values())).lower(),
    ),
    "openrouter": Vendor(
        "openrouter:anthropic/claude-sonnet-4.6",
        "OPENROUTER_API_KEY",
        "openrouter.ai/api/v1/chat/completions",
        _openrouter,
        _openrouter_thinking,
        lambda body: body["reasoning"]["effort"],
    ),
}


def vendor_settings(vendor, key="sk-of-the-vendor"):
    return {"llm_model": vendor.model, vendor.variable.lower(): key}


def play(upstream, vendor, *replies):
    """Answer each call with the next reply, and later calls with the last."""
    replies = list(replies)
    upstream.on(vendor.path, lambda request: replies.pop(0) if replies[1:] else replies[0])
