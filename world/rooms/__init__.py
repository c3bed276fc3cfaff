"""Tool kits that a room mounts."""

from world.rooms.search_room import search_room, search_tool_commands

__all__ = ["search_room", "search_tool_commands"]
