"""Telnet clients for tests: one that sees raw bytes, and one that speaks in JSON."""

import asyncio
import json
import re

PASSWORD = "correct-horse"
_NEGOTIATION = re.compile(rb"\xff\xfa.*?\xff\xf0|\xff[\xfb-\xfe].|\xff[\xef\xf9]", re.DOTALL)


def visible(data):
    return _NEGOTIATION.sub(b"", data).decode()


class Wire:
    def __init__(self, reader, writer):
        self.reader, self.writer, self.buffer = reader, writer, b""

    @classmethod
    async def open(cls, port, **options):
        return cls(*await asyncio.open_connection("127.0.0.1", port, **options))

    def send(self, data):
        self.writer.write(data if isinstance(data, bytes) else data.encode() + b"\r\n")

    async def until(self, marker):
        """Everything up to and including the marker."""
        marker = marker if isinstance(marker, bytes) else marker.encode()
        async with asyncio.timeout(60):
            while marker not in self.buffer:
                data = await self.reader.read(65536)
                assert data, f"closed while waiting for {marker!r}; saw {self.buffer[-500:]!r}"
                self.buffer += data
        seen, _, self.buffer = self.buffer.partition(marker)
        return seen + marker

    async def rest(self):
        """Everything until the server closes the connection."""
        async with asyncio.timeout(30):
            try:
                while data := await self.reader.read(65536):
                    self.buffer += data
            except ConnectionError:
                pass
        return self.buffer

    async def type(self, line):
        """The text of the reply, up to the next prompt."""
        self.send(line)
        return visible(await self.until(b"> \xff\xf9")).removesuffix("> ").strip("\r\n")

    def close(self):
        self.writer.close()


class Message(dict):
    """A reply or an event, as the JSON had it."""

    __getattr__ = dict.__getitem__

    @property
    def code(self):
        return (self["error"] or {}).get("code")

    @property
    def troubles(self):
        return {item["source"]: item["kind"] for item in self["trouble"]}


class Player:
    """`await player("look")` gives the reply. Events gather in `player.events`."""

    def __init__(self, wire):
        self.wire, self.events = wire, []

    @classmethod
    async def join(cls, port, name, how="create", invitation=""):
        wire = await Wire.open(port)
        wire.send(f"{invitation} {how} {name} {PASSWORD}\r\nset output json".lstrip())
        player = cls(wire)
        player.greeting = visible((await wire.until('{"kind"')).removesuffix(b'{"kind"'))
        await wire.until("\n")
        return player

    async def __call__(self, line):
        self.wire.send(line)
        return await self.reply()

    async def reply(self):
        while (message := await self._next()).kind != "reply":
            self.events.append(message)
        return message

    async def hear(self, type_):
        """The next event of that type."""
        while not (heard := [event for event in self.events if event.type == type_]):
            self.events.append(await self._next())
        self.events.remove(heard[0])
        return heard[0]

    async def _next(self):
        return Message(json.loads(await self.wire.until("\n")))
