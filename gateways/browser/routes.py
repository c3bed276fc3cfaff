"""The page's files and its socket, as routes for the HTTP door, which checks Host and Origin."""

import hashlib
from functools import partial
from html import escape
from importlib.resources import files

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Route, WebSocketRoute

from toolrooms.gateways.browser.login import SocketLogin
from toolrooms.gateways.browser.offers import Offers
from toolrooms.gateways.door import ConnectionLimit
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.world import World

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


def browser_routes(dispatcher: Dispatcher, limit: ConnectionLimit) -> list[BaseRoute]:
    static = files("toolrooms.gateways.browser") / "static"
    page = (static / "index.html").read_text(encoding="utf-8")
    offers = Offers(dispatcher.world)
    login = SocketLogin(dispatcher, limit, offers)
    return [
        Route("/", partial(_page, page, dispatcher.world)),
        WebSocketRoute("/play", login.serve),
        Route("/logout", login.log_out, methods=["POST"]),
        Route("/picture/{key}/{place:int}", offers.picture),
        *(
            Route(f"/static/{file.name}", partial(_file, file.read_bytes(), kind))
            for file in static.iterdir()
            if (kind := _TYPES.get(file.name.rpartition(".")[2]))
        ),
    ]


async def _page(page: str, world: World, request: Request) -> Response:
    page = page.replace("{{signup}}", world.accounts.signup)
    named = page.replace("{{world}}", escape(world.layout.spec.name))
    return await _file(named.encode(), "text/html", request)


async def _file(body: bytes, kind: str, request: Request) -> Response:
    headers = _HEADERS | {"ETag": f'"{hashlib.sha256(body).hexdigest()[:16]}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(status_code=304, headers=headers)
    return Response(body, media_type=kind, headers=headers)
