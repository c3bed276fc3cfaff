"""Tells. Each is stored before the sender gets a reply, and waits until a door delivers it.

A tell that was sent with no proof of arrival stays "unconfirmed", and its reader is warned.
"""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import time_ns
from typing import TYPE_CHECKING, Any

from toolrooms.engine.bounds import iso
from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import TooLarge
from toolrooms.engine.storage.store import Key, Store, StoreError, Transaction
from toolrooms.engine.tasks import shielded
from toolrooms.world.reply import Event
from toolrooms.world.state.entity import Entity

if TYPE_CHECKING:
    from toolrooms.world.session import Session

MAX_WAITING = 100
MAX_RECEIVED = 200
_WAITING, _RECEIVED, _UNCONFIRMED = "mail", "mail-received", "mail-unconfirmed"
_LAST = ("meta", "mail")


@dataclass(slots=True, kw_only=True)
class Letter(Event):
    """A stored tell. It is delivered again at each login until `received` or `sent` is called."""

    key: Key
    received: Callable[[], None]
    """Call when the client has confirmed delivery."""
    sent: Callable[[], None]
    """Call when it was sent over a channel that cannot confirm delivery."""


def told(sender: str, message: str, sent: str = "", whisper: bool = False) -> Event:
    does, did = ("whispers to", "whispered to") if whisper else ("tells", "told")
    verb = f"{did} you ({sent})" if sent else f"{does} you"
    data = {"name": sender, "message": message} | ({"sent": sent} if sent else {})
    return Event("tell", f'{sender} {verb}, "{message}"', data)


class Mail:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock
        self._last: int = store.get(_LAST, 0)
        self._moving: set[Key] = set()
        """Letters whose write is still pending, which a login must not deliver."""

    @shielded
    async def send(
        self,
        sender: Entity,
        to: Entity,
        message: str,
        *,
        whisper: bool = False,
        also: Callable[[Transaction], None] | None = None,
    ) -> None:
        """`also` is written in the same transaction."""
        record = {
            "sender": sender.name,
            "message": message,
            "sent": iso(self._clock.now()),
            "whisper": whisper,
        }
        # Increasing, even if the clock is set back.
        number = self._last = max(time_ns(), self._last + 1)
        key = (_WAITING, to.id, f"{number:020d}")

        def write(txn: Transaction) -> None:
            if len(list(txn.keys((_WAITING, to.id)))) >= MAX_WAITING:
                raise TooLarge(f"{to.name} already has {MAX_WAITING} messages waiting.")
            txn.put(key, record)
            txn.put(_LAST, number)
            if also:
                also(txn)

        self._moving.add(key)
        try:
            await self._store.write(write)
        finally:
            self._moving.discard(key)
        letter = self._letter(key, told(sender.name, message, whisper=whisper))
        for session in to.sessions:
            session.deliver_letter(letter)

    def hand_over(self, session: "Session") -> None:
        notice = self.unconfirmed(session.entity)  # First, or it might count the letters below.
        for letter in self.waiting(session.entity):
            session.deliver_letter(letter)
        if notice:
            session.deliver(notice)

    def unconfirmed(self, entity: Entity) -> Event | None:
        """A notice of how many tells a dropped connection may have lost, or None."""
        with self._store.reading() as txn:
            count = len(list(txn.keys((_UNCONFIRMED, entity.id))))
        text = f"Earlier tells that may not have reached you: {count}. The verb mail shows them."
        return Event("unconfirmed", text, {"count": count}) if count else None

    async def confirm_all(self, entity: Entity) -> None:
        """Mark all stored tells as received. If the write fails, they are just delivered again."""
        with self._store.reading() as txn:
            keys = [*txn.keys((_WAITING, entity.id)), *txn.keys((_UNCONFIRMED, entity.id))]
        if keys:
            with suppress(StoreError):
                await self._store.write(partial(_file, keys, confirmed=True))

    def waiting(self, entity: Entity) -> list[Letter]:
        """The undelivered tells, oldest first. Those from ignored senders are silently filed."""
        letters = []
        for key, record in self._store.items((_WAITING, entity.id)):
            if record["sender"].lower() in entity.ignoring:
                self._passed_on(key, confirmed=True)
            elif key not in self._moving:
                letters.append(self._letter(key, told(**record)))
        return letters

    def recent(self, entity: Entity) -> list[dict[str, Any]]:
        """Every stored tell, oldest first, with whether it is `new`."""
        with self._store.reading() as txn:
            stored = [*txn.items((_RECEIVED, entity.id)), *txn.items((_WAITING, entity.id))]
        return [
            record | {"new": key[0] == _WAITING and key not in self._moving}
            for key, record in sorted(stored, key=lambda pair: pair[0][2])
            if record["sender"].lower() not in entity.ignoring
        ]

    async def forget(self, entity_id: str) -> None:
        def write(txn: Transaction) -> None:
            for table in (_WAITING, _RECEIVED, _UNCONFIRMED):
                txn.clear((table, entity_id))

        await self._store.write(write)

    def _letter(self, key: Key, event: Event) -> Letter:
        received = partial(self._passed_on, key, confirmed=True)
        sent = partial(self._passed_on, key, confirmed=False)
        return Letter(event.type, event.text, event.data, key=key, received=received, sent=sent)

    def _passed_on(self, key: Key, *, confirmed: bool) -> None:
        """Mark a letter as delivered, without waiting.

        If the write is lost, it is delivered again.
        """

        def written(_: object) -> None:
            with suppress(RuntimeError):  # The loop may have closed.
                loop.call_soon_threadsafe(self._moving.discard, key)

        loop = asyncio.get_running_loop()
        self._moving.add(key)
        self._store.submit(partial(_file, [key], confirmed=confirmed)).add_done_callback(written)


def _file(keys: list[Key], txn: Transaction, *, confirmed: bool) -> None:
    """Move letters from those that wait to those that were received."""
    for _, reader, number in keys:
        if confirmed:
            txn.delete((_UNCONFIRMED, reader, number))
        if record := txn.get((_WAITING, reader, number)):
            txn.delete((_WAITING, reader, number))
            txn.put((_RECEIVED, reader, number), record)
            txn.trim((_RECEIVED, reader), MAX_RECEIVED)
            if not confirmed:
                txn.put((_UNCONFIRMED, reader, number), True)
                txn.trim((_UNCONFIRMED, reader), MAX_RECEIVED)
