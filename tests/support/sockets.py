"""The page's socket, driven without a browser."""

import asyncio
import json

from websockets.asyncio.client import connect

from tests.support.clients import PASSWORD, Message


class Socket:
    """`await socket("look")` gives the reply. Other frames gather in `socket.frames`."""

    @classmethod
    async def open(cls, port, name, how="connect", secret=PASSWORD, **more):
        socket = cls()
        socket.link = await connect(f"ws://127.0.0.1:{port}/play", proxy=None, max_size=None)
        socket.frames = []
        await socket.send(how=how, name=name, secret=secret, **more)
        socket.first = await socket.next("welcome", "bye")
        socket.ticket = socket.first.get("ticket")
        return socket

    async def send(self, **message):
        await self.link.send(json.dumps(message))

    async def next(self, *kinds):
        async with asyncio.timeout(60):
            while not (found := [frame for frame in self.frames if frame.kind in kinds]):
                self.frames.append(Message(json.loads(await self.link.recv())))
                if self.frames[-1].get("confirm"):
                    await self.send(received=True)
        self.frames.remove(found[0])
        return found[0]

    async def __call__(self, line):
        await self.send(line=line)
        return await self.next("reply")

    def close(self):
        self.link.transport.abort()
