"""One connection to an MCP server, through the official SDK. Importing this takes a second."""

import asyncio
import contextvars
import logging
import os
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, TextIO, TypeVar

import anyio
from mcp import Client, StdioServerParameters
from mcp.client.oauth import OAuthError
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from mcp_types import ElicitRequestParams, ElicitResult, Implementation
from pydantic import ValidationError

from toolrooms.connectors.mcp.answers import SessionLost
from toolrooms.connectors.mcp.listings import MAX_ENTRIES, TOOLS
from toolrooms.connectors.mcp.oauth import login_failure
from toolrooms.connectors.mcp.pending import Pending, PendingCalls
from toolrooms.connectors.results import MAX_MESSAGE_BYTES, Tool
from toolrooms.connectors.secrets import Secrets
from toolrooms.connectors.target import Target
from toolrooms.engine.failures import (
    BadKey,
    Failure,
    NotFound,
    Rejected,
    TimedOut,
    TooLarge,
    Unreachable,
    Unreadable,
)
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.web.mcp_client import McpTransport, tls_context
from toolrooms.engine.workers import Workers
from toolrooms.world.dispatch import schema_errors

CLOSE_SECONDS = 8.0
PROBE_SECONDS = 3.0
RESOURCE_NOT_FOUND = -32002
_SUPERVISOR = str(Path(__file__).with_name("supervisor.py"))

T = TypeVar("T")
ClientCall = Callable[[Client, Any], Awaitable[T]]
"""It is given the client, and the callback for progress."""


