import asyncio
import gzip
import ssl

import brotli
import pytest
import trustme
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from opentelemetry.trace import StatusCode

from tests.support.game import FakeClock
from tests.support.upstream import RESET, Answer, Upstream, hang
from toolrooms.engine.failures import Forbidden, Throttled, TimedOut, Unreachable, UnreadableContent
from toolrooms.engine.settings import Settings
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.service import Service

try:
    from compression import zstd
except ImportError:
    from backports import zstd

SERVICE = Service("sea")
OWN = Service("own", built_in=False)
PACK = {"gzip": gzip.compress, "br": lambda data: brotli.compress(data, quality=1)}
PACK["zstd"] = zstd.compress


@pytest.fixture
async def tools(upstream, workers, monkeypatch):
    for name in ("http", "https", "all", "no"):
        monkeypatch.delenv(f"{name}_proxy", raising=False)
        monkeypatch.delenv(f"{name}_proxy".upper(), raising=False)
    tools = Tools(Settings(upstream_pacing=False), workers=workers, clock=FakeClock())
    yield tools
    await tools.close()


async def test_accept_is_sent_and_a_callers_own_header_replaces_ours(tools, upstream):
    await tools.http.request(SERVICE, "https://sea.example/")
    await tools.http.request(SERVICE, "https://sea.example/", headers={"accept": "text/csv"})
    assert [request.headers["accept"] for request in upstream.requests] == ["*/*", "text/csv"]


@pytest.mark.parametrize("coding", PACK)
async def test_a_compressed_body_is_decoded_under_the_cap(tools, upstream, coding):
    async def get(body):
        upstream.on("sea", body, headers={"Content-Encoding": coding})
        return await tools.http.request(SERVICE, "https://sea.example/", max_bytes=100_000)

    small, large = await get(PACK[coding](b"tides")), await get(PACK[coding](b"x" * 20_000_000))
    assert (small.body, small.capped) == (b"tides", False)
    assert (large.body, large.capped) == (b"x" * 100_000, True)
    with pytest.raises(UnreadableContent):
        await get(b"\xff" * 40)


async def test_a_service_declares_its_retries_and_its_throttle(tools, upstream):
    answers = ["ok", RESET, Answer("", 503)]
    upstream.on("sea", lambda request: answers.pop())
    service, began = Service("sea", retries=2, pause=1, throttled_by=(406,)), tools.clock.time()
    assert (await tools.http.request(service, "https://sea.example/")).text == "ok"
    assert tools.clock.time() - began == 1 + 2
    upstream.on("sea", "", 503)
    assert (await tools.http.request(service, "https://sea.example/")).status == 503
    upstream.on("sea", "", 406)
    with pytest.raises(Throttled):
        await tools.http.request(service, "https://sea.example/")
    assert len(upstream.requests) == 3 + 3 + 1


async def test_a_timeout_is_retried(tools, upstream):
    upstream.on("sea", hang)
    with pytest.raises(TimedOut):
        service = Service("sea", timeout=0.5, retries=1, pause=0.1)
        await tools.http.request(service, "https://sea.example/")
    await upstream.asked("sea", 2)


async def test_a_span_follows_the_conventions_and_holds_no_path_or_query(tools, upstream):
    spans = InMemorySpanExporter()
    tools.telemetry.provider.add_span_processor(SimpleSpanProcessor(spans))
    await tools.http.request(SERVICE, "https://sea.example/a?token=SECRET", params={"k": "SECRET"})
    [span] = spans.get_finished_spans()
    assert span.attributes["url.full"] == "https://sea.example/REDACTED?REDACTED"
    assert (span.attributes["server.port"], span.attributes["error.type"]) == (443, "404")
    assert span.status.status_code is StatusCode.ERROR and "SECRET" not in span.to_json()


async def test_a_proxy_carries_services_but_no_users_address(tools, upstream, monkeypatch):
    async with Upstream() as proxy:
        monkeypatch.setenv("HTTPS_PROXY", f"http://ada:key@127.0.0.1:{proxy.port}")
        monkeypatch.setenv("HTTP_PROXY", proxy.base)
        monkeypatch.setenv("NO_PROXY", "direct.example")
        with pytest.raises(Unreachable, match="through the proxy"):
            await tools.http.request(OWN, "https://sea.example/")
        [tunnel] = proxy.requests
        assert (tunnel.method, tunnel.headers["host"]) == ("CONNECT", "sea.example:443")
        assert tunnel.headers["proxy-authorization"] == "Basic YWRhOmtleQ=="

        with pytest.raises(Unreachable):  # Tests resolve no name, so this goes nowhere.
            await tools.http.request(OWN, "https://api.direct.example/")
        with pytest.raises(Unreachable, match="does not resolve"):
            await tools.http.fetch("https://sea.example/")
        with pytest.raises(Forbidden):
            await tools.http.fetch(upstream.base)
        await tools.http.request(OWN, upstream.base)
        assert len(proxy.requests) == len(upstream.requests) == 1


async def test_http2_is_spoken_where_it_is_offered(tools, tmp_path, monkeypatch):
    from h2.config import H2Configuration
    from h2.connection import H2Connection
    from h2.events import RequestReceived

    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
    tls.set_alpn_protocols(["h2"])

    async def serve(reader, writer):
        link = H2Connection(H2Configuration(client_side=False))
        link.initiate_connection()
        while data := await reader.read(65536):
            for event in link.receive_data(data):
                if isinstance(event, RequestReceived):
                    link.send_headers(event.stream_id, [(":status", "200")])
                    link.send_data(event.stream_id, b"over h2", end_stream=True)
            writer.write(link.data_to_send())
        writer.close()

    server = await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls)
    url = f"https://127.0.0.1:{server.sockets[0].getsockname()[1]}/"
    answers = await asyncio.gather(*(tools.http.request(OWN, url) for _ in range(3)))
    assert [answer.text for answer in answers] == ["over h2"] * 3
    server.close()


async def test_a_request_that_leaves_late_does_not_come_too_near_the_next(upstream):
    tools, arrivals = Tools(Settings(), clock=FakeClock()), []
    upstream.on("sea", lambda request: arrivals.append(tools.clock.time()) or "ok")
    service = Service("sea", calls=1, seconds=5, patience=10)
    await tools.http.request(Service("other"), "https://other.example/")
    # This runs while the first request, which has had its turn, is connecting.
    asyncio.get_running_loop().call_soon(lambda: tools.clock.advance(seconds=3))
    for _ in range(2):
        await tools.http.request(service, "https://sea.example/")
    await tools.close()
    assert arrivals[1] - arrivals[0] == pytest.approx(5)
