"""Toolrooms beside Evennia, in one run and under one load: 50 connections in one room.

uv run python -m bench.versus [--alone] [--rounds 7] [--seconds 4]

The loads take turns, round after round, so that a slow spell of the machine falls on them all.
"""

import argparse
import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench import evennia_peer
from bench.load import Load, in_turns, megabytes, ratio, saying
from bench.ours import crowd, looking, ours
from tests.support.services import HN, hn
from tests.support.upstream import Upstream

CONNECTIONS = 50
FIND = "find tides engine:hn"


async def _slowly(request: object) -> object:
    await asyncio.sleep(0.5)
    return hn(*((f"Tides, part {n}", "2024-01-01") for n in range(20)))


@asynccontextmanager
async def toolrooms(scratch: Path) -> AsyncIterator[dict[str, Load]]:
    async with Upstream() as upstream:
        starts = []
        for _ in range(5):
            async with ours(scratch / "data", upstream.base) as server:
                await asyncio.sleep(1)
                starts.append(server.start_seconds)
                idle = megabytes(server.pids)
        print(f"toolrooms: ready in {median(starts):.2f} s (median of 5), {idle:.0f} MB idle")
        upstream.on(HN, _slowly)
        async with ours(scratch / "data", upstream.base) as server:
            askers = await crowd(server.port, 100, CONNECTIONS)
            await asyncio.gather(*(client.ask("north", "Exits: ") for client in askers))
            await asyncio.gather(*(client.ask(FIND, "Next: ") for client in askers))
            print(f"{len(askers)} asking one question: {len(upstream.seen(HN))} upstream request")
            clients, finding = await crowd(server.port, CONNECTIONS), (FIND.encode(), b"Next: ")
            yield {
                "toolrooms look": Load(clients, looking, server.pids),
                "toolrooms cached find": Load(
                    askers[:CONNECTIONS], lambda *_: finding, server.pids
                ),
                "toolrooms say": Load(clients, saying, server.pids),
            }


@asynccontextmanager
async def evennia(scratch: Path) -> AsyncIterator[dict[str, Load]]:
    async with evennia_peer.evennia(scratch) as peer:
        idle = megabytes(peer.pids)
        print(f"{peer.version}: ready in {peer.start_seconds:.1f} s, {idle:.0f} MB idle")
        clients = []
        for first in range(0, CONNECTIONS, 10):
            batch = (evennia_peer.join(peer.port, n) for n in range(first, first + 10))
            clients += await asyncio.gather(*batch)
        await asyncio.sleep(2)
        yield {
            "evennia say": Load(clients, saying, peer.pids),
            "evennia look": Load(clients, lambda *_: (b"look", b"Characters:"), peer.pids),
        }


async def main(alone: bool, rounds: int, seconds: float) -> None:
    async with AsyncExitStack() as running:
        scratch = Path(running.enter_context(TemporaryDirectory()))
        loads = await running.enter_async_context(toolrooms(scratch))
        if not alone:
            loads |= await running.enter_async_context(evennia(scratch))
        # The rest lets what the others hear of the last speeches drain.
        done = await in_turns(loads, rounds, seconds, rest=0.5)
    ratio("cached find, in looks of CPU", done, "cpu_ms", "toolrooms cached find", "toolrooms look")
    for verb in () if alone else ("look", "say"):
        ratio(f"{verb}, times Evennia", done, "per_second", f"toolrooms {verb}", f"evennia {verb}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alone", action="store_true", help="leave Evennia out")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=4)
    asyncio.run(main(**vars(parser.parse_args())))
