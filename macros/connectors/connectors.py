"""The world's MCP servers by name. Each is started when first used, and again after it fails."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opentelemetry.trace import SpanKind

from engine.bounds import show
from engine.failures import (
    Failure,
    NotFound,
    TimedOut,
    TimeLocked,
    Unconfigured,
    Unreachable,
    Usage,
)
from engine.observability.logs import log
from engine.observability.readiness import Check
from engine.scope import current
from engine.storage.store import StoreError, Transaction
from engine.text import shorten, suggestion
from macros.connectors.results import Answer, SessionLost, Tool, ToolFailed, read_answer
from macros.connectors.target import Target
from world.dispatch import schema_arguments
from world.dispatch.placeholders import Given
from world.spec import ConnectorSpec
from world.world import World

if TYPE_CHECKING:
    from macros.connectors.connection import Connection

START_SECONDS = 30.0
"""The least time that a server has to start, however short its `timeout` for a call."""


class Connectors:
    def __init__(self, world: World, on_tools: Callable[[str], Awaitable[None]]) -> None:
        """`on_tools` hears the name of a connector whose list of tools has changed."""
        self._world, self._on_tools = world, on_tools
        self._added = {
            key[1]: Target(ConnectorSpec(**record["spec"]), record["owner"], Path.cwd())
            for key, record in world.store.items(("connector",))
        }
        self._listed: dict[str, tuple[str, dict[str, Tool]]] = {
            key[1]: (mark, {tool.name: tool for tool in map(Tool.model_validate_json, tools)})
            for key, (mark, tools) in world.store.items(("connector-tools",))
        }
        self._connections: dict[str, Connection] = {}
        self._open: set[Connection] = set()
        self._loaded = self._stopping = False
        self.targets: dict[str, Target] = {}
        self.failures: dict[str, Failure] = {}
        """Why each one's last request got no answer."""
        self.editing = asyncio.Lock()
        self.refresh()

    def refresh(self) -> None:
        """Follow the world file, whose names win. A connector that changed is closed."""
        layout, old = self._world.layout, self.targets
        filed = {n: Target(spec, None, layout.folder) for n, spec in layout.spec.connectors.items()}
        self.targets = self._added | filed
        for name in old:
            if old[name] != self.targets.get(name):
                self.failures.pop(name, None)
                if connection := self._connections.pop(name, None):
                    connection.close()

    def target(self, name: str) -> Target:
        if found := self.targets.get(name):
            return found
        advice = suggestion(name, self.targets) or " Type connect list."
        raise NotFound(f"There is no connector {shorten(name, 40)}.{advice}")

    async def save(self, name: str, spec: ConnectorSpec, owner: str) -> None:
        await self._world.store.put(
            ("connector", name), {"spec": spec.model_dump(), "owner": owner}
        )
        self._added[name] = Target(spec, owner, Path.cwd())
        self.refresh()

    async def remove(self, name: str) -> None:
        def forget(txn: Transaction) -> None:
            txn.delete(("connector", name))
            txn.delete(("connector-tools", name))

        await self._world.store.write(forget)
        del self._added[name]
        self._listed.pop(name, None)
        self.refresh()

    def connected(self, name: str) -> bool:
        return name in self._connections and self._connections[name].connected

    def last_listed(self, name: str) -> dict[str, Tool] | None:
        """Its tools when it was last asked, in this run or an earlier one."""
        return self._listed[name][1] if name in self._listed else None

    def unlisted(self, name: str) -> bool:
        """Whether it has not said what its tools are since it was added or changed."""
        mark, _ = self._listed.get(name, ("", None))
        return name in self.targets and self.targets[name].fingerprint != mark

    async def tools(self, name: str) -> dict[str, Tool]:
        """Ask the server for its tools."""
        self.admit(name)
        async with self._asking(name, "tools/list"):
            return (await self._connect(name, afresh=True)).tools

    async def call(self, name: str, tool: str, given: Mapping[str, Any] | Given) -> Answer:
        """Call a tool under the present scope's rate limit and time bound, or raise a Failure."""
        target, scope = self.admit(name), current()
        if not self.connected(name):
            scope.charge()  # Starting a server is work too.
        async with self._asking(name, f"tools/call {shorten(tool, 64)}"):
            connection = await self._connect(name, needing=tool)
            if tool not in connection.tools:
                advice = suggestion(tool, connection.tools) or f" Type connect tools {name}."
                raise NotFound(f"{name} has no tool {shorten(tool, 64)}.{advice}")
            values = await self.arguments(connection.tools[tool], given)
            scope.charge()
            scope.tally.misses += 1
            try:
                result = await self._send(name, tool, values)
            except SessionLost:
                result = await self._send(name, tool, values)
            answer = read_answer(name, tool, target.redact(result))
            if result.get("isError"):
                raise ToolFailed(
                    f"{tool} failed: {shorten(answer.text, 2000) or 'no reason given'}"
                )
        return answer

    def admit(self, name: str) -> Target:
        target = self.target(name)
        if bound := current().bound:
            raise TimeLocked(f"{name} answers as of today, so it is closed as of {show(bound)}.")
        return target

    def checks(self) -> Iterator[Check]:
        for name in self.targets:
            if failure := self.failures.get(name):
                off = isinstance(failure, Unconfigured)
                yield Check(
                    name=f"connector {name}",
                    state="off" if off else "degraded",
                    detail=failure.message,
                    fix=f"Mend that, then try: connect tools {name}",
                )
            else:
                detail = "connected" if self.connected(name) else "starts when first used"
                yield Check(name=f"connector {name}", state="ok", detail=detail)

    async def close(self) -> None:
        self._stopping = True
        for connection in self._open:
            connection.close()
        if self._open:
            await asyncio.wait([connection.task for connection in self._open])

    async def arguments(self, tool: Tool, given: Mapping[str, Any] | Given) -> dict[str, Any]:
        """Read and checked against the tool's schema."""
        schema = tool.input_schema
        # A regular expression holds the interpreter, so only another process can run it safely.
        risky = '"pattern' in json.dumps(schema)
        run = self._world.tools.workers.run if risky else asyncio.to_thread
        try:
            values = schema_arguments.read(given, schema) if isinstance(given, Given) else given
            return await run(schema_arguments.checked, values, schema)
        except Usage as wrong:
            raise schema_arguments.misuse(wrong, tool.name, schema) from None

    async def _send(self, name: str, tool: str, values: dict[str, Any]) -> dict[str, Any]:
        connection = await self._connect(name)
        async with self._deadline(connection):
            return await connection.call(tool, values)

    async def _connect(self, name: str, *, afresh: bool = False, needing: str = "") -> "Connection":
        """A link that is ready. An old one lists its tools again if they may be out of date."""
        if not self._loaded:
            await asyncio.to_thread(lambda: import_module("macros.connectors.connection").prepare())
            self._loaded = True
        from macros.connectors.connection import Connection

        if self._stopping:
            raise Unreachable("Toolrooms is stopping")
        connection = self._connections.get(name)
        if (
            connection
            and connection.connected
            and (afresh or (needing and needing not in connection.tools))
        ):
            with suppress(SessionLost):
                async with self._deadline(connection):
                    await connection.list_again()
            connection = self._connections.get(name)
        if connection is None or not connection.alive:
            allowed, agent = self._world.settings.fetch_allow, self._world.tools.http.user_agent
            made = connection = self._connections[name] = Connection(
                self.target(name), allowed, agent
            )
            self._open.add(made)
            made.task.add_done_callback(lambda _: self._open.discard(made))
        async with self._deadline(connection, START_SECONDS):
            await connection.ready()
        await self._remember(name, connection)
        return connection

    async def _remember(self, name: str, connection: "Connection") -> None:
        listing = (connection.target.fingerprint, connection.tools)
        if self._listed.get(name) != listing and self._connections.get(name) is connection:
            self._listed[name] = listing
            await self._on_tools(name)
            record = (listing[0], [tool.model_dump_json() for tool in connection.tools.values()])
            with suppress(StoreError):  # It only saves starting the server at the next start-up.
                await self._world.store.put(("connector-tools", name), record)

    @asynccontextmanager
    async def _deadline(self, connection: "Connection", least: float = 0) -> AsyncIterator[None]:
        seconds = max(
            connection.target.spec.timeout or self._world.settings.upstream_seconds, least
        )
        try:
            async with asyncio.timeout(seconds):
                yield
        except TimeoutError:
            connection.close()
            raise TimedOut(f"no answer within {seconds:g} s; it is restarted on next use") from None

    @asynccontextmanager
    async def _asking(self, name: str, what: str) -> AsyncIterator[None]:
        """A span, and a failure that names the connector."""
        telemetry = self._world.tools.telemetry
        try:
            with telemetry.span(f"{name} {what}", {"toolrooms.source": name}, SpanKind.CLIENT):
                yield
        except Failure as failure:
            if failure.code in ("usage", "not_found", "rate_limited"):
                raise
            current().note(failure.trouble(name))
            if not isinstance(failure, ToolFailed):
                self.failures[name] = failure
                log.warning("connector failed", connector=name, kind=failure.kind)
            raise type(failure)(f"{name}: {failure.message}") from None
        self.failures.pop(name, None)
