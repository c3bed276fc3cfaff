import base64
import socket
import struct
import zlib
from ipaddress import ip_address

import pytest
from pydantic import ValidationError

from tests.support.model import MODEL, completion, model_settings, script
from tests.support.reading import HTML, PROSE, WALL, pdf
from tests.support.services import article
from tests.support.upstream import Answer, Upstream, endless
from toolrooms.engine.settings import Settings
from toolrooms.engine.web.guard import plainly_private, web_url
from toolrooms.world.dispatch.arguments import Parser
from toolrooms.world.rooms.search.reading import web_read


async def test_a_page_is_read_in_windows_from_one_download(desk, upstream):
    ada = await desk()
    upstream.on("a", "0123456789" * 3)
    first = await ada(f"web fetch {upstream.base}/a max_chars:12")
    assert (first.data["text"], first.data["next_offset"]) == ("012345678901", 12)
    assert (await ada("more")).data["offset"] == 12
    last = await ada(f"web fetch {upstream.base}/a offset:24")
    assert (last.data["text"], last.data["next_offset"], last.cached) == ("456789", None, True)
    assert len(upstream.seen("a")) == 1


@pytest.mark.parametrize("line", ['web fetch "{}"', "web fetch <{}>", "web_read <{}>"])
async def test_an_address_may_be_pasted_in_quotes_or_brackets(desk, upstream, line):
    ada = await desk()
    upstream.on("a", "High water")
    assert "High water" in (await ada(line.format(f"{upstream.base}/a"))).text


async def test_several_pages_each_have_a_status(desk, upstream):
    ada = await desk()
    upstream.on("wall", WALL)
    upstream.on("good", article(PROSE))
    urls = [f"{upstream.base}/{name}" for name in ("wall", "good", "gone")]
    reply = await ada(f"web_read {', '.join(urls)} max_chars:100")
    assert [page["status"] for page in reply.data["pages"]] == ["stub", "read", "refused"]
    assert reply.ok and reply.data["url"] == urls[1] and "HTTP 404" in reply.text
    assert (await ada("more")).data["text"] == PROSE.strip()[PROSE.index("over the bar") :]
    none = await ada(f"web_read {urls[0]} {urls[2]}")
    assert none.code == "upstream_failed" and len(none.data["pages"]) == 2
    assert (await ada(f"web_read {' '.join(urls * 2)}")).code == "usage"
    assert Parser(web_read).named({"url": "a"}) == Parser(web_read).named({"urls": ["a"]})


@pytest.mark.parametrize(
    ("answer", "status", "reason"),
    [
        (Answer(WALL), "stub", "wall"),
        (Answer(WALL, 503), "stub", "wall"),
        (Answer("", 202, {"x-amzn-waf-action": "challenge"}), "stub", "wall"),
        (Answer("Not Found"), "stub", "soft_404"),
        (Answer("", 302, {"Location": "/"}), "stub", "soft_404"),
        (Answer("<h1>403 Forbidden</h1>", 403), "refused", "http_403"),
        (Answer("<h1>Not Found</h1>", 404), "refused", "http_404"),
        (Answer("<html><body></body></html>"), "empty", "no_text"),
    ],
)
async def test_what_is_no_page_fails_and_is_not_cached(desk, upstream, answer, status, reason):
    ada = await desk()
    upstream.on("", article(PROSE))
    upstream.on("the-spring-tide", answer)
    reply = await ada(f"web fetch {upstream.base}/the-spring-tide")
    assert not reply.ok
    assert (reply.data["status"], reply.data["reason"], reply.data["text"]) == (status, reason, "")
    upstream.on("the-spring-tide", article(PROSE))
    assert (await ada(f"web fetch {upstream.base}/the-spring-tide")).ok


