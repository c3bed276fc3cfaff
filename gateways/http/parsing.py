"""uvicorn's compiled HTTP parser, with the limits and the care that its pure-Python one has.

uvicorn documents none of this base class, so its version is pinned.
"""

import asyncio
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol, RequestResponseCycle

MAX_HEAD_BYTES = 64 * 1024
MAX_PIPELINED = 256


class _JoinedWrites:
    """Holds a response's head for the body that is sure to follow, which saves a send."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._head, self._first = transport, b"", True
        self.close, self.is_closing = transport.close, transport.is_closing

    def write(self, data: bytes) -> None:
        if self._first and b"\r\ncontent-length:" in data:
            self._head = data
        else:
            self._transport.write(self._head + data)
            self._head = b""
        self._first = False


class Parsing(HttpToolsProtocol):
    def __init__(self, **uvicorn: Any) -> None:
        super().__init__(**uvicorn)
        self._new_parser()
        self._head_bytes = 0
        self.answering: RequestResponseCycle | None = None
        """The request that was last begun on. `cycle` may be a pipelined one behind it."""

    def data_received(self, data: bytes) -> None:
        self._unset_keepalive_if_required()
        self._head_bytes += len(data)
        try:
            while data:
                data = self._parse(data)
        except httptools.HttpParserError:
            self.send_400_response("Invalid HTTP request, or too many pipelined.")
        else:
            if self._head_bytes > MAX_HEAD_BYTES:
                self.send_400_response(f"Headers may have at most {MAX_HEAD_BYTES:,} bytes.")

    def connection_lost(self, exc: Exception | None) -> None:
        self.cycle = self.answering or self.cycle  # The one that must hear of it.
        super().connection_lost(exc)

    def on_headers_complete(self) -> None:
        if len(self.pipeline) >= MAX_PIPELINED:
            raise httptools.HttpParserError
        super().on_headers_complete()
        self.headers = self.headers.copy()  # Trailers are added to this, and are not headers.

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self.answering = cycle
        if cycle.scope["method"] == "POST":
            cycle.transport = _JoinedWrites(self.transport)  # type: ignore[assignment]
        super()._start_asgi_task(cycle, app)

    def _should_upgrade(self) -> bool:
        """Every request for an upgrade is left to `_parse`."""
        return True

    def _parse(self, data: bytes) -> bytes:
        """Returns what must be parsed again."""
        try:
            self.parser.feed_data(data)
        except httptools.HttpParserUpgrade as upgrade:
            if (wanted := self._get_upgrade()) is None:
                raise httptools.HttpParserError from None
            if wanted != b"websocket":
                # The parser skips the body of an offer of HTTP/2, which Java's client makes.
                kept = (b"%s: %s\r\n" % pair for pair in self.headers if pair[0] != b"upgrade")
                head = b"%s %s HTTP/1.1\r\n" % (self.parser.get_method(), self.url)
                self._new_parser()
                return b"".join((head, *kept, b"\r\n", data[upgrade.args[0] :]))
            self.handle_websocket_upgrade()
        return b""

    def _new_parser(self) -> None:
        self.parser = httptools.HttpRequestParser(self)
        # Two of these let a request that is typed into `nc` end its lines with LF alone.
        self.parser.set_dangerous_leniencies(
            lenient_data_after_close=True,
            lenient_optional_cr_before_lf=True,
            lenient_optional_lf_after_cr=True,
        )