def prepare() -> None:
    """The slow parts of a first connection, for a thread to do."""
    anyio.run(anyio.sleep, 0)  # Its backend would otherwise be imported on the loop.
    tls_context()
    # These log whole messages and addresses, keys included. What matters becomes a Failure.
    for name in ("mcp.client", "client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)


class McpConnection:
    """It starts to connect when made. Once not `alive` it stays so: make another."""

    def __init__(
        self,
        target: Target,
        transport: Callable[[], McpTransport],
        headers: dict[str, str],
        auth: Any,
        secrets: Callable[[], Secrets],
        workers: Workers,
    ) -> None:
        self.target, self._secrets, self._workers = target, secrets, workers
        self._transport, self._headers, self._auth = transport, headers, auth
        self.alive = True
        self.tools: dict[str, Tool] = {}
        self.probe: asyncio.Task[None] | None = None
        """After a timeout: finding out whether the server still answers."""
        self._heard = 0
        self._calls = PendingCalls()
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

    async def ask(self, request: ClientCall[T], pending: Pending) -> T:
        """A timeout cancels this request alone. The server is stopped only if it then is mute."""

        async def progress(done: float, total: float | None, message: str | None) -> None:
            self._heard += 1
            pending.progressed(done, total, self._secrets().redact(message or ""))

        try:
            async with self._calls.holding(pending):
                return await self._ask(lambda client: request(client, progress))
        except TimedOut:
            if self.alive and (self.probe is None or self.probe.done()):
                probing = self._probe(max(pending.seconds, PROBE_SECONDS))
                self.probe = asyncio.create_task(probing, context=contextvars.Context())
            raise

    async def list_again(self, pending: Pending) -> None:
        self.tools = await self.ask(lambda client, _: self._list(client), pending)

    async def _probe(self, seconds: float) -> None:
        heard = self._heard
        with suppress(Failure, TimeoutError):
            async with asyncio.timeout(seconds):
                await self._ask(lambda client: client.list_tools())
        if self._heard == heard:
            self.close()

    async def _elicit(self, context: object, params: ElicitRequestParams) -> ElicitResult:
        self._heard += 1
        question = params.model_dump(mode="json", by_alias=True, exclude_none=True)
        answer = await self._calls.elicit(self._secrets().redact(question))
        return ElicitResult.model_validate(answer)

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
        spec = self.target.spec
        over = self._over_stdio if spec.command else self._over_http
        try:
            if spec.transport == "sse":
                self._failure = await self._session(self._over_sse(), "legacy")
                return
            # The older handshake goes first: servers on early SDKs crash on the newer one's probe.
            self._failure = await self._session(over(), "legacy")
            if self._client is None and isinstance(self._failure, Rejected):
                self._failure = await self._session(over(), "auto")
            if self._client is None and self._http and self._http.status in (400, 404, 405):
                failure = await self._session(self._over_sse(), "legacy")
                if self._client or isinstance(failure, BadKey):
                    self._failure = failure
        finally:
            self.alive = False

    async def _session(self, transport: Any, mode: str) -> Failure | None:
        try:
            async with Client(
                transport,
                client_info=Implementation(name="toolrooms", version=version("toolrooms")),
                mode=mode,
                cache=None,
                validate_tool_results=False,
                elicitation_callback=self._elicit,
            ) as client:
                # A server may have only resources or prompts.
                offers = client.server_capabilities
                if offers.tools or not (offers.resources or offers.prompts):
                    self.tools = await self._list(client)
                self._client = client
                self._settled.set()
                await self._closing.wait()
        except Exception as error:
            return self._explain(error)
        return None

    def _http_client(self, **_: object) -> Any:
        assert self._http
        own = {name.lower(): value for name, value in self.target.headers.items()}
        return self._http.client(self._headers | own, self._auth)

    @asynccontextmanager
    async def _over_http(self) -> AsyncIterator[Any]:
        self._http, url = self._transport(), self.target.url
        async with (
            self._http_client() as http,
            streamable_http_client(url, http_client=http, max_sse_event_size=None) as pipes,
        ):
            yield pipes

    @asynccontextmanager
    async def _over_sse(self) -> AsyncIterator[Any]:
        self._http = self._transport()
        self._http.on_stream_end = self._lost
        factory: Any = self._http_client
        async with sse_client(
            self.target.url, httpx_client_factory=factory, max_sse_event_size=None
        ) as pipes:
            yield pipes

    def _lost(self) -> None:
        if self.connected:
            self.alive = False
            # Its last answer may still be on its way.
            asyncio.get_running_loop().call_later(1, self.close)

    @asynccontextmanager
    async def _over_stdio(self) -> AsyncIterator[Any]:
        supervisor = ["-I", "-S", _SUPERVISOR, str(os.getpid()), str(MAX_MESSAGE_BYTES)]
        server = StdioServerParameters(
            command=sys.executable,
            args=[*supervisor, *self.target.command],
            env=self.target.env,
            cwd=self.target.cwd,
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
                if not said and loop.remove_reader(reading):
                    self._lost()

        loop.add_reader(reading, hear)
        try:
            with open(writing, "w") as errors:
                yield errors
        finally:
            loop.remove_reader(reading)
            hear()
            os.close(reading)

    async def _list(self, client: Client) -> dict[str, Tool]:
        tools = await TOOLS.of(client, self._secrets(), self._workers)
        if len(tools) > MAX_ENTRIES:
            raise TooLarge(f"its list of tools is over {MAX_ENTRIES:,} entries")
        for tool in tools:
            if tool.name in self.target.spec.read_only:
                tool.read_only, tool.destructive = True, None
        return {tool.name: tool for tool in tools if self.target.spec.allows(tool.name)}

    async def _ask(self, request: Callable[[Client], Awaitable[T]]) -> T:
        client = await self.ready()
        try:
            answer = await request(client)
        except SessionNotFoundError:
            self.close()
            raise SessionLost("it forgot our session") from None
        except Exception as error:
            if self.alive and not isinstance(error, ConnectionClosedError):
                self._heard += 1
                if self._http and self._http.status == 400:  # How some servers disown a session.
                    self.close()
                raise self._explain(error) or self._why_closed() from None
        else:
            self._heard += 1
            return answer
        self.close()
        await asyncio.wait([self.task])  # Only then is the cause known.
        raise self._why_closed()

    def _explain(self, error: BaseException) -> Failure | None:
        """None if the error says no more than that the connection is gone."""
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, Failure):
            return error
        if isinstance(error, OAuthError):
            return login_failure(error, self._quoted)
        if self._http and self._http.fault:
            return self._http.fault
        if isinstance(error, ConnectionClosedError):
            return None
        if isinstance(error, ValidationError):
            return Unreadable("its answer does not follow the protocol")
        cause = self._quoted(schema_errors.of_server(str(error))) or type(error).__name__
        if isinstance(error, MCPError):
            if error.code == RESOURCE_NOT_FOUND:
                return NotFound(f"It answered: {cause}")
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
        return shorten(one_line(self._secrets().redact(text[:20_000])), 300)
