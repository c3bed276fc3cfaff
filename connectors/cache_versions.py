"""How a write clears a connector's cached answers in every room: their keys hold a version."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from uuid import uuid4

from toolrooms.engine.storage.store import Store, StoreError

TABLE = "connector-changed"


class CacheVersions:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._versions: dict[str, str] = {key[1]: value for key, value in store.items((TABLE,))}
        self._unused: set[str] = set()
        """The connectors of which nothing is cached under the present version."""

    def current(self, name: str) -> str:
        self._unused.discard(name)
        return self._versions.get(name, "")

    @asynccontextmanager
    async def writing(self, name: str) -> AsyncIterator[None]:
        """Around a call that may change something. Even one that fails may have done so."""
        await self._advance(name)  # In case the server dies before the call returns.
        try:
            yield
        finally:
            await self._advance(name)

    async def _advance(self, name: str) -> None:
        if name not in self._unused:
            self._unused.add(name)
            version = self._versions[name] = uuid4().hex
            with suppress(StoreError):
                await self._store.put((TABLE, name), version)
