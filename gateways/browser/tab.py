"""A logged-in page: frames to and from the interactive loop."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from toolrooms.engine.failures import Failure, NotFound, Usage
from toolrooms.engine.observability.logs import log
from toolrooms.engine.text import clean
from toolrooms.gateways.backlog import Backlog
from toolrooms.gateways.browser.drawing import drawn
from toolrooms.gateways.browser.frames import Sent, frame, receive
from toolrooms.gateways.browser.offers import Offer, Offers
from toolrooms.gateways.browser.panel import panel
from toolrooms.gateways.interactive import Input, Interactive
from toolrooms.world.commands.looking import room_view
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.reply import Event, Reply, as_json
from toolrooms.world.session import Clicked
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.mail import MAX_WAITING, Letter
from toolrooms.world.world import World

PANEL_SECONDS = 0.2  # A crowd arriving at once redraws the panel once.
TICK_SECONDS = 2.0
LATE_SECONDS = 10.0  # Less than the page waits before it gives a silent connection up.
LARGE_FRAME = 100_000
GOODBYE_SECONDS = 2.0
MAX_UNANSWERED = 256  # The page itself stops sooner.
_SPEECH = frozenset({"say", "emote", "tell", "announce"})


class TypedLine(str):
    """A line, with the message that brought it."""

    sent: Sent


def _sent(line: str | None) -> Sent:
    return line.sent if isinstance(line, TypedLine) else Sent()


async def log_out(world: World, entity: Entity, ticket: str) -> None:
    """End a ticket, and every tab that holds it, as a duplicated one does."""
    try:
        await world.accounts.tickets.revoke(entity, ticket)
    finally:
        tabs = [s for s in entity.sessions if isinstance(s, Tab) and s.ticket == ticket]
        world.put_out(tabs, Event("logout", "You have logged out."))


class Tab(Interactive):
    door = "browser"
    has_editor = True

    def __init__(
        self, entity: Entity, socket: WebSocket, dispatcher: Dispatcher, offers: Offers, ticket: str
    ) -> None:
        limit = dispatcher.world.settings.unread_bytes
        backlog = Backlog(limit, lambda: self._unsent, self._drop)
        super().__init__(entity, dispatcher, Input(), backlog)
        self._socket, self.ticket, self._password = socket, ticket, entity.password
        self._queue: deque[str] = deque()
        self._unsent = 0
        self._waiting, self._sent = asyncio.Event(), asyncio.Event()
        self._unconfirmed: deque[Letter] = deque()
        self._answer: asyncio.Future[str] | None = None
        self._offers = offers
        self._answered = Sent()
        """The line whose reply is about to be shown."""
        self._draft: dict[str, str] | None = None
        self._panel = ""
        self._panel_timer: asyncio.TimerHandle | None = None

    @property
    def attended(self) -> bool:
        return True

    async def serve(self, *, new: bool) -> None:
        tasks = [asyncio.create_task(work) for work in (self._read(), self._write(), self._tick())]
        for task in tasks:
            task.add_done_callback(self._finished)
        try:
            with suppress(EOFError):
                await self.play(new=new)
            if self.leaving:
                if self.ticket and not self.ended:  # It was `quit`.
                    with suppress(Failure):
                        await log_out(self._world, self.entity, self.ticket)
                self._send(frame("bye", text=self.ended.message if self.ended else ""))
            if not tasks[1].done() and not self._backlog.over:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._sent.wait(), GOODBYE_SECONDS)
        finally:
            self._backlog.close()
            self._offers.tab_closed(self.entity)
            if self._panel_timer:
                self._panel_timer.cancel()
            for task in tasks:
                task.cancel()

    def greet(self) -> None:
        room = Reply("", room_view(self._world, self.entity))
        sight = drawn(room, None, Offer(Clicked(None, None)))
        hello = {"name": self.entity.name, "ticket": self.ticket, "tick": self._input.loop.time()}
        self._send(frame("welcome", **hello, sight=sight))
        self._redraw()

    async def read_line(self) -> str | None:
        while not self._input.lines:
            if self._input.ended:
                raise EOFError
            await self._input.change()
        return self._input.lines.popleft()

    async def read_answer(self, prompt: str, secret: bool) -> str:
        if self._input.ended:
            raise EOFError
        self._send(frame("ask", text=clean(prompt), secret=secret, draft=self._draft))
        self._answer = self._input.loop.create_future()
        try:
            return await self._answer
        except asyncio.CancelledError:
            self._send(frame("withdrawn"))
            raise

    async def edit(self, title: str, text: str, problem: str = "") -> str:
        self._draft = {"text": text, "problem": clean(problem)}
        try:
            return await self.ask(title)
        finally:
            self._draft = None

    async def dispatch(self, line: str) -> Reply:
        sent = _sent(line)
        if sent.offer is None:
            reply = await super().dispatch(line)
        elif offer := self._offers.find(self.entity, sent.offer):
            self.clicked = offer.clicked(sent.link)
            try:
                reply = await super().dispatch(line)
            finally:
                self.clicked = None
        else:
            reply = Reply("", failure=NotFound("That reply's buttons have expired. Ask again."))
        self._answered = sent
        return reply

    async def show_reply(self, reply: Reply) -> None:
        sent, entity = self._answered, self.entity
        offer = Offer(Clicked(entity.last_search, entity.more))
        trace = (
            await self._world.journal.find(reply.trace_id, entity.id) if reply.trace_id else None
        )
        if self._password != entity.password:
            await self._renew_ticket()
        self._redraw()
        fields = await reply.laid_out(drawn, reply, trace, offer)
        if offer.links or offer.pictures or fields["next"]:
            self._offers.keep(entity, offer)
        text = (await reply.laid_out(as_json, fields | {"id": sent.id})).decode()
        if len(text) > LARGE_FRAME:  # Or the page would take the wait for a stall.
            self._send(frame("coming", chars=len(text)))
        self._send(text)

    def show_note(self, text: str) -> None:
        self._send(frame("note", text=clean(text)))

    def show_progress(self, text: str) -> None:
        if not self._backlog.full:
            self._send(frame("progress", text=clean(text)))

    def forgot(self, lines: Sequence[str | None]) -> None:
        self._send(frame("forgot", ids=[_sent(line).id for line in lines]))

    def deliver(self, event: Event) -> None:
        if self._backlog.full:
            self._backlog.skipped += 1
            return
        self._send(event.json().decode())
        if event.type not in _SPEECH:
            self.refresh()

    def deliver_letter(self, letter: Letter) -> None:
        if len(self._unconfirmed) < MAX_WAITING:  # Past that, the page is not reading.
            self._unconfirmed.append(letter)
            self._send(as_json(letter.wire() | {"confirm": True}).decode())

    def refresh(self) -> None:
        if self._panel_timer is None:
            self._panel_timer = self._input.loop.call_later(PANEL_SECONDS, self._redraw)

    def close(self) -> None:
        super().close()
        self._end_input()

    async def _renew_ticket(self) -> None:
        """A new password voids every ticket, but the tab that set it may still reconnect."""
        self._password = self.entity.password
        with suppress(Failure):
            self.ticket = await self._world.accounts.tickets.issue(self.entity)
            self._send(frame("ticket", name=self.entity.name, ticket=self.ticket))

    async def _read(self) -> None:
        while len(self._input.lines) < MAX_UNANSWERED:
            try:
                sent = await receive(self._socket, Sent)
            except Usage as failure:
                return self.show_note(failure.message)
            if sent.line is not None:
                self._take(TypedLine(sent.line), sent)
            elif sent.answer is not None and self._answer and not self._answer.done():
                self._answer.set_result(sent.answer)
            elif sent.stop:
                self._input.on_interrupt()
            elif sent.received and self._unconfirmed:
                self._unconfirmed.popleft().received()
            await asyncio.sleep(0)
        return self.show_note(f"Over {MAX_UNANSWERED} commands were waiting. None of them was run.")

    def _take(self, line: TypedLine, sent: Sent) -> None:
        """A line that a stalled connection held up is not run: whoever typed it has moved on."""
        if sent.tick is not None and self._input.loop.time() - sent.tick > LATE_SECONDS:
            self._send(frame("late", id=sent.id))
            return
        line.sent = sent
        self._input.lines.append(line)
        self._input.changed()

    async def _tick(self) -> None:
        """A sign of life, and a look for whatever has changed the panel with no event."""
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if not self._queue:
                self._send(frame("tick", tick=self._input.loop.time()))
                self._redraw()

    async def _write(self) -> None:
        while await self._waiting.wait():
            while self._queue:
                text = self._queue.popleft()
                self._unsent -= len(text)
                await self._socket.send_text(text)
            self._waiting.clear()
            self._sent.set()

    def _send(self, text: str) -> None:
        self._queue.append(text)
        self._unsent += len(text)
        self._sent.clear()
        self._waiting.set()
        self._backlog.wrote(len(text))

    def _redraw(self) -> None:
        if self._panel_timer:
            self._panel_timer.cancel()
            self._panel_timer = None
        if self._input.ended or self._backlog.full:
            return
        text = frame("panel", **panel(self._dispatcher, self.entity))
        if text != self._panel:
            self._panel = text
            self._send(text)

    def _drop(self, reason: str) -> None:
        log.warning("connection dropped", name=self.entity.name, reason=reason)
        self._end_input()

    def _end_input(self) -> None:
        self._input.lines.clear()
        self._input.ended = True
        self._input.changed()
        if self._answer and not self._answer.done():
            self._answer.set_exception(EOFError())

    def _finished(self, task: "asyncio.Task[None]") -> None:
        self._end_input()
        error = None if task.cancelled() else task.exception()
        if error and not isinstance(error, WebSocketDisconnect):
            log.error("connection failed", name=self.entity.name, exc_info=error)
