import gzip
import socket
from datetime import UTC, datetime

import pytest
from pytest_socket import SocketConnectBlockedError

from tests.support.services import article
from tests.support.upstream import RESET, Answer, Upstream, endless, hang
from toolrooms.engine.failures import TimeLocked
from toolrooms.engine.scope import within
from toolrooms.engine.settings import Settings
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import MAX_BYTES
from toolrooms.engine.web.guard import is_public


@pytest.fixture
async def tools(upstream, workers):
    allowed = f"127.0.0.1:{upstream.port}"
    settings = Settings(fetch_allow=allowed, upstream_pacing=False, contact="a@b.c")
    tools = Tools(settings, workers=workers)
    yield tools
    await tools.close()


def test_tests_can_connect_only_to_the_listed_loopback_hosts():
    with socket.socket() as probe, pytest.raises(SocketConnectBlockedError), pytest.warns():
        probe.connect(("127.0.0.2", 1))


async def test_a_bound_refuses_any_request_not_marked_dated(tools, upstream):
    with within(datetime(2024, 1, 1, tzinfo=UTC)):
        with pytest.raises(TimeLocked):
            await tools.http.request(Service("new"), "https://new.example/today")
        with pytest.raises(TimeLocked):
            await tools.http.fetch(f"{upstream.base}/page")
    assert not upstream.requests


async def test_a_service_goes_to_the_mirror_with_the_contact(tools, upstream):
    await tools.http.request(Service("new"), "https://new.example/a", params={"q": "x y"})
    (request,) = upstream.seen("new.example/a")
    assert request.params == {"q": "x y"} and request.headers["user-agent"].endswith("(a@b.c)")


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (lambda request: Answer(endless(), 500), "refused"),
        (lambda request: Answer(endless(b"x", 0.05)), "unreachable"),
        (hang, "unreachable"),
        (RESET, "unreachable"),
        (Answer("", 302, {"Location": "/page"}), "refused"),
        (Answer(b"\x89PNG\0\0", 200, {"Content-Type": "image/png"}), "refused"),
        (Answer(article("Fine.")), "read"),
    ],
    ids=["endless-500", "drip", "hang", "reset", "loop", "image", "page"],
)
async def test_each_way_that_a_site_fails_has_a_status(tools, upstream, answer, status):
    upstream.on("page", answer)
    if status == "unreachable":
        tools.settings.upstream_seconds = 1
    assert (await tools.reader.read(f"{upstream.base}/page")).status == status


async def test_a_gzip_bomb_is_capped(tools, upstream):
    upstream.on("page", gzip.compress(b"a" * (MAX_BYTES * 4)), headers={"Content-Encoding": "gzip"})
    response = await tools.http.fetch(f"{upstream.base}/page")
    assert response.capped and len(response.body) == MAX_BYTES


async def test_a_private_address_is_forbidden_at_any_hop(tools, upstream):
    async with Upstream() as private:
        upstream.on("page", Answer("", 302, {"Location": private.base}))
        for url in (private.base, f"http://2130706433:{private.port}/", f"{upstream.base}/page"):
            assert (await tools.reader.read(url)).status == "forbidden"
        assert not private.requests


def test_address_rules():
    private = "10.0.0.1 127.0.0.1 169.254.0.9 100.64.0.1 0.0.0.0 224.0.0.1 ::1 fe80::1%lo fc00::1"
    wrapped = "::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1:: ::10.0.0.1"
    assert not any(map(is_public, f"{private} {wrapped}".split()))
    assert is_public("93.184.216.34") and is_public("2606:4700::1")
