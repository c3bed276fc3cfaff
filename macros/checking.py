"""For `toolrooms check`: the steps of the world file's macros that no verb would answer."""

from collections.abc import Iterator

from toolrooms.connectors.uses import mounts
from toolrooms.macros.body import FORMS
from toolrooms.macros.macro import Macro
from toolrooms.macros.running import not_understood
from toolrooms.world.dispatch.resolver import resolve, unresolved
from toolrooms.world.layout import Layout, Room
from toolrooms.world.problems import Place, Problem

_MOVING = {"go", "goto", "back", "home"}


def unknown_steps(layout: Layout) -> Iterator[Problem]:
    # An MCP server, or a specification at an address, names its verbs only once it is asked.
    unlisted = {
        room
        for _, room, kit in mounts(layout)
        if kit.use == "mcp" or "://" in str(kit.options.get("spec"))
        if kit.options.get("only") is None
    }
    rooms = list(layout.rooms.values())

    def check(place: Place, macro: object, where: list[Room]) -> Iterator[Problem]:
        if not (isinstance(macro, Macro) and where):
            return
        cause, body = f"A step of the macro {place[-1]} cannot run.", macro.body
        commands = (step for step in body.steps if not step.fails)
        for step, head in zip(commands, macro.signature.heads, strict=True):
            found = next(filter(None, (resolve(layout, room, head) for room in where)), None)
            if found and (found[0].name in _MOVING or found[0].composed):
                where = rooms  # The later steps may run in any room.
            elif not found and step.word.rstrip(":") in FORMS:
                yield Problem(place, cause, not_understood(body, step))
                return  # One such mistake makes every keyword of the body read as a verb.
            elif not found and unlisted.isdisjoint(["", *(room.id for room in where)]):
                why = unresolved(layout, where[0], head).message
                fix = why.replace("Type help for a list.", "Correct it, or mount its kit.")
                yield Problem(place, cause, fix)

    for name in layout.spec.macros.keys() & layout.everywhere.keys():
        yield from check(("macros", name), layout.everywhere[name].handler, rooms)
    for room in rooms:
        for name in room.spec.macros.keys() & room.verbs.keys():
            yield from check(("rooms", room.id, "macros", name), room.verbs[name].handler, [room])
