"""The macros that entities have made for themselves, kept in the store."""

from collections.abc import Mapping

from engine.failures import NotFound, TooLarge
from engine.storage.store import Store
from engine.text import shorten, suggestion
from macros.body import Body
from macros.macro import Macro
from world.state.entity import Entity
from world.verb import Verb

MAX_OWN = 100


class PersonalMacros:
    """An entity's commands run one at a time, so its macros need no lock."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read: dict[str, dict[str, Macro]] = {}

    def of(self, entity: Entity) -> dict[str, Macro]:
        if entity.id not in self._read:
            stored = self._store.items(("macro", entity.id))
            self._read[entity.id] = {
                key[2]: Macro(key[2], Body(record["body"])) for key, record in stored
            }
        return self._read[entity.id]

    def verbs(self, entity: Entity) -> Mapping[str, Verb]:
        return {name: macro.verb for name, macro in self.of(entity).items()}

    def get(self, entity: Entity, name: str) -> Macro:
        if found := self.of(entity).get(name):
            return found
        advice = suggestion(name, self.of(entity)) or " Type macro list."
        raise NotFound(f"You have no macro {shorten(name, 40)}.{advice}")

    async def put(self, entity: Entity, macro: Macro) -> None:
        own = self.of(entity)
        if macro.name not in own and len(own) >= MAX_OWN:
            raise TooLarge(f"You may keep {MAX_OWN} macros. Delete one first.")
        try:
            await self._store.put(("macro", entity.id, macro.name), {"body": macro.body.text})
        except BaseException:  # If the caller left, the write may still land.
            del self._read[entity.id]
            raise
        own[macro.name] = macro

    async def delete(self, entity: Entity, name: str) -> None:
        self.get(entity, name)
        try:
            await self._store.delete(("macro", entity.id, name))
        except BaseException:
            del self._read[entity.id]
            raise
        del self.of(entity)[name]
