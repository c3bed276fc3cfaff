"""Roles, gates and time locks, changed by an admin or by the operator. Each says what it did."""

from datetime import datetime, timedelta

from toolrooms.engine.bounds import parse_instant, show
from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import Usage
from toolrooms.engine.intervals import seconds_in
from toolrooms.world.accounts.offline import AccountHost
from toolrooms.world.state.entity import GATES, RANK, Entity


async def grant(host: AccountHost, entity: Entity, right: str) -> str:
    if right in GATES:
        await host.change(entity, gates=sorted({*entity.gates, right}))
    elif right in RANK:
        await host.change(entity, role=right)
    else:
        raise Usage(f"The roles are {', '.join(RANK)}; the gates are {', '.join(GATES)}.")
    return f"{entity.name} now has {right}."


async def revoke(host: AccountHost, entity: Entity, gate: str) -> str:
    if gate not in entity.gates:
        held = ", ".join(entity.gates) or "none"
        raise Usage(f"{entity.name}'s gates: {held}. To lower a role, grant the lower one.")
    await host.change(entity, gates=[held for held in entity.gates if held != gate])
    return f"{entity.name} no longer has {gate}."


async def timelock(host: AccountHost, entity: Entity, date: str) -> str:
    try:
        lock = None if date.lower() == "off" else parse_instant(date.strip('"'))
    except ValueError as error:
        raise Usage(f"The date cannot be read: {error}.") from None
    await host.change(entity, timelock=lock)
    waits = lock and lock > host.clock.now()
    note = " That is in the future, so it has no effect yet." if waits else ""
    return f"{entity.name} is {lock_in_words(entity)}.{note}"


def expiry(clock: Clock, lifetime: str) -> datetime:
    """When a token or an invitation that lasts so long, as in `7d`, stops working."""
    try:
        seconds = seconds_in(lifetime)
    except ValueError as error:
        raise Usage(f"expires: {error}.") from None
    if not seconds_in("1m") <= seconds <= seconds_in("520w"):
        raise Usage("expires: it must be from 1m to 520w.")
    return clock.now().replace(microsecond=0) + timedelta(seconds=round(seconds))


def lock_in_words(entity: Entity) -> str:
    return f"time-locked to {show(entity.timelock)}" if entity.timelock else "no longer time-locked"
