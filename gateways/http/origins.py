"""Host and Origin checks, so that another site's page cannot use a visitor's browser to get in."""

import ipaddress
import re
import socket
from functools import lru_cache

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from toolrooms.engine.failures import Denied
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import shorten
from toolrooms.gateways.http.responses import refusal
from toolrooms.world.accounts.accounts import is_loopback

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9_.-]+?)\.?)(?::\d{1,5})?")


@lru_cache(64)
def _host_name(authority: str) -> str:
    """Without its port; empty if it is malformed."""
    match = _AUTHORITY.fullmatch(authority.lower())
    return (match[1] or match[2]) if match else ""


class OriginCheck:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._local = app, is_loopback(settings.host)
        listed = (_host_name(name.split("://")[-1].rstrip("/")) for name in settings.http_hosts)
        self._listed = set(filter(None, listed))
        self._names = {"localhost", "127.0.0.1", settings.host.lower(), *self._listed}
        if not self._local:
            self._names.add(socket.gethostname().lower())

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        cause = self._fault(Headers(scope=scope))
        if cause is None:
            await self._app(scope, receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})  # A 403, before the handshake.
        else:
            fix = "If that name is this server's, add it to TOOLROOMS_HTTP_HOSTS."
            await refusal(Denied(f"{cause} {fix}"))(scope, receive, send)

    def _fault(self, headers: Headers) -> str | None:
        host = ", ".join(headers.getlist("host"))
        if not self._is_ours(_host_name(host)):
            return f"This server does not answer to the Host {shorten(host, 80) or '(none)'}."
        for origin in headers.getlist("origin"):
            scheme, _, authority = origin.lower().partition("://")
            same = authority == host.lower() or _host_name(authority) in self._listed
            if scheme not in ("http", "https") or not same:
                return f"Pages from the Origin {shorten(origin, 80)} may not use this server."
        return None

    def _is_ours(self, name: str) -> bool:
        if name in self._names:
            return True
        try:
            # DNS rebinding needs a name, so a public server may answer to any address.
            return ipaddress.ip_address(name).is_loopback or not self._local
        except ValueError:
            return False
