"""Picking things up, putting them down and handing them over."""

from collections.abc import Collection, Sequence

from engine.failures import Denied, NotFound, Usage
from engine.text import shorten
from world.call import Call
from world.reply import Event
from world.state.entity import Item, hands
from world.verb import Args, Text, verb
from world.view import Line, Result, Said


def pick(name: str, items: Collection[Item]) -> Item | None:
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


def _carried(call: Call, name: str) -> Item:
    if item := pick(name, call.world.items.at(hands(call.entity))):
        return item
    raise NotFound(f"You carry no {shorten(name, 40)}.")


def _deed(call: Call, kind: str, item: Item, text: str) -> Event:
    return Event(kind, f"{call.entity.name} {text}.", {"name": call.entity.name, "item": item.name})


class ItemArgs(Args):
    item: Text


@verb("get", changes=True)
async def get(call: Call, args: ItemArgs) -> Said:
    """Pick up an item."""
    call.world.check_use(call.entity, call.room)
    item = pick(args.item, call.world.items.at(call.room.id))
    if item is None:
        raise NotFound(f"You see no {shorten(args.item, 40)} here.")
    if item.fixed:
        raise Denied(f"The {item.name} is fixed in place.")
    await call.world.items.move(item, call.room.id, hands(call.entity))
    event = _deed(call, "get", item, f"picks up the {item.name}")
    call.world.announce(call.room.id, event, but=(call.entity,))
    return Said(text=f"You pick up the {item.name}.")


@verb("drop", changes=True)
async def drop(call: Call, args: ItemArgs) -> Said:
    """Put down an item that you carry."""
    item = _carried(call, args.item)
    await call.world.items.move(item, hands(call.entity), call.room.id)
    event = _deed(call, "drop", item, f"drops the {item.name}")
    call.world.announce(call.room.id, event, but=(call.entity,))
    return Said(text=f"You drop the {item.name}.")


class GiveArgs(Args):
    item_to_name: Text


@verb("give", changes=True)
async def give(call: Call, args: GiveArgs) -> Said:
    """Hand an item to someone in the room: `give lamp to Ada`."""
    what, _, name = args.item_to_name.rpartition(" ")
    if not what:
        raise Usage("Name the item and who gets it: give lamp to Ada")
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
