"""Keeping order: putting someone out, keeping them out, and speaking to everyone."""

from collections.abc import Sequence

from toolrooms.engine.failures import Denied, NotFound
from toolrooms.engine.observability.logs import log
from toolrooms.engine.storage.store import StoreError
from toolrooms.world.call import Call
from toolrooms.world.commands.talking import SayArgs, Speech
from toolrooms.world.reply import Event
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Args, Word, verb
from toolrooms.world.view import Line, Result, Said


async def _put_out(call: Call, other: Entity, kind: str, how: str, reason: str) -> bool:
    """End an account's sessions and browser tickets. Returns False if it had neither."""
    text = f"{call.entity.name} has {how} you{f': {reason}' if reason else '.'}"
    event = Event(kind, text, {"name": call.entity.name, "reason": reason})
    online = bool(other.sessions)
    try:
        tickets = await call.world.accounts.tickets.revoke_all(other)
    except StoreError as error:  # A full disk must not keep anyone in.
        log.warning("tickets not revoked", name=other.name, cause=error.message)
        tickets = 0
    call.world.put_out(other.sessions, event)
    log.info(kind, name=other.name, by=call.entity.name, reason=reason)
    return online or tickets > 0


class KickArgs(Args):
    name: Word
    reason: Speech = ""


@verb("kick", needs="admin", changes=True)
async def kick(call: Call, args: KickArgs) -> Said:
    """Disconnect someone from every door. They may log in again."""
    other = call.world.entity(args.name)
    if other is call.entity:
        raise Denied("You cannot kick yourself. Type quit to leave.")
    if not await _put_out(call, other, "kick", "disconnected", args.reason):
        raise NotFound(f"{other.name} is not online.")
    return Said(text=f"{other.name} is disconnected.")


class BanArgs(Args):
    name: Word = ""
    reason: Speech = ""


class Bans(Result):
    banned: list[str]

    def lines(self) -> Sequence[Line]:
        return [Line(f"Banned: {', '.join(self.banned) or 'nobody'}.")]


@verb("ban", needs="admin", changes=True)
async def ban(call: Call, args: BanArgs) -> Bans:
    """Disconnect an account and refuse its password and tokens. With no name, list the bans."""
    if args.name:
        other = call.world.entity(args.name)
        if other is call.entity:
            raise Denied("You cannot ban yourself.")
        if other.may("admin"):
            raise Denied(f"{other.name} is an admin. First type: grant {other.name} player")
        await call.world.change(other, banned=True)
        await _put_out(call, other, "ban", "banned", args.reason)
    return Bans(banned=sorted(one.name for one in call.world.entities.values() if one.banned))


class UnbanArgs(Args):
    name: Word


@verb("unban", needs="admin", changes=True)
async def unban(call: Call, args: UnbanArgs) -> Said:
    """Let a banned account in again."""
    other = call.world.entity(args.name)
    if not other.banned:
        raise NotFound(f"{other.name} is not banned.")
    await call.world.accounts.tickets.revoke_all(other)  # Format 1 kept them through a ban.
    await call.world.change(other, banned=False)
    log.info("unban", name=other.name, by=call.entity.name)
    return Said(text=f"{other.name} is no longer banned.")


@verb("announce", needs="admin", changes=True)
async def announce(call: Call, args: SayArgs) -> Said:
    """Speak to everyone online, in every room. It cannot be ignored."""
    name = call.entity.name
    data = {"name": name, "message": args.message}
    event = Event("announce", f'{name} announces, "{args.message}"', data)
    others = [other for other in call.world.online.values() if other is not call.entity]
    for other in others:
        call.world.notify(other, event)
    return Said(text=f'You announce, "{args.message}" ({len(others)} online besides you)')


VERBS = (kick, ban, unban, announce)
