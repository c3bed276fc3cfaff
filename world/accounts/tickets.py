"""A ticket is the credential with which a tab reconnects, without keeping the password."""

from toolrooms.engine.clock import Clock
from toolrooms.world.accounts.credentials import TICKET_LIFETIME, Credentials, new_secret
from toolrooms.world.state.credential import Credential, Limits
from toolrooms.world.state.entity import Entity


def _secret(entity: Entity, ticket: str) -> str:
    # With the password's hash mixed in, a new password voids every ticket.
    return f"{entity.password}\n{ticket}"


class Tickets:
    def __init__(self, credentials: Credentials, clock: Clock) -> None:
        self._credentials, self._clock = credentials, clock

    async def issue(self, entity: Entity) -> str:
        ticket, limits = new_secret(), Limits(expires=self._clock.now() + TICKET_LIFETIME)
        secret = _secret(entity, ticket)
        await self._credentials.issue(entity, limits=limits, kind="ticket", secret=secret)
        return ticket

    def valid(self, entity: Entity, ticket: str) -> bool:
        return self._find(entity, ticket) is not None

    async def revoke(self, entity: Entity, ticket: str) -> None:
        if found := self._find(entity, ticket):
            await self._credentials.revoke([found])

    async def revoke_all(self, entity: Entity) -> int:
        """Returns how many had not yet expired."""
        held = self._credentials.of(entity, "ticket")
        await self._credentials.revoke(held)
        return len(held)

    def _find(self, entity: Entity, ticket: str) -> Credential | None:
        found = self._credentials.find(_secret(entity, ticket), "ticket")
        return found if found and found.entity is entity else None
