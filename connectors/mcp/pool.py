"""The connections to MCP servers. Each is started when first used, and again after it fails."""

import asyncio
from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from toolrooms.connectors.mcp.login_store import Login
from toolrooms.connectors.mcp.packing import LARGE_BYTES, packed, packed_event
from toolrooms.connectors.results import MAX_MESSAGE_BYTES
from toolrooms.connectors.secrets import Secrets
from toolrooms.connectors.target import Target
from toolrooms.engine.failures import TimedOut, Unreachable
from toolrooms.world.world import World

if TYPE_CHECKING:
    from toolrooms.connectors.mcp.connection import McpConnection
    from toolrooms.engine.web.mcp_client import McpTransport


class McpPool:
    def __init__(self, world: World) -> None:
        self._world = world
        self._named: dict[str, McpConnection] = {}
        self._open: set[McpConnection] = set()
        self._loaded = self._stopping = False

    def get(self, name: str) -> "McpConnection | None":
        """Its connection, if that is ready."""
        connection = self._named.get(name)
        return connection if connection and connection.connected else None

    def seconds(self, target: Target) -> float:
        return target.spec.timeout or self._world.settings.upstream_seconds

    def login(self, name: str) -> Login:
        return Login(self._world.store, self._world.clock, name)

    @property
    def headers(self) -> dict[str, str]:
        return {"user-agent": self._world.tools.http.user_agent}

    async def load_sdk(self) -> None:
        if not self._loaded:
            await asyncio.to_thread(
                lambda: import_module("toolrooms.connectors.mcp.connection").prepare()
            )
            self._loaded = True

    def transport(self, target: Target) -> "McpTransport":
        from toolrooms.engine.web.mcp_client import McpTransport

        allowed = self._world.settings.fetch_allow if target.owner else None
        return McpTransport(allowed, MAX_MESSAGE_BYTES, self._packed)

    async def settled(self, name: str) -> None:
        """Wait for the SDK, and to learn whether a server that timed out still answers."""
        await self.load_sdk()
        if (connection := self._named.get(name)) and connection.probe:
            await asyncio.wait([connection.probe])

    async def connect(
        self, name: str, target: Target, secrets: Callable[[], Secrets]
    ) -> "McpConnection":
        """Await `settled` first."""
        from toolrooms.connectors.mcp.connection import McpConnection
        from toolrooms.connectors.mcp.oauth import user_auth

        if self._stopping:
            raise Unreachable("Toolrooms is stopping")
        connection = self._named.get(name)
        if connection is None or not connection.alive:
            login, transport = self.login(name), partial(self.transport, target)
            logged_in = target.spec.url and login.tokens()
            auth = user_auth(target, login, transport, self.headers) if logged_in else None
            workers = self._world.tools.workers
            made = connection = McpConnection(
                target, transport, self.headers, auth, secrets, workers
            )
            self._named[name] = made
            self._open.add(made)
            made.task.add_done_callback(lambda _: self._open.discard(made))
        seconds = max(self.seconds(target), self._world.settings.connector_start_seconds)
        try:
            async with asyncio.timeout(seconds):
                await connection.ready()
        except TimeoutError:
            connection.close()
            raise TimedOut(f"it did not start within {seconds:g} s") from None
        return connection

    def drop(self, name: str) -> None:
        if connection := self._named.pop(name, None):
            connection.close()

    async def close(self) -> None:
        self._stopping = True
        tasks = [task for one in self._open for task in (one.task, one.probe) if task]
        for connection in self._open:
            connection.close()
        if tasks:
            await asyncio.wait(tasks)

    async def _packed(self, message: bytes, is_event: bool) -> bytes:
        if len(message) <= LARGE_BYTES:
            return message
        return await self._world.tools.workers.run(packed_event if is_event else packed, message)
