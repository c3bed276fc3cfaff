"""One turn's talk with a model: by tool calls, or by a JSON schema for one that makes none."""

import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from toolrooms.agents.residents.memory import Exchange
from toolrooms.engine.failures import Rejected, SourceFailure, Unreadable
from toolrooms.engine.models.wire import Message, ModelAnswer, ToolCall, json_object

Tool = dict[str, Any]
Schema = dict[str, Any]
Complete = Callable[[list[Message], Sequence[Tool], Schema | None], Awaitable[ModelAnswer]]
Dialect = Literal["auto", "native", "json"]

MAX_TEXT_CHARS = 1000  # Without an end in the schema, a small model repeats itself for minutes.
_LAST_STEP = "You have no tool calls left. Answer now from what you have."
_JSON_RULES = """
Reply with one JSON object and nothing else.
To use a tool: {"step": {"tool": NAME, "arguments": {...}}}
To answer: {"step": {"answer": TEXT}}
Leave out an argument marked ? unless you need it. The tools:
"""


class Move(NamedTuple):
    """The tool calls to make or, with none, the answer."""

    text: str
    calls: Sequence[ToolCall] = ()


class Dialogue:
    def __init__(
        self,
        complete: Complete,
        dialect: Dialect,
        system: str,
        past: Sequence[Exchange],
        question: str,
        tools: Sequence[Tool],
    ) -> None:
        self.dialect = dialect
        """`auto` until the model has shown how it uses tools."""
        self._complete, self._tools = complete, tools
        self._system, self._past, self._question = system, past, question
        self._steps: list[Message] = []
        self._takes_schema = True

    async def move(self, last: bool) -> Move:
        if last and self._steps:
            self._steps.append({"role": "user", "content": _LAST_STEP})
        if not self._tools or (last and not self._steps):
            return Move((await self._complete(self._messages(), (), None)).text)
        if self.dialect == "json":
            return await self._by_schema(last)
        try:
            answer = await self._complete(self._messages(), self._tools, None)
        except SourceFailure as failure:
            # Ollama answers 400 to tools that it cannot offer, and llama.cpp 500.
            if self.dialect == "native" or "tool" not in failure.message.lower():
                raise
            move = await self._by_schema(last)
            self.dialect = "json"
            return move
        if answer.tool_calls:
            self.dialect = "native"
            self._steps.append(answer.message)
        elif self.dialect == "auto":
            # Some servers take tools and never call one. Only asking the other way shows which.
            with suppress(SourceFailure):
                if (move := await self._by_schema(last)).calls:
                    self.dialect = "json"
                    return move
        return Move(answer.text, answer.tool_calls)

    def show(self, call: ToolCall, result: str) -> None:
        if self.dialect == "json":
            self._steps.append({"role": "user", "content": f"Result of {call.name}: {result}"})
        else:
            self._steps.append({"role": "tool", "tool_call_id": call.id, "content": result})

    def simplify(self, name: str) -> None:
        """Offer only a tool's required arguments: a small model fills in every one it is shown."""
        if self.dialect == "json":
            self._tools = [_bare(tool) if tool["name"] == name else tool for tool in self._tools]

    async def _by_schema(self, last: bool) -> Move:
        messages = self._messages(as_json=True)
        schema = _step_schema(() if last else self._tools) if self._takes_schema else None
        try:
            answer = await self._complete(messages, (), schema)
        except Rejected:
            if schema is None:
                raise
            self._takes_schema = False
            answer = await self._complete(messages, (), None)
        written = json_object(answer.text) or {}
        step = written.get("step", written)
        if isinstance(step, dict) and isinstance(step.get("tool"), str):
            self._steps.append({"role": "assistant", "content": json.dumps({"step": step})})
            arguments = step.get("arguments") or {}
            call = ToolCall("", step["tool"], arguments if isinstance(arguments, dict) else None)
            return Move("", [call])
        if isinstance(step, dict) and isinstance(step.get("answer"), str):
            return Move(step["answer"])
        if written or answer.text.startswith(("{", "```")):
            raise Unreadable("the model did not answer with the JSON that was asked for")
        return Move(answer.text)

    def _messages(self, as_json: bool = False) -> list[Message]:
        system = self._system
        if as_json:
            system += _JSON_RULES + "\n".join(map(_signature, self._tools))
        messages = [{"role": "system", "content": system}]
        for one in self._past:
            said = json.dumps({"step": {"answer": one.answer}}) if as_json else one.answer
            messages.append({"role": "user", "content": one.question})
            messages.append({"role": "assistant", "content": said})
        messages.append({"role": "user", "content": self._question})
        for step in self._steps:  # Many chat templates refuse two user messages in a row.
            if step["role"] == "user" == messages[-1]["role"]:
                step = step | {"content": f"{messages.pop()['content']}\n{step['content']}"}
            messages.append(step)
        return messages


def _bare(tool: Tool) -> Tool:
    schema = tool["parameters"]
    kept = {k: v for k, v in schema["properties"].items() if k in schema.get("required", ())}
    return tool | {"parameters": schema | {"properties": kept}} if kept else tool


def _signature(tool: Tool) -> str:
    required = tool["parameters"].get("required", ())
    names = [name if name in required else f"{name}?" for name in tool["parameters"]["properties"]]
    return f"{tool['name']}({', '.join(names)}): {' '.join(tool['description'].split())}"


def _short(schema: Schema) -> Schema:
    if schema.get("type") == "string" and not schema.keys() & {"enum", "format", "pattern"}:
        return schema | {"maxLength": min(schema.get("maxLength", MAX_TEXT_CHARS), MAX_TEXT_CHARS)}
    if fields := schema.get("properties"):
        short = {name: _short(one) for name, one in fields.items() if isinstance(one, dict)}
        return schema | {"properties": fields | short}
    return schema


def _step_schema(tools: Sequence[Tool]) -> Schema:
    def record(**fields: Schema) -> Schema:
        closed = {"required": list(fields), "additionalProperties": False}
        return {"type": "object", "properties": fields, **closed}

    uses = [
        record(
            tool={"type": "string", "enum": [tool["name"]]},
            # A reference would point at nothing once its schema is nested in this one.
            arguments={"type": "object"}
            if "$defs" in tool["parameters"]
            else _short(tool["parameters"]),
        )
        for tool in tools
    ]
    answer = _short({"type": "string"})
    return record(step={"anyOf": [*uses, record(answer=answer)]})
