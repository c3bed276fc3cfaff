"""What an admin may do to an account: roles, gates and time locks."""

from engine.bounds import parse_instant, show
from engine.failures import Denied, Usage
from world.call import Call
from world.reply import Event
from world.state.entity import CODE_GATE, RANK, SHELL_GATE
from world.verb import Args, Text, Word, verb
from world.view import Said


class GrantArgs(Args):
    name: Word
    right: Word


@verb("grant", needs="admin", changes=True, reserved=True)
async def grant(call: Call, args: GrantArgs) -> Said:
    """Give someone a role (player, builder, admin) or the gate world.code."""
    other, right = call.world.entity(args.name), args.right.lower()
    if right == SHELL_GATE:
        raise Denied(f"Only the operator can give {SHELL_GATE}, with `toolrooms account`.")
    if right == CODE_GATE:
        await call.world.change(other, gates=sorted({*other.gates, right}))
    elif right not in RANK:
        raise Usage(f"The roles are {', '.join(RANK)}; the gate is {CODE_GATE}.")
    elif other is call.entity and right != "admin":
        raise Denied("You cannot lower your own role, so that a world always keeps an admin.")
    else:
        await call.world.change(other, role=right)
    if other is not call.entity:
        call.world.notify(other, Event("grant", f"{call.entity.name} has granted you {right}."))
    return Said(text=f"{other.name} now has {right}.")


@verb("revoke", needs="admin", changes=True, reserved=True)
async def revoke(call: Call, args: GrantArgs) -> Said:
    """Take a gate away. To lower a role, grant the lower one."""
    other, gate = call.world.entity(args.name), args.right.lower()
    if gate not in other.gates:
        raise Usage(f"{other.name} was granted these gates: {', '.join(other.gates) or 'none'}.")
    await call.world.change(other, gates=[held for held in other.gates if held != gate])
    return Said(text=f"{other.name} no longer has {gate}.")


class TimelockArgs(Args):
    name: Word
    date: Text


@verb("timelock", needs="admin", changes=True, reserved=True)
async def timelock(call: Call, args: TimelockArgs) -> Said:
    """Bound every tool that an account uses to a date, or lift that with `off`."""
    other = call.world.entity(args.name)
    try:
        lock = None if args.date.lower() == "off" else parse_instant(args.date.strip('"'))
    except ValueError as error:
        raise Usage(f"date: {error}.") from None
    await call.world.change(other, timelock=lock)
    state = f"time-locked to {show(lock)}" if lock else "no longer time-locked"
    if other is not call.entity:
        call.world.notify(other, Event("timelock", f"You are {state}."))
    waits = (
        " That is in the future, so it has no effect yet."
        if lock and lock > call.world.clock.now()
        else ""
    )
    return Said(text=f"{other.name} is {state}.{waits}")


VERBS = (grant, revoke, timelock)
