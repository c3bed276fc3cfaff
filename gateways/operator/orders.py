"""The operator's orders about accounts and spend. Each returns the text to print."""

from collections.abc import Awaitable, Callable
from typing import cast

from toolrooms.engine.failures import NotFound, Usage
from toolrooms.engine.observability.logs import log
from toolrooms.engine.text import shorten, suggestion
from toolrooms.world.accounts import rights
from toolrooms.world.accounts.accounts import OPERATOR
from toolrooms.world.accounts.credentials import chosen
from toolrooms.world.accounts.offline import AccountHost
from toolrooms.world.commands.invitations import InvitationList
from toolrooms.world.commands.tokens import Token, TokenList
from toolrooms.world.state.credential import Limits
from toolrooms.world.state.entity import RANK, Entity, Role
from toolrooms.world.view import Result, table


async def _entity(host: AccountHost, name: str) -> Entity:
    if name.lower() == OPERATOR.lower():
        return await host.accounts.operator()
    if found := host.entities.get(name.lower()):
        return found
    raise NotFound(f"There is no account {shorten(name, 40)}.{suggestion(name, host.entities)}")


def _text(result: Result) -> str:
    return "\n".join(line.text for line in result.lines())


def _role(name: str) -> Role:
    if name not in RANK:
        raise Usage(f"The roles are {', '.join(RANK)}.")
    return cast(Role, name)


async def add(host: AccountHost, name: str, role: str, agent: bool, password: str | None) -> str:
    role = _role(role)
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
        notes += [rights.lock_in_words(one)] if one.timelock else []
        tokens = str(len(host.accounts.credentials.tokens(one)))
        rows.append((one.name, one.kind, one.role, " ".join(one.gates), tokens, ", ".join(notes)))
    lines = table(("Name", "Kind", "Role", "Gates", "Tokens", "Notes"), rows)
    return "\n".join(line.text for line in lines) if rows else "No accounts."


async def grant(host: AccountHost, name: str, right: str) -> str:
    done = await rights.grant(host, await _entity(host, name), right.lower())
    log.info("granted by the operator", name=name, right=right)
    return done


async def revoke(host: AccountHost, name: str, gate: str) -> str:
    return await rights.revoke(host, await _entity(host, name), gate.lower())


async def new_token(
    host: AccountHost, name: str, label: str, room: str, readonly: bool, expires: str
) -> str:
    until = rights.expiry(host.clock, expires) if expires else None
    limits = Limits(host.room_id(room) if room else None, readonly, until)
    return await host.accounts.credentials.issue(await _entity(host, name), label, limits)


async def list_tokens(host: AccountHost, name: str) -> str:
    tokens = host.accounts.credentials.tokens(await _entity(host, name))
    return _text(TokenList(tokens=[*map(Token.of, tokens)]))


async def revoke_token(host: AccountHost, name: str, which: str) -> str:
    entity, credentials = await _entity(host, name), host.accounts.credentials
    revoked = chosen(entity, credentials.tokens(entity), which)
    await credentials.revoke(revoked)
    return f"Revoked: {', '.join(token.id for token in revoked) or 'none'}."


async def invite(host: AccountHost, name: str, role: str, expires: str) -> str:
    until = rights.expiry(host.clock, expires)
    code, _ = await host.accounts.invitations.issue(name, _role(role), until)
    return code


async def list_invitations(host: AccountHost) -> str:
    return _text(InvitationList(invitations=host.accounts.invitations.open()))


async def revoke_invitation(host: AccountHost, which: str) -> str:
    revoked = await host.accounts.invitations.revoke(which)
    return f"Revoked: {', '.join(one.id for one in revoked)}."


async def set_password(host: AccountHost, name: str, password: str) -> str:
    if name.lower() == OPERATOR.lower():
        raise Usage(f"{OPERATOR} belongs to the command line, and has no password.")
    entity = await _entity(host, name)
    await host.accounts.set_password(entity, password)
    changed = f"{entity.name}'s password is changed."
    if not host.accounts.credentials.tokens(entity):
        return changed
    revoking = f"To revoke them: toolrooms account token {entity.name} --revoke all"
    return f"{changed} These tokens still work:\n{await list_tokens(host, name)}\n{revoking}"


async def timelock(host: AccountHost, name: str, date: str) -> str:
    return await rights.timelock(host, await _entity(host, name), date)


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
    invite,
    list_invitations,
    revoke_invitation,
    set_password,
    timelock,
)
ORDERS: dict[str, Order] = {order.__name__: order for order in (*_ACCOUNTS, left_to_spend, book)}
