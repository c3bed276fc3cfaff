"""The operator's orders about accounts and spend. Each returns the text to print."""

from collections.abc import Awaitable, Callable

from engine.bounds import parse_instant, show
from engine.failures import NotFound, Usage
from engine.observability.logs import log
from engine.text import shorten, suggestion
from world.accounts.accounts import OPERATOR
from world.accounts.offline import AccountHost
from world.state.entity import GATES, RANK, Entity
from world.view import table


async def _entity(host: AccountHost, name: str) -> Entity:
    if name.lower() == OPERATOR.lower():
        return await host.accounts.operator()
    if found := host.entities.get(name.lower()):
        return found
    raise NotFound(f"There is no account {shorten(name, 40)}.{suggestion(name, host.entities)}")


def _table(headers: tuple[str, ...], rows: list[tuple[str, ...]], empty: str) -> str:
    return "\n".join(line.text for line in table(headers, rows)) if rows else empty


async def add(host: AccountHost, name: str, role: str, agent: bool, password: str | None) -> str:
    if role not in RANK:
        raise Usage(f"The roles are {', '.join(RANK)}.")
    hashed = None if password is None else await host.accounts.hash(password)
    kind = "agent" if agent else "person"
    entity = await host.accounts.create(name, kind=kind, role=role, password=hashed)
    advice = f" For its token: toolrooms account token {entity.name}" if agent else ""
    return f"Added {entity.name} ({kind}, {role}).{advice}"


async def remove(host: AccountHost, name: str) -> str:
    if name.lower() == OPERATOR.lower():
        raise Usage(f"{OPERATOR} belongs to the command line, and cannot be removed.")
    entity = await _entity(host, name)
    await host.accounts.remove(entity)
    return f"Removed {entity.name}."


async def list_(host: AccountHost) -> str:
    rows: list[tuple[str, ...]] = []
    for _, one in sorted(host.entities.items()):
        notes = ["banned"] if one.banned else []
        notes += [f"time-locked to {show(one.timelock)}"] if one.timelock else []
        tokens = str(len(host.accounts.tokens.of(one)))
        rows.append((one.name, one.kind, one.role, " ".join(one.gates), tokens, ", ".join(notes)))
    return _table(("Name", "Kind", "Role", "Gates", "Tokens", "Notes"), rows, "No accounts.")


async def grant(host: AccountHost, name: str, right: str) -> str:
    entity, right = await _entity(host, name), right.lower()
    if right in GATES:
        await host.change(entity, gates=sorted({*entity.gates, right}))
    elif right in RANK:
        await host.change(entity, role=right)
    else:
        raise Usage(f"The roles are {', '.join(RANK)}; the gates are {', '.join(GATES)}.")
    log.info("granted by the operator", name=entity.name, right=right)
    return f"{entity.name} now has {right}."


async def revoke(host: AccountHost, name: str, gate: str) -> str:
    entity, gate = await _entity(host, name), gate.lower()
    if gate not in entity.gates:
        held = ", ".join(entity.gates) or "none"
        raise Usage(f"{entity.name}'s gates: {held}. To lower a role, grant the lower one.")
    await host.change(entity, gates=[held for held in entity.gates if held != gate])
    return f"{entity.name} no longer has {gate}."


async def new_token(host: AccountHost, name: str, label: str) -> str:
    return await host.accounts.tokens.issue(await _entity(host, name), label)


async def list_tokens(host: AccountHost, name: str) -> str:
    tokens = host.accounts.tokens.of(await _entity(host, name))
    rows: list[tuple[str, ...]] = [(one.id, show(one.created), one.label) for one in tokens]
    return _table(("Id", "Made", "Label"), rows, "No tokens.")


async def revoke_token(host: AccountHost, name: str, which: str) -> str:
    revoked = await host.accounts.tokens.revoke(await _entity(host, name), which)
    return f"Revoked: {', '.join(token.id for token in revoked) or 'none'}."


async def set_password(host: AccountHost, name: str, password: str) -> str:
    if name.lower() == OPERATOR.lower():
        raise Usage(f"{OPERATOR} belongs to the command line, and has no password.")
    entity = await _entity(host, name)
    await host.accounts.set_password(entity, password)
    changed = f"{entity.name}'s password is changed."
    if not host.accounts.tokens.of(entity):
        return changed
    revoking = f"To revoke them: toolrooms account token {entity.name} --revoke all"
    return f"{changed} These tokens still work:\n{await list_tokens(host, name)}\n{revoking}"


async def timelock(host: AccountHost, name: str, date: str) -> str:
    entity = await _entity(host, name)
    try:
        lock = None if date.lower() == "off" else parse_instant(date)
    except ValueError as error:
        raise Usage(f"The date cannot be read: {error}.") from None
    await host.change(entity, timelock=lock)
    if lock is None:
        return f"{entity.name} is no longer time-locked."
    waits = " That is in the future, so it has no effect yet." if lock > host.clock.now() else ""
    return f"{entity.name} is time-locked to {show(lock)}.{waits}"


async def left_to_spend(host: AccountHost) -> str:
    spent = sum(entry.dollars for entry in host.ledger.today())
    return f"{max(0.0, host.settings.spend_cap - spent):.6f}"


async def book(host: AccountHost, source: str, calls: int, dollars: float) -> str:
    await host.ledger.book(source, calls, dollars)
    return ""


Order = Callable[..., Awaitable[str]]
_ACCOUNTS = (
    add,
    remove,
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
