"""`/authorize`: one page on which a person logs in, sets limits, and allows an app or refuses it.

The form carries the app's request and needs the password each time. So nothing is kept between
its two requests, and there is no cookie that another site could use.
"""

from collections.abc import Mapping
from html import escape
from importlib.resources import files
from string import Template

from mcp.server.auth.errors import stringify_pydantic_error
from mcp.server.auth.handlers.authorize import AuthorizationRequest
from mcp.server.auth.provider import AuthorizationParams, construct_redirect_uri
from mcp.shared.auth import InvalidRedirectUriError
from pydantic import AnyUrl, ValidationError
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from toolrooms.engine.failures import Denied, Failure
from toolrooms.engine.text import clean, shorten
from toolrooms.gateways.oauth import addresses
from toolrooms.gateways.oauth.clients import Clients, OAuthClient, is_local, names_a_document
from toolrooms.gateways.oauth.provider import Consent, OAuthProvider
from toolrooms.world.accounts.rights import expiry
from toolrooms.world.state.credential import Limits
from toolrooms.world.world import World

_LIFETIMES = {"": "Until I revoke it", "1d": "1 day", "7d": "7 days", "30d": "30 days"}
_HEADERS = {
    # No form-action: browsers apply it to the redirect to the app as well.
    "Content-Security-Policy": "default-src 'none'; style-src 'self'; img-src 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # With none, the form would be sent from the Origin `null`.
    "Cache-Control": "no-store",
}


def _template(name: str) -> Template:
    return Template((files("toolrooms.gateways.oauth") / name).read_text(encoding="utf-8"))


class ConsentPage:
    def __init__(self, world: World, clients: Clients, provider: OAuthProvider) -> None:
        self._world, self._clients, self._provider = world, clients, provider
        self._page, self._form = _template("page.html"), _template("form.html")

    async def serve(self, request: Request) -> Response:
        asked = request.query_params
        try:
            client, back = await self._sender(request)
        except Denied as failure:  # There is no address that it would be safe to send anyone to.
            return self._refuse(failure.message)
        server = addresses.issuer(request)

        def answer(**fields: str) -> Response:
            url = construct_redirect_uri(str(back), **fields, state=asked.get("state"), iss=server)
            return RedirectResponse(url, 303, _HEADERS)

        def malformed(code: str, cause: str) -> Response:
            # Anyone may register, so a link to this server could otherwise lead straight to any
            # site (RFC 9700, 4.11.2).
            if is_local(back):
                return answer(error=code, error_description=cause)
            return self._refuse(f"The app's request is wrong ({code}): {shorten(cause, 300)}")

        try:
            valid = AuthorizationRequest.model_validate(dict(asked))
        except ValidationError as error:
            known = asked.get("response_type", "code") == "code"
            code = "invalid_request" if known else "unsupported_response_type"
            return malformed(code, stringify_pydantic_error(error))
        endpoint = addresses.audience(valid.resource, server)
        if endpoint is None:
            cause = f"The resource is {server}/mcp or {server}/mcp/rooms/ROOM."
            return malformed("invalid_target", cause)
        if request.method != "POST":
            return self._ask(client, back, endpoint, {})
        form = {name: str(value) for name, value in (await request.form()).items()}
        if "deny" in form:
            return answer(error="access_denied")
        try:
            consent = await self._consent(request, client, endpoint, form)
        except Failure as failure:
            return self._ask(client, back, endpoint, form, failure.message)
        params = AuthorizationParams(
            state=valid.state,
            scopes=(valid.scope or "").split(),
            code_challenge=valid.code_challenge,
            redirect_uri=back,
            redirect_uri_provided_explicitly=valid.redirect_uri is not None,
        )
        return answer(code=self._provider.issue_code(params, consent))

    async def _sender(self, request: Request) -> tuple[OAuthClient, AnyUrl]:
        """The app, and the address of its own to which the answer goes. Raises Denied."""
        client_id = request.query_params.get("client_id", "")
        if names_a_document(client_id) and request.method != "POST":
            client = await self._clients.read_document(client_id)
            cause = f"The app's description at {shorten(client_id, 100)} cannot be used."
        else:
            client = self._clients.get(client_id)
            cause = "This server does not know that app. Remove it, and add it again."
        if client is None:
            raise Denied(cause)
        try:
            back = request.query_params.get("redirect_uri")
            return client, client.validate_redirect_uri(AnyUrl(back) if back else None)
        except (InvalidRedirectUriError, ValidationError):
            raise Denied("The app gave a return address that it has not registered.") from None

    async def _consent(
        self, request: Request, client: OAuthClient, endpoint: str, form: Mapping[str, str]
    ) -> Consent:
        world, address = self._world, request.client.host if request.client else "unknown"
        name, password = form.get("name", "").strip(), form.get("password", "")
        entity = await world.accounts.log_in(name, password, address)
        wanted = addresses.room_of(endpoint) or form.get("room", "").strip()
        room = world.layout.room(wanted) if wanted else None
        if room and not world.may_use(entity, room):
            raise Denied(f"The room {room.id} is closed to {entity.name}.")
        expires = expiry(world.clock, form["expires"]) if form.get("expires") else None
        limits = Limits(room.id if room else None, "readonly" in form, expires)
        return Consent(client, endpoint, entity, limits, entity.password)

    def _ask(
        self,
        client: OAuthClient,
        back: AnyUrl,
        endpoint: str,
        form: Mapping[str, str],
        refusal: str = "",
    ) -> Response:
        room = addresses.room_of(endpoint)
        on_the_web = back.scheme in ("http", "https")
        options = (
            f'<option value="{value}"{" selected" if value == form.get("expires") else ""}>{text}'
            for value, text in _LIFETIMES.items()
        )
        body = self._form.substitute(
            app=_text(client.name),
            host=_text(back.host or "" if on_the_web else f"{back.scheme}:"),
            name=_text(form.get("name", "")),
            room=_text(room or form.get("room", "")),
            room_fixed="readonly" if room else "",
            read_only="checked" if "readonly" in form else "",
            lifetimes="".join(options),
            refusal=_text(refusal),
        )
        return self._show(body, 403 if refusal else 200)

    def _refuse(self, cause: str) -> Response:
        return self._show(f'<p class="alert" role="alert">{_text(cause)}</p>', 400)

    def _show(self, body: str, status: int) -> Response:
        page = self._page.substitute(world=_text(self._world.layout.spec.name), body=body)
        return HTMLResponse(page, status, _HEADERS)


def _text(text: str) -> str:
    return escape(clean(text))
