"""A loopback TCP proxy that delays traffic, or drops it without closing anything."""

import asyncio
from contextlib import suppress


class Proxy:
    """Clients connect to `port`. `go_silent` drops whatever the open connections carry."""

    def __init__(self, target, delay=0.0):
        self.target, self.delay = target, delay
        self._flowing = asyncio.Event()
        self._flowing.set()
        self._writers, self._silent, self._tasks = [], set(), set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *error):
        self._server.close()
        self.cut()
        for task in self._tasks:
            task.cancel()

    def go_silent(self):
        self._silent.update(self._writers)

    def stall(self):
        """Hold everything, on new connections too, until `flow`."""
        self._flowing.clear()

    def flow(self):
        self._flowing.set()

    def cut(self):
        """Both ends now learn that their connections are gone."""
        for writer in self._writers:
            writer.transport.abort()

    async def _serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        with suppress(OSError, asyncio.CancelledError):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.target)
            self._writers += [writer, far_writer]
            await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))
        writer.close()

    async def _carry(self, reader, writer):
        data = True
        while data:
            try:
                data = await reader.read(65536)
            except OSError:
                data = b""
            await asyncio.sleep(self.delay)
            await self._flowing.wait()
            if writer in self._silent or writer.is_closing():
                continue
            if data:
                writer.write(data)
            else:
                writer.close()
