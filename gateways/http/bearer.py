"""Whose request this is, by its bearer token."""

from typing import NamedTuple

from starlette.requests import HTTPConnection

from engine.failures import RateLimited
from engine.observability.logs import log
from engine.text import duration
from engine.upstream.limits import Buckets
from gateways.http.responses import NoToken
from world.state.entity import Entity
from world.world import World

_HOW = "Get one with `token new` in the world, or with `toolrooms account token NAME`."


class Bearer(NamedTuple):
    entity: Entity
    secret: str


class Bearers:
    def __init__(self, world: World) -> None:
        self.tokens = world.accounts.tokens
        limited = world.settings.rate_limits
        self._guesses = Buckets(world.clock, interval=2, burst=30, enabled=limited)

    def identify(self, request: HTTPConnection) -> Bearer:
        """A valid token always passes, so that nobody can lock out a neighbour behind a proxy."""
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            raise NoToken(f"Send the header `Authorization: Bearer TOKEN`. {_HOW}")
        if entity := self.tokens.verify(secret):
            return Bearer(entity, secret)
        address = request.client.host if request.client else ""
        if wait := self._guesses.take(address):
            message = f"Too many wrong tokens. Try again in {duration(wait)}."
            raise RateLimited(message, retry_after=wait)
        log.info("token refused", address=address)
        raise NoToken(f"That token is unknown or revoked, or its account is banned. {_HOW}")
