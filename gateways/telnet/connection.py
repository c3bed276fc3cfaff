"""One telnet connection: lines in, batched bytes out, and limits."""

import asyncio
import re
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, cast

from telnetlib3.mud import gmcp_encode, mssp_encode
from telnetlib3.server_base import BaseServer
from telnetlib3.telopt import CMD_EOR, DO, ECHO, EOR, GA, GMCP, IAC, MSSP, SB, SE, TM, WILL, WONT

from toolrooms.engine.observability.logs import log
from toolrooms.gateways.backlog import Backlog
from toolrooms.gateways.interactive import MAX_WAITING_LINES, Input
from toolrooms.gateways.telnet.editor import TOO_LONG, LineEditor
from toolrooms.gateways.telnet.negotiation import Negotiator
from toolrooms.world.state.mail import MAX_WAITING, Letter

if TYPE_CHECKING:
    from toolrooms.gateways.telnet.door import TelnetDoor

MAX_NEGOTIATION_BYTES = 32_768  # Between one line and the next.
CLOSE_SECONDS = 5.0
_ERASE_LINE = b"\x15"
# What a web page can make a browser send: an HTTP request, or the start of a TLS handshake.
_BROWSER = re.compile(r"[A-Z-]+ \S+ HTTP/\d|\x16\x03")
_CTRL_C = re.compile(rb"(?:^|[\r\n\0])\x03[\r\n\0]*\Z")  # Within a line it is only bad text.


class _Lines(Input):
    """Stands in for telnetlib3's reader, whose `readline` has no limit."""

    def __init__(self) -> None:
        super().__init__()
        self.editor = LineEditor()

    def feed_data(self, data: bytes) -> None:
        self.lines.extend(self.editor.feed(data))

    def feed_eof(self) -> None:
        self.ended = True

    def set_exception(self, error: Exception) -> None:
        self.ended = True

    def set_transport(self, transport: asyncio.BaseTransport) -> None:
        """The connection pauses reading itself."""

    def exception(self) -> None:
        """A lost connection is an end of input like any other."""


