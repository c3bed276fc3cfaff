"""One task's conversation with a model, by native tool calls or else by JSON replies."""

import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from toolrooms.engine.failures import Rejected, SourceFailure, Unreadable
from toolrooms.engine.models.messages import Message, ModelAnswer, ToolCall, json_object

Tool = dict[str, Any]
Schema = dict[str, Any]
Complete = Callable[[list[Message], Sequence[Tool], Schema | None], Awaitable[ModelAnswer]]
Dialect = Literal["auto", "native", "json"]

MAX_TEXT_CHARS = 1000  # Without a `maxLength`, a small model may repeat itself for minutes.
_LAST_STEP = "You have no tool calls left. Answer now from what you have."
_JSON_RULES = """
Reply with one JSON object and nothing else.
To use a tool: {"step": {"tool": NAME, "arguments": {...}}}
To answer: {"step": {"answer": TEXT}}
Leave out an argument marked ? unless you need it. The tools:
"""


class Conversation(BaseModel, defer_build=True):
    """All the state of a dialogue. Store it as JSON between steps to go on after a restart."""

    system: str
    question: str
    past: list[tuple[str, str]] = []
    """Earlier questions, each with its answer."""
    dialect: Dialect = "auto"
    """`auto` until the model has shown how it uses tools."""
    steps: list[Message] = []
    """What followed the question, with the model's thinking and signatures."""
    pending: list[ToolCall] = []
    """The calls whose results the model waits for. Show each before the next move."""
    simplified: list[str] = []
    takes_schema: bool = True


class Move(NamedTuple):
    """The tool calls to make or, with none, the answer."""

    text: str
    calls: Sequence[ToolCall] = ()
    answers: Sequence[ModelAnswer] = ()
    """One for each model call that the move took, with its tokens and dollars."""


class Dialogue:
    """Advances a conversation in place. A move that fails adds nothing to it."""

    def __init__(self, complete: Complete, conversation: Conversation) -> None:
        self._complete, self._state = complete, conversation
        self._answers: list[ModelAnswer] = []

    async def move(self, tools: Sequence[Tool], last: bool = False) -> Move:
        """Ask the model what to do next. `tools` may differ from one move to the next."""
        self._answers = []
        tools = [_bare(tool) if tool["name"] in self._state.simplified else tool for tool in tools]
        move = await self._move(tools, last)
        self._state.pending = list(move.calls)
        return move._replace(answers=self._answers)

    def show(self, call: ToolCall, result: str) -> None:
        """Give the model the result of a pending call."""
        state = self._state
        state.pending.remove(call)
        if state.dialect == "json":
            state.steps.append({"role": "user", "content": f"Result of {call.name}: {result}"})
        else:
            state.steps.append({"role": "tool", "tool_call_id": call.id, "content": result})

    def simplify(self, name: str) -> None:
        """Offer only a tool's required arguments: a small model fills in every one it is shown."""
        if self._state.dialect == "json" and name not in self._state.simplified:
            self._state.simplified.append(name)

    async def _move(self, tools: Sequence[Tool], last: bool) -> Move:
        state = self._state
        if not state.steps and (last or not tools):
            return Move((await self._ask(self._messages(last), (), None)).text)
        if state.dialect == "json":
            return await self._by_schema(tools, last)
        try:
            answer = await self._ask(self._messages(last), tools, None)
        except SourceFailure as failure:
            # Ollama answers 400 to tools that it cannot offer, and llama.cpp 500.
            if state.dialect == "native" or "tool" not in failure.message.lower():
                raise
            move = await self._by_schema(tools, last)
            state.dialect = "json"
            return move
        if answer.tool_calls:
            state.dialect = "native"
            state.steps.append(answer.message)
        elif state.dialect == "auto" and not answer.vendor:
            # Some servers accept tools but never call one. Try the JSON dialect to find out.
            with suppress(SourceFailure):
                if (move := await self._by_schema(tools, last)).calls:
                    state.dialect = "json"
                    return move
        return Move(answer.text, answer.tool_calls)

    async def _ask(
        self, messages: list[Message], tools: Sequence[Tool], schema: Schema | None
    ) -> ModelAnswer:
        self._answers.append(await self._complete(messages, tools, schema))
        return self._answers[-1]

    async def _by_schema(self, tools: Sequence[Tool], last: bool) -> Move:
        state = self._state
        messages = self._messages(last, described=tools)
        schema = _step_schema(() if last else tools) if state.takes_schema else None
        try:
            answer = await self._ask(messages, (), schema)
        except Rejected:
            if schema is None:
                raise
            state.takes_schema = False
            answer = await self._ask(messages, (), None)
        written = json_object(answer.text) or {}
        step = written.get("step", written)
        if isinstance(step, dict) and isinstance(step.get("tool"), str):
            state.steps.append({"role": "assistant", "content": json.dumps({"step": step})})
            arguments = step.get("arguments") or {}
            call = ToolCall("", step["tool"], arguments if isinstance(arguments, dict) else None)
            return Move("", [call])
        if isinstance(step, dict) and isinstance(step.get("answer"), str):
            return Move(step["answer"])
        if written or answer.text.startswith(("{", "```")):
            raise Unreadable("the model did not answer with the JSON that was asked for")
        return Move(answer.text)

    def _messages(self, last: bool, described: Sequence[Tool] | None = None) -> list[Message]:
        """With `described`, the prompt lists those tools and asks for JSON."""
        state = self._state
        system, as_json = state.system, described is not None
        if described is not None:
            system += _JSON_RULES + "\n".join(map(_signature, described))
        messages = [{"role": "system", "content": system}]
        for question, answer in state.past:
            said = json.dumps({"step": {"answer": answer}}) if as_json else answer
            messages.append({"role": "user", "content": question})
            messages.append({"role": "assistant", "content": said})
        messages.append({"role": "user", "content": state.question})
        closing = [{"role": "user", "content": _LAST_STEP}] if last and state.steps else []
        for step in state.steps + closing:
            # Many chat templates refuse two user messages in a row.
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
