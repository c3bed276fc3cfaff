"""The `/mcp` routes. The SDK loads, in a thread, with the first request that has a valid token."""

import asyncio
from contextvars import Context
from typing import TYPE_CHECKING

from starlette.requests import Request
from starlette.responses import JSONResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from toolrooms.engine.failures import NotFound
from toolrooms.engine.text import clean
from toolrooms.gateways.http.bearer import Bearers
from toolrooms.gateways.http.responses import NoToken, Raw
from toolrooms.gateways.mcp.tool_request import Caller, ReplyForm
from toolrooms.gateways.oauth.addresses import challenge
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.dispatch.limits import only_in

if TYPE_CHECKING:
    from toolrooms.gateways.mcp.streamable import Streamable

INVALID_REQUEST = -32600


def rpc_refusal(message: str, status: int) -> JSONResponse:
    """In the form from which an MCP client shows the message."""
    error = {"code": INVALID_REQUEST, "message": clean(message)}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status)


class McpRoutes:
    def __init__(self, dispatcher: Dispatcher, bearers: Bearers) -> None:
        self._dispatcher, self._bearers = dispatcher, bearers
        self._starting: asyncio.Task[None] | None = None
        self._streamable: Streamable | None = None
        self.routes = [Route(path, Raw(self._serve)) for path in ("/mcp", "/mcp/rooms/{room}")]

    def end_calls(self) -> None:
        if self._streamable:
            self._streamable.service.calls.cancel()

    async def close(self) -> None:
        if self._starting:
            await asyncio.wait([self._starting])
        if self._streamable:
            await self._streamable.close()

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        try:
            credential, dispatcher, run = self._bearers.identify(request)
        except NoToken as failure:
            failure.challenge = challenge(request)
            raise
        name, form = request.path_params.get("room"), request.query_params.get("reply")
        try:
            room = dispatcher.world.layout.room(name).id if name else None
        except NotFound as error:
            return await rpc_refusal(str(error), 404)(scope, receive, send)
        if room and (only := credential.limits.room) and room != only:
            refusal = rpc_refusal(only_in(only), 403)
        elif form and form not in tuple(ReplyForm):
            refusal = rpc_refusal(f"?reply= is {' or '.join(ReplyForm)}.", 400)
        elif request.method not in ("POST", "DELETE"):
            refusal = rpc_refusal("Use POST: this server sends nothing unasked.", 405)
            refusal.headers["Allow"] = "POST, DELETE"
        else:
            asked = ReplyForm(form) if form else None
            caller = Caller(credential.entity, dispatcher, room, asked, run, credential)
            return await (await self._loaded()).serve(caller, scope, receive, send)
        return await refusal(scope, receive, send)

    async def _loaded(self) -> "Streamable":
        while self._streamable is None:
            self._starting = self._starting or asyncio.create_task(self._start(), context=Context())
            await asyncio.shield(self._starting)
        return self._streamable

    async def _start(self) -> None:
        try:
            streamable = await asyncio.to_thread(self._load)
            await streamable.open()
            self._streamable = streamable
        finally:
            self._starting = None  # After a failure, the next request tries again.

    def _load(self) -> "Streamable":
        from toolrooms.gateways.mcp.streamable import Streamable

        return Streamable(self._dispatcher)
