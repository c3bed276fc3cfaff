"""From an open socket to an account. A socket gets one attempt, in its first message."""

import asyncio
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Literal

from opentelemetry.trace import SpanKind
from pydantic import BaseModel
from starlette.websockets import WebSocket, WebSocketDisconnect

from engine.failures import Denied, Failure, RateLimited
from engine.observability.logs import log
from engine.storage.store import StoreError
from engine.text import clean
from gateways.browser.frames import frame, receive
from gateways.browser.tab import Tab
from gateways.browser.tickets import Tickets
from world.dispatch.dispatcher import Dispatcher
from world.state.entity import Entity

CLOSE_SECONDS = 5.0


class Hello(BaseModel):
    how: Literal["connect", "create", "resume"]
    name: str
    secret: str
    """A password, or to resume, a ticket."""


class SocketLogin:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._world = dispatcher, dispatcher.world
        self._tickets = Tickets(self._world)
        self._open: Counter[str] = Counter()

    async def serve(self, socket: WebSocket) -> None:
        with suppress(WebSocketDisconnect):
            await socket.accept()
            address = socket.client.host if socket.client else "unknown"
            try:
                with self._place(address):
                    entity, ticket = await self._admit(socket, address)
                    await Tab(entity, socket, self._dispatcher, self._tickets, ticket).play()
            except Failure as failure:
                await socket.send_text(frame("bye", text=clean(failure.message)))
        with suppress(WebSocketDisconnect, RuntimeError, TimeoutError):  # It may be gone already.
            await asyncio.wait_for(socket.close(), CLOSE_SECONDS)

    @contextmanager
    def _place(self, address: str) -> Iterator[None]:
        """The HTTP door counts connections too, but behind a proxy it cannot tell whose."""
        settings = self._world.settings
        if settings.rate_limits and self._open[address] >= settings.connections_per_address:
            log.warning("too many connections", address=address)
            limit = settings.connections_per_address
            raise RateLimited(f"Too many connections from your address: the limit is {limit}.")
        self._open[address] += 1
        try:
            yield
        finally:
            self._open[address] -= 1
            if not self._open[address]:
                del self._open[address]

    async def _admit(self, socket: WebSocket, address: str) -> tuple[Entity, str]:
        seconds = self._world.settings.login_seconds
        try:
            hello = await asyncio.wait_for(receive(socket, Hello), seconds)
        except TimeoutError:
            raise Denied(f"No login within {seconds:g} s.") from None
        attributes = {"toolrooms.door": Tab.door}
        with self._world.tools.telemetry.span(hello.how, attributes, SpanKind.SERVER):
            if hello.how == "resume":
                entity, ticket = self._world.entities.get(hello.name.lower()), hello.secret
                if entity is None or not self._tickets.valid(entity, ticket):
                    raise Denied("Your login has ended. Log in again.")
            else:
                accounts = self._world.accounts
                enter = accounts.sign_up if hello.how == "create" else accounts.log_in
                entity = await enter(hello.name.strip(), hello.secret.strip(), address)
                ticket = await self._ticket(entity)
            if entity.banned:
                raise Denied(f"{entity.name} is banned from this world.")
        return entity, ticket

    async def _ticket(self, entity: Entity) -> str:
        try:
            return await self._tickets.issue(entity)
        except StoreError as error:  # A full disk must not lock out the admin who could help.
            log.warning("no ticket for reconnecting", name=entity.name, cause=error.message)
            return ""
