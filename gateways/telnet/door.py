"""The telnet listener: who may connect, and one write per connection in each pass of the loop."""

import asyncio
import socket
import ssl

from toolrooms.engine.failures import RateLimited
from toolrooms.engine.observability.logs import log
from toolrooms.engine.tasks import end_all
from toolrooms.gateways.door import ConnectionLimit
from toolrooms.gateways.telnet.connection import TelnetConnection
from toolrooms.gateways.telnet.login import log_in, tell
from toolrooms.gateways.telnet.player import Player
from toolrooms.world.dispatch.dispatcher import Dispatcher


class TelnetDoor:
    def __init__(
        self, dispatcher: Dispatcher, listener: socket.socket, tls: ssl.SSLContext | None
    ) -> None:
        self._listener, self._tls = listener, tls
        self._dispatcher, self._world = dispatcher, dispatcher.world
        self._settings = self._world.settings
        self._limit = ConnectionLimit(self._settings)
        self._unflushed: list[TelnetConnection] = []
        self.connections: dict[TelnetConnection, asyncio.Task[None]] = {}
        self.unread_limit = self._settings.unread_bytes
        self.scratch = memoryview(bytearray(16384))
        """Every connection reads into this, in place of a fresh 256 KB for each read."""

    async def open(self) -> None:
        self.loop = asyncio.get_running_loop()
        self._server = await self.loop.create_server(
            lambda: TelnetConnection(self),
            sock=self._listener,
            backlog=1024,
            ssl=self._tls,
            ssl_handshake_timeout=self._settings.login_seconds if self._tls else None,
        )

    async def close(self) -> None:
        self._server.close()
        await end_all(self.connections.values())

    def admit(self, connection: TelnetConnection) -> None:
        task = self.connections[connection] = asyncio.create_task(self._serve(connection))
        task.add_done_callback(lambda _: self._release(connection))

    def flush_soon(self, connection: TelnetConnection) -> None:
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

    async def _serve(self, connection: TelnetConnection) -> None:
        try:
            with self._limit.place(connection.address):
                async with asyncio.timeout(self._settings.login_seconds):
                    entity, new = await log_in(connection, self._world)
                await Player(entity, connection, self._dispatcher).play(new=new)
        except RateLimited as failure:
            tell(connection, failure.message)
        except TimeoutError:
            tell(connection, f"No login within {self._settings.login_seconds:g} s. Goodbye.")
        except EOFError:
            pass
        except Exception:
            log.exception("connection failed", address=connection.address)

    def _release(self, connection: TelnetConnection) -> None:
        connection.close()
        connection.lost.add_done_callback(lambda _: connection.break_cycles())
        del self.connections[connection]
