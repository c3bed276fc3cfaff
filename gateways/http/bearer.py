"""Whose request this is, by its bearer token."""

from functools import partial
from typing import NamedTuple

from starlette.requests import HTTPConnection

from toolrooms.engine.failures import RateLimited
from toolrooms.engine.observability.logs import log
from toolrooms.engine.text import duration
from toolrooms.engine.upstream.limits import Buckets
from toolrooms.gateways.http.responses import NoToken
from toolrooms.world.accounts.tokens import Watch
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.runs.run import Run
from toolrooms.world.runs.runs import Runs
from toolrooms.world.state.entity import Entity

_HOW = "Get one with `token new` in the world, or with `toolrooms account token NAME`."


class Bearer(NamedTuple):
    entity: Entity
    dispatcher: Dispatcher
    """The live world's, or its run's own."""
    watch: Watch
    """As `Tokens.watch`, for its token."""
    run: Run | None = None


class Bearers:
    def __init__(self, dispatcher: Dispatcher, runs: Runs) -> None:
        world = dispatcher.world
        self._dispatcher, self._tokens, self._runs = dispatcher, world.accounts.tokens, runs
        limited = world.settings.rate_limits
        self._guesses = Buckets(world.clock, interval=2, burst=30, enabled=limited)

    def identify(self, request: HTTPConnection) -> Bearer:
        """A valid token always passes, so that nobody can lock out a neighbour behind a proxy."""
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            raise NoToken(f"Send the header `Authorization: Bearer TOKEN`. {_HOW}")
        if entity := self._tokens.verify(secret):
            return Bearer(entity, self._dispatcher, partial(self._tokens.watch, secret))
        if run := self._runs.verify(secret):
            return Bearer(run.visitor, run.dispatcher, run.watch, run)
        address = request.client.host if request.client else ""
        if wait := self._guesses.take(address):
            message = f"Too many wrong tokens. Try again in {duration(wait)}."
            raise RateLimited(message, retry_after=wait)
        log.info("token refused", address=address)
        cause = "That token is unknown or revoked, or its account is banned, or its run has ended."
        raise NoToken(f"{cause} {_HOW}")