async def test_a_captured_wall_is_a_stub_too(desk, upstream):
    ada = await desk()
    rows = [["timestamp", "original"], ["20231230000000", "https://example.org/"]]
    upstream.on("web.archive.org/cdx", rows)
    served = {"Memento-Datetime": "Sat, 30 Dec 2023 00:00:00 GMT"}
    upstream.on("web.archive.org/web/", WALL, headers=HTML | served)
    assert (await ada("web fetch example.org asof:2024-01-01")).data["status"] == "stub"


async def test_a_capped_download_says_so(desk, upstream):
    ada = await desk(fetch_bytes=2000)
    upstream.on("text", lambda request: Answer(endless(PROSE.encode())))
    upstream.on("pdf", pdf(*["page"] * 30))
    reply = await ada(f"web fetch {upstream.base}/text")
    assert reply.ok and reply.data["capped"] and "Capped" in reply.text
    reply = await ada(f"web fetch {upstream.base}/pdf")
    assert not reply.ok and reply.data["capped"] and "capped at 2,000 bytes" in reply.text


async def test_a_scan_names_the_missing_setting(desk, upstream):
    ada = await desk(**model_settings(upstream))
    upstream.on("scan", pdf(None))
    upstream.on("mixed", pdf("Words", None, None))
    reply = await ada(f"web fetch {upstream.base}/scan")
    assert reply.code == "unconfigured" and "set TOOLROOMS_VISION_MODEL" in reply.text
    reply = await ada(f"web fetch {upstream.base}/mixed")
    assert reply.data["text"] == "Words" and "TOOLROOMS_VISION_MODEL" in reply.text


async def test_a_scan_is_transcribed_and_paid_for(desk, game, upstream):
    ada = await desk(**model_settings(upstream), vision_model="eyes", vision_pages=2)
    upstream.on("scan", pdf(None, "Typed", None, None))
    script(upstream, Answer({}, 500))
    assert (await ada(f"web fetch {upstream.base}/scan")).troubles["vision"] == "outage"
    script(upstream, completion("Seen", cost=0.01))
    reply = await ada(f"web fetch {upstream.base}/scan")
    assert reply.data["text"] == "Seen\n\nTyped\n\nSeen" and reply.data["capped"]
    assert sum(entry.dollars for entry in game.server.tools.spend.today()) == 0.02
    sent = upstream.seen(MODEL)[-1].json()
    png = base64.b64decode(sent["messages"][0]["content"][1]["image_url"]["url"].split(",")[1])
    width, height = struct.unpack(">II", png[16:24])
    pixels = zlib.decompress(png[41:-16])
    assert sent["model"] == "eyes" and len(pixels) == (width + 1) * height
    assert (pixels[-width], pixels[-10]) == (0, 255)


async def test_robots_txt_holds_at_every_hop_and_is_read_once(desk, upstream):
    ada = await desk()
    rules = "\ufeffUser-agent: toolrooms\r\nDisallow: /*.pdf$\r\nDisallow: /in\r\nAllow: /in/open"
    upstream.on("robots.txt", rules)
    upstream.on("in", article(PROSE))
    upstream.on("hop", Answer("", 302, {"Location": "/in/shut"}))
    for path in ("in/shut", "a.pdf", "hop", "x/../in/shut", "in/open/%2e%2e/shut"):
        assert (await ada(f"web fetch {upstream.base}/{path}")).data["reason"] == "robots"
    assert (await ada(f"web fetch {upstream.base}/in/open")).ok
    assert [request.path for request in upstream.requests] == ["robots.txt", "hop", "in/open"]


async def test_a_failing_robots_txt_allows_nothing_until_it_recovers(desk, upstream):
    ada = await desk()
    upstream.on("page", article(PROSE))
    upstream.on("robots.txt", "", 503)
    assert "robots.txt" in (await ada(f"web fetch {upstream.base}/page")).error["message"]
    upstream.on("robots.txt", "", 404)
    assert (await ada(f"web fetch {upstream.base}/page")).ok


