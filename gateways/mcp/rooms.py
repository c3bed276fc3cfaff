"""A room as an MCP server: its verbs are the tools."""

from typing import Any

from mcp_types import CallToolResult, Tool, ToolAnnotations

from engine.failures import NotFound, NotHere, UnknownCommand
from engine.text import shorten, suggestion
from gateways.mcp.results import tool_result
from gateways.mcp.tool_request import ToolRequest
from gateways.schemas import reply_schema
from world.dispatch.tool_schemas import by_tool_name, tool_description, tool_inputs
from world.layout import Room
from world.world import World


def standing(world: World, name: str) -> Room:
    if room := world.layout.rooms.get(name):
        return room
    raise NotFound(f"The room {name} has been removed.")


def room_tools(room: Room) -> list[Tool]:
    return [
        Tool(
            name=name,
            description=tool_description(verb),
            input_schema=tool_inputs(verb),
            output_schema=reply_schema(verb.returns),
            annotations=ToolAnnotations(read_only_hint=not verb.changes, open_world_hint=verb.tool),
        )
        for name, verb in by_tool_name(room.verbs.values()).items()
    ]


async def call_in_room(
    tool_request: ToolRequest, place: str, name: str, arguments: dict[str, Any]
) -> CallToolResult:
    # One turn for the walk and the verb: no other command may carry it out of a time lock.
    async with tool_request.visit.turn():
        room, entity = standing(tool_request.dispatcher.world, place), tool_request.caller.entity
        verbs = by_tool_name(room.verbs.values())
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
