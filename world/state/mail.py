"""Private messages kept for someone who is offline."""

from time import time_ns

from engine.bounds import iso
from engine.clock import Clock
from engine.failures import TooLarge
from engine.storage.store import Store, Transaction
from world.reply import Event
from world.session import Session
from world.state.entity import Entity

MAX_WAITING = 100


def told(sender: str, message: str, sent: str = "") -> Event:
    verb = f"told you ({sent})" if sent else "tells you"
    data = {"name": sender, "message": message} | ({"sent": sent} if sent else {})
    return Event("tell", f'{sender} {verb}, "{message}"', data)


class Mail:
    def __init__(self, store: Store, clock: Clock) -> None:
        self._store, self._clock = store, clock

    async def keep(self, sender: Entity, to: Entity, message: str) -> None:
        letter = {"sender": sender.name, "message": message, "sent": iso(self._clock.now())}

        def write(txn: Transaction) -> None:
            if len(list(txn.keys(("mail", to.id)))) >= MAX_WAITING:
                raise TooLarge(f"{to.name} already has {MAX_WAITING} messages waiting.")
            txn.put(("mail", to.id, f"{time_ns():020d}"), letter)

        await self._store.write(write)

    async def deliver(self, session: Session) -> None:
        """Hand over what is waiting, and only then forget it."""
        letters = self._store.items(("mail", session.entity.id))
        for _, letter in letters:
            if letter["sender"].lower() not in session.entity.ignoring:
                session.deliver(told(**letter))

        def forget(txn: Transaction) -> None:
            for key, _ in letters:
                txn.delete(key)

        if letters:
            await self._store.write(forget)
