import asyncio

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.clients import Player
from tests.support.process import serving
from toolrooms import Brief, Settings, Tools, research
from toolrooms.engine.observability.tracing import Telemetry


async def test_a_value_that_otlp_cannot_hold_loses_no_span(upstream, monkeypatch):
    upstream.on("v1/", b"")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", upstream.base)
    telemetry = Telemetry()
    telemetry.begin("chat", {"tokens": 10**20, "model": "a\ud800", "room": "library"}).finish()
    await asyncio.to_thread(telemetry.provider.shutdown)
    (resource,) = ExportTraceServiceRequest.FromString(upstream.seen("v1/")[0].body).resource_spans
    (span,) = resource.scope_spans[0].spans
    assert (span.name, span.attributes[-1].value.string_value) == ("chat", "library")


async def test_spans_that_find_the_queue_full_are_counted(upstream, monkeypatch):
    asked, answer = asyncio.Event(), asyncio.Event()

    async def slow(request):
        asked.set()
        await answer.wait()
        return b""

    upstream.on("v1/", slow)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", upstream.base)
    monkeypatch.setenv("OTEL_BSP_MAX_QUEUE_SIZE", "4")
    monkeypatch.setenv("OTEL_BSP_MAX_EXPORT_BATCH_SIZE", "1")
    telemetry = Telemetry()
    telemetry.begin("first").finish()
    await asked.wait()
    for _ in range(10):
        telemetry.begin("look").finish()
    answer.set()
    await asyncio.to_thread(telemetry.provider.shutdown)
    counts = telemetry.spans
    assert (counts.exported, counts.dropped, len(upstream.seen("v1/traces"))) == (5, 6, 5)


@pytest.mark.parametrize(("status", "grows"), [(200, "spans_exported"), (400, "spans_dropped")])
async def test_stats_says_what_became_of_spans(tmp_path, upstream, status, grows):
    upstream.on("v1/", b"", status=status)
    env = {"OTEL_EXPORTER_OTLP_ENDPOINT": upstream.base, "OTEL_BSP_SCHEDULE_DELAY": "10"}
    async with serving(tmp_path / "w", env=env) as server:
        ada = await Player.join(server.telnet_port, "Ada")
        while not (stats := (await ada("stats")).data)[grows]:
            await asyncio.sleep(0.05)
    assert stats["spans_exported"] + stats["spans_dropped"] == stats[grows]


async def test_tools_without_a_server_send_their_spans_when_closed(upstream, monkeypatch):
    upstream.on("v1/", b"")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", upstream.base)
    monkeypatch.setenv("OTEL_BSP_SCHEDULE_DELAY", "60000")
    tools = Tools(Settings())
    await research(tools, Brief(question="ferry", retriever="corpus:gazette"))
    await tools.close()
    assert b"research dossier" in upstream.seen("v1/traces")[0].body
