"""Who may make an account, making it, and checking passwords, with attempts throttled."""

import asyncio
import ipaddress
import re
from typing import TYPE_CHECKING, Any

from toolrooms.engine.failures import Denied, RateLimited, Usage
from toolrooms.engine.observability.logs import log
from toolrooms.engine.storage.store import Transaction
from toolrooms.engine.tasks import shielded
from toolrooms.engine.text import duration
from toolrooms.engine.upstream.limits import Buckets
from toolrooms.world.accounts import passwords
from toolrooms.world.accounts.apps import Apps
from toolrooms.world.accounts.credentials import Credentials
from toolrooms.world.accounts.invitations import Invitations, SignUpInvitation
from toolrooms.world.accounts.tickets import Tickets
from toolrooms.world.reply import Event
from toolrooms.world.session import Session
from toolrooms.world.state.entity import Entity

if TYPE_CHECKING:
    from toolrooms.world.accounts.offline import AccountHost


OPERATOR = "Operator"
"""The account that the command line plays as. It has no password."""
REMOVED = "removed-account"
"""The table of removed accounts whose belongings a server has yet to clear away."""
PASSWORD_LENGTHS = range(8, 257)
FIRST_ADMIN = "The operator makes the first admin with: toolrooms account add NAME --role admin"
_ASK_AN_ADMIN = "Ask an admin for one."
_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_-]{1,23}")
_RESERVED = {"create", "connect", "quit", "help", "me", "here", "self", "all", OPERATOR.lower()}