async def test_a_site_is_paced_and_left_alone_when_it_asks(desk, game, upstream):
    ada = await desk(upstream_pacing=True)
    upstream.on("robots.txt", "User-agent: *\nCrawl-delay: 4")
    upstream.on("page", article(PROSE))
    began = game.clock.time()
    for number in range(3):
        assert (await ada(f"web fetch {upstream.base}/page{number}")).ok
    assert game.clock.time() - began == 8
    upstream.on("busy", "", 429, {"Retry-After": "90"})
    assert (await ada(f"web fetch {upstream.base}/busy")).error["retry_after"] == 90
    assert (await ada(f"web fetch {upstream.base}/page9")).error["retry_after"] == 90
    assert not upstream.seen("page9")
    game.clock.advance(seconds=91)
    assert (await ada(f"web fetch {upstream.base}/page9")).ok


async def test_a_listed_publisher_is_not_read_by_any_route(desk, upstream):
    ada = await desk(no_fetch="https://www.Paper.test/, *.bücher.test")
    upstream.on("hop", Answer("", 302, {"Location": "https://paper.test/a"}))
    for asked in (
        "https://news.PAPER.test./a",
        "xn--bcher-kva.test",
        "paper.test asof:2024-01-01",
        "paper.test via:jina",
        "https://web.archive.org/web/20200101000000/http://paper.test/",
        f"{upstream.base}/hop",
    ):
        reply = await ada(f"web fetch {asked}")
        assert (reply.data["status"], reply.data["reason"]) == ("forbidden", "no_fetch"), asked
    assert [request.path for request in upstream.requests] == ["robots.txt", "hop"]
    assert (await ada("web fetch newspaper.test asof:2024-01-01")).data["status"] == "empty"


async def test_every_spelling_of_a_private_site_is_forbidden(desk):
    ada = await desk()
    async with Upstream() as private:
        for host in ("localhost", "127.1", "0x7f.0.0.1", "0177.0.0.1", "[::ffff:127.0.0.1]"):
            reply = await ada(f"web fetch http://{host}:{private.port}/")
            assert (reply.code, reply.data["status"]) == ("denied", "forbidden")
        assert not private.requests


async def test_the_connection_goes_to_the_address_that_was_checked(desk, upstream, monkeypatch):
    """Here 127.0.0.1 plays a public address and ::1 a private one."""
    ada = await desk(fetch_allow=(), robots=False)
    answers = {"turns.test": [["127.0.0.1"], ["::1"]], "mixed.test": [["127.0.0.1", "::1"]]}

    def resolve(host, port, *args, **options):
        addresses = answers[host].pop(0) if host in answers else [host]
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (a, port)) for a in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", resolve)
    monkeypatch.setattr(
        "toolrooms.engine.web.guard.is_public", lambda a: ip_address(a).version == 4
    )
    upstream.on("", article(PROSE))
    assert (await ada(f"web fetch http://mixed.test:{upstream.port}/")).code == "denied"
    assert (await ada(f"web fetch http://turns.test:{upstream.port}/")).ok
    assert [r.headers["host"] for r in upstream.requests] == [f"turns.test:{upstream.port}"]
    assert answers["turns.test"] == [["::1"]]


def test_names_that_need_no_look_up():
    private = "10.1 167772161 0xa000001 012.0.0.1 192.168.0.1. a.localhost ::ffff:a00:1 １０.0.0.1"
    assert all(map(plainly_private, private.split()))
    assert not any(map(plainly_private, ["example.org", "93.184.216.34", "10.example.org"]))
    assert web_url("Example.org/a/./b/../c?q=..#top") == "https://Example.org/a/c?q=.."


@pytest.mark.parametrize("setting", [{"fetchers": "jena"}, {"no_fetch": "paper.test/news"}])
def test_a_bad_setting_is_refused(setting):
    with pytest.raises(ValidationError, match=r"no fetcher|not a domain"):
        Settings(**setting)
