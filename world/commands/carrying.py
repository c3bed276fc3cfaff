"""Picking things up, putting them down and handing them over."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from contextlib import suppress

from toolrooms.engine.failures import Denied, NotFound, Usage
from toolrooms.engine.text import shorten
from toolrooms.world.call import Call
from toolrooms.world.reply import Event
from toolrooms.world.state.entity import PortableItem, hands
from toolrooms.world.verb import Args, Text, verb
from toolrooms.world.view import Line, Result, Said

_ALL = "all"


def pick(name: str, items: Collection[PortableItem]) -> PortableItem | None:
    """The item of that name, or the only one whose name has those words."""
    name = " ".join(name.casefold().split())
    if exact := [
        item for item in items if name in (item.name.casefold(), item.id.partition("/")[2])
    ]:
        return exact[0]
    wanted = set(name.removeprefix("the ").split())
    partial = {i.name: i for i in items if wanted and wanted <= set(i.name.casefold().split())}
    if len(partial) > 1:
        raise Usage(f"Which one: {' or '.join(partial)}?")
    return next(iter(partial.values()), None)


def _carried(call: Call, name: str) -> PortableItem:
    if item := pick(name, call.world.items.at(hands(call.entity))):
        return item
    raise NotFound(f"You carry no {shorten(name, 40)}.")


def _deed(call: Call, kind: str, item: PortableItem, text: str) -> Event:
    return Event(kind, f"{call.entity.name} {text}.", {"name": call.entity.name, "item": item.name})


class ItemArgs(Args):
    item: Text


@verb("get", changes=True)
async def get(call: Call, args: ItemArgs) -> Said:
    """Pick up an item, or `get all` that are loose."""
    call.world.check_use(call.entity, call.room)
    here = call.world.items.at(call.room.id)
    if item := pick(args.item, here):
        return Said(text=await _get(call, item))
    if args.item.casefold() != _ALL:
        raise NotFound(f"You see no {shorten(args.item, 40)} here.")
    loose = [item for item in here if not item.fixed]
    return await _each(call, _get, loose, "There is nothing here that you can pick up.")


async def _each(
    call: Call,
    move: Callable[[Call, PortableItem], Awaitable[str]],
    items: list[PortableItem],
    if_none: str,
) -> Said:
    done = []
    for item in items:
        with suppress(NotFound):  # Someone else was quicker.
            done.append(await move(call, item))
    if not done:
        raise NotFound(if_none)
    return Said(text="\n".join(done))


async def _get(call: Call, item: PortableItem) -> str:
    if item.fixed:
        raise Denied(f"The {item.name} is fixed in place.")
    await call.world.items.move(item, call.room.id, hands(call.entity))
    event = _deed(call, "get", item, f"picks up the {item.name}")
    call.world.announce(call.room.id, event, but=(call.entity,))
    return f"You pick up the {item.name}."


@verb("drop", changes=True)
async def drop(call: Call, args: ItemArgs) -> Said:
    """Put down an item that you carry, or `drop all`."""
    carried = list(call.world.items.at(hands(call.entity)))
    if args.item.casefold() == _ALL and not pick(_ALL, carried):
        return await _each(call, _drop, carried, "You carry nothing.")
    return Said(text=await _drop(call, _carried(call, args.item)))


async def _drop(call: Call, item: PortableItem) -> str:
    await call.world.items.move(item, hands(call.entity), call.room.id)
    event = _deed(call, "drop", item, f"drops the {item.name}")
    call.world.announce(call.room.id, event, but=(call.entity,))
    return f"You drop the {item.name}."


class GiveArgs(Args):
    item_to_name: Text


@verb("give", changes=True)
async def give(call: Call, args: GiveArgs) -> Said:
    """Hand an item to someone in the room: `give lamp to Ada`."""
    what, _, name = args.item_to_name.rpartition(" ")
    if not what:
        raise Usage("Name the item and who gets it: give lamp to Ada")
    call.world.check_use(call.entity, call.room)
    item = _carried(call, what.lower().strip().removesuffix(" to"))
    other = call.world.entity(name)
    if other is call.entity:
        raise Usage(f"You already have the {item.name}.")
    if other not in call.world.present(call.room.id):
        raise NotFound(f"{other.name} is not here.")
    await call.world.items.move(item, hands(call.entity), hands(other))
    call.world.notify(other, _deed(call, "give", item, f"gives you the {item.name}"))
    event = _deed(call, "give", item, f"gives the {item.name} to {other.name}")
    call.world.announce(call.room.id, event, but=(call.entity, other))
    return Said(text=f"You give the {item.name} to {other.name}.")


class Inventory(Result):
    items: list[str]

    def lines(self) -> Sequence[Line]:
        return [Line(f"You carry: {', '.join(self.items)}" if self.items else "You carry nothing.")]


@verb("inventory", anytime=True)
async def inventory(call: Call, args: Args) -> Inventory:
    """List what you carry."""
    return Inventory(items=[item.name for item in call.world.items.at(hands(call.entity))])


VERBS = (get, drop, give, inventory)