def is_loopback(host: str) -> bool:
    """For granting trust, so unlike the guard's it does not accept `NAME.localhost`."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Accounts:
    def __init__(self, world: "AccountHost") -> None:
        self._world = world
        self.credentials = Credentials(world.store, world.clock, world.entities)
        self.tickets = Tickets(self.credentials, world.clock)
        self.apps = Apps(self.credentials, world.clock)
        self.invitations = Invitations(world)
        self._removing: set[str] = set()
        limited = world.settings.rate_limits
        self._hashing = asyncio.Semaphore(2)
        self._creating = asyncio.Lock()
        self._guesses = Buckets(world.clock, interval=30, burst=5, enabled=limited)
        self._address_guesses = Buckets(world.clock, interval=5, burst=30, enabled=limited)
        self._sign_ups = Buckets(world.clock, interval=60, burst=64, enabled=limited)

    def check_name(self, name: str) -> None:
        """Raise unless a new account could have this name."""
        check_spelling(name)
        if name.lower() in self._world.entities or name.lower() in self._removing:
            raise Denied(f"The name {name} is taken.")

    @property
    def signup(self) -> str:
        """Who may make an account at a door: `open`, `invite` or `closed`."""
        return self._world.settings.signup or ("open" if self._local else "invite")

    @property
    def has_admin(self) -> bool:
        entities = self._world.entities.values()
        return any(one.role == "admin" and one.name != OPERATOR for one in entities)

    def why_invitation_needed(self, name: str) -> str | None:
        """None if anyone may sign up with this name. Raises a Failure if nobody may."""
        if self.signup == "closed":
            raise Denied("This world takes no new accounts. Its operator can make you one.")
        self.check_name(name)
        if self.signup == "invite":
            return "This world takes new accounts by invitation."
        if self.is_kept(name):
            return f"The name {name} is kept for someone, and needs an invitation made for it."
        return None

    async def sign_up(self, name: str, password: str, address: str, code: str = "") -> Entity:
        """An account made at a door, perhaps with an invitation's code."""
        self.invitation_for(name, code)
        check_password(password)
        if wait := self._sign_ups.take(address):
            raise _throttled("Too many new accounts from your address.", wait)
        hashed = await self.hash(password)
        async with self._creating:
            invitation = self.invitation_for(name, code)
            if invitation:
                return await self._store(name, invitation, password=hashed, role=invitation.role)
            role = "admin" if self._awaits_first_admin else "player"
            return await self._store(name, password=hashed, role=role)

    def invitation_for(self, name: str, code: str) -> SignUpInvitation | None:
        """Raises a Failure unless the name may sign up with this code, or with none."""
        needed = self.why_invitation_needed(name)
        if not code.strip():
            if needed:
                raise Denied(f"{needed} {_ASK_AN_ADMIN if self.has_admin else FIRST_ADMIN}")
            return None
        invitation = self.invitations.find(code)
        if invitation.name and invitation.name.lower() != name.lower():
            raise Denied(f"That invitation is for the name {invitation.name}.")
        if not invitation.name and self.is_kept(name):
            raise Denied(f"The name {name} is kept for someone, and that invitation is not for it.")
        return invitation

    def is_kept(self, name: str) -> bool:
        """Whether the name is reserved: a room lists it as a member, or an invitation names it."""
        listed = self._world.lists_member(name.lower()) and not self._awaits_first_admin
        return listed or bool(self.invitations.named(name))

    @property
    def _local(self) -> bool:
        """Whether only this machine can connect. A proxy or tunnel exposes even a loopback port."""
        settings = self._world.settings
        return is_loopback(settings.host) and not (settings.http_proxies or settings.http_hosts)

    @property
    def _awaits_first_admin(self) -> bool:
        """Whether the next account to sign up becomes the admin."""
        entities = self._world.entities.values()
        return self._local and not any(one.password for one in entities) and not self.has_admin

    async def create(self, name: str, **fields: Any) -> Entity:
        """An account made by the operator or the world itself."""
        async with self._creating:
            self.check_name(name)
            return await self._store(name, **fields)

    async def operator(self) -> Entity:
        async with self._creating:
            known = self._world.entities.get(OPERATOR.lower())
            return known or await self._store(OPERATOR, role="admin")

    async def log_in(self, name: str, password: str, address: str) -> Entity:
        # Taken before the check and refunded after, so parallel guesses count too.
        pair = f"{address} {name.lower()[:32]}"
        if wait := self._address_guesses.take(address) or self._guesses.take(pair):
            raise _throttled("Too many wrong passwords.", wait)
        entity = self._world.entities.get(name.lower())
        if entity is None or not await self._matches(entity, password):
            log.info("login refused", address=address)
            raise Denied("Wrong name or password.")
        self._address_guesses.refund(address)
        self._guesses.refund(pair)
        if entity.banned:
            log.info("banned login refused", name=entity.name, address=address)
            raise Denied(f"{entity.name} is banned from this world.")
        return entity

    async def set_password(self, entity: Entity, password: str, by: Session | None = None) -> int:
        """Change a password, end the other sessions that used the old one, and count them."""
        hashed = await self.hash(password)

        async def commit() -> int:
            await self._world.change(entity, password=hashed)
            others = [one for one in entity.sessions if one.by_password and one is not by]
            text = "Your password was changed elsewhere. Log in again."
            self._world.put_out(others, Event("password", text))
            return len(others)

        return await asyncio.shield(commit())

    async def remove(self, entity: Entity) -> None:
        """Remove an account. A crash midway leaves it banned, or marked for clean-up at start."""
        world = self._world

        def write(txn: Transaction) -> None:
            txn.delete(("entity", entity.id))
            txn.put((REMOVED, entity.id), entity.name)

        await world.change(entity, banned=True)
        world.put_out(entity.sessions, Event("ban", "Your account has been removed."))
        await self.credentials.revoke_all(entity)
        async with entity.saving:
            await world.store.write(write)
            self._removing.add(entity.id)
            world.entities.pop(entity.id, None)
        log.info("account removed", name=entity.name)
        await world.clear_removed()
        self._removing.discard(entity.id)

    async def hash(self, password: str) -> str:
        check_password(password)
        async with self._hashing:
            return await asyncio.to_thread(passwords.hashed, password)

    async def _matches(self, entity: Entity, password: str) -> bool:
        if (hashed := entity.password) is None:
            return False
        async with self._hashing:
            matches = await asyncio.to_thread(passwords.matches, hashed, password)
        return matches and hashed == entity.password  # It may have been changed during the check.

    @shielded
    async def _store(
        self, name: str, used: SignUpInvitation | None = None, /, **fields: Any
    ) -> Entity:
        entity = Entity(name, **{"room": self._world.start_room, **fields})
        spent = [*self.invitations.named(name), *([used] if used else [])]

        def write(txn: Transaction) -> None:
            txn.put(("entity", entity.id), entity.record())
            for invitation in spent:
                txn.delete(invitation.key)

        await self._world.store.write(write)
        self._world.entities[entity.id] = entity
        log.info("account created", name=name, role=entity.role)
        return entity


def check_spelling(name: str) -> None:
    if not _NAME.fullmatch(name):
        raise Usage("A name is 2 to 24 letters, digits, - or _, and begins with a letter.")
    if name.lower() in _RESERVED:
        raise Usage(f"The name {name} is reserved. Choose another.")


def check_password(password: str) -> None:
    if len(password.strip()) not in PASSWORD_LENGTHS:
        raise Usage(f"A password has {PASSWORD_LENGTHS[0]} to {PASSWORD_LENGTHS[-1]} characters.")


def _throttled(cause: str, wait: float) -> RateLimited:
    return RateLimited(f"{cause} Try again in {duration(wait)}.", retry_after=wait)