class TelnetConnection(BaseServer, asyncio.BufferedProtocol):
    def __init__(self, door: "TelnetDoor") -> None:
        super().__init__(
            encoding=False,
            line_mode=True,
            connect_maxwait=0,
            reader_factory=_Lines,
            writer_factory=Negotiator,
        )
        self._door = door
        self._out: list[bytes] = []
        self.add_lines: Callable[[bytes], None] | None = None
        """Set from a `send` until the next write: it adds to that write at the least cost."""
        self._unconfirmed: deque[Letter] = deque()
        self._first_line = True
        self._prompt = b""
        """The prompt that awaits an answer, if any."""
        self._prompt_showing = False
        self.columns = self.screen_rows = 0
        self.on_change: Callable[[], None] = lambda: None
        """Called when the client's size or abilities change."""
        self.lost: asyncio.Future[None] = door.loop.create_future()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, transport)
        self.telnet = cast(Negotiator, self.writer)
        self.input = cast(_Lines, self.reader)
        self.backlog = Backlog(self._door.unread_limit, self._unsent, self.drop)
        self.address = str((transport.get_extra_info("peername") or ["unknown"])[0])
        self.telnet.offer()
        self._door.admit(self)

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._door.scratch

    def buffer_updated(self, nbytes: int) -> None:
        queue = self.input.lines
        waiting = len(queue)
        data = self._door.scratch[:nbytes].tobytes()
        if 255 in data or self.telnet.is_oob:
            self.data_received(data)
        elif 3 in data and (pressed := _CTRL_C.search(data)):
            queue.extend(self.input.editor.feed(data[: pressed.start() + 1] + _ERASE_LINE))
            self.input.on_interrupt()
        else:  # No telnet command begins or goes on here.
            queue.extend(self.input.editor.feed(data))
        if len(queue) <= waiting:
            if self.telnet.negotiated > MAX_NEGOTIATION_BYTES:
                self.drop("too much negotiation")
            if queue:
                self.input.changed()
            return
        if self._unconfirmed:  # A line shows that the network is up.
            self.confirm(len(self._unconfirmed))
        self.telnet.negotiated = 0
        if self._first_line:
            self._first_line = False
            if queue[0] is None:  # A web request could hide behind a very long address.
                self.send(f"{TOO_LONG}\r\n".encode())
                self.flush()
                self.drop("its first line was over the limit")
            elif _BROWSER.match(queue[0]):
                self.drop("it opened with a web request")
        if len(queue) > MAX_WAITING_LINES and not self.transport.is_closing():
            self.transport.pause_reading()
        self.input.changed()

    def eof_received(self) -> bool:  # type: ignore[override]
        """Stay open for writing, so that `printf ... | nc` gets its replies."""
        self.input.lines.extend(self.input.editor.finish())
        self.input.ended = True
        self.input.changed()
        return self.transport.get_extra_info("ssl_object") is None

    def connection_lost(self, exc: Exception | None) -> None:
        super().connection_lost(exc)
        self.input.lines.clear()
        self.input.changed()
        if not self.lost.done():  # telnetlib3 calls this too.
            self.lost.set_result(None)

    def break_cycles(self) -> None:
        """Call it once it is lost and unused. It is then freed with no garbage collection."""
        self.telnet.break_cycles()
        self.backlog.close()
        self.on_change = lambda: None
        self._unconfirmed.clear()

    async def read_line(self, prompt: str = "", *, secret: bool = False) -> str | None:
        """The next line, or None for one over the limit. Raises EOFError at the end."""
        if self._prompt_showing:
            self.send(b"")
        if secret:
            self._hide(True)
        self.prompt(prompt)
        try:
            typed_ahead = bool(self.input.lines)
            if typed_ahead:
                await asyncio.sleep(0)  # Shows the prompt, and lets other tasks run.
            while not self.input.lines:
                if self.input.ended:
                    raise EOFError
                self.transport.resume_reading()
                await self.input.change()
            if self.telnet.speaks_telnet and not (secret or typed_ahead):
                self._prompt_showing = False  # The client echoed the person's Enter.
            return self.input.lines.popleft()
        finally:
            self._prompt = b""
            if secret:
                self._hide(False)

    def send(self, data: bytes) -> None:
        """Whole lines. They never land on the prompt's line, and the prompt follows them."""
        if not self._out:
            self._door.flush_soon(self)
        if self._prompt_showing:
            self._prompt_showing = False
            self._out.append(b"\r\n")
        self._out.append(data)
        self.add_lines = self._out.append

    def send_letter(self, data: bytes, letter: Letter) -> None:
        """A telnet client is asked for a timing mark. A bare socket may never say a word."""
        bare = not self.telnet.speaks_telnet
        if len(self._unconfirmed) >= MAX_WAITING:
            if self.backlog.full or not bare:  # The client is not reading.
                return
            self._unconfirmed.popleft()
        self.send(data)
        self._unconfirmed.append(letter)
        if bare:
            letter.sent()
        else:
            self._queue(IAC + DO + TM)

    def confirm(self, count: int) -> None:
        for _ in range(min(count, len(self._unconfirmed))):
            self.telnet.negotiated = 0
            self._unconfirmed.popleft().received()

    def prompt(self, prompt: str) -> None:
        """Show it now, and again after any output, until a line is read."""
        mark = CMD_EOR if self.telnet.local_option.get(EOR) else GA
        self._prompt = prompt.encode() + IAC + mark if prompt else b""
        if not self._out:
            self._queue(b"")

    def send_gmcp(self, package: str, data: Any) -> None:
        self._queue(IAC + SB + GMCP + gmcp_encode(package, data) + IAC + SE)

    @property
    def wants_gmcp(self) -> bool:
        return self.telnet.local_option.enabled(GMCP)

    def agreed(self, option: bytes) -> None:
        if option == MSSP:
            self._queue(IAC + SB + MSSP + mssp_encode(self._door.status()) + IAC + SE)
        asyncio.get_running_loop().call_soon(self.on_change)

    def flush(self) -> None:
        if self._prompt and not self._prompt_showing:
            self._prompt_showing = True
            self._out.append(self._prompt)
        data = b"".join(self._out)
        self._out.clear()
        self.add_lines = None
        if data and not self.transport.is_closing():
            self.transport.write(data)  # UTF-8 never holds an IAC byte, so none is escaped.
            if self.transport.get_write_buffer_size():
                self.backlog.wrote(len(data))

    def close(self) -> None:
        self._prompt = b""
        self.flush()
        if not self.transport.is_closing():
            self.transport.close()  # It waits for unread output, so do not wait for ever.
            asyncio.get_running_loop().call_later(CLOSE_SECONDS, self.transport.abort)

    def drop(self, reason: str) -> None:
        log.warning("connection dropped", address=self.address, reason=reason)
        self.input.lines.clear()
        self.input.ended = True
        self.transport.abort()

    def _unsent(self) -> int:
        return 0 if self.transport.is_closing() else self.transport.get_write_buffer_size()

    def _queue(self, data: bytes) -> None:
        if not self._out:
            self._door.flush_soon(self)
        self._out.append(data)

    def _hide(self, hidden: bool) -> None:
        """We offer to echo and then do not, which is how telnet hides a password."""
        self.telnet.hiding = hidden
        self._queue(IAC + (WILL if hidden else WONT) + ECHO)

    def resized(self, rows: int, columns: int) -> None:
        self.screen_rows, self.columns = rows, columns
        self.on_change()
