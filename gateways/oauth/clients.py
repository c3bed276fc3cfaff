"""The programs that may ask for access: those that registered, and those that publish a document.

Anyone may be one. It gets nothing until a person logs in and allows it.
"""

import json
from typing import Any
from urllib.parse import urlsplit

from mcp.server.auth.provider import RegistrationError
from mcp.shared.auth import InvalidRedirectUriError, OAuthClientInformationFull
from pydantic import AnyUrl

from toolrooms.engine.failures import Failure
from toolrooms.engine.observability.logs import log
from toolrooms.engine.storage.store import Key, Transaction
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.guard import check_name, destination, web_url
from toolrooms.world.accounts.accounts import is_loopback
from toolrooms.world.accounts.credentials import MAX_LABEL_CHARS, digest_of
from toolrooms.world.state.records import fields_of, versioned
from toolrooms.world.world import World

MAX_UNUSED_CLIENTS = 1000
"""Of those that no account is connected to. Past this, the oldest is forgotten."""
MAX_DOCUMENT_BYTES = 16 * 1024
_DOCUMENTS = Service("client metadata", calls=5, seconds=1, timeout=5)
_TABLE = "oauth-client"
_KEPT = {
    "client_id",
    "client_secret",
    "client_name",
    "redirect_uris",
    "grant_types",
    "token_endpoint_auth_method",
}
_BROWSER_SCHEMES = {"http", "javascript", "data", "file", "blob", "about", "vbscript", "ws", "ftp"}


class OAuthClient(OAuthClientInformationFull):
    @property
    def name(self) -> str:
        """As it calls itself."""
        return shorten(one_line(self.client_name or ""), MAX_LABEL_CHARS) or "An app"

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """A program on the person's own machine listens on whichever port is free (RFC 8252)."""
        local = {_without_port(one) for one in self.redirect_uris or () if is_local(one)}
        if redirect_uri and _without_port(redirect_uri) in local:
            return redirect_uri
        chosen = super().validate_redirect_uri(redirect_uri)
        if not _may_receive_codes(chosen):
            raise InvalidRedirectUriError(_unsafe(chosen))
        return chosen


class Clients:
    def __init__(self, world: World) -> None:
        self._world = world

    def get(self, client_id: str) -> OAuthClient | None:
        key = _key(client_id)
        record = self._world.store.get(key)
        return OAuthClient.model_validate(fields_of(key, record)["client"]) if record else None

    async def register(self, client: OAuthClientInformationFull) -> None:
        for address in client.redirect_uris or ():
            if not _may_receive_codes(address):
                raise RegistrationError("invalid_redirect_uri", _unsafe(address))
        await self._keep(client)

    async def read_document(self, url: str) -> OAuthClient | None:
        """A client whose id is the address of its metadata. It is kept, for the token endpoint."""
        try:
            check_name(*destination(web_url(url)), self._world.settings.fetch_allow)
            response = await self._world.tools.http.request(
                _DOCUMENTS, url, guarded=True, throttling=False, max_bytes=MAX_DOCUMENT_BYTES
            )
            response.check()
            client = _public_client(url, json.loads(response.body))
        except (Failure, ValueError, RecursionError) as error:
            log.info(
                "client metadata refused", url=shorten(url, 200), cause=shorten(str(error), 200)
            )
            return None
        await self._keep(client)
        return client

    async def _keep(self, client: OAuthClientInformationFull) -> None:
        kept = client.model_dump(mode="json", include=_KEPT)
        record = versioned({"client": kept, "seen": self._world.clock.time()})
        connected = set(map(_key, self._world.accounts.credentials.app_clients()))

        def write(txn: Transaction) -> None:
            held = txn.items((_TABLE,))
            unused = sorted((one["seen"], key) for key, one in held if key not in connected)
            for _, oldest in unused[: 1 - MAX_UNUSED_CLIENTS]:
                txn.delete(oldest)
            txn.put(_key(client.client_id), record)

        await self._world.store.write(write)


def names_a_document(client_id: str) -> bool:
    """Whether it is an HTTPS address with a path, as the id of a client's own metadata is."""
    host_and_path = client_id.removeprefix("https://").rstrip("/")
    return client_id.startswith("https://") and "/" in host_and_path


def _public_client(url: str, document: Any) -> OAuthClient:
    """Raises ValueError. A published document holds no secret, so PKCE alone protects its codes."""
    if not isinstance(document, dict) or document.get("client_id") != url:
        raise ValueError("its client_id is not its own address")
    public = {"token_endpoint_auth_method": "none", "client_secret": None}
    return OAuthClient.model_validate(document | public)


def _key(client_id: str) -> Key:
    return (_TABLE, digest_of(client_id))  # An address may be too long for a key.


def is_local(address: AnyUrl) -> bool:
    return address.scheme == "http" and is_loopback((address.host or "").strip("[]"))


def _without_port(address: AnyUrl) -> tuple[object, ...]:
    url = urlsplit(str(address))
    return url.scheme, url.username, url.hostname, url.path, url.query, url.fragment


def _may_receive_codes(address: AnyUrl) -> bool:
    return not address.fragment and (is_local(address) or address.scheme not in _BROWSER_SCHEMES)


def _unsafe(address: AnyUrl) -> str:
    allowed = "HTTPS, loopback or an app's own scheme, with no fragment"
    return f"A redirect URI must be {allowed}: {shorten(str(address), 100)}"
