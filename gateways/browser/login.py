"""From an open socket to an account. A socket gets one attempt, in its first message."""

import asyncio
from contextlib import suppress
from typing import Literal

from opentelemetry.trace import SpanKind
from pydantic import BaseModel
from starlette.websockets import WebSocket, WebSocketDisconnect

from engine.failures import Denied, Failure
from engine.logs import log
from engine.store import StoreError
from engine.text import clean
from gateways.browser.frames import frame, receive
from gateways.browser.tab import Tab
from gateways.browser.tickets import Tickets
from world.dispatcher import Dispatcher
from world.entity import Entity

CLOSE_SECONDS = 5.0


class Hello(BaseModel):
    how: Literal["connect", "create", "resume"]
    name: str
    secret: str
    """A password, or to resume, a ticket."""


class Doorway:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._world = dispatcher, dispatcher.world
        self._tickets = Tickets(self._world)

    async def serve(self, socket: WebSocket) -> None:
        with suppress(WebSocketDisconnect):
            await socket.accept()
            try:
                entity, ticket = await self._admit(socket)
            except Failure as failure:
                await socket.send_text(frame("bye", text=clean(failure.message)))
            else:
                await Tab(entity, socket, self._dispatcher, self._tickets, ticket).play()
        with suppress(WebSocketDisconnect, RuntimeError, TimeoutError):  # It may be gone already.
            await asyncio.wait_for(socket.close(), CLOSE_SECONDS)

    async def _admit(self, socket: WebSocket) -> tuple[Entity, str]:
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
                accounts, address = self._world.accounts, socket.client and socket.client.host
                enter = accounts.sign_up if hello.how == "create" else accounts.log_in
                entity = await enter(hello.name.strip(), hello.secret.strip(), address or "unknown")
                ticket = await self._ticket(entity)
            if entity.banned:
                raise Denied("This account is banned.")
        return entity, ticket

    async def _ticket(self, entity: Entity) -> str:
        try:
            return await self._tickets.issue(entity)
        except StoreError as error:  # A full disk must not lock out the admin who could help.
            log.warning("no ticket for reconnecting", name=entity.name, cause=error.message)
            return ""
