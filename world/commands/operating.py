"""How the server is doing: its caches and its counters."""

from collections.abc import Sequence

from pydantic import BaseModel

from toolrooms.engine.observability.metrics import RECENT_COMMANDS
from toolrooms.engine.storage.cache import Cache, cached_rooms
from toolrooms.engine.storage.store import DATA_FILE
from toolrooms.engine.text import counted, duration
from toolrooms.world.call import Call
from toolrooms.world.monitoring import connections, spent_today
from toolrooms.world.verb import Args, Text, verb
from toolrooms.world.view import Line, Result, table


def _rate(hits: int, misses: int) -> float | None:
    return hits / (hits + misses) if hits + misses else None


def _percent(rate: float | None) -> str:
    return "unused" if rate is None else f"{rate:.0%}"


def _size(count: int) -> str:
    return f"{count / 2**20:.1f} MiB" if count >= 2**20 else f"{count / 1024:.1f} KiB"


class RoomCache(BaseModel, defer_build=True):
    room: str
    entries: int
    bytes: int
    hits: int
    misses: int
    hit_rate: float | None


class Caches(Result):
    caches: list[RoomCache]
    limit_bytes: int

    def lines(self) -> Sequence[Line]:
        if not self.caches:
            return [Line("Nothing is cached.")]
        rows = [
            (c.room, str(c.entries), _size(c.bytes), str(c.hits), _percent(c.hit_rate))
            for c in self.caches
        ]
        note = f"A room holds up to {_size(self.limit_bytes)}. Hits count from the start."
        return [*table(("Room", "Entries", "Size", "Hits", "Hit rate"), rows), Line(note, "dim")]


class CacheArgs(Args):
    room: Text = ""


def _chosen(call: Call, name: str) -> list[Cache]:
    world = call.world
    rooms = {*cached_rooms(world.store), *(c.room for c in world.caches() if c.hits or c.misses)}
    if name.lower() not in ("", "all") or world.layout.named(name):
        rooms = {world.layout.room(name, " Type cache for a list.").id}
    return [world.cache(room) for room in sorted(rooms)]


@verb("cache", needs="admin")
async def cache(call: Call, args: CacheArgs) -> Caches:
    """Show the size and hit rate of each room's cache, or of one."""
    rows = [
        RoomCache(
            room=one.room,
            entries=one.size()[0],
            bytes=one.size()[1],
            hits=one.hits,
            misses=one.misses,
            hit_rate=_rate(one.hits, one.misses),
        )
        for one in _chosen(call, args.room)
    ]
    return Caches(caches=rows, limit_bytes=call.world.settings.cache_bytes)


class Cleared(Result):
    entries: int
    bytes: int

    def lines(self) -> Sequence[Line]:
        entries = counted(self.entries, "entry", "entries")
        return [Line(f"Cleared {entries}, {_size(self.bytes)}.")]


@verb("cache clear", needs="admin", changes=True)
async def cache_clear(call: Call, args: CacheArgs) -> Cleared:
    """Empty every room's cache, or one's."""
    sizes = []
    for one in _chosen(call, args.room):
        sizes.append(one.size())
        await one.clear()
    return Cleared(entries=sum(n for n, _ in sizes), bytes=sum(size for _, size in sizes))


class Stats(Result):
    uptime_seconds: float
    rooms: int
    accounts: int
    online: int
    connections: dict[str, int]
    commands: int
    commands_failed: int
    latency_p50_ms: float
    latency_p99_ms: float
    loop_lag_ms: float
    cache_hit_rate: float | None
    provider_failures: dict[str, int]
    spent_today_usd: float
    store_bytes: int
    spans_exported: int
    spans_dropped: int

    def lines(self) -> Sequence[Line]:
        def counts(named: dict[str, int]) -> str:
            return ", ".join(f"{name} {n}" for name, n in sorted(named.items())) or "none"

        recent = min(self.commands, RECENT_COMMANDS)
        latency = f"median {self.latency_p50_ms:.2f} ms, p99 {self.latency_p99_ms:.2f} ms"
        rows = [
            ("Up", duration(self.uptime_seconds)),
            ("World", f"{self.rooms} rooms, {self.accounts} accounts, {self.online} online"),
            ("Connections", counts(self.connections)),
            ("Commands", f"{self.commands}, of which {self.commands_failed} failed"),
            ("Latency", f"{latency}, over the last {recent}"),
            ("Event-loop lag", f"{self.loop_lag_ms:.1f} ms at worst in the last minute"),
            ("Cache hit rate", _percent(self.cache_hit_rate)),
            ("Provider failures", counts(self.provider_failures)),
            ("Spent today", f"${self.spent_today_usd:.4f}"),
            ("Store", _size(self.store_bytes)),
            ("Spans", f"{self.spans_exported} exported, {self.spans_dropped} dropped"),
        ]
        return table(("Measure", "Value"), rows)


@verb("stats", needs="admin")
async def stats(call: Call, args: Args) -> Stats:
    """Show the server's load, speed, failures and spend since it started."""
    world, telemetry = call.world, call.tools.telemetry
    counts, caches, health = telemetry.commands, world.caches(), call.tools.source_calls.health
    return Stats(
        uptime_seconds=(world.clock.now() - world.started).total_seconds(),
        rooms=len(world.layout.rooms),
        accounts=len(world.entities),
        online=len(world.online),
        connections=connections(world),
        commands=sum(counts.totals.values()),
        commands_failed=sum(n for (_, outcome), n in counts.totals.items() if outcome != "ok"),
        latency_p50_ms=counts.percentile_ms(0.5),
        latency_p99_ms=counts.percentile_ms(0.99),
        loop_lag_ms=telemetry.lag.worst_seconds * 1000,
        cache_hit_rate=_rate(sum(c.hits for c in caches), sum(c.misses for c in caches)),
        provider_failures={name: r.failures for name, r in health.records.items() if r.failures},
        spent_today_usd=sum(spent_today(world).values()),
        store_bytes=(world.store.folder / DATA_FILE).stat().st_size,
        spans_exported=telemetry.spans.exported,
        spans_dropped=telemetry.spans.dropped,
    )


VERBS = (cache, cache_clear, stats)
