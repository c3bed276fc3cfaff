"""A logged-in page: its commands one at a time, and a bounded queue of what it is sent."""

import asyncio
import json
from collections import deque
from contextlib import suppress

from pydantic import BaseModel
from starlette.websockets import WebSocket, WebSocketDisconnect

from engine.failures import Failure, Usage
from engine.observability.logs import log
from engine.text import clean
from gateways.browser.frames import frame, receive, reply_frame
from gateways.browser.panel import panel
from gateways.browser.tickets import Tickets
from world.dispatch.dispatcher import Dispatcher
from world.reply import Event
from world.session import Session
from world.state.entity import Entity

PANEL_SECONDS = 0.2  # A crowd arriving at once redraws the panel once.
GOODBYE_SECONDS = 2.0
_SPEECH = frozenset({"say", "emote", "tell", "announce"})


class Typed(BaseModel):
    line: str | None
    """A command, or the answer to a question; None declines to answer."""


class Tab(Session):
    door = "browser"

    def __init__(
        self,
        entity: Entity,
        socket: WebSocket,
        dispatcher: Dispatcher,
        tickets: Tickets,
        ticket: str,
    ) -> None:
        super().__init__(entity)
        self._socket, self._dispatcher, self._world = socket, dispatcher, dispatcher.world
        self._tickets, self._ticket = tickets, ticket
        self._queue: deque[tuple[str, int]] = deque()
        self._unread = 0
        self._waiting, self._sent, self._ended = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._panel = ""
        self._panel_timer: asyncio.TimerHandle | None = None

    @property
    def attended(self) -> bool:
        return True

    async def play(self) -> None:
        self._world.attach(self)
        tasks = [asyncio.create_task(work) for work in (self._obey(), self._write())]
        for task in tasks:
            task.add_done_callback(self._finished)
        try:
            await self._ended.wait()
            tasks[0].cancel()
            self._world.detach(self)
            if self.leaving:
                self._tickets.revoke(self.entity, self._ticket)
                self._send(frame("bye", text=""))
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._sent.wait(), GOODBYE_SECONDS)
        finally:
            self._world.detach(self)
            if self._panel_timer:
                self._panel_timer.cancel()
            for task in tasks:
                task.cancel()

    def deliver(self, event: Event) -> None:
        data = event.rendered.get(self.door)
        if data is None:
            data = event.rendered[self.door] = json.dumps(event.wire()).encode()
        self._send(data.decode(), counted=True)
        if event.type not in _SPEECH:
            self.refresh()

    def refresh(self) -> None:
        if self._panel_timer is None:
            self._panel_timer = asyncio.get_running_loop().call_later(PANEL_SECONDS, self._redraw)

    def close(self) -> None:
        super().close()
        self._ended.set()

    async def ask(self, prompt: str, *, secret: bool = False) -> str:
        self._send(frame("ask", text=clean(prompt), secret=secret))
        try:
            answer = (await receive(self._socket, Typed)).line
        except WebSocketDisconnect:
            self._ended.set()
            answer = None
        if answer is None:
            raise Usage("No answer was given. Nothing was changed.")
        return answer

    async def _obey(self) -> None:
        dispatcher, entity = self._dispatcher, self.entity
        self._send(frame("welcome", name=entity.name, ticket=self._ticket))
        self._redraw()
        try:
            await self._world.mail.deliver(self)
        except Failure as failure:
            self._send(frame("note", text=failure.message))
        while not (self.leaving or self._ended.is_set()):
            await self._sent.wait()  # So a page that does not read cannot pile up replies.
            try:
                line = (await receive(self._socket, Typed)).line or ""
            except Usage as failure:
                self._send(frame("note", text=failure.message))
                await self._sent.wait()
                return
            # Input that comes too fast is slowed, not refused, so a paste loses nothing.
            while wait := dispatcher.commands.wait(entity.id):
                await self._world.clock.sleep(wait + 0.001)
            current = self._tickets.valid(entity, self._ticket) and entity.password
            reply = await dispatcher.run(self, line, on_progress=self._working)
            trace = await self._world.journal.find(reply.trace_id, entity.id)
            if current and current != entity.password:
                await self._renew_ticket()
            self._redraw()
            self._send(reply_frame(reply, trace))

    async def _renew_ticket(self) -> None:
        """A new password voids every ticket, but the tab that set it may still reconnect."""
        with suppress(Failure):
            self._ticket = await self._tickets.issue(self.entity)
            self._send(frame("ticket", name=self.entity.name, ticket=self._ticket))

    async def _write(self) -> None:
        while await self._waiting.wait():
            while self._queue:
                text, size = self._queue.popleft()
                await self._socket.send_text(text)
                self._unread -= size
            self._waiting.clear()
            self._sent.set()

    def _send(self, text: str, *, counted: bool = False) -> None:
        """Only what the page did not ask for is counted: one picture may be over the limit."""
        limit, size = self._world.settings.unread_bytes, len(text) * counted
        if counted and self._unread > limit:
            if not self._ended.is_set():
                reason = f"over {limit} bytes of output unread"
                log.warning("connection dropped", name=self.entity.name, reason=reason)
                self._ended.set()
            return
        self._unread += size
        self._queue.append((text, size))
        self._sent.clear()
        self._waiting.set()

    def _working(self, message: str) -> None:
        self._send(frame("progress", text=clean(message)), counted=True)

    def _redraw(self) -> None:
        if self._panel_timer:
            self._panel_timer.cancel()
            self._panel_timer = None
        if self._ended.is_set():
            return
        drawn = frame("panel", **panel(self._dispatcher, self.entity))
        if drawn != self._panel:
            self._panel = drawn
            self._send(drawn, counted=True)

    def _finished(self, task: "asyncio.Task[None]") -> None:
        self._ended.set()
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, WebSocketDisconnect):
            log.error("connection failed", name=self.entity.name, exc_info=error)
