"""A stored snapshot of a command's rights, for work that continues after the command."""

from collections.abc import Iterable
from datetime import datetime
from typing import Self

from pydantic import BaseModel

from toolrooms.engine.bounds import earliest
from toolrooms.engine.failures import Denied
from toolrooms.world.call import Call
from toolrooms.world.state.credential import Credential
from toolrooms.world.state.entity import Entity, Role
from toolrooms.world.world import World


class Party(BaseModel, frozen=True, defer_build=True):
    """An account, or a stand-in such as a room's timer, which has a name that no account can."""

    name: str
    role: Role | None = None
    """Set only for a stand-in. An account's role is looked up each time."""
    home: str = ""

    @classmethod
    def of(cls, entity: Entity, world: World) -> Self:
        if entity.id in world.entities:
            return cls(name=entity.name)
        return cls(name=entity.name, role=entity.role, home=entity.home)

    @property
    def id(self) -> str:
        return self.name.lower()

    def entity(self, world: World) -> Entity:
        """Raises Denied if the account has lost every right."""
        if self.role:
            stand_in = Entity(self.name, self.home or world.start_room, "agent", role=self.role)
            stand_in.home = self.home
            return stand_in
        found = world.entities.get(self.id)
        if found is None or found.banned:
            raise Denied(f"{self.name} is banned or gone.")
        return found


class Standing(BaseModel, frozen=True, defer_build=True):
    parties: tuple[Party, ...]
    """The caller, and then each author. The work needs the rights of them all."""
    token: str = ""
    """The digest of the command's token, if any, whose limits continue to apply."""
    bound: datetime | None = None

    @classmethod
    def of(cls, call: Call) -> Self:
        world, credential = call.world, call.session.credential
        return cls(
            parties=_parties((call.entity, *call.authors), world),
            token=credential.digest if credential and credential.kind != "ticket" else "",
            bound=earliest(world.time_lock(call.entity, call.room), call.bound),
        )

    def narrowed(self, others: Iterable[Party], bound: datetime | None) -> Self:
        parties = tuple(dict.fromkeys((*self.parties, *others)))
        return self.model_copy(update={"parties": parties, "bound": earliest(self.bound, bound)})

    def involves(self, account: str) -> bool:
        return any(party.id == account for party in self.parties)

    def entities(self, world: World) -> tuple[Entity, ...]:
        """The parties' current entities. Raises Denied if one is banned or gone."""
        return tuple(party.entity(world) for party in self.parties)

    def credential(self, world: World) -> Credential | None:
        """Raises Denied if the token has ended."""
        if not self.token:
            return None
        for entity in self.entities(world):
            for credential in world.accounts.credentials.tokens(entity):
                if credential.digest == self.token:
                    return credential
        raise Denied("The token that asked for this has expired or was revoked.")


def _parties(entities: Iterable[Entity], world: World) -> tuple[Party, ...]:
    return tuple(dict.fromkeys(Party.of(entity, world) for entity in entities))
