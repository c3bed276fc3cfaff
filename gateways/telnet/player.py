"""A logged-in telnet session: the command loop, and replies and events as bytes."""

from engine.failures import Failure
from gateways.telnet.connection import Connection
from gateways.telnet.login import ask, tell
from gateways.telnet.paint import Style, json_line, paint, paint_text, rows
from world.commands.looking import RoomView, room_view
from world.dispatch.dispatcher import MAX_LINE_CHARS, Dispatcher
from world.reply import Event, Reply
from world.session import Session
from world.state.entity import Entity
from world.view import Line, Result

MIN_SCREEN_ROWS = 20
_KEPT_BYTES = 8192
_OVERLONG = " " * (MAX_LINE_CHARS + 1)  # So that the refusal is a traced reply like any other.


class Player(Session):
    door = "telnet"

    def __init__(self, entity: Entity, connection: Connection, dispatcher: Dispatcher) -> None:
        super().__init__(entity)
        self._connection, self._dispatcher = connection, dispatcher
        self._world = dispatcher.world
        self._style: Style | None = Style()
        """None for JSON."""
        self._gmcp_room = ""
        self._drawn: tuple[Result | None, bytes] = (None, b"")
        """The last result, if it was shown whole, and its bytes."""
        connection.on_change = self.refresh

    @property
    def attended(self) -> bool:
        return not self.json

    async def play(self) -> None:
        connection, dispatcher = self._connection, self._dispatcher
        self._world.attach(self)
        try:
            self.refresh()
            view = room_view(self._world, self.entity)
            self._show([Line(f"Welcome, {self.entity.name}."), *view.lines()])
            try:
                await self._world.mail.deliver(self)
            except Failure as failure:
                tell(connection, failure.message)
            while not self.leaving:
                line = await connection.read_line("" if self.json else "> ")
                if line is not None and not line.strip():
                    continue
                # Input that comes too fast is slowed, not refused, so a paste loses nothing.
                while wait := dispatcher.commands.wait(self.entity.id):
                    await self._world.clock.sleep(wait + 0.001)
                if self.leaving:  # Kicked, with lines typed ahead.
                    return
                self._reply(
                    await dispatcher.run(self, line or _OVERLONG, on_progress=self._working)
                )
        finally:
            self._world.detach(self)

    def deliver(self, event: Event) -> None:
        try:
            data = event.rendered[self._style]
        except KeyError:
            style = self._style
            data = paint_text(event.text, style) if style else json_line(event.wire())
            event.rendered[style] = data
        self._connection.send(data)

    def refresh(self) -> None:
        self._drawn = (None, b"")
        connection, chosen = self._connection, self.entity.preferences
        reader, colour = bool(chosen.get("screenreader")), chosen.get("colour")
        width = chosen.get("width") or (connection.columns and max(connection.columns, 20))
        colour = connection.telnet.speaks_telnet if colour is None else colour
        self._style = (
            None if self.json else Style(0 if reader else width, colour and not reader, reader)
        )
        if connection.wants_gmcp and self._gmcp_room != self.entity.room:
            self._gmcp_room = self.entity.room
            view = room_view(self._world, self.entity)
            area = self._world.layout.spec.name
            info = {"num": view.room, "id": view.room, "name": view.title, "area": area}
            connection.send_gmcp("Room.Info", info | {"exits": view.exits})

    def close(self) -> None:
        super().close()
        self._connection.close()

    async def ask(self, prompt: str, *, secret: bool = False) -> str:
        if self.json:
            return await super().ask(prompt)
        try:
            return await ask(self._connection, prompt, secret=secret)
        except EOFError:
            return await super().ask(prompt)

    def _working(self, message: str) -> None:
        self._show([Line(message, "dim")])

    def _show(self, lines: list[Line]) -> None:
        if self._style:
            self._connection.send(paint(lines, self._style))

    def _reply(self, reply: Reply) -> None:
        self.held = ()
        if self._style is None:
            self._connection.send(json_line(reply.wire()))
            return
        if reply.result is not None and reply.result is self._drawn[0] and not reply.trouble:
            self._connection.send(self._drawn[1])
            return
        lines, height = reply.lines(), self._connection.screen_rows
        if height and not isinstance(reply.result, RoomView):
            height = max(height, MIN_SCREEN_ROWS)
            if len(screen := rows(lines, self._style)) > height:
                self.held = screen[height - 2 :]
                note = Line(f"{len(self.held)} more lines. Next: more", "dim")
                lines = [*screen[: height - 2], note]
        data = paint(lines, self._style)
        keep = not (self.held or reply.trouble) and len(data) <= _KEPT_BYTES
        self._drawn = (reply.result, data) if keep else (None, b"")
        self._connection.send(data)
