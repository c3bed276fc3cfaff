"""The tools that a model is offered in a room, with a search tool if there are too many."""

from collections.abc import Collection, Sequence

from toolrooms.agents.residents.dialogue import Tool
from toolrooms.world.dispatch.tool_schemas import by_tool_name, tool_description, tool_inputs
from toolrooms.world.layout import Layout, Room
from toolrooms.world.rooms.board.entries import Boards
from toolrooms.world.rooms.watch.watches import is_for_watches
from toolrooms.world.verb import Verb

MAX_TOOLS = 64
MAX_FOUND = 8
FOLLOW_UPS = ("read", "more")
LOOK_UP = "find_tools"


def usable_verbs(layout: Layout, room: Room, listed: Collection[str] | None) -> list[Verb]:
    """The room's verbs that a player may use, or those `listed`, which may work everywhere.

    Watch verbs are never included, since a watch would outlast the task and its asker's time lock.
    """
    verbs = list(room.verbs.values())
    if listed is not None:
        verbs += [v for v in layout.everywhere.values() if _is_tool(v) and v.name not in room.verbs]
        names = {verb.name for verb in verbs}
        families = {name for name in listed if name not in names}
        verbs = [verb for verb in verbs if verb.name in listed or verb.word in families]
    verbs = [verb for verb in verbs if verb.needs == "player" and not is_for_watches(verb)]
    if listed is None and any(verb.tool for verb in verbs):
        verbs += [layout.everywhere[name] for name in FOLLOW_UPS if name not in room.verbs]
    return verbs


def _is_tool(verb: Verb) -> bool:
    """False for the verbs for talking, walking and managing an account."""
    return verb.tool or not verb.built_in or Boards in verb.parts.values()


def own_tool(name: str, about: str, /, **arguments: dict[str, object]) -> Tool:
    """A tool that the agent's loop handles itself. Every argument is a required string."""
    properties = {key: {"type": "string", **more} for key, more in arguments.items()}
    schema = {"type": "object", "properties": properties, "required": list(arguments)}
    return {"name": name, "description": about, "parameters": schema}


class Toolbox:
    def __init__(self, verbs: Sequence[Verb], own: Sequence[Tool] = ()) -> None:
        self.own = {tool["name"]: tool for tool in own}
        self.verbs = {n: v for n, v in by_tool_name(verbs, "__").items() if n not in self.own}
        """The verbs by tool name. The model may call any of them, even one not offered."""
        self.overflows = len(self.verbs) + len(self.own) > MAX_TOOLS

    def offered(self, found: Sequence[str]) -> list[Tool]:
        """The tools to offer. If not all fit, those that the model has `found` come first."""
        names, own = list(self.verbs), list(self.own.values())
        if self.overflows:
            first = [name for name in (*FOLLOW_UPS, *found) if name in self.verbs]
            names = list(dict.fromkeys([*first, *names]))[: MAX_TOOLS - len(own) - 1]
            about = (
                f"There are {len(self.verbs) - len(names)} more tools than you were shown. "
                "Look for them by a few words, and you can then call them."
            )
            own.append(own_tool(LOOK_UP, about, words={}))
        return [*(_as_tool(name, self.verbs[name]) for name in names), *own]

    def look_up(self, words: str) -> list[str]:
        """The tools whose names and help best match."""
        wanted = words.casefold().replace("_", " ").split()[:20]

        def score(name: str) -> int:
            about = self.verbs[name].help.casefold()
            return sum(2 * (word in name) + (word in about) for word in wanted)

        return sorted(filter(score, self.verbs), key=score, reverse=True)[:MAX_FOUND]


def _as_tool(name: str, verb: Verb) -> Tool:
    about = tool_description(verb)[:1000]
    return {"name": name, "description": about, "parameters": tool_inputs(verb)}
