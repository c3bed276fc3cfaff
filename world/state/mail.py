"""Tells. Each is stored before its sender hears so, and waits until a door has received it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from time import time_ns
from typing import TYPE_CHECKING, Any

from engine.bounds import iso
from engine.clock import Clock
from engine.failures import TooLarge
from engine.storage.store import Key, Store, Transaction
from world.reply import Event
from world.state.entity import Entity

if TYPE_CHECKING:
    from world.session import Session

MAX_WAITING = 100
MAX_RECEIVED = 200
_WAITING, _RECEIVED, _LAST = "mail", "mail-received", ("meta", "mail")


@dataclass(slots=True, kw_only=True)
class Letter(Event):
    """A stored tell. It is handed over at each login until some door calls `received`."""

    key: Key
    received: Callable[[], None]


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
        """Letters on their way into the box or out of it, which a login must not hand over."""

    async def send(
        self, sender: Entity, to: Entity, message: str, *, whisper: bool = False
    ) -> None:
        record = {
            "sender": sender.name,
            "message": message,
            "sent": iso(self._clock.now()),
            "whisper": whisper,
        }
        number = self._last = max(time_ns(), self._last + 1)  # In order, even if the date is set.
        key = (_WAITING, to.id, f"{number:020d}")

        def write(txn: Transaction) -> None:
            if len(list(txn.keys((_WAITING, to.id)))) >= MAX_WAITING:
                raise TooLarge(f"{to.name} already has {MAX_WAITING} messages waiting.")
            txn.put(key, record)
            txn.put(_LAST, number)

        async def commit() -> None:
            self._moving.add(key)
            try:
                await self._store.write(write)
            finally:
                self._moving.discard(key)
            letter = self._letter(key, told(sender.name, message, whisper=whisper))
            for session in to.sessions:
                session.deliver_letter(letter)

        await asyncio.shield(commit())

    def hand_over(self, session: "Session") -> None:
        for letter in self.waiting(session.entity):
            session.deliver_letter(letter)

    def waiting(self, entity: Entity) -> list[Letter]:
        """Oldest first. Those from someone who is now ignored are received unseen."""
        letters = []
        for key, record in self._store.items((_WAITING, entity.id)):
            if record["sender"].lower() in entity.ignoring:
                self._received(key)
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
            for key in [*txn.keys((_WAITING, entity_id)), *txn.keys((_RECEIVED, entity_id))]:
                txn.delete(key)

        await self._store.write(write)

    def _letter(self, key: Key, event: Event) -> Letter:
        received = partial(self._received, key)
        return Letter(event.type, event.text, event.data, key=key, received=received)

    def _received(self, key: Key) -> None:
        """Nobody waits for this write: if it is lost, the letter only comes again."""

        def write(txn: Transaction) -> None:
            if record := txn.get(key):
                txn.delete(key)
                txn.put((_RECEIVED, *key[1:]), record)
                txn.trim((_RECEIVED, key[1]), MAX_RECEIVED)

        def written(_: object) -> None:
            with suppress(RuntimeError):  # The loop may have closed.
                loop.call_soon_threadsafe(self._moving.discard, key)

        if key not in self._moving:
            loop = asyncio.get_running_loop()
            self._moving.add(key)
            self._store.submit(write).add_done_callback(written)
