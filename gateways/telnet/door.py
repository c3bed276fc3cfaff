"""The telnet listener: who may connect, and one write per connection in each turn of the loop."""

import asyncio
import socket
import ssl
from collections import Counter

from engine.observability.logs import log
from gateways.telnet.connection import Connection
from gateways.telnet.login import log_in, tell
from gateways.telnet.player import Player
from world.dispatch.dispatcher import Dispatcher


class TelnetDoor:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._world = dispatcher, dispatcher.world
        self._settings = self._world.settings
        self.loop = asyncio.get_running_loop()
        self._addresses: Counter[str] = Counter()
        self._unflushed: list[Connection] = []
        self.connections: dict[Connection, asyncio.Task[None]] = {}
        self.unread_limit = self._settings.unread_bytes
        self.scratch = memoryview(bytearray(16384))
        """Every connection reads into this, in place of a fresh 256 KB for each read."""

    async def open(self, listener: socket.socket, tls: ssl.SSLContext | None) -> None:
        self._server = await self.loop.create_server(
            lambda: Connection(self),
            sock=listener,
            backlog=1024,
            ssl=tls,
            ssl_handshake_timeout=self._settings.login_seconds if tls else None,
        )

    async def close(self) -> None:
        self._server.close()
        for task in self.connections.values():
            task.cancel()
        await asyncio.gather(*self.connections.values(), return_exceptions=True)

    def admit(self, connection: Connection) -> None:
        limit = self._settings.connections_per_address
        if self._settings.rate_limits and self._addresses[connection.address] >= limit:
            log.warning("too many connections", address=connection.address)
            tell(connection, f"Too many connections from your address: the limit is {limit}.")
            connection.close()
            return
        self._addresses[connection.address] += 1
        task = self.connections[connection] = asyncio.create_task(self._serve(connection))
        task.add_done_callback(lambda _: self._release(connection))

    def flush_soon(self, connection: Connection) -> None:
        if not self._unflushed:
            self.loop.call_soon(self._flush)
        self._unflushed.append(connection)

    def status(self) -> dict[str, str | list[str]]:
        """What MSSP tells a crawler."""
        return {
            "NAME": self._world.layout.spec.name,
            "PLAYERS": str(len(self._world.online)),
            "UPTIME": str(int(self._world.started.timestamp())),
            "CODEBASE": "Toolrooms",
            "ROOMS": str(len(self._world.layout.rooms)),
            "UTF-8": "1",
            "GMCP": "1",
        }

    def _flush(self) -> None:
        waiting, self._unflushed = self._unflushed, []
        for connection in waiting:
            connection.flush()

    async def _serve(self, connection: Connection) -> None:
        try:
            async with asyncio.timeout(self._settings.login_seconds):
                entity = await log_in(connection, self._world)
            await Player(entity, connection, self._dispatcher).play()
        except TimeoutError:
            tell(connection, f"No login within {self._settings.login_seconds:g} s. Goodbye.")
        except EOFError:
            pass
        except Exception:
            log.exception("connection failed", address=connection.address)

    def _release(self, connection: Connection) -> None:
        connection.close()
        del self.connections[connection]
        self._addresses[connection.address] -= 1
        if not self._addresses[connection.address]:
            del self._addresses[connection.address]
