"""OAuth for an MCP server, through the SDK's client. Import it in a thread."""

from collections.abc import Callable

from mcp.client.oauth import (
    AuthorizationRequiredError,
    Challenge,
    OAuthApp,
    OAuthError,
    OAuthUnavailableError,
    PreRegistrationRequiredError,
    RegisteredClient,
    ServerSettings,
    UserAuth,
)

from toolrooms.connectors.mcp.login_store import Login
from toolrooms.connectors.target import Target
from toolrooms.engine.failures import BadKey, Failure, Rejected, Unconfigured, Unreachable
from toolrooms.engine.web.mcp_client import McpTransport, RequestError

_PING = {"jsonrpc": "2.0", "id": 0, "method": "ping"}


def user_auth(
    target: Target,
    login: Login,
    transport: Callable[[], McpTransport],
    headers: dict[str, str],
    redirect: str | None = None,
) -> UserAuth:
    """Every address that the server names is reached through `transport`, and so is guarded."""
    client = None
    if ours := target.spec.oauth:
        client = RegisteredClient(
            issuer=target.expand(ours.issuer),
            client_id=target.expand(ours.client_id),
            client_secret=ours.client_secret and target.expand(ours.client_secret),
        )
    try:
        settings = ServerSettings(
            client=client, redirect_uri=redirect, allow_fixed_redirect_uri=bool(client)
        )
    except ValueError as error:
        raise Unconfigured(f"its `oauth` is wrong: {error}") from None
    app = OAuthApp(
        "Toolrooms",
        store=login,
        server_settings={target.url: settings},
        http_client_factory=lambda: transport().client(headers),
    )
    return app.auth(target.url, user_id="world")


async def challenge(
    target: Target, transport: McpTransport, headers: dict[str, str]
) -> Challenge | None:
    """How the server turns a stranger away, which says where to log in."""
    accept = {"accept": "application/json, text/event-stream"}
    method, body = ("GET", None) if target.spec.transport else ("POST", _PING)
    try:
        async with (
            transport.client(headers | accept) as http,
            http.stream(method, target.url, json=body) as response,
        ):
            return Challenge.from_response(response, target.url)
    except RequestError as error:
        raise Unreachable(f"the connection failed ({error})") from None


def login_failure(error: OAuthError, quoted: Callable[[str], str]) -> Failure:
    if isinstance(error, AuthorizationRequiredError):
        return BadKey("its login has ended or is not enough; renew it with connect login")
    if isinstance(error, PreRegistrationRequiredError):
        return Unconfigured(
            f"register Toolrooms with {quoted(error.issuer)}, and give the client under `oauth` "
            "in the world file"
        )
    kind = Unreachable if isinstance(error, OAuthUnavailableError) else Rejected
    return kind(f"the login failed: {quoted(str(error))}")
