"""Whose request this is, by its bearer token."""

from typing import NamedTuple

from starlette.requests import HTTPConnection

from toolrooms.engine.failures import RateLimited
from toolrooms.engine.observability.logs import log
from toolrooms.engine.text import duration
from toolrooms.engine.upstream.limits import Buckets
from toolrooms.gateways.http.responses import NoToken
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.runs.run import Run
from toolrooms.world.runs.runs import Runs
from toolrooms.world.state.credential import Credential

_HOW = "Get one with `token new` in the world, or with `toolrooms account token NAME`."


class Bearer(NamedTuple):
    credential: Credential
    dispatcher: Dispatcher
    """The live world's, or its run's own."""
    run: Run | None = None


class Bearers:
    def __init__(self, dispatcher: Dispatcher, runs: Runs) -> None:
        world = dispatcher.world
        self._dispatcher, self._runs = dispatcher, runs
        self._credentials, self._apps = world.accounts.credentials, world.accounts.apps
        limited = world.settings.rate_limits
        self._guesses = Buckets(world.clock, interval=2, burst=30, enabled=limited)

    def identify(self, request: HTTPConnection) -> Bearer:
        """A valid token always passes, so that nobody can lock out a neighbour behind a proxy."""
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not (secret := secret.strip()):
            raise NoToken(f"Send the header `Authorization: Bearer TOKEN`. {_HOW}")
        if credential := self._credentials.find(secret, "token", "run"):
            if credential.kind != "run":
                return Bearer(credential, self._dispatcher)
            if run := self._runs.of(credential):
                return Bearer(credential, run.dispatcher, run)
        if connection := self._apps.owner(secret):
            if self._apps.admits(secret, request.scope["path"]):
                return Bearer(connection, self._dispatcher)
            # A known token is not counted as a guess: a 429 would stop the app from refreshing it.
            raise NoToken("That access token has expired, or is for another address.")
        address = request.client.host if request.client else ""
        if wait := self._guesses.take(address):
            message = f"Too many wrong tokens. Try again in {duration(wait)}."
            raise RateLimited(message, retry_after=wait)
        log.info("token refused", address=address)
        raise NoToken(
            "That token is unknown or revoked, or has expired, or its account is banned, or its "
            f"run has ended. {_HOW}"
        )
