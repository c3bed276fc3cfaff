import json

from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.clients import PASSWORD, Player
from tests.support.process import serving
from tests.support.services import HN, hn
from toolrooms.engine.storage.store import snapshot


async def test_spans_reach_an_otlp_receiver_with_no_secrets(tmp_path, upstream):
    upstream.on("v1/", b"")
    upstream.on("api.the-odds-api.com", lambda request: f"bad {request.params['apiKey']}")
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": upstream.base,
        "TOOLROOMS_LOG_LEVEL": "debug",
        "TOOLROOMS_RATE_LIMITS": "off",
        "ODDS_API_KEY": "hush-key",
    }
    async with serving(tmp_path / "w", env=env) as server:
        ada = await Player.join(server.telnet_port, "Ada")
        lines = ["n", "find tides engine:hn", "odds nba", "tell Ada hush-1", "tel Ada hush-2"]
        replies = [await ada(line) for line in [*lines, f"password {PASSWORD} hush-hush-3"]]
        server.terminate()
        await server.wait()
    exported = [request.body for request in upstream.seen("v1/traces")]
    spans = [
        span
        for body in exported
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans
        for scope in resource.scope_spans
        for span in scope.spans
    ]
    roots = [span.trace_id.hex() for span in spans if not span.parent_span_id]
    assert all(roots.count(reply.trace_id) == 1 for reply in replies)
    http, ask, find = (span for span in spans if span.trace_id.hex() == replies[1].trace_id)
    assert (http.parent_span_id, ask.parent_span_id) == (ask.span_id, find.span_id)
    logged = {json.loads(line).get("trace_id") for line in server.log().splitlines()}
    assert {reply.trace_id for reply in replies} <= logged
    with snapshot(tmp_path / "w") as txn:  # A tell is in its addressee's mail, and nowhere else.
        stored = [key + value for key, value in txn.raw_items() if not key.startswith(b"mail")]
    everything = b"".join([*exported, server.log().encode(), *stored])
    assert b"hush" not in everything and PASSWORD.encode() not in everything


async def test_trace_draws_a_waterfall_also_after_a_restart(ada, game, upstream):
    upstream.on(HN, hn(("tides", "2024-01-01")))
    found = await ada("find tides engine:hn")
    assert "find tides" in (await ada("trace")).text
    last = await ada("trace last")
    spans = [(span["name"], span["depth"]) for span in last.data["traces"][0]["spans"]]
    assert spans == [("find", 0), ("ask hn", 1), ("GET hn.algolia.com", 2)] and "█" in last.text
    await game.restart()
    ada = await game.join("Ada")
    assert (await ada(f"trace {found.trace_id[:8]}")).text == last.text


async def test_only_an_admin_sees_another_s_traces(ada, game):
    bob = await game.join("Bob")
    hers, his = await ada("look"), await bob("look")
    assert (
        (await bob(f"trace {hers.trace_id}")).code == (await bob("trace ada")).code == "not_found"
    )
    assert (await ada(f"trace {his.trace_id}")).data["traces"][0]["entity"] == "bob"


async def test_the_record_in_the_store_is_bounded(ada, game):
    for n in range(210):
        await ada(f"describe {n}")
    await game.restart()
    kept = game.server.world.store.items(("journal", "ada"))
    assert len(kept) == 200 and "describe 209" in kept[-1][1]
