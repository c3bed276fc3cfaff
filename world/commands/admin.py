"""What an admin may do to an account: roles, gates and time locks."""

from toolrooms.engine.failures import Denied
from toolrooms.world.accounts import rights
from toolrooms.world.call import Call
from toolrooms.world.reply import Event
from toolrooms.world.state.entity import SHELL_GATE
from toolrooms.world.verb import Args, Text, Word, verb
from toolrooms.world.view import Said


class GrantArgs(Args):
    name: Word
    right: Word


@verb("grant", needs="admin", changes=True, reserved=True)
async def grant(call: Call, args: GrantArgs) -> Said:
    """Give someone a role (player, builder, admin) or the gate world.code."""
    other, right = call.world.entity(args.name), args.right.lower()
    if right == SHELL_GATE:
        raise Denied(f"Only the operator can give {SHELL_GATE}, with `toolrooms account`.")
    if other is call.entity and right in ("player", "builder"):
        raise Denied("You cannot lower your own role, so that a world always keeps an admin.")
    done = await rights.grant(call.world, other, right)
    if other is not call.entity:
        call.world.notify(other, Event("grant", f"{call.entity.name} has granted you {right}."))
    return Said(text=done)


@verb("revoke", needs="admin", changes=True, reserved=True)
async def revoke(call: Call, args: GrantArgs) -> Said:
    """Take a gate away. To lower a role, grant the lower one."""
    other = call.world.entity(args.name)
    return Said(text=await rights.revoke(call.world, other, args.right.lower()))


class TimelockArgs(Args):
    name: Word
    date: Text


@verb("timelock", needs="admin", changes=True, reserved=True)
async def timelock(call: Call, args: TimelockArgs) -> Said:
    """Bound every tool that an account uses to a date, or lift that with `off`."""
    other = call.world.entity(args.name)
    done = await rights.timelock(call.world, other, args.date)
    if other is not call.entity:
        call.world.notify(other, Event("timelock", f"You are {rights.lock_in_words(other)}."))
    return Said(text=done)


VERBS = (grant, revoke, timelock)
