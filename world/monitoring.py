"""What is measured in a running world, for `stats` and for OTLP export."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from toolrooms.engine.observability.tracing import otlp_wanted

if TYPE_CHECKING:
    from toolrooms.engine.observability.metrics_export import Instrument
    from toolrooms.world.world import World


def connections(world: "World") -> Counter[str]:
    """Logged-in sessions, by door."""
    return Counter(session.door for one in world.online.values() for session in one.sessions)


def spent_today(world: "World") -> dict[str, float]:
    """Dollars, by source."""
    spent: dict[str, float] = {}
    for entry in world.tools.spend.today():
        spent[entry.source] = spent.get(entry.source, 0.0) + entry.dollars
    return spent


@contextmanager
def measured(world: "World") -> Iterator[None]:
    telemetry = world.tools.telemetry
    with ExitStack() as running:
        if otlp_wanted("METRICS"):
            from toolrooms.engine.observability.metrics_export import MetricsExport

            running.callback(MetricsExport(telemetry, _instruments(world)).copy)
        telemetry.lag.start()
        running.callback(telemetry.lag.stop)
        yield


def _instruments(world: "World") -> list["Instrument"]:
    from toolrooms.engine.observability.metrics_export import Instrument

    telemetry, health = world.tools.telemetry, world.tools.source_calls.health
    doors: dict[str, int] = {}

    def by_door() -> list[tuple[tuple[str], int]]:
        # A door that empties must report 0, or a dashboard keeps showing its last value.
        doors.update(dict.fromkeys(doors, 0) | connections(world))
        return [((door,), count) for door, count in doors.items()]

    return [
        Instrument(
            "toolrooms.commands",
            "{command}",
            "Commands that came in by any door",
            ("verb", "outcome"),
            lambda: list(telemetry.commands.totals.items()),
            counter=True,
        ),
        Instrument(
            "toolrooms.cache.lookups",
            "{lookup}",
            "Hits and misses in the rooms' caches",
            ("result",),
            lambda: [
                (("hit",), sum(cache.hits for cache in world.caches())),
                (("miss",), sum(cache.misses for cache in world.caches())),
            ],
            counter=True,
        ),
        Instrument(
            "toolrooms.provider.calls",
            "{call}",
            "Questions put to a source",
            ("source",),
            lambda: [((name,), record.calls) for name, record in health.records.items()],
            counter=True,
        ),
        Instrument(
            "toolrooms.provider.failures",
            "{call}",
            "Questions that a source failed to answer",
            ("source",),
            lambda: [((name,), record.failures) for name, record in health.records.items()],
            counter=True,
        ),
        Instrument(
            "toolrooms.spend.today",
            "USD",
            "Spent in this UTC day",
            ("source",),
            lambda: [((source,), dollars) for source, dollars in spent_today(world).items()],
        ),
        Instrument("toolrooms.connections", "{session}", "Logged-in sessions", ("door",), by_door),
        Instrument(
            "toolrooms.event_loop.lag",
            "s",
            "The worst delay of a timer in the last minute",
            (),
            lambda: [((), telemetry.lag.worst_seconds)],
        ),
    ]
