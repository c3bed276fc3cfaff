"""What each OAuth route does. The SDK's handlers do the protocol."""

from mcp.server.auth.handlers.register import RegistrationHandler
from mcp.server.auth.handlers.revoke import RevocationHandler
from mcp.server.auth.handlers.token import TokenHandler
from mcp.server.auth.middleware.client_auth import ClientAuthenticator
from mcp.server.auth.routes import build_metadata
from mcp.server.auth.settings import ClientRegistrationOptions, RevocationOptions
from pydantic import AnyHttpUrl
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from toolrooms.engine.failures import NotFound, RateLimited
from toolrooms.engine.text import duration
from toolrooms.engine.upstream.limits import Buckets
from toolrooms.gateways.oauth import addresses
from toolrooms.gateways.oauth.clients import Clients, names_a_document
from toolrooms.gateways.oauth.consent import ConsentPage
from toolrooms.gateways.oauth.provider import OAuthProvider
from toolrooms.world.world import World

_REGISTRATION = ClientRegistrationOptions(enabled=True)


class Endpoints:
    def __init__(self, world: World) -> None:
        self._world, clients = world, Clients(world)
        provider = OAuthProvider(world, clients)
        authenticator = ClientAuthenticator(provider)
        self._registration = RegistrationHandler(provider, _REGISTRATION)
        self._consent = ConsentPage(world, clients, provider)
        self.token = TokenHandler(provider, authenticator).handle
        self.revoke = RevocationHandler(provider, authenticator).handle
        limited = world.settings.rate_limits
        self._new_clients = Buckets(world.clock, interval=10, burst=60, enabled=limited)

    async def resource_metadata(self, request: Request) -> Response:
        """For a room of any name, so that a stranger does not learn which there are."""
        endpoint = request.path_params["endpoint"] or "/mcp"
        if not addresses.is_endpoint(endpoint):
            raise NotFound("OAuth is for /mcp and /mcp/rooms/ROOM.")
        return JSONResponse(
            {
                "resource": addresses.with_query(request, endpoint),
                "resource_name": self._world.layout.spec.name,
                "authorization_servers": [addresses.issuer(request)],
                "bearer_methods_supported": ["header"],
            }
        )

    async def server_metadata(self, request: Request) -> Response:
        issuer = addresses.issuer(request)
        metadata = build_metadata(
            AnyHttpUrl(issuer), None, _REGISTRATION, RevocationOptions(enabled=True)
        )
        metadata.client_id_metadata_document_supported = True
        metadata.authorization_response_iss_parameter_supported = True
        # Clients compare the issuer as text, and a parsed URL gains a slash.
        return JSONResponse(
            metadata.model_dump(mode="json", exclude_none=True) | {"issuer": issuer}
        )

    async def register(self, request: Request) -> Response:
        self._count_new_client(request)
        return await self._registration.handle(request)

    async def authorize(self, request: Request) -> Response:
        if names_a_document(request.query_params.get("client_id", "")):
            self._count_new_client(request)
        return await self._consent.serve(request)

    def _count_new_client(self, request: Request) -> None:
        if wait := self._new_clients.take(request.client.host if request.client else ""):
            message = f"Too many new apps from your address. Try again in {duration(wait)}."
            raise RateLimited(message, retry_after=wait)
