"""Apps connected by OAuth. Each is one credential, whose access and refresh tokens rotate.

Both tokens begin with the credential's own secret, so a token that has been replaced still shows
whose it was. That secret opens nothing by itself.
"""

import asyncio
import secrets
from typing import NamedTuple

from toolrooms.engine.clock import Clock
from toolrooms.engine.observability.logs import log
from toolrooms.world.accounts.credentials import Credentials, digest_of, new_secret
from toolrooms.world.state.credential import AppGrant, Credential, Limits
from toolrooms.world.state.entity import Entity

ACCESS_SECONDS = 3600
RETRY_SECONDS = 60
"""For this long after a refresh, reuse of the old refresh token counts as a retry, not theft."""
_SECRET_CHARS = len(new_secret())


class AppTokens(NamedTuple):
    access: str
    refresh: str


class Apps:
    def __init__(self, credentials: Credentials, clock: Clock) -> None:
        self._credentials, self._clock = credentials, clock
        self._refreshing = asyncio.Lock()

    async def connect(self, entity: Entity, name: str, limits: Limits, app: AppGrant) -> AppTokens:
        secret = new_secret()
        tokens, app = self._rotated(secret, app)
        await self._credentials.issue(entity, name, limits, kind="app", secret=secret, app=app)
        return tokens

    def owner(self, token: str) -> Credential | None:
        """The connection that an access or refresh token is from, be it current or not."""
        return self._credentials.find(token[:_SECRET_CHARS], "app")

    def admits(self, token: str, path: str) -> bool:
        """Whether it is a current access token, for the endpoint at this path or one above it."""
        credential = self.owner(token)
        if not (credential and (app := credential.app) and app.access == digest_of(token)):
            return False
        fresh = self._clock.time() < app.renewed + ACCESS_SECONDS
        return fresh and f"{path}/".startswith(f"{app.audience}/")

    async def refresh(self, token: str) -> AppTokens | None:
        """New tokens, or None if this one is invalid.

        Reuse revokes the grant, as OAuth requires.
        """
        async with self._refreshing:
            credential = self.owner(token)
            if not (credential and (app := credential.app)):
                return None
            if app.refresh == digest_of(token):
                tokens, app = self._rotated(token[:_SECRET_CHARS], app)
                await self._credentials.renew(credential, app)
                return tokens
            if self._clock.time() > app.renewed + RETRY_SECONDS:
                log.warning("refresh token reused", name=credential.entity.name, id=credential.id)
                await self._credentials.revoke([credential])
            return None

    def _rotated(self, secret: str, app: AppGrant) -> tuple[AppTokens, AppGrant]:
        access, refresh = (secret + secrets.token_hex(32) for _ in range(2))
        return AppTokens(access, refresh), app._replace(
            access=digest_of(access), refresh=digest_of(refresh), renewed=self._clock.time()
        )
