import asyncio

import pytest
from opentelemetry.exporter.otlp.proto.common.trace_encoder import encode_spans
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import SpanKind

from engine.observability.span_export import encode, request
from engine.observability.tracing import Telemetry
from tests.support.clients import Player
from tests.support.process import serving
from toolrooms import Brief, Settings, Tools, research


@pytest.fixture
def traced():
    telemetry, kept = Telemetry(), InMemorySpanExporter()
    telemetry.provider.add_span_processor(SimpleSpanProcessor(kept))
    return telemetry, kept.get_finished_spans


def sent(spans):
    return ExportTraceServiceRequest.FromString(request([*map(encode, spans)], like=spans[0]))


def test_spans_are_encoded_as_the_sdk_encodes_them(traced):
    telemetry, finished = traced
    for traceparent in (None, f"00-{'0a' * 16}-{'0b' * 8}-01"):
        command = telemetry.begin("find", {"words": "naïve 潮"}, SpanKind.SERVER, traceparent)
        for kind, value in zip(SpanKind, (True, 1, 1.0, ["stop", ""], ""), strict=True):
            with telemetry.span("ask", {"value": value}, kind) as span:
                span.set_attribute("later", -3)
        telemetry.begin("crowded", {f"key{n}": n for n in range(200)}).finish()
        command.finish("usage")
    assert sent(finished()) == encode_spans(finished())


def test_a_value_that_otlp_cannot_hold_loses_no_span(traced):
    telemetry, finished = traced
    telemetry.begin("chat", {"tokens": 10**20, "model": "a\ud800"}).finish()
    (resource,) = sent(finished()).resource_spans
    attributes = resource.scope_spans[0].spans[0].attributes
    assert [one.value.string_value for one in attributes] == [str(10**20), "a?"]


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
