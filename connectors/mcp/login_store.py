"""What `connect login` has obtained for one connector, in the world's store."""

import json
from typing import Any

from toolrooms.engine.clock import Clock
from toolrooms.engine.storage.store import Store, Transaction

TABLE = "connector-login"


class Login:
    """The SDK's `OAuthStore`."""

    def __init__(self, store: Store, clock: Clock, connector: str) -> None:
        self._store, self._clock, self._prefix = store, clock, (TABLE, connector)

    def tokens(self) -> list[str]:
        """Its access and refresh tokens."""
        records = self._store.items(self._prefix)
        held = [json.loads(one["value"]).get("tokens") for _, one in records if one["tokens"]]
        names = ("access_token", "refresh_token")
        return [token for tokens in held if tokens for name in names if (token := tokens.get(name))]

    async def get(self, key: Any, /) -> str | None:
        return self._live(self._store.get((*self._prefix, str(key))))

    async def compare_and_set(
        self, key: Any, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        place = (*self._prefix, str(key))

        def change(txn: Transaction) -> bool:
            if self._live(txn.get(place)) != expected:
                return False
            for old, record in list(txn.items(self._prefix)):
                if old == place or self._live(record) is None:
                    txn.delete(old)
            if value is not None:
                expires = ttl and self._clock.time() + ttl
                txn.put(place, {"value": value, "expires": expires, "tokens": key.kind == "tokens"})
            return True

        return await self._store.write(change)

    def forget(self, txn: Transaction) -> None:
        for key in list(txn.keys(self._prefix)):
            txn.delete(key)

    def _live(self, record: dict[str, Any] | None) -> str | None:
        if record is None or (record["expires"] and record["expires"] <= self._clock.time()):
            return None
        return str(record["value"])
