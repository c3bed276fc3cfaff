import pytest
from structlog.testing import capture_logs

from tests.support import backends as b
from tests.support.backends import configured
from tests.support.services import (
    CDX,
    DUCKDUCKGO,
    FUTURE,
    HN,
    REPLAY,
    article,
    capture,
    cdx,
    duckduckgo,
    hn,
    sealed,
)
from tests.support.waiting import until

TEXT = "The tide comes in twice a day along this coast, and goes out as often. " * 40
HTML = {"Content-Type": "text/html"}


@pytest.fixture
async def ada(game, upstream):
    allowed = f"127.0.0.1:{upstream.port}"
    await game.start("showcase", fetch_allow=allowed, **configured(upstream, "searxng", "serper"))
    return await game.join("Ada", "web-desk")


async def test_web_search_reads_its_top_hits_and_says_which_it_could_not(ada, upstream):
    upstream.on(b.SEARXNG, b.searxng(bing=[("tides", f"{upstream.base}/p/{n}") for n in range(5)]))
    upstream.on("p/", article(TEXT), 200, HTML)
    upstream.on("p/2", "", 404)
    assert (await ada("web_search tides read:false")).data["pages"] == []
    assert not upstream.seen("p/")
    reply = await ada("web_search tides")
    assert [page["status"] for page in reply.data["pages"]] == ["read", "read", "refused"]
    offset = reply.data["pages"][0]["next_offset"]  # The last boundary within 1,500 characters.
    assert 1400 < offset <= 1500
    assert f"read 1 offset:{offset}" in reply.text and "Hit 3 was not read" in reply.text
    assert (await ada(f"read 1 offset:{offset}")).cached
    asked = len(upstream.requests)
    for _ in range(2):
        again = await ada("web_search tides read_top:2")
        assert again.cached and again.data["pages"] == reply.data["pages"][:2]
    assert len(upstream.requests) == asked


async def test_under_a_bound_hits_are_read_as_they_stood(ada, upstream):
    url = f"{upstream.base}/p/1"
    upstream.on("p/", article(f"{FUTURE} {TEXT}"), 200, HTML)
    upstream.on(HN, hn(("tides", "2020-01-01"), (f"tides {FUTURE}", "2025-01-01"), url=url))
    upstream.on(CDX, cdx(url, "20200102000000"))
    upstream.on(REPLAY, capture("20200102000000", article(TEXT)))
    assert not sealed(await ada("web_search tides engines:hn"))
    live = len(upstream.seen("p/"))
    reply = await ada("web_search tides before:2024-01-01")
    assert sealed(reply) and reply.data["pages"][0]["captured"] == "2020-01-02T00:00:00Z"
    assert len(upstream.seen("p/")) == live
    for line in ("web_search tides engines:serper", "web_image_search tides"):
        assert (await ada(f"{line} before:2024-01-01")).code == "usage"
    await ada("timelock ada 2024-01-01")
    assert sealed(await ada("web_search tides engines:hn"))
    assert (await ada("web_image_search tides")).code == "time_locked"
    assert not any(map(upstream.seen, (b.SEARXNG, b.SERPER, b.COMMONS, DUCKDUCKGO)))


async def test_pictures_have_their_own_address_and_their_page_s(ada, upstream):
    upstream.on(b.COMMONS, b.commons("Tide_pool.jpg", "Low_tide.jpg"))
    sources = ["//p.example/1.png", "https://p.example/2.png", "data:image/png;base64,AAAA"]
    found = [{"title": "tides", "url": "https://p.example/", "img_src": src} for src in sources]
    upstream.on(b.SEARXNG, {"results": found})
    results = (await ada("web_image_search tides")).data["results"]
    assert [(hit["image_url"], hit["page_url"]) for hit in results] == [
        ("https://upload.example/Tide_pool.jpg", "https://commons.example/File:Tide_pool.jpg"),
        ("https://p.example/1.png", "https://p.example/"),
        ("https://upload.example/Low_tide.jpg", "https://commons.example/File:Low_tide.jpg"),
        ("https://p.example/2.png", "https://p.example/"),
    ]
    assert results[0]["snippet"] == "CC0; Ann"
    assert upstream.seen(b.SEARXNG)[0].params["categories"] == "images"
    assert (await ada("web_image_search tides engines:serper")).code == "usage"


async def test_web_search_works_everywhere_with_no_key(game, upstream):
    await game.start()
    upstream.on(DUCKDUCKGO, duckduckgo(*b.rows("a")))
    reply = await (await game.join("Ada"))("web search tides")
    assert (reply.data["engines"], reply.troubles) == (["duckduckgo"], {})


async def test_readiness_learns_from_real_calls_and_makes_none(ada, upstream):
    async def checks():
        return {check["name"]: check for check in (await ada("readiness")).data["checks"]}

    before = await checks()
    assert (before["serper"]["state"], before["serper"]["detail"]) == ("ok", "not asked yet")
    assert (before["tavily"]["state"], before["tavily"]["fix"]) == ("off", "Set TAVILY_API_KEY.")
    assert not upstream.requests
    upstream.on(b.SERPER, "", 403)
    await ada("web search tides engines:serper")
    after = (await checks())["serper"]
    assert after["state"] == "degraded" and "key" in after["fix"]


async def test_one_line_at_start_up_lists_what_is_active(game, upstream):
    with capture_logs() as lines:
        await game.start(**configured(upstream, "exa"))
        await until(lambda: any("active" in line for line in lines))
    (line,) = [line for line in lines if "active" in line]
    assert "exa" in line["active"].split(", ") and "tavily" in line["off"]
