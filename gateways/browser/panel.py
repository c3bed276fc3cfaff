"""What the page shows beside the transcript: the room, the verbs that work, and a small map."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from toolrooms.world.commands.looking import MAX_NAMES_SHOWN, room_view
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.dispatch.resolver import verbs_for
from toolrooms.world.layout import Layout, Room
from toolrooms.world.reply import Reply
from toolrooms.world.spec import ExitSpec
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Verb

Cell = tuple[int, int]
_COMPASS: dict[str, Cell] = {
    "east": (1, 0),
    "west": (-1, 0),
    "north": (0, -1),
    "south": (0, 1),
    "northeast": (1, -1),
    "southwest": (-1, 1),
    "northwest": (-1, -1),
    "southeast": (1, 1),
}
_CELLS = tuple(_COMPASS.values())
_LEANINGS = {"up": ((0, -1), (1, -1), (-1, -1)), "down": ((0, 1), (-1, 1), (1, 1))}


def panel(dispatcher: Dispatcher, entity: Entity) -> dict[str, Any]:
    world = dispatcher.world
    layout, view = world.layout, room_view(world, entity)
    room = layout.rooms[view.room]
    may_see = partial(world.may_see, entity)
    verbs = verbs_for(layout, room if may_see(room) else replace(room, verbs={}), entity)
    others = max(0, len(view.present) - MAX_NAMES_SHOWN)
    view.present = view.present[:MAX_NAMES_SHOWN]
    return {
        "room": Reply("", view).wire()["data"],
        "others": others,
        "role": entity.role,
        "usage": {name: verb.usage for name, verb in verbs.items() if entity.may(verb.needs)},
        "typed": [name for name in view.verbs if name in verbs and _waits_for_words(verbs[name])],
        "map": neighbourhood(layout, view.room, may_see),
    }


def _waits_for_words(verb: Verb) -> bool:
    """Whether its button only types it: it needs an argument, or takes one and changes things."""
    options = verb.usage.removeprefix(verb.name)
    required = re.sub(r"\[[^\]]*\]+", "", options).strip()
    return bool(required or (options and not verb.read_only))


def neighbourhood(
    layout: Layout, centre: str, may_see: Callable[[Room], bool]
) -> list[dict[str, Any]]:
    """The rooms that fit a 3 by 3 grid. Compass exits go their way, and others take free cells."""

    def ways(name: str) -> dict[str, ExitSpec]:
        return layout.rooms[name].spec.exits if may_see(layout.rooms[name]) else {}

    places: dict[str, Cell] = {centre: (0, 0)}
    queue = deque([centre])
    while queue:
        origin = queue.popleft()
        x, y = places[origin]
        exits = ways(origin)
        for way in sorted(exits, key=lambda way: way not in _COMPASS):
            if way in _COMPASS:
                wanted = [(x + _COMPASS[way][0], y + _COMPASS[way][1])]
            else:
                wanted = [*_LEANINGS.get(way, ()), *_CELLS] if origin == centre else []
            free = [cell for cell in wanted if cell in _CELLS and cell not in places.values()]
            if free and exits[way].to not in places:
                places[exits[way].to] = free[0]
                queue.append(exits[way].to)
    return [
        {
            "id": name,
            "title": layout.rooms[name].spec.title,
            "x": x,
            "y": y,
            "exits": {way: leads.to for way, leads in ways(name).items() if leads.to in places},
        }
        for name, (x, y) in places.items()
    ]
