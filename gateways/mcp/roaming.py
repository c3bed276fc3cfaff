"""The whole world as an MCP server. Its six tools never change, wherever the entity walks."""

import json
from collections.abc import Sequence
from operator import not_
from typing import Any, TypeVar

from mcp_types import CallToolResult, TextContent, Tool, ToolAnnotations
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from toolrooms.engine.failures import RateLimited, UnknownCommand, Usage
from toolrooms.engine.text import duration, shorten
from toolrooms.engine.validation import explain
from toolrooms.gateways.mcp.results import tool_result
from toolrooms.gateways.mcp.tool_request import Caller, ToolRequest
from toolrooms.gateways.refusals import untraced_id
from toolrooms.world.commands.looking import RoomView
from toolrooms.world.dispatch.tool_schemas import tool_description, tool_inputs
from toolrooms.world.layout import DIRECTIONS
from toolrooms.world.reply import Reply
from toolrooms.world.state.mail import Letter
from toolrooms.world.verb import Verb
from toolrooms.world.view import Line, Result

MAX_WAIT_SECONDS = 50  # Clients commonly give up after a minute.
MAX_DESCRIBED = 64
"""The verbs whose schemas `look` gives. All those of a large API would fill a model's context."""


class _Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class _Look(_Arguments):
    thing: str = Field("", description="A person, item or exit; leave out for the room.")


class _Go(_Arguments):
    exit: str = Field(description="An exit of this room, or any room's id.")


class _Say(_Arguments):
    message: str


class _Use(_Arguments):
    verb: str = Field(description="Its name, as `look` gives it.")
    arguments: dict[str, Any] = Field({}, description="By name, as in its schema.")


class _Command(_Arguments):
    line: str


class _Events(_Arguments):
    wait: float = Field(0, ge=0, le=MAX_WAIT_SECONDS, description="Seconds to wait for the first.")


def _tool(name: str, about: str, arguments: type[_Arguments], **hints: bool) -> Tool:
    schema = arguments.model_json_schema()
    for part in (schema, *schema["properties"].values()):
        del part["title"]
    annotations = ToolAnnotations.model_validate(hints) if hints else None
    return Tool(name=name, description=about, input_schema=schema, annotations=annotations)


_HARMLESS = {"destructive_hint": False, "open_world_hint": False}
TOOLS = (
    _tool("look", "See the room, and its verbs with their schemas.", _Look, read_only_hint=True),
    _tool("go", "Walk to another room, and see it as `look` does.", _Go, **_HARMLESS),
    _tool("say", "Speak to the room. Answers arrive through `events`.", _Say, **_HARMLESS),
    _tool("use", "Run a verb with typed arguments, whose text is never read as options.", _Use),
    _tool("command", "Run a line as a player types it: `help`, `map`, `read 1`.", _Command),
    _tool("events", "Take what you have heard since you last asked.", _Events, read_only_hint=True),
)

A = TypeVar("A", bound=_Arguments)


def _read(shape: type[A], given: dict[str, Any]) -> A:
    def left_out(name: str, value: Any) -> bool:
        field = shape.model_fields.get(name)
        return value is None or (value == "" and field is not None and not field.is_required())

    try:
        return shape.model_validate(
            {k: value for k, value in given.items() if not left_out(k, value)}
        )
    except ValidationError as error:
        names = ", ".join(shape.model_fields)
        raise Usage(f"{explain(error)}. The arguments are: {names}.") from None


async def roam(tool_request: ToolRequest, name: str, given: dict[str, Any]) -> CallToolResult:
    text_only = tool_request.caller.text_only
    if name == "events":
        return tool_result(await _events(tool_request, _read(_Events, given).wait), text_only)
    async with tool_request.visit.exclusively(tool_request.caller.credential):
        reply = await tool_request.run(*_command(tool_request, name, given))
    result = await reply.laid_out(tool_result, reply, text_only)
    if isinstance(reply.result, RoomView):
        _add_verbs(result, tool_request.caller, reply.result)
    return result


def _command(
    tool_request: ToolRequest, name: str, given: dict[str, Any]
) -> tuple[str, dict[str, Any] | None]:
    match name:
        case "look":
            return name, _read(_Look, given).model_dump(exclude_defaults=True)
        case "say":
            return name, _read(_Say, given).model_dump()
        case "go":
            layout, way = tool_request.dispatcher.world.layout, _read(_Go, given).exit.strip()
            exits = layout.rooms[tool_request.caller.entity.room].spec.exits
            walks = way.lower() in exits or way.lower() in DIRECTIONS or not layout.named(way)
            return ("go", {"exit": way}) if walks else ("goto", {"room": way})
        case "use":
            use = _read(_Use, given)
            return use.verb, use.arguments
        case "command":
            return _read(_Command, given).line, None
    names = ", ".join(tool.name for tool in TOOLS)
    raise UnknownCommand(f"There is no tool {shorten(name, 40)}. The tools are {names}.")


def _add_verbs(result: CallToolResult, caller: Caller, view: RoomView) -> None:
    """As text too, since many clients show a model nothing else."""

    def described(verb: Verb) -> dict[str, Any]:
        return {
            "name": verb.name,
            "description": tool_description(verb),
            "schema": tool_inputs(verb),
        }

    layout = caller.dispatcher.world.layout
    everywhere = () if caller.limits.room else layout.everywhere.values()
    verbs = layout.rooms[view.room].verbs if view.verbs and view.room in layout.rooms else {}
    names = set(view.verbs)
    offered = [verb for name, verb in verbs.items() if name in names]
    added: dict[str, object] = {
        "tools": [described(verb) for verb in offered[:MAX_DESCRIBED]],
        "everywhere": [v.usage for v in everywhere if v.tool],
    }
    if more := len(offered[MAX_DESCRIBED:]):
        added["more_tools"] = (
            f"{more:,} more. With `command`, `help WORDS` finds one, and `help VERB` gives its "
            "arguments."
        )
    if result.structured_content:
        result.structured_content["data"] |= added
    listed = json.dumps(added, ensure_ascii=False, separators=(",", ":"))
    result.content.append(TextContent(text=f"Verbs for `use`: {listed}"))


class _Heard(Result):
    events: list[dict[str, Any]]
    unconfirmed: dict[str, Any] | None = Field(None, exclude_if=not_)

    def lines(self) -> Sequence[Line]:
        lines = [Line(event["text"]) for event in self.events] or [Line("Nothing new.")]
        return [*lines, Line(self.unconfirmed["text"])] if self.unconfirmed else lines


async def _events(tool_request: ToolRequest, seconds: float) -> Reply:
    """It takes no command lock, so the entity can listen while one of its commands runs."""
    visit = tool_request.visit
    visit.check_requests()
    if wait := tool_request.dispatcher.commands.take(visit.entity.id):
        raise RateLimited(f"Too many calls. Try again in {duration(wait)}.", retry_after=wait)
    visit.collect_mail()
    await visit.wait_for_unread(seconds)
    if credential := tool_request.caller.credential:
        credential.check()
    notice, events = visit.unconfirmed(), visit.take_unread()
    for event in events:
        if isinstance(event, Letter):
            event.sent()
    heard = _Heard(
        events=[event.wire() for event in events], unconfirmed=notice.wire() if notice else None
    )
    return Reply(untraced_id(tool_request.traceparent), heard)
