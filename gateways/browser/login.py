"""From an open socket to an account. A socket gets one attempt, in its first message."""

import asyncio
from contextlib import suppress

from opentelemetry.trace import SpanKind
from starlette.requests import Request
from starlette.responses import Response
from starlette.websockets import WebSocket, WebSocketDisconnect, WebSocketState

from toolrooms.engine.failures import Denied, Failure
from toolrooms.engine.observability.logs import log
from toolrooms.engine.storage.store import StoreError
from toolrooms.engine.text import clean
from toolrooms.gateways.browser.frames import Hello, frame, receive
from toolrooms.gateways.browser.offers import Offers
from toolrooms.gateways.browser.tab import Tab, log_out
from toolrooms.gateways.door import ConnectionLimit
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.state.entity import Entity

CLOSE_SECONDS = 5.0


class SocketLogin:
    def __init__(self, dispatcher: Dispatcher, limit: ConnectionLimit, offers: Offers) -> None:
        self._dispatcher, self._world, self._limit = dispatcher, dispatcher.world, limit
        self._tickets, self._offers = self._world.accounts.tickets, offers

    async def serve(self, socket: WebSocket) -> None:
        with suppress(WebSocketDisconnect):
            try:
                # Counted by the address that a listed proxy gives, which only the request has.
                address = socket.client.host if socket.client else "unknown"
                with self._limit.place(address):
                    await socket.accept()
                    hello = await self._hello(socket)
                    entity, ticket = await self._admit(hello, address)
                    tab = Tab(entity, socket, self._dispatcher, self._offers, ticket)
                    await tab.serve(new=hello.how == "create")
            except Failure as failure:
                if socket.application_state is WebSocketState.CONNECTING:
                    await socket.accept()
                await socket.send_text(frame("bye", text=clean(failure.message)))
        with suppress(WebSocketDisconnect, RuntimeError, TimeoutError):  # It may be gone already.
            async with asyncio.timeout(CLOSE_SECONDS):
                await socket.close()

    async def log_out(self, request: Request) -> Response:
        """A request of its own, so that it works whatever the tab's socket is doing."""
        entity = self._world.entities.get(request.headers.get("x-name", "").lower())
        ticket = request.headers.get("x-ticket", "")
        if entity and self._tickets.valid(entity, ticket):
            await log_out(self._world, entity, ticket)
        return Response(status_code=204)

    async def _hello(self, socket: WebSocket) -> Hello:
        seconds = self._world.settings.login_seconds
        try:
            return await asyncio.wait_for(receive(socket, Hello), seconds)
        except TimeoutError:
            raise Denied(f"No login within {seconds:g} s.") from None

    async def _admit(self, hello: Hello, address: str) -> tuple[Entity, str]:
        attributes = {"toolrooms.door": Tab.door}
        with self._world.tools.telemetry.span(hello.how, attributes, SpanKind.SERVER):
            if hello.how == "resume":
                entity, ticket = self._world.entities.get(hello.name.lower()), hello.secret
                good = entity is not None and self._tickets.valid(entity, ticket)
            else:
                accounts, name = self._world.accounts, hello.name.strip()
                if hello.how == "create":
                    entity = await accounts.sign_up(name, hello.secret, address, hello.invitation)
                else:
                    entity = await accounts.log_in(name, hello.secret, address)
                password = entity.password
                ticket = await self._ticket(entity)
                good = password == entity.password  # It may have been changed meanwhile.
            if not (entity and good):
                raise Denied("Your login has ended. Log in again.")
            if entity.banned:
                raise Denied(f"{entity.name} is banned from this world.")
        return entity, ticket

    async def _ticket(self, entity: Entity) -> str:
        try:
            return await self._tickets.issue(entity)
        except StoreError as error:  # A full disk must not lock out the admin who could help.
            log.warning("no ticket for reconnecting", name=entity.name, cause=error.message)
            return ""
