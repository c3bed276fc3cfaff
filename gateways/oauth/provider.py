"""The storage behind the SDK's OAuth handlers: clients, codes, and apps' credentials."""

import secrets
import time
from dataclasses import dataclass

from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    TokenError,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

from toolrooms.gateways.oauth.clients import Clients, OAuthClient
from toolrooms.world.accounts.apps import ACCESS_SECONDS, AppTokens
from toolrooms.world.state.credential import AppGrant, Limits
from toolrooms.world.state.entity import Entity
from toolrooms.world.world import World

CODE_SECONDS = 300


@dataclass(slots=True)
class Consent:
    """What a person has allowed."""

    client: OAuthClient
    audience: str
    entity: Entity
    limits: Limits
    password: str | None
    """The hash as it was, since a new password voids a code that is not yet used."""
    used: bool = False
    tokens: AppTokens | None = None


class OAuthProvider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    def __init__(self, world: World, clients: Clients) -> None:
        self._world, self._clients, self._apps = world, clients, world.accounts.apps
        self._codes: dict[str, tuple[AuthorizationCode, Consent]] = {}

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        return self._clients.get(client_id)

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        await self._clients.register(client_info)

    async def authorize(
        self, client: OAuthClientInformationFull, params: AuthorizationParams
    ) -> str:
        raise NotImplementedError("ConsentPage answers /authorize, and calls issue_code.")

    def issue_code(self, params: AuthorizationParams, consent: Consent) -> str:
        now = time.time()  # The SDK judges a code by this clock.
        self._codes = {code: one for code, one in self._codes.items() if one[0].expires_at > now}
        issued = AuthorizationCode(
            code=secrets.token_urlsafe(32),
            scopes=params.scopes or [],
            expires_at=now + CODE_SECONDS,
            client_id=consent.client.client_id,
            code_challenge=params.code_challenge,
            redirect_uri=params.redirect_uri,
            redirect_uri_provided_explicitly=params.redirect_uri_provided_explicitly,
        )
        self._codes[issued.code] = issued, consent
        return issued.code

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        found = self._codes.get(authorization_code)
        return found[0] if found else None

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        _, consent = self._codes[authorization_code.code]
        entity, scope = consent.entity, " ".join(authorization_code.scopes)
        if consent.used:
            if consent.tokens:  # Someone else may have been first.
                await self._revoke(consent.tokens.access)
            raise TokenError("invalid_grant", "That code has been used.")
        consent.used = True
        if entity.banned or entity.password != consent.password:
            raise TokenError("invalid_grant", "The login that allowed this has ended.")
        app = AppGrant(client.client_id, consent.audience, scope)
        consent.tokens = await self._apps.connect(entity, consent.client.name, consent.limits, app)
        return self._answer(consent.tokens)

    async def load_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: str
    ) -> RefreshToken | None:
        app = self._grant(refresh_token)
        if app is None:
            return None
        return RefreshToken(token=refresh_token, client_id=app.client, scopes=app.scope.split())

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        if tokens := await self._apps.refresh(refresh_token.token):
            return self._answer(tokens)
        raise TokenError("invalid_grant", "That refresh token has been used or revoked.")

    async def load_access_token(self, token: str) -> AccessToken | None:
        """Only revocation asks. The door checks a request's token in `Bearers`."""
        app = self._grant(token)
        return AccessToken(token=token, client_id=app.client, scopes=[]) if app else None

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        await self._revoke(token.token)

    async def _revoke(self, token: str) -> None:
        if credential := self._apps.owner(token):
            await self._world.accounts.credentials.revoke([credential])

    def _grant(self, token: str) -> AppGrant | None:
        credential = self._apps.owner(token)
        return credential.app if credential else None

    def _answer(self, tokens: AppTokens) -> OAuthToken:
        return OAuthToken(
            access_token=tokens.access, refresh_token=tokens.refresh, expires_in=ACCESS_SECONDS
        )
