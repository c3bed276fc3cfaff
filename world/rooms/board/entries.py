"""Boards in the store.

A key is ("board", board, stamp, order, author, id), so entries lie in the order of their stamps,
and a reader under a time lock sees a first part of them. Numbers, counts and limits are all worked
out from that part, so that none of them depends on a hidden entry.
"""

import secrets
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from functools import lru_cache
from time import time_ns
from typing import Any, NamedTuple

from toolrooms.engine.bounds import in_utc
from toolrooms.engine.failures import TooLarge
from toolrooms.engine.storage.store import Key, KeyList, Store, Transaction
from toolrooms.engine.tasks import with_pauses
from toolrooms.engine.words import Searchable
from toolrooms.world.dispatch.steps import NOBODY
from toolrooms.world.layout import Room
from toolrooms.world.rooms.board.replies import Entry, EntrySource
from toolrooms.world.session import Session
from toolrooms.world.standing import Standing
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.records import fields_of, versioned

MAX_ENTRIES = 5000
MAX_ENTRIES_EACH = 1000
_TABLE, _STAMP, _AUTHOR, _ID = "board", 2, 4, 5
_KEPT_SEARCHABLE = 2 * MAX_ENTRIES


class BoardId(NamedTuple):
    kind: str
    """`room`, `named` or `notebook`. Kept apart, so that no new room's id opens a named board."""
    name: str

    @property
    def private(self) -> bool:
        return self.kind == "notebook"

    @property
    def title(self) -> str:
        """Its name, without a room's generation."""
        return self.name.partition("#")[0]

    @property
    def prefix(self) -> Key:
        return (_TABLE, f"{self.kind}:{self.name}")


class NewEntry(NamedTuple):
    text: str = ""
    source: EntrySource | None = None
    watch: str = ""


class Addition(NamedTuple):
    """Entries that are about to be stored, with what a resident that they wake must know."""

    board: BoardId
    author: Entity
    stamp: datetime
    entries: Sequence[NewEntry]
    room: Room
    standing: Standing
    session: Session | None = None


_Write = Callable[[Transaction], list[Entry]]


class Boards:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._order = 0
        self.commit: Callable[[Addition, _Write], Awaitable[list[Entry]]]
        """Residents replace it, to store the tasks that the entries wake along with them."""
        self.commit = lambda added, write: store.write(write)
        self._shown: dict[str, dict[BoardId, dict[int, str]]] = {}
        # What is stored under a key never changes, so these cannot go stale.
        self._searchable = lru_cache(_KEPT_SEARCHABLE)(self._read_words)

    async def add(
        self, added: Addition, also: Callable[[Transaction], None] | None = None
    ) -> list[Entry]:
        """Store new entries, and run `also` in the same transaction. Raises TooLarge."""

        def write(txn: Transaction) -> list[Entry]:
            if also:
                also(txn)
            return self._put(txn, added)

        return await self.commit(added, write)

    def _put(self, txn: Transaction, added: Addition) -> list[Entry]:
        board, author, stamp, drafts = added.board, added.author, added.stamp, added.entries
        seen = _visible(txn, board, stamp)
        if seen.count_with(author.id) + len(drafts) > MAX_ENTRIES_EACH:
            raise TooLarge(f"One author may keep {MAX_ENTRIES_EACH:,} entries here. Unpin some.")
        if len(seen) + len(drafts) > MAX_ENTRIES:
            raise TooLarge(f"A board holds {MAX_ENTRIES:,} entries. Unpin some.")
        entries = []
        for number, draft in enumerate(drafts, len(seen) + 1):
            self._order = max(time_ns(), self._order + 1)
            place = (_sortable(stamp), f"{self._order:020d}", author.id, f"e{secrets.token_hex(5)}")
            key, source = (*board.prefix, *place), draft.source and draft.source.model_dump()
            fields = draft._asdict() | {"source": source, "author": author.name, "stamp": stamp}
            txn.put(key, record := versioned(fields))
            entries.append(_entry(number, key, record))
        return entries

    async def page(
        self, board: BoardId, asof: datetime | None, words: str, part: slice, *, newest_first: bool
    ) -> tuple[list[Entry], int]:
        """That part of the entries that have all the words, and how many have them."""
        keys = self._keys(board, asof)
        numbers = await self._matching(keys, words) if words else range(1, len(keys) + 1)
        entries = []
        async for number in with_pauses(numbers[:: -1 if newest_first else 1][part]):
            if record := self._store.get(keys[number - 1]):  # It may have gone during a pause.
                entries.append(_entry(number, keys[number - 1], record))
        return entries, len(numbers)

    async def _matching(self, keys: KeyList, words: str) -> Sequence[int]:
        return [
            number
            async for number, key in with_pauses(enumerate(keys, 1))
            if self._searchable(key).has_all(words)
        ]

    def _read_words(self, key: Key) -> Searchable:
        if not (record := self._store.get(key)):
            return Searchable("")
        fields = fields_of(key, record)
        about = f"{source['title']} {source['url']}" if (source := fields["source"]) else ""
        return Searchable(f"{fields['text']} {about} {fields['author']} {fields['watch']}")

    def show(self, reader: Entity, board: BoardId, entries: Sequence[Entry]) -> None:
        """Remember the numbers that a reader saw, so that they hold when the board changes."""
        numbers = self._shown.setdefault(reader.id, {}).setdefault(board, {})
        numbers.update((entry.number, entry.id) for entry in entries)

    def forget_shown(self, reader: Entity) -> None:
        self._shown.pop(reader.id, None)

    def find(
        self, reader: Entity, board: BoardId, asof: datetime | None, typed: str
    ) -> tuple[Key, Entry] | None:
        """Find an entry by its id, or by the number that the reader last saw it under."""
        asked = int(typed) if typed.isdecimal() else 0
        wanted = self._shown.get(reader.id, {}).get(board, {}).get(asked, typed.lower())
        for number, key in enumerate(self._keys(board, asof), 1):
            if wanted in (key[_ID], str(number)) and (record := self._store.get(key)):
                return key, _entry(asked or number, key, record)
        return None

    async def remove(self, key: Key) -> None:
        await self._store.delete(key)

    async def disown(self, entity_id: str) -> None:
        """Delete a removed account's notebook, and mark its shared entries as "(removed)"."""
        notebook = BoardId("notebook", entity_id).prefix

        def write(txn: Transaction) -> None:
            for key in [key for key in txn.keys((_TABLE,)) if key[_AUTHOR] == entity_id]:
                record = txn.get(key)
                txn.delete(key)
                if key[:_STAMP] != notebook:
                    record["author"] += " (removed)"
                    txn.put((*key[:_AUTHOR], NOBODY, key[_ID]), record)

        await self._store.write(write)

    def _keys(self, board: BoardId, asof: datetime | None) -> KeyList:
        with self._store.reading() as txn:
            return _visible(txn, board, asof)


def board_sizes(store: Store) -> dict[BoardId, int]:
    """The number of entries on each board that has any."""
    with store.reading() as txn:
        sizes = Counter(key[1] for key in txn.keys((_TABLE,)))
    return {BoardId(*board.split(":", 1)): size for board, size in sizes.items()}


def _visible(txn: Transaction, board: BoardId, asof: datetime | None) -> KeyList:
    return txn.key_list(board.prefix, (*board.prefix, _sortable(asof)) if asof else None)


def _sortable(moment: datetime) -> str:
    return in_utc(moment).isoformat(timespec="microseconds")


def _entry(number: int, key: Key, record: dict[str, Any]) -> Entry:
    return Entry(number=number, id=key[_ID], **fields_of(key, record))
