"""An agent's short memory: its last exchanges with each speaker, kept across restarts."""

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import NamedTuple

from toolrooms.engine.storage.store import Damaged, Store, Transaction

EXCHANGES = 6
SPEAKERS = 100
_TABLE = "resident-memory"


class Exchange(NamedTuple):
    question: str
    answer: str
    sources: list[str]
    bound: datetime | None
    private: bool
    at: datetime
    rooms: Sequence[str] = ()
    """The restricted rooms whose content it may include."""


class Memory:
    def __init__(self, store: Store, agent: str) -> None:
        self._store, self._prefix = store, (_TABLE, agent)

    def recall(self, speaker: str, bound: datetime | None, private: bool) -> list[Exchange]:
        """Past exchanges, except any with a later bound, and private ones if answering aloud."""
        try:
            past = [Exchange(**one) for one in self._store.get((*self._prefix, speaker), [])]
        except Damaged:
            return []
        return [
            one
            for one in past
            if (bound is None or (one.bound and one.bound <= bound))
            and (private or not one.private)
        ]

    def adding(self, speaker: str, exchange: Exchange) -> Callable[[Transaction], None]:
        def write(txn: Transaction) -> None:
            key = (*self._prefix, speaker)
            txn.put(key, [*txn.get(key, []), exchange._asdict()][-EXCHANGES:])
            keys = list(txn.keys(self._prefix))
            if len(keys) > SPEAKERS:
                txn.delete(min(keys, key=lambda other: txn.get(other)[-1]["at"]))

        return write


async def forget_account(store: Store, account: str) -> None:
    """Delete a removed account's own memories, and every agent's memories of it."""

    def write(txn: Transaction) -> None:
        for key in [key for key in txn.keys((_TABLE,)) if account in key[1:]]:
            txn.delete(key)

    await store.write(write)
