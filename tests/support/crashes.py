"""Rounds of `kill -9` in the middle of concurrent writes, with every acknowledgement checked."""

import asyncio
import multiprocessing
import random
import re
from contextlib import asynccontextmanager, closing, suppress
from typing import NamedTuple

from argon2 import PasswordHasher

from tests.support.clients import PASSWORD, Player
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.store import Store
from toolrooms.server import Server
from toolrooms.world.state.entity import Entity

NAMES = [f"P{n}" for n in range(6)]
SHARED = [f"shared{n}" for n in range(3)]
ITEMS = sorted(SHARED + [f"own{name.lower()}" for name in NAMES])
WORLD = f"""
start: a
rooms:
  a:
    title: A
    tools: [search, board]
    items: {{{", ".join(f"{item}: x" for item in ITEMS)}}}
"""


class Addition(NamedTuple):
    """A write that adds something. In `line`, {mark} is unique, and {next} is the next player."""

    line: str
    shown_by: str
    """What {next} types after the kill to see every mark. `Next:` hints to more are followed."""


ADDITIONS = [
    Addition("tell {next} {mark}", "mail"),
    Addition("pin 1 {mark}", "board"),
]
MOST_IN_A_ROUND = 90  # Of each, by one player: under what a mailbox keeps.


class Writer:
    """One player. For each thing that it writes, it knows the values that may be stored."""

    def __init__(self, name, chance):
        self.name, self.item, self.chance = name, f"own{name.lower()}", chance
        self.numbers, self.holding = {0}, {False}
        self.next = NAMES[(NAMES.index(name) + 1) % len(NAMES)]
        self.added = {addition: set() for addition in ADDITIONS}
        self.unpinned = set()
        self.acknowledged = 0

    async def check(self, player):
        """What it carries."""
        described = (await player("look me")).data["description"]
        carried = (await player("inventory")).data["items"]
        assert int(described or 0) in self.numbers, f"{self.name} lost a description"
        assert (self.item in carried) in self.holding, f"{self.name} lost a move"
        self.numbers, self.holding = {int(described or 0)}, {self.item in carried}
        return carried

    async def check_additions(self, next_player):
        for addition, missing in self.added.items():
            line = addition.shown_by
            while missing:
                assert line, f"{self.name} lost {addition.line}: {sorted(missing)}"
                text = (await next_player(line)).text
                missing -= set(re.findall(r"mark\w+", text))
                line = (hint := re.search(r"^Next: ([^|]+)", text, re.M)) and hint[1]

    async def make_ready(self, player):
        """Clear its pins, of which a board keeps only so many, and find a hit for more."""
        while pins := (await player(f"board {self.name}")).data["entries"]:
            for pin in pins:
                assert pin["id"] not in self.unpinned, f"{self.name} lost an unpin"
                assert (await player(f"unpin {pin['id']}")).ok
                self.unpinned.add(pin["id"])
        assert (await player("search barrage engine:corpus:gazette")).ok

    async def write_until_killed(self, player):
        for _ in range(MOST_IN_A_ROUND):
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
            for addition, marks in self.added.items():
                mark = f"mark{self.name}x{number}"
                if not await self._done(player, addition.line.format(next=self.next, mark=mark)):
                    return
                marks.add(mark)

    async def _done(self, player, line, may_fail=False):
        reply = None
        with suppress(AssertionError, ConnectionError):  # The connection died with the server.
            reply = await player(line)
        assert reply is None or reply.ok or may_fail, reply
        self.acknowledged += bool(reply and reply.ok)
        return reply is not None


def _serve(settings, pipe):
    async def run():
        async with Server(settings) as server:
            await server.listen()
            pipe.send(server.telnet_port)
            await asyncio.Event().wait()

    configure_logging(settings)
    asyncio.run(run())


@asynccontextmanager
async def _serving(settings):
    """A server's own process. It is forked with its imports done, which are most of a start."""
    forks = multiprocessing.get_context("forkserver")
    forks.set_forkserver_preload(
        ["toolrooms.server", "toolrooms.gateways.telnet.door", "toolrooms.gateways.operator.door"]
    )
    ours, theirs = forks.Pipe()
    process = forks.Process(target=_serve, args=(settings, theirs))
    process.start()
    theirs.close()
    try:
        yield process, await asyncio.to_thread(ours.recv)
    finally:
        process.kill()
        process.join()
        ours.close()


async def _add_accounts(data):
    """With the cheapest hash, since logging in would be most of what is left."""
    hashed = PasswordHasher(time_cost=1, memory_cost=8, parallelism=1).hash(PASSWORD)
    with closing(Store(data)) as store:
        for name in NAMES:
            await store.put(("entity", name.lower()), Entity(name, "a", password=hashed).record())


async def crash(folder, rounds, seed=0):
    """The number of acknowledged writes. Fails if one is lost, or an item is doubled or lost."""
    (folder / "crash.yaml").write_text(WORLD)
    chance = random.Random(seed)
    writers = [Writer(name, chance) for name in NAMES]
    settings = Settings(
        world=str(folder / "crash.yaml"),
        data=folder / "data",
        telnet_port=0,
        http_port=0,
        rate_limits=False,
        upstream_base="http://127.0.0.1:1",
        log_level="error",
    )
    await _add_accounts(settings.data)
    for number in range(rounds + 1):
        async with _serving(settings) as (server, port):
            players = await asyncio.gather(*(Player.join(port, n, "connect") for n in NAMES))
            found = (await players[0]("look")).data["items"]
            for writer, player in zip(writers, players, strict=True):
                found += await writer.check(player)
                await writer.check_additions(players[NAMES.index(writer.next)])
            assert sorted(found) == ITEMS
            if number < rounds:
                await asyncio.gather(*map(Writer.make_ready, writers, players))
                writing = asyncio.gather(*map(Writer.write_until_killed, writers, players))
                await asyncio.sleep(chance.uniform(0.05, 0.3))
                server.kill()
                await writing
            for player in players:
                player.wire.close()
    assert any(writer.unpinned for writer in writers), "no pin was found to unpin"
    return sum(writer.acknowledged for writer in writers)
