"""The macros that entities have made for themselves, kept in the store."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, NamedTuple

from toolrooms.engine.failures import Denied, NotFound, TooLarge
from toolrooms.engine.text import shorten, suggestion
from toolrooms.macros.body import read_body, stored_keywords
from toolrooms.macros.macro import Macro
from toolrooms.macros.signature import Signature
from toolrooms.world.state.entity import Entity
from toolrooms.world.verb import Verb
from toolrooms.world.world import World

MAX_OWN = 100


class _Kept(NamedTuple):
    macro: Macro
    lock: datetime | None
    """That of the account when it was made."""


class PersonalMacros:
    """They are in memory only while their owner is connected."""

    def __init__(self, world: World) -> None:
        self._store, self._hides = world.store, world.hides
        self._read: dict[str, dict[str, _Kept]] = {}

    def of(self, entity: Entity) -> dict[str, Macro]:
        """Without those that its time lock hides."""
        own = self._all(entity).items()
        return {name: kept.macro for name, kept in own if not self._hides(entity, kept.lock)}

    def _all(self, entity: Entity) -> dict[str, _Kept]:
        own = self._read.get(entity.id)
        if own is None:
            stored = self._store.items(("macro", entity.id))
            own = {key[2]: _Kept(_macro(key[2], one), one.get("lock")) for key, one in stored}
            if entity.sessions:
                self._read[entity.id] = own
        return own

    def forget(self, entity: Entity) -> None:
        self._read.pop(entity.id, None)

    def verbs(self, entity: Entity) -> Mapping[str, Verb]:
        return {name: macro.verb for name, macro in self.of(entity).items()}

    def get(self, entity: Entity, name: str) -> Macro:
        if found := self.of(entity).get(name):
            return found
        advice = suggestion(name, self.of(entity)) or " Type macro list."
        raise NotFound(f"You have no macro {shorten(name, 40)}.{advice}")

    async def put(self, entity: Entity, macro: Macro) -> None:
        own, lock = self._all(entity), entity.timelock
        if macro.name in own and macro.name not in self.of(entity):
            raise Denied(f"Your time lock hides a macro called {macro.name}. Choose another name.")
        if macro.name not in own and len(own) >= MAX_OWN:
            raise TooLarge(f"You may keep {MAX_OWN} macros. Delete one first.")
        record = {
            "body": macro.text,
            "keywords": sorted(macro.keywords),
            "signature": macro.signature._asdict(),
            "lock": lock,
        }
        try:
            await self._store.put(("macro", entity.id, macro.name), record)
        except BaseException:  # If the caller left, the write may still land.
            self.forget(entity)
            raise
        self._all(entity)[macro.name] = _Kept(macro, lock)

    async def delete(self, entity: Entity, name: str) -> None:
        self.get(entity, name)
        try:
            await self._store.delete(("macro", entity.id, name))
        except BaseException:
            self.forget(entity)
            raise
        self._all(entity).pop(name, None)

    async def delete_all(self, entity_id: str) -> None:
        await self._store.write(lambda txn: txn.clear(("macro", entity_id)))
        self._read.pop(entity_id, None)


def _macro(name: str, record: dict[str, Any]) -> Macro:
    keywords = stored_keywords(record)
    if "signature" not in record:  # Stored before macros had keywords.
        return Macro.of(name, read_body(record["body"], keywords))
    return Macro(name, record["body"], keywords, Signature(**record["signature"]))
