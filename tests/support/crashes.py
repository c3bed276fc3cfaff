"""Rounds of `kill -9` in the middle of concurrent writes, with every acknowledgement checked."""

import asyncio
import random
from contextlib import suppress

from tests.support.clients import Player
from tests.support.process import serving

NAMES = [f"P{n}" for n in range(6)]
SHARED = [f"shared{n}" for n in range(3)]
ITEMS = sorted(SHARED + [f"own{name.lower()}" for name in NAMES])
WORLD = f"start: a\nrooms: {{a: {{title: A, items: {{{', '.join(f'{i}: x' for i in ITEMS)}}}}}}}"


class Writer:
    """One player. For each thing that it writes, it knows the values that may be stored."""

    def __init__(self, name, chance):
        self.name, self.item, self.chance = name, f"own{name.lower()}", chance
        self.numbers, self.holding = {0}, {False}
        self.acknowledged = 0

    async def check(self, player):
        """What it carries."""
        described = (await player("look me")).data["description"]
        carried = (await player("inventory")).data["items"]
        assert int(described or 0) in self.numbers, f"{self.name} lost a description"
        assert (self.item in carried) in self.holding, f"{self.name} lost a move"
        self.numbers, self.holding = {int(described or 0)}, {self.item in carried}
        return carried

    async def write_until_killed(self, player):
        while True:
            number, holding = max(self.numbers) + 1, True not in self.holding
            shared, other = self.chance.choice(SHARED), self.chance.choice(NAMES)
            contest = self.chance.choice(["get {}", "drop {}", f"give {{}} to {other}"])
            self.numbers.add(number)
            if not await self._done(player, f"describe {number}"):
                return
            self.numbers, self.holding = {number}, {True, False}
            if not await self._done(player, f"{'get' if holding else 'drop'} {self.item}"):
                return
            self.holding = {holding}
            if not await self._done(player, contest.format(shared), may_fail=True):
                return

    async def _done(self, player, line, may_fail=False):
        reply = None
        with suppress(AssertionError, ConnectionError):  # The connection died with the server.
            reply = await player(line)
        assert reply is None or reply.ok or may_fail, reply
        self.acknowledged += bool(reply and reply.ok)
        return reply is not None


async def crash(folder, rounds, seed=0):
    """The number of acknowledged writes. Fails if one is lost, or an item is doubled or lost."""
    (folder / "crash.yaml").write_text(WORLD)
    chance = random.Random(seed)
    writers = [Writer(name, chance) for name in NAMES]
    env = {"TOOLROOMS_RATE_LIMITS": "off", "TOOLROOMS_UPSTREAM_BASE": "http://127.0.0.1:1"}
    for number in range(rounds + 1):
        async with serving(folder / "data", "--world", folder / "crash.yaml", env=env) as server:
            how = "connect" if number else "create"
            players = await asyncio.gather(
                *(Player.join(server.telnet_port, n, how) for n in NAMES)
            )
            found = (await players[0]("look")).data["items"]
            for writer, player in zip(writers, players, strict=True):
                found += await writer.check(player)
            assert sorted(found) == ITEMS
            if number < rounds:
                writing = asyncio.gather(*map(Writer.write_until_killed, writers, players))
                await asyncio.sleep(chance.uniform(0.05, 0.3))
                server.kill()
                await writing
                await server.wait()
            for player in players:
                player.wire.close()
    return sum(writer.acknowledged for writer in writers)
