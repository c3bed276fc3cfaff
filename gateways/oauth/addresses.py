"""The addresses by which OAuth knows this server and its MCP endpoints."""

import re
from urllib.parse import quote, unquote, urlsplit

from starlette.requests import HTTPConnection

from toolrooms.world.accounts.accounts import is_loopback

RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
_ENDPOINT = re.compile(r"/mcp(?:/rooms/([^/]+))?")


def issuer(request: HTTPConnection) -> str:
    """This server, as the client reached it. The door has already checked the Host."""
    url = request.url
    # OAuth needs HTTPS off loopback, so a plain request by a public name came through a proxy.
    scheme = url.scheme if is_loopback(url.hostname or "") else "https"
    return f"{scheme}://{url.netloc.lower()}"


def with_query(request: HTTPConnection, path: str) -> str:
    """Some clients want a resource to be just the URL that was typed, as with `?reply=text`."""
    query = quote(request.url.query, safe="=&%")
    return f"{issuer(request)}{quote(path)}{f'?{query}' if query else ''}"


def challenge(request: HTTPConnection) -> str:
    """The `WWW-Authenticate` of an MCP endpoint's 401, from which a client finds the rest."""
    metadata = with_query(request, RESOURCE_METADATA + request.scope["path"])
    error = ', error="invalid_token"' if "authorization" in request.headers else ""
    return f'Bearer realm="toolrooms"{error}, resource_metadata="{metadata}"'


def is_endpoint(path: str) -> bool:
    return _ENDPOINT.fullmatch(path) is not None


def audience(resource: str | None, server: str) -> str | None:
    """The path of the endpoint that a `resource` names; None if it is none of this server's."""
    if not resource:
        return "/mcp"
    try:
        url = urlsplit(resource)
    except ValueError:
        return None
    path = unquote(url.path).rstrip("/") or "/mcp"
    origin = f"{url.scheme}://{url.netloc.lower()}"
    ours = origin.removesuffix(":443") == server.removesuffix(":443")
    return path if ours and is_endpoint(path) else None


def room_of(endpoint: str) -> str | None:
    found = _ENDPOINT.fullmatch(endpoint)
    return found[1] if found else None
