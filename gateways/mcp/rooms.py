"""A room as an MCP server: its verbs are the tools."""

from typing import Any

from mcp_types import CallToolResult, Tool, ToolAnnotations

from engine.failures import NotFound, NotHere, UnknownCommand
from engine.text import clean, shorten, suggestion
from gateways.mcp.results import tool_result
from gateways.mcp.tool_request import ToolRequest
from gateways.schemas import reply_schema
from world.layout import Room
from world.verb import Verb
from world.world import World


def _by_tool_name(room: Room) -> dict[str, Verb]:
    """A tool's name has no blanks, so `web search` is `web_search`."""
    named: dict[str, Verb] = {}
    for verb in room.verbs.values():
        name = verb.name.replace(" ", "_")
        while name in named or (name != verb.name and name in room.verbs):
            name += "_"
        named[name] = verb
    return named


def standing(world: World, name: str) -> Room:
    if room := world.layout.rooms.get(name):
        return room
    raise NotFound(f"The room {name} has been removed.")


def room_tools(room: Room) -> list[Tool]:
    return [
        Tool(
            name=name,
            description=clean(verb.help),
            input_schema={"type": "object", **verb.input_schema},
            output_schema=reply_schema(verb.returns),
            annotations=ToolAnnotations(read_only_hint=not verb.changes, open_world_hint=verb.tool),
        )
        for name, verb in _by_tool_name(room).items()
    ]


async def call_in_room(
    tool_request: ToolRequest, place: str, name: str, arguments: dict[str, Any]
) -> CallToolResult:
    # One turn for the walk and the verb: no other command may carry it out of a time lock.
    async with tool_request.visit.turn():
        room, entity = standing(tool_request.dispatcher.world, place), tool_request.caller.entity
        verbs = _by_tool_name(room)
        if name not in verbs:
            advice = suggestion(name, verbs) or f" Its tools: {', '.join(verbs) or 'none'}."
            raise UnknownCommand(f"{room.spec.title} has no tool {shorten(name, 40)}.{advice}")
        if entity.room != room.id:
            walked = await tool_request.run("goto", {"room": room.id})
            if not walked.ok:
                return tool_result(walked)
            if entity.room != room.id:
                raise NotHere(f"goto did not take {entity.name} to {room.spec.title}.")
        reply = await tool_request.run(verbs[name].name, arguments)
        reply.hinting = False  # `read` and `more` are not among a room's tools.
        return tool_result(reply)
