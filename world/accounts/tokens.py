"""Bearer tokens. A world has one `Tokens`, at `world.accounts.tokens`."""

import hashlib
import secrets
from collections.abc import Callable
from datetime import datetime
from typing import TYPE_CHECKING

from pydantic import BaseModel

from toolrooms.engine.failures import NotFound, TooLarge, Usage
from toolrooms.engine.observability.logs import log
from toolrooms.engine.storage.store import Transaction
from toolrooms.engine.tasks import shielded
from toolrooms.engine.text import one_line, shorten
from toolrooms.world.state.entity import Entity

if TYPE_CHECKING:
    from toolrooms.world.accounts.offline import AccountHost


MAX_TOKENS = 32
MAX_LABEL_CHARS = 60
Watch = Callable[[Callable[[], object]], Callable[[], None]]
"""`Tokens.watch`, for one token."""


class Token(BaseModel, defer_build=True):
    """What may be shown of a token."""

    id: str
    label: str
    created: datetime


def _digest(secret: str) -> str:
    # A secret is 256 random bits, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    def __init__(self, world: "AccountHost") -> None:
        self._world = world
        self._watchers: dict[str, list[Callable[[], object]]] = {}
        self._owners: dict[str, str] = {}
        """By digest, of the tokens that have been used. A request asks up to three times."""

    async def issue(self, entity: Entity, label: str = "") -> str:
        """A new token's secret, which is not kept."""
        label = one_line(label)
        if len(label) > MAX_LABEL_CHARS:
            raise Usage(f"A token's label has at most {MAX_LABEL_CHARS} characters.")
        secret = f"tr_{secrets.token_hex(32)}"
        digest, record = _digest(secret), {"label": label, "created": self._world.clock.now()}

        def write(txn: Transaction) -> None:
            if len(list(txn.keys(("tokens-of", entity.id)))) >= MAX_TOKENS:
                raise TooLarge(f"{entity.name} already has {MAX_TOKENS} tokens. Revoke one first.")
            txn.put(("token", digest), entity.id)
            txn.put(("tokens-of", entity.id, digest), record)

        await self._world.store.write(write)
        log.info("token issued", name=entity.name, id=self.id_of(secret))
        return secret

    def verify(self, secret: str) -> Entity | None:
        """Whose it is; None if it is unknown or revoked, or its account is banned."""
        digest = _digest(secret)
        if digest not in self._owners and (owner := self._world.store.get(("token", digest))):
            self._owners[digest] = owner
        entity = self._world.entities.get(self._owners.get(digest, ""))
        return None if entity is None or entity.banned else entity

    @staticmethod
    def id_of(secret: str) -> str:
        return _digest(secret)[:8]

    def of(self, entity: Entity) -> list[Token]:
        """Oldest first."""
        return sorted(self._held(entity).values(), key=lambda token: token.created)

    @shielded
    async def revoke(self, entity: Entity, which: str) -> list[Token]:
        """Revoke the token with this id or secret, else those with this label, else `all`."""
        held = self._held(entity)
        chosen = [d for d in held if held[d].id == which.lower() or d == _digest(which)]
        chosen = chosen or [d for d in held if which and held[d].label == which]
        if not chosen and which.lower() == "all":
            chosen = list(held)
        elif not chosen:
            shown = "with that secret" if which.startswith("tr_") else shorten(which, 40)
            raise NotFound(f"{entity.name} has no token {shown}.")

        def forget(txn: Transaction) -> None:
            for digest in chosen:
                txn.delete(("token", digest))
                txn.delete(("tokens-of", entity.id, digest))

        await self._world.store.write(forget)
        for digest in chosen:
            self._owners.pop(digest, None)
        for session in entity.sessions:
            session.token_revoked()
        for digest in chosen:
            log.info("token revoked", name=entity.name, id=held[digest].id)
            for revoked in self._watchers.pop(digest, ()):
                revoked()
        return [held[digest] for digest in chosen]

    async def revoke_all(self, entity: Entity) -> None:
        while self.of(entity):  # Twice, if some have the label `all`.
            await self.revoke(entity, "all")

    def watch(self, secret: str, revoked: Callable[[], object]) -> Callable[[], None]:
        """Call `revoked` when this token is revoked. Returns a function that stops watching."""
        digest = _digest(secret)
        watchers = self._watchers.setdefault(digest, [])
        watchers.append(revoked)

        def stop() -> None:
            if self._watchers.get(digest) is watchers and revoked in watchers:
                watchers.remove(revoked)
                if not watchers:
                    del self._watchers[digest]

        return stop

    def _held(self, entity: Entity) -> dict[str, Token]:
        records = self._world.store.items(("tokens-of", entity.id))
        return {key[-1]: Token(id=key[-1][:8], **record) for key, record in records}
