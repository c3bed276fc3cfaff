"""Ideas kept in the world, each with its grounding and its related work apart."""

from datetime import datetime
from typing import Any, Literal

from toolrooms.engine.failures import TooLarge
from toolrooms.engine.storage.store import Key, Store, Transaction

MAX_IDEAS_EACH = 200

Lane = Literal["grounding", "related_work"]


def _key(number: int) -> Key:
    return ("idea", f"{number:09d}")


async def add(store: Store, author: str, text: str, now: datetime, lock: datetime | None) -> int:
    """Store an idea and return its number. `lock` is the author's time lock."""

    def write(txn: Transaction) -> int:
        own = txn.get(("idea-count", author), 0)
        if own >= MAX_IDEAS_EACH:
            raise TooLarge(f"One person may keep {MAX_IDEAS_EACH} ideas.")
        number: int = txn.get(("meta", "ideas"), 0) + 1
        txn.put(("meta", "ideas"), number)
        txn.put(("idea-count", author), own + 1)
        record = {"id": number, "author": author, "text": text, "added": now, "lock": lock}
        txn.put(_key(number), record)
        return number

    return await store.write(write)


async def disown(store: Store, author: str) -> None:
    """A removed account's ideas stay, under a name that no account can have."""

    def write(txn: Transaction) -> None:
        txn.delete(("idea-count", author))
        for key in [key for key, idea in txn.items(("idea",)) if idea["author"] == author]:
            txn.put(key, txn.get(key) | {"author": f"{author} (removed)"})

    await store.write(write)


def count(store: Store) -> int:
    return int(store.get(("meta", "ideas"), 0))


def get(store: Store, number: int) -> dict[str, Any] | None:
    idea: dict[str, Any] | None = store.get(_key(number))
    return idea


async def attach(
    store: Store, number: int, lane: Lane, report: dict[str, Any], as_of: datetime
) -> None:
    """Store a report on an idea. Time locks earlier than `as_of` will hide the report."""
    entry = {lane: {"as_of": as_of, "report": report}}
    await store.write(lambda txn: txn.put(_key(number), txn.get(_key(number)) | entry))
