"""Toolrooms beside Evennia, in one run and under one load: 50 connections in one room.

uv run python -m bench.versus [--alone] [--seconds 10]
"""

import argparse
import asyncio
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench import evennia_peer
from bench.load import Outcome, drive, megabytes, saying
from bench.ours import crowd, looking, ours
from tests.support.services import HN, hn
from tests.support.upstream import Upstream

CONNECTIONS = 50
FIND = "find tides engine:hn"


def row(label: str, outcome: Outcome) -> None:
    print(
        f"{label:22} {outcome.per_second:8,.0f}/s  {outcome.cpu_ms:7.3f} ms CPU each  "
        f"p99 {outcome.p99_ms:7.1f} ms  (generator {outcome.client_cpu:.0%} of a core)",
        flush=True,
    )


async def toolrooms(scratch: Path, seconds: float) -> dict[str, Outcome]:
    async with Upstream() as upstream:
        starts = []
        for _ in range(5):
            async with ours(scratch / "data", upstream.base) as server:
                await asyncio.sleep(1)
                starts.append(server.start_seconds)
                idle = megabytes(server.pids)
        print(f"toolrooms: ready in {median(starts):.2f} s (median of 5), {idle:.0f} MB idle")

        async def slowly(request: object) -> object:
            await asyncio.sleep(0.5)
            return hn(*((f"Tides, part {n}", "2024-01-01") for n in range(20)))

        upstream.on(HN, slowly)
        async with ours(scratch / "data", upstream.base) as server:
            clients = await crowd(server.port, CONNECTIONS)
            results = {
                "look": await drive(clients, looking, server.pids, seconds),
                "say": await drive(clients, saying, server.pids, seconds),
            }
            askers = clients + await crowd(server.port, 100 - CONNECTIONS, CONNECTIONS)
            await asyncio.gather(*(client.ask("north", "Exits: ") for client in askers))
            await asyncio.gather(*(client.ask(FIND, "Next: ") for client in askers))
            print(f"{len(askers)} asking one question: {len(upstream.seen(HN))} upstream request")
            finding = (FIND.encode(), b"Next: ")
            results["cached find"] = await drive(clients, lambda *_: finding, server.pids, seconds)
    for label, outcome in results.items():
        row(f"toolrooms {label}", outcome)
    print(f"a cached find costs {results['cached find'].cpu_ms / results['look'].cpu_ms:.2f} looks")
    return results


async def evennia(scratch: Path, seconds: float) -> dict[str, Outcome]:
    async with evennia_peer.evennia(scratch) as peer:
        idle = megabytes(peer.pids)
        print(f"{peer.version}: ready in {peer.start_seconds:.1f} s, {idle:.0f} MB idle")
        clients = []
        for first in range(0, CONNECTIONS, 10):
            batch = (evennia_peer.join(peer.port, n) for n in range(first, first + 10))
            clients += await asyncio.gather(*batch)
        await asyncio.sleep(2)
        results = {
            "look": await drive(clients, lambda *_: (b"look", b"Characters:"), peer.pids, seconds),
            "say": await drive(clients, saying, peer.pids, seconds),
        }
    for label, outcome in results.items():
        row(f"evennia {label}", outcome)
    return results


async def main(alone: bool, seconds: float) -> None:
    with TemporaryDirectory() as scratch:
        mine = await toolrooms(Path(scratch), seconds)
        theirs = {} if alone else await evennia(Path(scratch), seconds)
    for label, outcome in theirs.items():
        print(f"{label}: {mine[label].per_second / outcome.per_second:.1f} times Evennia")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alone", action="store_true", help="leave Evennia out")
    parser.add_argument("--seconds", type=float, default=10)
    asyncio.run(main(**vars(parser.parse_args())))
