"""What `connect tools`, `connect call` and `connect prompts` share."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import Any, Self

from pydantic import Field

from toolrooms.connectors.results import Tool, absent, as_records
from toolrooms.engine.failures import Usage
from toolrooms.engine.text import one_line, shorten
from toolrooms.world.call import Call
from toolrooms.world.dispatch import schema_arguments
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.view import Line, Result

MAX_CHARS = 150_000


class ToolList(Result):
    connector: str
    tools: list[Tool]
    others: list[str] = Field([], exclude_if=absent)
    """The names of those for which the reply has no room."""
    callable: bool = Field(True, exclude=True)
    """Whether `connect call` takes them."""
    outline: Sequence[Line] = Field(exclude=True)

    @classmethod
    async def of(cls, call: Call, connector: str, tools: list[Tool], callable: bool = True) -> Self:
        """As many as fit, with `more` set to go on from there."""
        records = await asyncio.to_thread(as_records, tools)
        return await cls._part(call, connector, [tool.name for tool in tools], records, callable)

    @classmethod
    async def _part(
        cls, call: Call, connector: str, names: list[str], records: list[str], callable: bool
    ) -> Self:
        """The rest waits as JSON, in far less memory: the page keeps many replies' `more`."""
        sizes = accumulate(map(len, records))
        fit = next((n for n, size in enumerate(sizes) if n and size > MAX_CHARS), len(records))
        width = 200 if len(records) > 1 else 4000
        others = [shorten(name, 128) for name in names[fit:]]
        if rest := records[fit:]:
            call.continue_with(lambda call: cls._part(call, connector, others, rest, callable))

        def shown() -> dict[str, Any]:
            tools = [Tool.model_validate_json(record) for record in records[:fit]]
            outline = [line for tool in tools for line in _outline(tool, width)]
            return {"tools": tools, "outline": outline}

        fields = await asyncio.to_thread(shown)
        return cls(connector=connector, others=others, callable=callable, **fields)

    def lines(self) -> Sequence[Line]:
        if self.others:
            more = Line(f"Type more to see these in full: {', '.join(self.others)}", "warn")
            return [*self.outline, more]
        return self.outline or [Line(f"{self.connector} offers no tools.")]

    def next_steps(self) -> Sequence[str]:
        step = f"connect call {self.connector} TOOL name:value"
        return [step] if self.tools and self.callable else ()

    def is_bulky(self) -> bool:
        return True


def _outline(tool: Tool, width: int) -> Iterator[Line]:
    schema = tool.input_schema
    yield Line(one_line(f"{tool.name} {schema_arguments.syntax(schema)}"), "title")
    if tool.unusable:
        yield Line(f"  It cannot be called: {tool.unusable}.", "warn")
    elif tool.writes:
        yield Line("  It writes, so it is mounted only when named in only or verbs.", "dim")
    if tool.description:
        yield Line(f"  {shorten(one_line(tool.description), width)}")
    for name, one in schema_arguments.outline(schema):
        about = f"{name} {schema_arguments.described(one, schema)}"
        yield Line(f"  {shorten(one_line(about), width)}", "dim")


def words_schema(second: str, about: str, *required: str) -> dict[str, Any]:
    """Of a verb that reads its arguments with `words_and_rest`."""
    return {
        "type": "object",
        "properties": {
            "server": {"type": "string", "description": "A name from connect list."},
            second: {"type": "string", "description": about},
            "arguments": {"type": "object", "description": "One JSON object, or name:value words."},
        },
        "required": ["server", *required],
        "additionalProperties": False,
    }


def words_and_rest(
    call: Call, given: Given, second: str
) -> tuple[str, str, Given | Mapping[str, Any]]:
    """A server, its tool or prompt, and the arguments for that."""
    if given.named is None:
        server, chosen, line = [*given.line.split(None, 2), "", "", ""][:3]
        fill = given.placeholders.fill
        return fill(server).lower(), fill(chosen), Given(line, given.placeholders)
    named = dict(given.named)
    server, chosen, rest = (named.pop(key, None) or "" for key in ("server", second, "arguments"))
    if named or not isinstance(rest, str | dict):
        raise Usage(
            f"{call.verb.name} takes a server, a {second}, and its arguments as one object."
        )
    return str(server).lower(), str(chosen), Given(rest) if isinstance(rest, str) else rest
