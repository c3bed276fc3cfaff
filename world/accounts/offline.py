"""Managing accounts without a running server, and the interface that `World` shares for that."""

from collections.abc import Iterable
from typing import Any, Protocol

from toolrooms.engine.clock import Clock
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.store import Store
from toolrooms.engine.upstream.spend import Ledger
from toolrooms.world.accounts.accounts import Accounts
from toolrooms.world.reply import Event
from toolrooms.world.session import Session
from toolrooms.world.state.entity import Entity


class AccountHost(Protocol):
    store: Store
    settings: Settings
    clock: Clock
    entities: dict[str, Entity]
    accounts: Accounts
    ledger: Ledger

    @property
    def start_room(self) -> str: ...

    def room_id(self, name: str) -> str: ...

    def lists_member(self, entity_id: str) -> bool: ...

    async def change(self, entity: Entity, **changes: Any) -> None: ...

    def put_out(self, sessions: Iterable[Session], event: Event) -> None: ...

    async def clear_removed(self) -> None: ...


class OfflineAccounts:
    """Accounts read straight from a store. No world file is loaded, so rooms are left as stored."""

    start_room = ""  # An account in no room opens in the start room.

    def __init__(self, store: Store, settings: Settings) -> None:
        self.store, self.settings, self.clock = store, settings, Clock()
        stored = (Entity(**record) for _, record in store.items(("entity",)))
        self.entities = {entity.id: entity for entity in stored}
        self.accounts, self.ledger = Accounts(self), Ledger(settings, store, self.clock)

    def room_id(self, name: str) -> str:
        """Accept any name, since rooms are unknown here. A bad one is reported when it is used."""
        return name.lower()

    def lists_member(self, entity_id: str) -> bool:
        """Only sign-up asks, and nobody signs up to a stopped server."""
        return False

    async def change(self, entity: Entity, **changes: Any) -> None:
        await self.store.put(("entity", entity.id), entity.record() | changes)
        for name, value in changes.items():
            setattr(entity, name, value)

    def put_out(self, sessions: Iterable[Session], event: Event) -> None:
        """Nobody is connected."""

    async def clear_removed(self) -> None:
        """Left to the next server start, since only the plugins know what an account owns."""
