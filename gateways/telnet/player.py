"""A logged-in telnet session: replies and events as bytes."""

import asyncio
import sys
from collections.abc import Awaitable
from operator import attrgetter

from toolrooms.gateways.interactive import Interactive
from toolrooms.gateways.telnet.connection import TelnetConnection
from toolrooms.gateways.telnet.login import ask
from toolrooms.gateways.telnet.paint import Style, first_screen, paint, paint_text
from toolrooms.world.commands.looking import RoomView, room_view
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.reply import MAX_RENDERED_BYTES, Event, Reply
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.mail import Letter
from toolrooms.world.view import Line

MIN_SCREEN_ROWS = 20
PROMPT = "> "
_KEPT_STYLES = 8
_QUICK_LINES, _QUICK_CHARS = 500, 10_000  # More is laid out off the loop.
_TEXT = attrgetter("text")


class Player(Interactive):
    door = "telnet"

    def __init__(
        self, entity: Entity, connection: TelnetConnection, dispatcher: Dispatcher
    ) -> None:
        super().__init__(entity, dispatcher, connection.input, connection.backlog)
        self._connection = connection
        self._style: Style | None = Style()
        """None for JSON."""
        self._style_name = "telnet"
        """Quicker to look up than the style, which a speech does for every listener."""
        self._gmcp_room = ""
        connection.on_change = self.refresh

    def greet(self) -> None:
        self.refresh()
        view = room_view(self._world, self.entity)
        self._show([Line(f"Welcome, {self.entity.name}."), *view.lines()])

    def read_line(self) -> Awaitable[str | None]:
        return self._connection.read_line("" if self.json else PROMPT)

    async def read_answer(self, prompt: str, secret: bool) -> str:
        self.keep_order()  # An answer can look like a command.
        return await ask(self._connection, prompt, secret=secret)

    def prompt_again(self) -> None:
        self._connection.prompt(PROMPT)

    def deliver(self, event: Event) -> None:
        if self._backlog.full:
            self._backlog.skipped += 1
        else:
            send = self._connection.add_lines or self._connection.send
            send(event.rendered.get(self._style_name) or self._render(event))

    def deliver_letter(self, letter: Letter) -> None:
        self._connection.send_letter(self._render(letter), letter)

    def _render(self, event: Event) -> bytes:
        style = self._style
        data = paint_text(event.text, style) if style else event.json() + b"\r\n"
        event.rendered[self._style_name] = data
        return data

    def refresh(self) -> None:
        connection, chosen = self._connection, self.entity.preferences
        reader, colour = bool(chosen.get("screenreader")), chosen.get("colour")
        width = chosen.get("width") or (connection.columns and max(connection.columns, 20))
        colour = connection.telnet.speaks_telnet if colour is None else colour
        self._style = (
            None if self.json else Style(0 if reader else width, colour and not reader, reader)
        )
        self._style_name = sys.intern(f"telnet {self._style}")
        if connection.wants_gmcp and self._gmcp_room != self.entity.room:
            self._gmcp_room = self.entity.room
            view = room_view(self._world, self.entity)
            area = self._world.layout.spec.name
            info = {"num": view.room, "id": view.room, "name": view.title, "area": area}
            connection.send_gmcp("Room.Info", info | {"exits": view.exits})

    def close(self) -> None:
        super().close()
        self._connection.close()

    def show_note(self, text: str) -> None:
        self._show([Line(text, "dim")])

    def _show(self, lines: list[Line]) -> None:
        if self._style:
            self._connection.send(paint(lines, self._style))

    async def show_reply(self, reply: Reply) -> None:
        self.held = ()
        if self._style is None:
            self._connection.send(reply.json() + b"\r\n")
            return
        screen = (self._style, self._connection.screen_rows)
        if reply.rendered and (drawn := reply.rendered.get(screen)):
            self._connection.send(drawn)
            return
        lines, height = reply.lines(), self._connection.screen_rows
        if height:
            height = 0 if isinstance(reply.result, RoomView) else max(height, MIN_SCREEN_ROWS)
        if len(lines) > _QUICK_LINES or sum(map(len, map(_TEXT, lines))) > _QUICK_CHARS:
            data, self.held = await asyncio.to_thread(first_screen, lines, self._style, height)
        else:
            data, self.held = first_screen(lines, self._style, height)
        keep = not self.held and len(data) <= MAX_RENDERED_BYTES
        if keep and reply.rendered is not None and len(reply.rendered) < _KEPT_STYLES:
            reply.rendered[screen] = data
        self._connection.send(data)
