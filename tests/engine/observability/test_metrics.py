import asyncio
import sys
import time

import structlog
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import (
    ExportMetricsServiceRequest,
)

from tests.support.process import execute
from tests.support.services import GDELT, HN, hn
from toolrooms.engine.observability.metrics import MAX_SERIES, CommandCounts
from toolrooms.engine.settings import Settings
from toolrooms.gateways import listeners


def exported(upstream):
    """{metric: {label values: value}}, as last sent."""
    found = {}
    for request in upstream.seen("v1/metrics"):
        (resource,) = ExportMetricsServiceRequest.FromString(request.body).resource_metrics
        for metric in resource.scope_metrics[0].metrics:
            kind = metric.WhichOneof("data")
            for point in getattr(metric, kind).data_points:
                labels = " ".join(sorted(label.value.string_value for label in point.attributes))
                value = point.count if kind == "histogram" else point.as_int or point.as_double
                found.setdefault(metric.name.removeprefix("toolrooms."), {})[labels] = value
    return found


async def test_metrics_reach_an_otlp_receiver(game, upstream, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", f"{upstream.base}/v1/metrics")
    monkeypatch.setenv("OTEL_METRIC_EXPORT_INTERVAL", "100")
    monkeypatch.setattr(
        "toolrooms.engine.observability.tracing.FLUSH_SECONDS", 0
    )  # The receiver shares this loop.
    upstream.on("v1/", b"")
    upstream.on(HN, hn(("tides", "2024-01-01")))
    upstream.on(GDELT, "down", 500)
    await game.start()
    ada = await game.join("Ada", "library")
    for engine in ("hn", "hn", "gdelt"):
        await ada(f"find tides engine:{engine}")
    async with game.server.tools.spend.paying("tavily", 0.25):
        time.sleep(0.7)
    async with asyncio.timeout(30):
        while (found := exported(upstream)).get("event_loop.lag", {}).get("", 0) < 0.2 or (
            "spend.today" not in found
        ):
            await asyncio.sleep(0.05)
    assert (found["commands"]["find ok"], found["commands"]["find upstream_failed"]) == (2, 1)
    assert found["command.duration"]["find"] == 3
    assert found["cache.lookups"] == {"hit": 1, "miss": 2}
    assert found["provider.failures"] == {"hn": 0, "gdelt": 1}
    assert (found["spend.today"], found["connections"]) == (
        {"tavily": 0.25},
        {"telnet": 1, "agent": 1},
    )


async def test_the_exporter_is_not_loaded_unless_asked_for():
    done = await execute(
        sys.executable, "-X", "importtime", "-m", "toolrooms.cli.main", "run", "stats"
    )
    assert "Latency" in done.out and "world.monitoring" in done.err
    assert "metrics_export" not in done.err


def test_names_chosen_by_players_cannot_grow_without_limit():
    counts = CommandCounts()
    for n in range(MAX_SERIES + 50):
        counts.add(f"macro{n}", "ok", 1)
    assert (len(counts.totals), counts.totals["(other)", "ok"]) == (MAX_SERIES + 1, 50)


def test_a_public_address_without_tls_is_warned_of(monkeypatch):
    said = structlog.testing.CapturingLogger()
    monkeypatch.setattr(listeners, "log", said)
    for host in ("127.0.0.1", "::1", "0.0.0.0"):
        listeners.tls_context(Settings(host=host))  # It binds nothing.
    assert [(call.method_name, call.kwargs["host"]) for call in said.calls] == [
        ("warning", "0.0.0.0")
    ]
