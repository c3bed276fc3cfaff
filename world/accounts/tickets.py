"""What lets a tab reconnect, even to a restarted server, without keeping the password."""

import hashlib
import secrets

from toolrooms.engine.clock import Clock
from toolrooms.engine.storage.store import Key, Store, Transaction
from toolrooms.world.state.entity import Entity

LIFETIME_SECONDS = 7 * 86400
MAX_TICKETS = 16


def _key(entity: Entity, ticket: str) -> Key:
    # With the password's hash mixed in, a new password voids every ticket.
    digest = hashlib.sha256(f"{entity.password}\n{ticket}".encode()).hexdigest()
    return ("ticket", entity.id, digest)


class Tickets:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock

    async def issue(self, entity: Entity) -> str:
        ticket = secrets.token_urlsafe(32)
        key, expires = _key(entity, ticket), self._clock.time() + LIFETIME_SECONDS

        def write(txn: Transaction) -> None:
            held = sorted(txn.items(("ticket", entity.id)), key=lambda pair: pair[1])
            for oldest, _ in held[: 1 - MAX_TICKETS]:
                txn.delete(oldest)
            txn.put(key, expires)

        await self._store.write(write)
        return ticket

    def valid(self, entity: Entity, ticket: str) -> bool:
        return bool(self._store.get(_key(entity, ticket), 0) > self._clock.time())

    async def revoke(self, entity: Entity, ticket: str) -> None:
        await self._store.delete(_key(entity, ticket))

    async def revoke_all(self, entity: Entity) -> int:
        """Returns how many had not yet expired."""
        now = self._clock.time()

        def write(txn: Transaction) -> int:
            live = sum(expires > now for _, expires in txn.items(("ticket", entity.id)))
            txn.clear(("ticket", entity.id))
            return live

        return await self._store.write(write)
