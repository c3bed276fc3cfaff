"""A room's own store, as one run of a script sees it. Its writes land together or not at all."""

from datetime import datetime

from toolrooms.engine.bounds import iso
from toolrooms.engine.storage.store import Key, Store, Transaction
from toolrooms.world.scripts.sandbox import ScriptError

MAX_KEYS = 10_000
MAX_KEY_BYTES = 150
MAX_BYTES = 2**20


class Draft:
    """A script's uncommitted view of the store. Values are JSON text; None means absent."""

    def __init__(self, store: Store, room: str, bound: datetime | None) -> None:
        self._store = store
        self._size: Key = ("room-store-size", room)
        # Each time bound has its own keys, or one player's script could keep today's news
        # for another's to read in the past. The quota is the whole room's.
        self._shelf: Key = ("room-store", room, iso(bound) if bound else "now")
        self._read: dict[str, str | None] = {}
        self._listed: list[str] | None = None
        self.writes: dict[str, str | None] = {}

    def get(self, key: str) -> str | None:
        if key in self.writes:
            return self.writes[key]
        if key not in self._read:
            self._read[key] = self._store.get((*self._shelf, _checked(key)))
        return self._read[key]

    def set(self, key: str, value: str | None) -> None:
        self.writes[_checked(key)] = value
        if sum(_bytes(*pair) for pair in self.writes.items()) > MAX_BYTES:
            raise _full()

    def keys(self, prefix: str) -> list[str]:
        if self._listed is None:
            self._listed = self._stored_keys()
        return sorted(
            key
            for key in {*self._listed, *self.writes}
            if key.startswith(prefix) and self.writes.get(key, "") is not None
        )

    def used(self) -> tuple[int, int]:
        """The keys and bytes that the room has stored, under every time bound."""
        keys, size = self._store.get(self._size, (0, 0))
        return keys, size

    def stale(self) -> bool:
        """Whether another run has since changed anything that this one read."""
        if self._listed is not None and self._listed != self._stored_keys():
            return True
        return any(self._store.get((*self._shelf, k)) != seen for k, seen in self._read.items())

    async def commit(self) -> None:
        def write(txn: Transaction) -> None:
            keys, size = txn.get(self._size, (0, 0))
            for key, value in self.writes.items():
                old = txn.get((*self._shelf, key))
                keys += (value is not None) - (old is not None)
                size += _bytes(key, value) - _bytes(key, old)
                if value is None:
                    txn.delete((*self._shelf, key))
                else:
                    txn.put((*self._shelf, key), value)
            if keys > MAX_KEYS or size > MAX_BYTES:
                raise _full()
            txn.put(self._size, (keys, size))

        if self.writes:
            await self._store.write(write)

    def _stored_keys(self) -> list[str]:
        with self._store.reading() as txn:
            return [key[-1] for key in txn.keys(self._shelf)]


def store_sizes(store: Store) -> dict[str, int]:
    """The number of keys that each room has stored."""
    return {key[1]: keys for key, (keys, _) in store.items(("room-store-size",))}


def _checked(key: str) -> str:
    if not (key.isprintable() and 0 < len(key.encode()) <= MAX_KEY_BYTES):
        raise ValueError(f"a key is printable text of 1 to {MAX_KEY_BYTES} bytes")
    return key


def _bytes(key: str, value: str | None) -> int:
    return 0 if value is None else len(key.encode()) + len(value.encode())


def _full() -> ScriptError:
    return ScriptError(f"a room's store holds at most {MAX_BYTES >> 20} MiB in {MAX_KEYS:,} keys")
