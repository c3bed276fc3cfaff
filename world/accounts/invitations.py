"""Single-use codes with which someone makes an account."""

import secrets
from datetime import datetime
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field

from toolrooms.engine.failures import Denied, NotFound, TooLarge, Usage
from toolrooms.engine.observability.logs import log
from toolrooms.engine.storage.store import Key, Transaction
from toolrooms.engine.text import shorten
from toolrooms.world.accounts.credentials import digest_of
from toolrooms.world.state.entity import Role
from toolrooms.world.state.records import fields_of, versioned

if TYPE_CHECKING:
    from toolrooms.world.accounts.offline import AccountHost

LIFETIME = "7d"
MAX_INVITATIONS = 1000
_TABLE = "invitation"


class SignUpInvitation(BaseModel, defer_build=True):
    digest: str = Field(exclude=True)
    id: str
    name: str
    """The one name that it is for; empty if its holder chooses."""
    role: Role
    expires: datetime
    by: str
    """The id of the admin who made it; empty if the operator did."""

    @property
    def key(self) -> Key:
        return (_TABLE, self.digest)


class Invitations:
    def __init__(self, host: "AccountHost") -> None:
        self._host = host

    async def issue(
        self, name: str, role: Role, expires: datetime, by: str = ""
    ) -> tuple[str, SignUpInvitation]:
        """Create an invitation and return it with its code. Only the code's hash is stored."""
        host = self._host
        if host.settings.signup == "closed":
            raise Usage("TOOLROOMS_SIGNUP is closed, so nobody could use an invitation.")
        if name:
            host.accounts.check_name(name)
        stored = self._stored()
        dead = [one.key for one in stored if not self._holds(one)]
        if len(stored) - len(dead) >= MAX_INVITATIONS:
            raise TooLarge(f"{MAX_INVITATIONS:,} invitations are open. Revoke one first.")
        code = f"tr_{secrets.token_hex(16)}"  # The prefix keeps it out of logs, as it does a token.
        digest = digest_of(code)
        new = SignUpInvitation(
            digest=digest, id=digest[:8], name=name, role=role, expires=expires, by=by
        )

        def write(txn: Transaction) -> None:
            for key in dead:
                txn.delete(key)
            txn.put(new.key, versioned(new.model_dump()))

        await host.store.write(write)
        log.info("invitation issued", id=new.id, name=name, role=role, by=by)
        return code, new

    def open(self) -> list[SignUpInvitation]:
        """Those that can still be used, the soonest to expire first."""
        return sorted(filter(self._holds, self._stored()), key=lambda one: one.expires)

    def named(self, name: str) -> list[SignUpInvitation]:
        return [one for one in self.open() if one.name.lower() == name.lower()]

    def find(self, code: str) -> SignUpInvitation:
        key = (_TABLE, digest_of(code.strip()))
        if (record := self._host.store.get(key)) and self._holds(found := _read(key, record)):
            return found
        raise Denied("That invitation is unknown, used, revoked or expired. Ask for a new one.")

    async def revoke(self, which: str) -> list[SignUpInvitation]:
        """By its id, its code or the name that it is for."""
        wanted = {which.lower(), digest_of(which)} - {""}
        found = [one for one in self.open() if wanted & {one.id, one.digest, one.name.lower()}]
        if not found:
            shown = "with that code" if which.startswith("tr_") else shorten(which, 40)
            raise NotFound(f"There is no open invitation {shown}.")
        for one in found:
            await self._host.store.delete(one.key)
        return found

    def _stored(self) -> list[SignUpInvitation]:
        return [_read(key, record) for key, record in self._host.store.items((_TABLE,))]

    def _holds(self, one: SignUpInvitation) -> bool:
        """Whether it is still valid: it has not expired, and its maker is still an admin."""
        maker = self._host.entities.get(one.by)
        vouched = not one.by or (maker is not None and maker.may("admin"))
        return vouched and one.expires > self._host.clock.now()


def _read(key: Key, record: dict[str, Any]) -> SignUpInvitation:
    return SignUpInvitation(digest=key[1], **fields_of(key, record))
