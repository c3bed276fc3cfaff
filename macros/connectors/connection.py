"""One connection to an MCP server, through the official SDK. Importing this takes a second."""

import asyncio
import contextvars
import logging
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO, TypeVar

from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import Implementation
from pydantic import ValidationError

from engine.failures import Failure, Rejected, TooLarge, Unreachable, Unreadable
from engine.text import one_line, shorten
from engine.web.mcp_client import McpTransport, tls_context
from macros.connectors.results import SessionLost, Tool
from macros.connectors.target import Target

MAX_MESSAGE_BYTES = 4 * 2**20
MAX_TOOLS = 1000
MAX_PAGES = 200
CLOSE_SECONDS = 8.0
_SUPERVISOR = str(Path(__file__).with_name("supervisor.py"))

T = TypeVar("T")


def prepare() -> None:
    """The slow parts of a first connection, for a thread to do."""
    import_module("anyio._backends._asyncio")
    tls_context()
    # These log whole messages and addresses, keys included. What matters becomes a Failure.
    for name in ("mcp.client", "client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


class Connection:
    """It starts to connect when made. Once not `alive` it stays so: make another."""

    def __init__(self, target: Target, allowed: Collection[str], user_agent: str) -> None:
        self.target, self._allowed, self._user_agent = target, allowed, user_agent
        self.alive = True
        self.tools: dict[str, Tool] = {}
        self._client: Client | None = None
        self._http: McpTransport | None = None
        self._failure: Failure | None = None
        self._chatter = b""
        self._settled, self._closing = asyncio.Event(), asyncio.Event()
        # The SDK must be entered and left in one task, which outlasts the command that began it.
        self.task = asyncio.create_task(self._hold(), context=contextvars.Context())
        self.task.add_done_callback(lambda _: self._settled.set())

    @property
    def connected(self) -> bool:
        return self.alive and self._client is not None

    async def ready(self) -> Client:
        await self._settled.wait()
        if self._client is None:
            raise self._why_closed()
        return self._client

    async def call(self, tool: str, arguments: dict[str, Any]) -> dict[str, Any]:
        result = await self._ask(lambda client: client.call_tool(tool, arguments))
        return result.model_dump(mode="json", by_alias=True, exclude_none=True)

    async def list_again(self) -> None:
        self.tools = await self._ask(self._list)

    def close(self) -> None:
        """Begin to close; `task` ends when that is done."""
        self.alive = False
        if self._closing.is_set():
            return
        self._closing.set()
        if self._client is None:
            self.task.cancel()
        timer = asyncio.get_running_loop().call_later(CLOSE_SECONDS, self.task.cancel)
        self.task.add_done_callback(lambda _: timer.cancel())

    async def _hold(self) -> None:
        try:
            # The older handshake goes first: servers on early SDKs crash on the newer one's probe.
            self._failure = await self._session("legacy")
            if self._client is None and isinstance(self._failure, Rejected):
                self._failure = await self._session("auto")
        finally:
            self.alive = False

    async def _session(self, mode: str) -> Failure | None:
        transport = self._over_stdio() if self.target.spec.command else self._over_http()
        us = Implementation(name="toolrooms", version=version("toolrooms"))
        try:
            async with Client(
                transport, client_info=us, mode=mode, cache=None, validate_tool_results=False
            ) as client:
                self.tools = await self._list(client)
                self._client = client
                self._settled.set()
                await self._closing.wait()
        except Exception as error:
            return self._explain(error)
        return None

    @asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Any]:
        target = self.target
        self._http = McpTransport(self._allowed if target.owner else None, MAX_MESSAGE_BYTES)
        headers = {"user-agent": self._user_agent}
        headers |= {name.lower(): value for name, value in target.headers.items()}
        async with (
            self._http.client(headers) as http,
            streamable_http_client(target.url, http_client=http, max_sse_event_size=None) as pipes,
        ):
            yield pipes

    @asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[Any]:
        supervisor = ["-I", "-S", _SUPERVISOR, str(os.getpid()), str(MAX_MESSAGE_BYTES)]
        server = StdioServerParameters(
            command=sys.executable,
            args=[*supervisor, *self.target.command],
            env=self.target.env,
            cwd=self.target.folder,
        )
        with self._overhearing() as errors:
            async with stdio_client(server, errors) as pipes:
                errors.close()
                yield pipes

    @contextmanager
    def _overhearing(self) -> Iterator[TextIO]:
        """A pipe for the server's stderr, which tells when it has stopped and perhaps why."""
        loop = asyncio.get_running_loop()
        reading, writing = os.pipe()
        os.set_blocking(reading, False)

        def hear() -> None:
            with suppress(BlockingIOError):
                said = os.read(reading, 65536)
                self._chatter = (self._chatter + said)[-16384:]
                if not said and loop.remove_reader(reading) and self.connected:
                    self.alive = False
                    loop.call_later(1, self.close)  # Its last answer may still be on its way.

        loop.add_reader(reading, hear)
        try:
            with open(writing, "w") as errors:
                yield errors
        finally:
            loop.remove_reader(reading)
            hear()
            os.close(reading)

    async def _list(self, client: Client) -> dict[str, Tool]:
        tools: dict[str, Tool] = {}
        cursor, size = None, 0
        for _ in range(MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                tools[tool.name] = kept = Tool(
                    name=tool.name,
                    description=self.target.redact(tool.description or "").strip(),
                    input_schema=self.target.redact(tool.input_schema),
                    read_only=bool(tool.annotations and tool.annotations.read_only_hint),
                )
                size += len(kept.model_dump_json())
            if len(tools) > MAX_TOOLS or size > MAX_MESSAGE_BYTES:
                raise TooLarge(f"its list of tools is over {MAX_TOOLS:,} entries or 4 MiB")
            if not (cursor := page.next_cursor):
                return tools
        raise TooLarge(f"its list of tools goes on for more than {MAX_PAGES} pages")

    async def _ask(self, request: Callable[[Client], Awaitable[T]]) -> T:
        client = await self.ready()
        try:
            return await request(client)
        except SessionNotFoundError:
            self.close()
            raise SessionLost("it forgot our session") from None
        except Exception as error:
            if self.alive and not isinstance(error, ConnectionClosedError):
                if self._http and self._http.status == 400:  # How some servers disown a session.
                    self.close()
                raise self._explain(error) or self._why_closed() from None
        self.close()
        await asyncio.wait([self.task])  # Only then is the cause known.
        raise self._why_closed()

    def _explain(self, error: BaseException) -> Failure | None:
        """None if the error says no more than that the connection is gone."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, Failure):
            return error
        if self._http and self._http.fault:
            return self._http.fault
        if isinstance(error, ConnectionClosedError):
            return None
        if isinstance(error, ValidationError):
            return Unreadable("its answer does not follow the protocol")
        cause = self._quoted(str(error)) or type(error).__name__
        if isinstance(error, MCPError):
            return Rejected(f"it answered: {cause}")
        return Unreachable(f"the connection failed ({cause})")

    def _why_closed(self) -> Failure:
        if failure := self._failure or (self._http and self._http.fault):
            return failure
        lines = self._chatter.decode(errors="replace").splitlines()
        said = next((line for line in reversed(lines) if any(map(str.isalpha, line))), "")
        stopped = "it closed the connection" if self._http else "it stopped"
        return Unreachable(f"{stopped} ({self._quoted(said)})" if said else stopped)

    def _quoted(self, text: str) -> str:
        return shorten(one_line(self.target.redact(text[:20_000])), 300)
