import asyncio
import base64
import socket
from contextlib import suppress

import pytest

from tests.support.process import need
from tests.support.reading import HTML, PROSE, WALL
from tests.support.upstream import Answer
from toolrooms.engine.reading.browser import MAX_IMAGE_CHARS


@pytest.fixture
async def private():
    """A loopback port that is not allowed. Even a bare connection to it is recorded."""
    need("chromium")
    knocks = []
    async with await asyncio.start_server(
        lambda _, w: knocks.append(w.close()), "127.0.0.1"
    ) as server:
        yield f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
    assert not knocks


async def test_the_picture_and_the_text_come_from_one_visit(desk, upstream, private):
    ada = await desk()
    noise = """const c = document.querySelector("canvas").getContext("2d");
        const n = c.createImageData(900, 900);
        n.data.forEach((_, i) => n.data[i] = Math.random() * 256); c.putImageData(n, 0, 0)"""
    page = f"""<title>Tides</title><p id=root></p><canvas width=900 height=900></canvas>
        <script>root.innerText = "{PROSE}"; {noise}</script>"""
    upstream.on("app", page, headers=HTML)
    reply = await ada(f"web_screenshot {upstream.base}/app full_page:true")
    assert (reply.data["text"], reply.data["mime_type"]) == (PROSE.strip(), "image/png")
    assert base64.b64decode(reply.data["image"]).startswith(b"\x89PNG")
    assert len(reply.data["image"]) <= MAX_IMAGE_CHARS
    assert reply.data["height"] / reply.data["width"] > 900 / 1280
    assert len(upstream.seen("app")) == 1


async def test_no_request_of_the_page_gets_round_the_guard(desk, upstream, private):
    ada = await desk()
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        page = f"""<p>{PROSE}</p><img src="http://{private}/"><img src="/hop"><img src="/fine">
            <iframe src="http://{private}/"></iframe><link rel=preconnect href="http://{private}">
            <script>
            new WebSocket("ws://{private}/"); navigator.sendBeacon("http://{private}/");
            new WebSocket("ws://127.0.0.1:{upstream.port}/socket"); open("http://{private}/");
            fetch("http://localhost:{private.split(":")[1]}/");
            new Worker(URL.createObjectURL(new Blob(['new WebSocket("ws://{private}/")'])));
            const stun = "stun:127.0.0.1:{udp.getsockname()[1]}";
            const peer = new RTCPeerConnection({{iceServers: [{{urls: stun}}]}});
            peer.createDataChannel("x"); peer.setLocalDescription();
            </script>"""
        upstream.on("page", page, headers=HTML)
        upstream.on("hop", Answer("", 302, {"Location": f"http://{private}/"}))
        reply = await ada(f"web_screenshot {upstream.base}/page")
        with suppress(BlockingIOError):
            assert not udp.recv(100)
    assert reply.ok and reply.troubles == {"browser": "forbidden"}
    assert all(map(upstream.seen, ("fine", "hop", "socket")))


@pytest.mark.parametrize("by", ["status", "script"])
async def test_a_page_sent_on_to_a_private_address_is_forbidden(desk, upstream, private, by):
    ada = await desk()
    upstream.on("status", Answer("", 302, {"Location": f"http://{private}/"}))
    upstream.on("script", f"<script>location = 'http://{private}/'</script>", headers=HTML)
    reply = await ada(f"web_screenshot {upstream.base}/{by}")
    assert reply.data["status"] == "forbidden" and "image" not in reply.data


async def test_a_picture_of_a_wall_is_no_success(desk, upstream, private):
    ada = await desk()
    upstream.on("wall", WALL, headers=HTML)
    reply = await ada(f"web_screenshot {upstream.base}/wall")
    assert not reply.ok and reply.data["status"] == "stub" and reply.data["image"]


async def test_refusals_that_start_no_browser(desk, upstream, private):
    ada = await desk()
    for url in (f"http://{private}/", "file:///nothing", "about:blank"):
        assert (await ada(f"web_screenshot {url}")).data["status"] == "forbidden"
    await ada("down")
    assert (await ada(f"web_screenshot {upstream.base}/page")).code == "time_locked"
    assert not upstream.requests


async def test_without_a_browser_it_says_what_to_install(desk, upstream):
    ada = await desk(chromium="no-such-browser")
    reply = await ada(f"web_screenshot {upstream.base}/page")
    assert reply.code == "unconfigured" and "apt install chromium" in reply.text


async def test_root_gets_no_browser_without_a_sandbox_unless_it_asks(desk, upstream, monkeypatch):
    ada = await desk(chromium_sandbox=True)
    monkeypatch.setattr("os.geteuid", lambda: 0)
    reply = await ada(f"web_screenshot {upstream.base}/app")
    assert reply.code == "unconfigured" and "TOOLROOMS_CHROMIUM_SANDBOX=off" in reply.text
    assert not upstream.seen("app")
