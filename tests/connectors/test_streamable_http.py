import json
import logging

import pytest

from tests.support.mcp_servers import docs_over_http, over_http
from tests.support.upstream import Answer, endless, hang

SECRET = "s3cret-tea-leaf"


@pytest.fixture
async def ada(game, upstream):
    """She has added the loopback upstream as the connector `far`."""
    upstream.on("mcp", over_http)
    await game.start(fetch_allow=[f"127.0.0.1:{upstream.port}"], log_level="debug")
    ada = await game.join("Ada")
    assert (await ada(f"connect add far {upstream.base}/mcp?token=in-the-query")).ok
    return ada


@pytest.mark.parametrize("handshake", [True, False])
async def test_the_sdks_own_http_server(game, handshake):
    async with docs_over_http(handshake) as port:
        await game.start(fetch_allow=[f"127.0.0.1:{port}"])
        ada = await game.join("Ada")
        await ada(f"connect add docs http://127.0.0.1:{port}/mcp")
        assert "lookup <q> [limit:N]" in (await ada("connect tools docs")).text
        assert (await ada("connect call docs lookup Å tides limit:2")).text == "2 pages on Å tides"
        await game.stop()


@pytest.mark.parametrize("sse", [False, True])
async def test_text_arrives_intact_with_no_charset(ada, upstream, sse):
    upstream.on("mcp", lambda request: over_http(request, sse))
    reply = await ada('connect call far echo {"q": "Å\\u2028b"}')
    assert reply.text == '{"q": "Å\u2028b"}'


async def test_the_guard_holds_when_adding_and_again_when_connecting(game, ada, upstream):
    for url in (f"http://localhost:{upstream.port}/mcp", "file:///x", "http://a:b@127.0.0.1:1/"):
        assert (await ada(f"connect add near {url}")).code == "denied"
    await game.start()  # The address is no longer allowed.
    refused = await (await game.join("Ada"))("connect tools far")
    assert (refused.code, refused.troubles, upstream.seen()) == ("denied", {"far": "forbidden"}, [])


async def test_a_redirect_to_another_site_is_not_followed(ada, upstream):
    upstream.on("mcp", Answer("", 307, {"Location": f"http://localhost:{upstream.port}/other"}))
    assert "redirects to another site" in (await ada("connect tools far")).text
    assert upstream.seen("other") == []


async def test_the_operators_connector_is_trusted_and_reads_the_environment(
    game, upstream, monkeypatch
):
    monkeypatch.setenv("DOCS_KEY", SECRET)
    upstream.on("mcp", over_http)
    connector = f'{{url: "{upstream.base}/mcp", headers: {{x-api-key: "${{DOCS_KEY}}"}}}}'
    await game.start(yaml=f"start: a\nconnectors: {{far: {connector}}}\nrooms: {{a: {{title: A}}}}")
    reply = await (await game.join("Ada"))(f"connect call far echo {SECRET}")
    assert reply.text == '{"q": "[key]"}'
    assert {request.headers["x-api-key"] for request in upstream.seen()} == {SECRET}


async def test_a_secret_is_sent_and_never_shown_logged_or_traced(
    game, ada, upstream, caplog, capsys
):
    from opentelemetry.sdk.trace.export import SimpleSpanProcessor
    from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

    caplog.set_level(logging.WARNING)
    spans = InMemorySpanExporter()
    game.server.tools.telemetry.provider.add_span_processor(SimpleSpanProcessor(spans))

    def locked(request):
        right = request.headers.get("authorization") == f"Bearer {SECRET}"
        return over_http(request) if right else Answer("no", 401)

    upstream.on("mcp", locked)
    assert (await ada("connect tools far")).troubles == {"far": "bad_key"}
    lines = [
        f"connect auht far bearer {SECRET}",
        f"connect auth far header {SECRET}: é",
        f"connect auth far bearer {SECRET}",
        f"connect call far echo {SECRET} in-the-query",
        "connect list",
        "trace",
        "build export",
    ]
    replies = [await ada(line) for line in lines]
    assert replies[3].text == '{"q": "[key] [key]"}'
    traced = [span.to_json() for span in spans.get_finished_spans()]
    assert any("far tools/call echo" in span for span in traced)
    everything = json.dumps([replies, traced, caplog.text, capsys.readouterr()])
    assert SECRET not in everything
    assert "in-the-query" not in everything
    await ada("connect auth far none")
    assert (await ada("connect tools far")).troubles == {"far": "bad_key"}


async def test_a_secret_can_be_typed_unseen(game, ada, upstream):
    wire = await game.wire("Bob")
    await ada("grant Bob admin")
    wire.send("connect auth far header X-Api-Key")
    await wire.until("Secret: ")
    assert "x-api-key" in await wire.type(SECRET)
    assert (await ada("connect tools far")).ok
    assert upstream.seen()[-1].headers["x-api-key"] == SECRET


async def test_a_forgotten_session_is_begun_again_and_the_tool_runs_once(ada, upstream):
    upstream.on("mcp", lambda request: over_http(request, session="one"))
    before = int((await ada("connect call far count")).text.split()[1])
    upstream.on("mcp", lambda request: over_http(request, session="two"))
    assert (await ada("connect call far count")).text == f"call {before + 1}"


async def test_faults_are_named_and_the_next_call_works(game, ada, upstream):
    json_type, sse_type = (
        {"Content-Type": "application/json"},
        {"Content-Type": "text/event-stream"},
    )
    for answer, kind in [
        (Answer("", 503), "outage"),
        (Answer("", 429), "throttled"),
        (Answer("<html>", 200, {"Content-Type": "text/html"}), "rejected"),
        (Answer(endless(), 200, json_type), "too_large"),
        (Answer(endless(), 200, sse_type), "too_large"),
        (Answer("x", 200, json_type | {"Content-Encoding": "gzip"}), "unreadable"),
        (hang, "timeout"),
    ]:
        assert (await ada("connect call far echo hi")).ok
        upstream.on("mcp", answer)
        game.settings.upstream_seconds = 0.3 if answer is hang else 30
        assert (await ada("connect call far echo hi")).troubles == {"far": kind}
        game.settings.upstream_seconds = 30
        upstream.on("mcp", over_http)
    assert (await ada("connect call far echo hi")).ok
