"""A room as an MCP server: its verbs are the tools."""

from typing import Any

from mcp_types import CallToolResult, Tool, ToolAnnotations

from toolrooms.engine.failures import Denied, NotFound, NotHere, UnknownCommand
from toolrooms.engine.text import shorten, suggestion
from toolrooms.gateways.mcp.results import tool_result
from toolrooms.gateways.mcp.tool_request import Caller, ToolRequest
from toolrooms.gateways.schemas import reply_schema
from toolrooms.world.dispatch.limits import is_offered
from toolrooms.world.dispatch.tool_schemas import by_tool_name, tool_description, tool_inputs
from toolrooms.world.layout import Room
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Verb
from toolrooms.world.world import World


def standing(world: World, name: str, entity: Entity) -> Room:
    if room := world.layout.rooms.get(name):
        if not world.may_see(entity, room):
            raise Denied(f"{room.spec.title} is for members only. One of them can invite you.")
        return room
    raise NotFound(f"The room {name} has been removed.")


def _by_tool_name(caller: Caller, room: Room) -> dict[str, Verb]:
    return caller.run.tool_verbs(room) if caller.run else by_tool_name(room.verbs.values())


def _hints(verb: Verb) -> ToolAnnotations:
    return ToolAnnotations(
        read_only_hint=verb.read_only,
        destructive_hint=verb.destructive if verb.changes else None,
        idempotent_hint=verb.idempotent if verb.changes else None,
        open_world_hint=verb.tool,
    )


def room_tools(caller: Caller, room: Room) -> list[Tool]:
    layout = caller.dispatcher.world.layout
    return [
        Tool(
            name=name,
            description=tool_description(verb),
            input_schema=tool_inputs(verb),
            output_schema=None if caller.text_only else reply_schema(verb.returns),
            annotations=_hints(verb),
        )
        for name, verb in _by_tool_name(caller, room).items()
        if is_offered(layout, room, verb, caller.entity, caller.credential)
    ]


async def call_in_room(
    tool_request: ToolRequest, place: str, name: str, arguments: dict[str, Any]
) -> CallToolResult:
    caller = tool_request.caller
    # One lock for the walk and the verb: no other command may carry it out of a time lock.
    async with tool_request.visit.exclusively(caller.credential):
        entity = caller.entity
        room = standing(tool_request.dispatcher.world, place, entity)
        verbs = _by_tool_name(caller, room)
        if name not in verbs:
            advice = suggestion(name, verbs) or f" Its tools: {', '.join(verbs) or 'none'}."
            raise UnknownCommand(f"{room.spec.title} has no tool {shorten(name, 40)}.{advice}")
        if entity.room != room.id:
            walked = await tool_request.run("goto", {"room": room.id})
            if not walked.ok:
                return tool_result(walked, caller.text_only)
            if entity.room != room.id:
                raise NotHere(f"goto did not take {entity.name} to {room.spec.title}.")
        reply = await tool_request.run(verbs[name].name, arguments)
        reply.hinting = caller.run is not None  # Others do not have `read` and `more` as tools.
        return await reply.laid_out(tool_result, reply, caller.text_only)
