"""How the server grows: with connections, rooms and cache entries; and with its neighbours down.

uv run python -m bench.scale [connections] [rooms] [cache] [down]
"""

import asyncio
import resource
import sys
from collections import OrderedDict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from argon2 import PasswordHasher

from bench.load import PASSWORD, drive, megabytes, name, row, saying
from bench.ours import crowd, looking, ours, ring
from engine.clock import Clock
from engine.storage.cache import HOURS_6, Cache
from engine.storage.store import Store
from tests.support.mcp_servers import world
from tests.support.upstream import Upstream, hang
from world.state.entity import Entity

NOWHERE = "http://127.0.0.1:1"


def chatting(n: int, count: int) -> tuple[bytes, bytes]:
    return saying(n, count) if (n + count) % 2 else looking(n, count)


async def connections(scratch: Path) -> None:
    circle, data = ring(scratch / "ring.yaml", 500), scratch / "crowd"
    # A cheap hash, since what is measured is being connected and not logging in.
    hashed, store = PasswordHasher(1, 8, 1).hash(PASSWORD), Store(data)
    people = [Entity(name(n), f"r{n % 500}", password=hashed) for n in range(5000)]
    await asyncio.gather(*(store.put(("entity", one.id), one.record()) for one in people))
    store.close()
    for count in (500, 5000):
        async with ours(data, NOWHERE, "--world", circle) as server:
            # A first few logins, so that what they load is not counted.
            warm = await crowd(server.port, 10, how="connect")
            before = megabytes(server.pids)
            clients = warm + await crowd(server.port, count - 10, 10, "connect")
            outcome = await drive(clients, chatting, server.pids, seconds=50, every=2)
            each = (megabytes(server.pids) - before) * 1024 / (count - 10)
            print(
                f"{count:5} connections in 500 rooms: {outcome.per_second:,.0f} commands/s, "
                f"p50 {outcome.p50_ms:.1f} ms, p99 {outcome.p99_ms:.1f} ms, "
                f"worst {outcome.worst_ms:.0f} ms, {each:.0f} KB each",
                flush=True,
            )
            for client in clients:
                client.transport.close()


async def _start_and_look(label: str, data: Path, *flags: object) -> None:
    starts = []
    for _ in range(2):
        async with ours(data, NOWHERE, *flags) as server:
            starts.append(server.start_seconds)
    async with ours(data, NOWHERE, *flags) as server:
        starts.append(server.start_seconds)
        idle = megabytes(server.pids)
        outcome = await drive(await crowd(server.port, 50), looking, server.pids, seconds=5)
    print(
        f"{label}: ready in {median(starts):.2f} s (median of 3), {idle:.0f} MB, "
        f"look {outcome.cpu_ms:.3f} ms CPU",
        flush=True,
    )


async def rooms(scratch: Path) -> None:
    for count in (1000, 10_000):
        circle = ring(scratch / "ring.yaml", count)
        await _start_and_look(f"{count:7,} rooms", scratch / f"rooms{count}", "--world", circle)


async def cache(scratch: Path) -> None:
    for count in (10_000, 100_000):
        store, clock = Store(scratch / f"cache{count}"), Clock()
        room = Cache(store, clock, "workbench", 2**30, OrderedDict())
        for first in range(0, count, 1000):
            keys = range(first, first + 1000)
            await asyncio.gather(
                *(room.put(str(n), b"x" * 500, clock.time() + HOURS_6) for n in keys)
            )
        store.close()
        await _start_and_look(f"{count:7,} cache entries", store.folder)


async def down(scratch: Path) -> None:
    """`look` with spans exported, and then with collector, broker and connector all hanging."""
    (scratch / "world.yaml").write_text(world(connector="timeout: 100"))
    for label, answer in (("all well, exporting", b""), ("all hanging", hang)):
        async with Upstream() as other:
            other.on("", answer)
            flags = ["--world", scratch / "world.yaml"]
            flags += ["--mqtt", f"mqtt://127.0.0.1:{other.port}"] * (answer is hang)
            collector = {"OTEL_EXPORTER_OTLP_ENDPOINT": other.base}
            async with ours(scratch / label, NOWHERE, *flags, **collector) as server:
                (admin,) = await crowd(server.port, 1, 50)
                if answer is hang:
                    admin.transport.write(b"connect call plain hang\r\n")
                row(label, await drive(await crowd(server.port, 50), looking, server.pids, 15))


async def main(wanted: list[str]) -> None:
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 16384), hard))
    for part in (connections, rooms, cache, down):
        if part.__name__ in wanted or not wanted:
            with TemporaryDirectory() as scratch:
                await part(Path(scratch))


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
