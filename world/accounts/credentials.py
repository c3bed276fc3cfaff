"""Issuing, finding and revoking credentials of every kind: `world.accounts.credentials`."""

import asyncio
import hashlib
import secrets
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import Any

from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import NotFound, TooLarge, Usage
from toolrooms.engine.observability.logs import log
from toolrooms.engine.storage.store import Key, Store, Transaction
from toolrooms.engine.tasks import shielded
from toolrooms.engine.text import one_line, shorten
from toolrooms.world.state.credential import NO_LIMITS, AppGrant, Credential, Kind, Limits
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.records import fields_of, versioned

MAX_HELD: dict[Kind, int] = {"token": 32, "app": 32, "ticket": 16}
"""Limits per account. At the limit, a new token is refused; other kinds evict the oldest."""
MAX_LABEL_CHARS = 60
TICKET_LIFETIME = timedelta(days=7)
_TABLE = "credential"


def new_secret() -> str:
    return f"tr_{secrets.token_hex(32)}"


def digest_of(secret: str) -> str:
    # A secret is random and long, so a slow or salted hash would add nothing.
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Credentials:
    def __init__(self, store: Store, clock: Clock, entities: dict[str, Entity]) -> None:
        self._store, self._clock = store, clock
        self._by_digest: dict[str, Credential] = {}
        self._by_owner: dict[str, dict[str, Credential]] = defaultdict(dict)
        self._issuing = asyncio.Lock()
        _upgrade(store)
        for key, record in store.items((_TABLE,)):
            if entity := entities.get(key[1]):
                self._remember(_stored(key, record, entity, clock))

    @shielded
    async def issue(
        self,
        entity: Entity,
        label: str = "",
        limits: Limits = NO_LIMITS,
        *,
        kind: Kind = "token",
        secret: str = "",
        app: AppGrant | None = None,
    ) -> str:
        """Store a new credential, and return its secret."""
        label, secret = one_line(label), secret or new_secret()
        if len(label) > MAX_LABEL_CHARS:
            raise Usage(f"A token's label has at most {MAX_LABEL_CHARS} characters.")
        clock, most = self._clock, MAX_HELD[kind]
        new = Credential(digest_of(secret), kind, entity, clock, clock.now(), label, limits, app)
        async with self._issuing:
            held = self.of(entity, kind)
            if kind == "token" and len(held) >= most:
                raise TooLarge(f"{entity.name} already has {most} tokens. Revoke one first.")
            expired = [one for one in self._by_owner[entity.id].values() if one.expired]
            await self.revoke([*expired, *held[: 1 - most]])
            await self._store.put(_key(new), _record(new))
            self._remember(new)
        log.info(f"{kind} issued", name=entity.name, id=new.id)
        return secret

    def issue_for_run(self, visitor: Entity) -> tuple[str, Credential]:
        """A run's token and credential, kept in memory only, until `Credential.end`."""
        secret, clock = new_secret(), self._clock
        new = Credential(digest_of(secret), "run", visitor, clock, clock.now())
        self._by_digest[new.digest] = new
        new.watch(lambda: self._by_digest.pop(new.digest))
        return secret, new

    def find(self, secret: str, *kinds: Kind) -> Credential | None:
        """None if it is unknown, of another kind, revoked or expired, or its account is banned."""
        found = self._by_digest.get(digest_of(secret))
        return found if found and found.kind in kinds and found.holds else None

    def of(self, entity: Entity, *kinds: Kind) -> list[Credential]:
        """The entity's unexpired credentials of these kinds, oldest first."""
        held = self._by_owner[entity.id].values()
        live = (one for one in held if one.kind in kinds and not one.expired)
        return sorted(live, key=lambda one: one.created)

    def tokens(self, entity: Entity) -> list[Credential]:
        """What its owner lists and revokes by hand: tokens and connected apps."""
        return self.of(entity, "token", "app")

    def app_clients(self) -> set[str]:
        """The OAuth clients that some account is connected to."""
        return {one.app.client for one in self._by_digest.values() if one.app}

    @shielded
    async def renew(self, credential: Credential, app: AppGrant) -> None:
        """Replace an app's tokens. The caller runs one renewal at a time."""
        key, record = _key(credential), _record(replace(credential, app=app))

        def write(txn: Transaction) -> None:
            if txn.get(key):  # A revocation may be ahead of this in the store's queue.
                txn.put(key, record)

        await self._store.write(write)
        credential.app = app

    @shielded
    async def revoke(self, credentials: Sequence[Credential]) -> None:
        def forget(txn: Transaction) -> None:
            for one in credentials:
                txn.delete(_key(one))

        if credentials:
            await self._store.write(forget)
        for one in credentials:
            if self._by_digest.pop(one.digest, None):
                del self._by_owner[one.entity.id][one.digest]
                log.info(f"{one.kind} revoked", name=one.entity.name, id=one.id)
                one.end()

    async def revoke_all(self, entity: Entity) -> None:
        async with self._issuing:  # Waits for any that is being made.
            await self.revoke(list(self._by_owner[entity.id].values()))

    def _remember(self, credential: Credential) -> None:
        self._by_digest[credential.digest] = credential
        self._by_owner[credential.entity.id][credential.digest] = credential


def chosen(entity: Entity, tokens: Sequence[Credential], which: str) -> list[Credential]:
    """The token with this id or secret, else those with this label, else `all`."""
    found = [one for one in tokens if one.id == which.lower() or one.digest == digest_of(which)]
    found = found or [one for one in tokens if which and one.label == which]
    if found or which.lower() == "all":
        return found or list(tokens)
    shown = "with that secret" if which.startswith("tr_") else shorten(which, 40)
    raise NotFound(f"{entity.name} has no token {shown}.")


def _key(credential: Credential) -> Key:
    return (_TABLE, credential.entity.id, credential.digest)


def _record(credential: Credential) -> dict[str, Any]:
    return versioned(
        {
            "kind": credential.kind,
            "created": credential.created,
            "label": credential.label,
            "limits": credential.limits._asdict(),
            "app": credential.app._asdict() if credential.app else None,
        }
    )


def _stored(key: Key, record: dict[str, Any], entity: Entity, clock: Clock) -> Credential:
    fields = fields_of(key, record)
    limits, app = Limits(**fields.pop("limits", {})), fields.pop("app", None)
    grant = AppGrant(**app) if app else None
    return Credential(key[2], entity=entity, clock=clock, limits=limits, app=grant, **fields)


def _upgrade(store: Store) -> None:
    """Release 0.1 kept tokens and tickets in tables of their own, under the same digests."""
    tokens, tickets = store.items(("tokens-of",)), store.items(("ticket",))

    def move(txn: Transaction) -> None:
        for key, record in tokens:
            txn.put((_TABLE, *key[1:]), versioned({"kind": "token", **record}))
        for key, seconds in tickets:
            expires = datetime.fromtimestamp(seconds, UTC)
            fields = {"created": expires - TICKET_LIFETIME, "limits": {"expires": expires}}
            txn.put((_TABLE, *key[1:]), versioned({"kind": "ticket", **fields}))
        for table in ("token", "tokens-of", "ticket"):
            txn.clear((table,))

    if tokens or tickets:
        store.submit(move).result()
