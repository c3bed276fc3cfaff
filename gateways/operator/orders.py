"""The operator's orders about accounts and spend. Each returns the text to print."""

from collections.abc import Awaitable, Callable

from engine.bounds import parse_instant, show
from engine.failures import NotFound, Usage
from engine.logs import log
from engine.text import shorten, suggestion
from world.accounts import OPERATOR
from world.entity import GATES, RANK, Entity
from world.roll import Roll
from world.view import table


async def _entity(roll: Roll, name: str) -> Entity:
    if name.lower() == OPERATOR.lower():
        return await roll.accounts.operator()
    if found := roll.entities.get(name.lower()):
        return found
    raise NotFound(f"There is no account {shorten(name, 40)}.{suggestion(name, roll.entities)}")


def _table(headers: tuple[str, ...], rows: list[tuple[str, ...]], empty: str) -> str:
    return "\n".join(line.text for line in table(headers, rows)) if rows else empty


async def add(roll: Roll, name: str, role: str, agent: bool, password: str | None) -> str:
    if role not in RANK:
        raise Usage(f"The roles are {', '.join(RANK)}.")
    hashed = None if password is None else await roll.accounts.hash(password)
    kind = "agent" if agent else "person"
    entity = await roll.accounts.create(name, kind=kind, role=role, password=hashed)
    advice = f" For its token: toolrooms account token {entity.name}" if agent else ""
    return f"Added {entity.name} ({kind}, {role}).{advice}"


async def list_(roll: Roll) -> str:
    rows: list[tuple[str, ...]] = []
    for _, one in sorted(roll.entities.items()):
        notes = ["banned"] * one.banned
        notes += [f"time-locked to {show(one.timelock)}"] if one.timelock else []
        tokens = str(len(roll.accounts.tokens.of(one)))
        rows.append((one.name, one.kind, one.role, " ".join(one.gates), tokens, ", ".join(notes)))
    return _table(("Name", "Kind", "Role", "Gates", "Tokens", "Notes"), rows, "No accounts.")


async def grant(roll: Roll, name: str, right: str) -> str:
    entity, right = await _entity(roll, name), right.lower()
    if right in GATES:
        await roll.change(entity, gates=sorted({*entity.gates, right}))
    elif right in RANK:
        await roll.change(entity, role=right)
    else:
        raise Usage(f"The roles are {', '.join(RANK)}; the gates are {', '.join(GATES)}.")
    log.info("granted by the operator", name=entity.name, right=right)
    return f"{entity.name} now has {right}."


async def revoke(roll: Roll, name: str, gate: str) -> str:
    entity, gate = await _entity(roll, name), gate.lower()
    if gate not in entity.gates:
        held = ", ".join(entity.gates) or "none"
        raise Usage(f"{entity.name}'s gates: {held}. To lower a role, grant the lower one.")
    await roll.change(entity, gates=[held for held in entity.gates if held != gate])
    return f"{entity.name} no longer has {gate}."


async def new_token(roll: Roll, name: str, label: str) -> str:
    return await roll.accounts.tokens.issue(await _entity(roll, name), label)


async def list_tokens(roll: Roll, name: str) -> str:
    tokens = roll.accounts.tokens.of(await _entity(roll, name))
    rows: list[tuple[str, ...]] = [(one.id, show(one.created), one.label) for one in tokens]
    return _table(("Id", "Made", "Label"), rows, "No tokens.")


async def revoke_token(roll: Roll, name: str, which: str) -> str:
    revoked = await roll.accounts.tokens.revoke(await _entity(roll, name), which)
    return f"Revoked: {', '.join(token.id for token in revoked)}."


async def set_password(roll: Roll, name: str, password: str) -> str:
    if name.lower() == OPERATOR.lower():
        raise Usage(f"{OPERATOR} belongs to the command line, and has no password.")
    entity = await _entity(roll, name)
    await roll.accounts.set_password(entity, password)
    return f"{entity.name}'s password is changed."


async def timelock(roll: Roll, name: str, date: str) -> str:
    entity = await _entity(roll, name)
    try:
        lock = None if date.lower() == "off" else parse_instant(date)
    except ValueError as error:
        raise Usage(f"The date cannot be read: {error}.") from None
    await roll.change(entity, timelock=lock)
    if lock is None:
        return f"{entity.name} is no longer time-locked."
    waits = " That is in the future, so it has no effect yet." * (lock > roll.clock.now())
    return f"{entity.name} is time-locked to {show(lock)}.{waits}"


async def left_to_spend(roll: Roll) -> str:
    spent = sum(entry.dollars for entry in roll.ledger.today())
    return f"{max(0.0, roll.settings.spend_cap - spent):.6f}"


async def book(roll: Roll, source: str, calls: int, dollars: float) -> str:
    await roll.ledger.book(source, calls, dollars)
    return ""


Order = Callable[..., Awaitable[str]]
_ACCOUNTS = (
    add,
    list_,
    grant,
    revoke,
    new_token,
    list_tokens,
    revoke_token,
    set_password,
    timelock,
)
ORDERS: dict[str, Order] = {order.__name__: order for order in (*_ACCOUNTS, left_to_spend, book)}
