"""A real server in the test's own process, with a clock that the test moves."""

import asyncio
import os
from datetime import UTC, datetime, timedelta

from tests.support.clients import PASSWORD, Player, Wire
from tests.support.sockets import Socket
from toolrooms.engine.clock import Clock
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.binding import unbind
from toolrooms.gateways.operator import orders
from toolrooms.server import Server


class FakeClock(Clock):
    def __init__(self):
        self._now = datetime(2026, 10, 1, 12, tzinfo=UTC).timestamp()
        self._set_back = 0.0

    def time(self):
        return self._now - self._set_back

    def monotonic(self):
        return self._now - 1.7e9

    def advance(self, **amount):
        self._now += timedelta(**amount).total_seconds()

    def set_back(self, **amount):
        """As an operator does: the date changes, and no time passes."""
        self._set_back += timedelta(**amount).total_seconds()

    async def sleep(self, seconds):
        wakes = self._now + seconds
        await asyncio.sleep(0)
        self._now = max(self._now, wakes)


class Game:
    def __init__(self, folder, upstream, workers):
        self.folder, self.upstream, self.clock = folder, upstream, FakeClock()
        self.server, self._workers, self._wires = None, workers, []
        self._worlds = {}

    async def start(self, world=None, *, yaml=None, **settings):
        """Limits and pacing are off unless asked for. `world` is a name or a WorldSpec."""
        if yaml:
            (self.folder / "world.yaml").write_text(yaml)
            world = str(self.folder / "world.yaml")
        self._spec = None if isinstance(world, str) else world
        usual = {
            "world": world if isinstance(world, str) else "default",
            "data": self.folder / "data",
            "telnet_port": 0,
            "http_port": 0,
            "upstream_base": self.upstream.base,
            "upstream_pacing": False,
            "rate_limits": False,
            "chromium_sandbox": os.geteuid() != 0,
        }
        await self.stop()
        self.settings = Settings(**usual | settings)
        data = self.settings.data
        if self._worlds.get(data, world) != world and (data / "data.mdb").exists():
            unbind(data)  # As an operator must, to give a store to another world.
        self._worlds[data] = world
        await self.restart()
        return self

    async def restart(self):
        await self.stop()
        server = Server(self.settings, self._spec, clock=self.clock, workers=self._workers)
        self.server = await server.__aenter__()
        await server.listen()

    async def stop(self):
        for wire in self._wires:
            wire.close()
        self._wires = []
        if self.server:
            server, self.server = self.server, None
            await server.__aexit__()

    async def join(self, name, room=None):
        """A player in JSON mode. The first to join is an admin."""
        how = "connect" if name.lower() in self.server.world.entities else "create"
        code = await self.invitation(name) if how == "create" else ""
        player = await Player.join(self.server.telnet_port, name, how, code)
        self._wires.append(player.wire)
        if room:
            assert (await player(f"goto {room}")).ok
        return player

    async def invitation(self, name):
        """The operator's, if that name cannot sign up without one."""
        world = self.server.world
        needed = name.lower() not in world.entities and world.accounts.why_invitation_needed(name)
        return await orders.invite(world, name, "player", "1d") if needed else ""

    async def socket(self, name, how="connect", secret=PASSWORD, **more):
        """The page's socket, after one attempt to log in."""
        socket = await Socket.open(self.server.http_port, name, how, secret, **more)
        self._wires.append(socket)
        return socket

    async def wire(self, name=None, **options):
        """A raw connection: at `Name: `, or logged in and at the prompt."""
        wire = await Wire.open(self.server.telnet_port, **options)
        self._wires.append(wire)
        if name:
            await wire.until("Name: ")
            await wire.type(f"{await self.invitation(name)} create {name} {PASSWORD}".strip())
        return wire
