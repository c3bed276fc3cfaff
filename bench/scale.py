"""How the server grows: with connections, rooms and cache entries; and with its neighbours down.

uv run python -m bench.scale [connections] [garbage] [rooms] [cache] [export] [down]
"""

import asyncio
import os
import signal
import sys
from pathlib import Path
from statistics import median

from argon2 import PasswordHasher
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from bench.load import (
    PASSWORD,
    Load,
    drive,
    in_turns,
    megabytes,
    name,
    ratio,
    row,
    run_parts,
    saying,
)
from bench.ours import NOWHERE, crowd, looking, ours, ring
from tests.support.clients import Player
from tests.support.mcp_servers import world
from tests.support.upstream import Upstream, hang
from toolrooms.engine.clock import Clock
from toolrooms.engine.storage.cache import HOURS_6, Cache
from toolrooms.engine.storage.store import Store
from toolrooms.world.state.entity import Entity

VISITS = 3


def chatting(n: int, count: int) -> tuple[bytes, bytes]:
    return saying(n, count) if (n + count) % 2 else looking(n, count)


async def _peopled(scratch: Path) -> tuple[Path, Path]:
    """A world of 500 rooms, and a store with 5,000 accounts spread over them."""
    circle, data = ring(scratch / "ring.yaml", 500), scratch / "crowd"
    # A cheap hash, since what is measured is being connected and not logging in.
    hashed, store = PasswordHasher(1, 8, 1).hash(PASSWORD), Store(data)
    people = [Entity(name(n), f"r{n % 500}", password=hashed) for n in range(5000)]
    await asyncio.gather(*(store.put(("entity", one.id), one.record()) for one in people))
    store.close()
    return circle, data


async def garbage(scratch: Path) -> None:
    """Every pause of the collector while 5,000 connect, talk, leave and come back."""
    circle, data = await _peopled(scratch)
    pauses = scratch / "pauses"
    timed = (sys.executable, "-m", "bench.timed_garbage", pauses, "serve")
    async with ours(data, NOWHERE, "--world", circle, command=timed) as server:
        for visit in range(1, VISITS + 1):
            pauses.write_text("")
            clients = await crowd(server.port, 5000, how="connect")
            await drive(clients, chatting, server.pids, seconds=8)
            lines = [line.split() for line in pauses.read_text().splitlines()]
            full = [float(ms) for generation, ms, _ in lines if generation == "2"]
            print(
                f"Visit {visit}: {len(full)} full collections, "
                f"the longest {max(full, default=0):.0f} ms; "
                f"longest of any kind {max(float(line[1]) for line in lines):.0f} ms "
                f"({max(float(line[2]) for line in lines):.0f} ms of CPU); "
                f"{megabytes(server.pids):.0f} MB",
                flush=True,
            )
            if visit == VISITS:  # A longer run would come to one sooner or later.
                pauses.write_text("")
                os.kill(server.pids[0], signal.SIGUSR1)
                await drive(clients[:1], looking, server.pids, seconds=1)
                lines = [line.split() for line in pauses.read_text().splitlines()]
                _, ms, cpu = next(line for line in lines if line[0] == "2")
                print(f"A forced full collection: {float(ms):.0f} ms ({float(cpu):.0f} ms of CPU)")
            for client in clients:
                client.transport.close()
            await asyncio.sleep(2)


async def connections(scratch: Path) -> None:
    circle, data = await _peopled(scratch)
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
        room = Cache(store, clock, "workbench", 2**30)
        for first in range(0, count, 1000):
            keys = range(first, first + 1000)
            await asyncio.gather(
                *(room.put(str(n), b"x" * 500, clock.time() + HOURS_6) for n in keys)
            )
        store.close()
        await _start_and_look(f"{count:7,} cache entries", store.folder)


async def export(scratch: Path) -> None:
    """`look` takes turns on servers that export nothing, every span, and metrics as well."""
    async with Upstream() as collector:
        collector.on("", b"")
        exporting = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.base}
        spans_only = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"{collector.base}/only",
            "OTEL_METRICS_EXPORTER": "none",
        }
        async with (
            ours(scratch / "plain", NOWHERE) as plain,
            ours(scratch / "tracing", NOWHERE, **spans_only) as tracing,
            ours(scratch / "exporting", NOWHERE, **exporting) as server,
        ):
            admin = await Player.join(server.port, "Admin")
            servers = {"No collector": plain, "Spans": tracing, "Spans and metrics": server}
            loads = {
                label: Load(await crowd(one.port, 50), looking, one.pids)
                for label, one in servers.items()
            }
            rounds = await in_turns(loads, rounds=7, seconds=3)
            stats = (await admin("stats")).data
            admin.wire.close()
        for label in list(servers)[1:]:
            ratio(f"Share of the rate: {label}", rounds, "per_second", label, "No collector")
        received = sum(
            len(scope.spans)
            for request in collector.seen("v1/traces")
            for resource in ExportTraceServiceRequest.FromString(request.body).resource_spans
            for scope in resource.scope_spans
        )
        print(
            f"{stats['commands']:,} commands: "
            f"{received:,} spans received with the logins', {stats['spans_dropped']:,} dropped"
        )


async def down(scratch: Path) -> None:
    """`look` with collector, broker and connector all hanging."""
    (scratch / "world.yaml").write_text(world(connector="timeout: 100"))
    async with Upstream() as other:
        other.on("", hang)
        flags = ["--world", scratch / "world.yaml", "--mqtt", f"mqtt://127.0.0.1:{other.port}"]
        collector = {"OTEL_EXPORTER_OTLP_ENDPOINT": other.base}
        async with ours(scratch / "data", NOWHERE, *flags, **collector) as server:
            (admin,) = await crowd(server.port, 1, 50)
            admin.transport.write(b"connect call plain hang\r\n")
            row("All hanging", await drive(await crowd(server.port, 50), looking, server.pids, 15))


if __name__ == "__main__":
    run_parts(connections, garbage, rooms, cache, export, down)
