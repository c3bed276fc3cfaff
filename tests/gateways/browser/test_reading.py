"""Replies on the page: their links, buttons, charts and text, and what is out of sight."""

from mcp.server.mcpserver import Image, MCPServer
from playwright.async_api import expect

from tests.support.chromium import PHONE, Tab
from tests.support.library import index, publish
from tests.support.mcp_servers import on_loopback
from tests.support.odd_kit import png
from tests.support.services import (
    ARXIV,
    CDX,
    FUTURE,
    GDELT,
    HN,
    REPLAY,
    WIKIPEDIA,
    article,
    capture,
    cdx,
    hn,
    unix,
    wikipedia,
)

HTML = {"Content-Type": "text/html"}
WORLD = """
name: Desk
start: desk
everywhere: [web]
rooms:
  desk:
    title: Desk
    tools: [search, markets, research, web_desk, "tests.support.odd_kit:kit"]
"""
LONG = " ".join(f"Tide number {n} came in on time." for n in range(200))


async def start(game, upstream, **settings):
    await game.start(yaml=WORLD, fetch_allow=f"127.0.0.1:{upstream.port}", **settings)


async def test_changes_are_marked_word_by_word(browser, game, upstream, far):
    await start(game, upstream)
    text = "The wall would cost {} million crowns, says &lt;b&gt;Kim&lt;/b&gt;."
    edits = [("2020-01-01T00:00:00Z", text.format(48)), ("2021-01-01T00:00:00Z", text.format(84))]
    upstream.on(WIKIPEDIA, wikipedia({"Wall": edits}))
    ada, _ = await far(browser)
    shown = await ada("changes Wall")
    await expect(shown.locator("del")).to_have_text("48")
    await expect(shown.locator("ins")).to_have_text("84")
    await expect(shown).to_contain_text("would cost 48 84 million crowns, says <b>Kim</b>.")


async def test_under_a_bound_nothing_leads_to_today(browser, game, upstream, far):
    await start(game, upstream)
    url = "https://news.example/tides"
    upstream.on(HN, hn(("Tides", "2024-01-05"), url=url))
    upstream.on(CDX, cdx(url, "20240106000000"))
    upstream.on(REPLAY, capture("20240106000000", article(f"As it was. See {url}/2. " * 30)))
    market = {"question": "Rain?", "outcomes": '["Yes"]', "clobTokenIds": '["1"]', "slug": "rain"}
    markets = [market | {"createdAt": "2024-01-01T00:00:00Z"}]
    upstream.on("gamma-api.polymarket.com", {"events": [{"markets": markets, "slug": "rain"}]})
    upstream.on("clob.polymarket.com", {"history": [{"t": unix("2024-01-30"), "p": 0.3}]})
    ada, _ = await far(browser)

    found = await ada("web search tides engines:hn before:2024-02-01")
    await expect(found).to_contain_text("Nothing after 2024-02-01")
    prices = await ada("markets rain asof:2024-02-01")
    page = await ada.reply_to(found.get_by_role("button", name="Tides", exact=True).click())
    await expect(page).to_contain_text("as it stood at 2024-01-06")
    await ada.reply_to(prices.get_by_role("button", name="Rain?").click())
    asked = upstream.seen(CDX)[-1].params
    assert "polymarket.com" in asked["url"] and asked["to"] == "20240201000000"
    await ada("macro create then web fetch news.example/tides asof:2024-02-01")
    await expect(await ada("then")).to_contain_text("As it was.")
    await expect(ada.log.get_by_role("link")).to_have_count(0)
    await expect(ada.log).not_to_contain_text(FUTURE)

    live = await ada("web search tides engines:hn")
    await expect(live.get_by_role("link", name="Tides")).to_have_attribute("href", url)


async def test_each_reply_s_buttons_work_for_it_and_wait_their_turn(browser, game, upstream, far):
    await start(game, upstream, rate_limits=True)
    index(upstream, [publish(upstream, f"p{n}", f"Page {n} begins.", LONG) for n in range(14)])
    ada, _ = await far(browser)
    found = await ada("web search tides engines:duckduckgo per_engine:14")
    page = await ada.reply_to(found.get_by_role("button", name="Read 2:").click())
    await expect(page).to_contain_text("Page 1 begins.")  # The clock had not moved.
    game.clock.advance(seconds=5)
    await ada("web search other engines:hn")

    await ada.page.reload()
    await expect(ada.log.get_by_text("Welcome, Ada.")).to_have_count(1)
    await expect(ada.page.locator("#state")).to_be_empty()
    found = ada.log.locator(".reply", has_text="tides 0")
    rest = await ada.reply_to(found.get_by_role("button", name="more").click())
    await expect(rest).to_contain_text("tides 13")
    page = ada.log.locator(".reply", has_text="Page 1 begins.")
    rest = await ada.reply_to(page.get_by_role("button", name="more").click())
    await expect(rest).to_contain_text("Tide number 199")
    page = await ada.reply_to(found.get_by_role("button", name="Read 3:").click())
    await expect(page).to_contain_text("Page 2 begins.")


async def test_charts_tell_the_truth_and_answer_a_tap(browser, game, upstream):
    await start(game, upstream)
    ada = await (await Tab.open(browser, game.server.http_port, **PHONE)).create("Ada")
    for shares, axis in (
        ("0.9705 0.9695", ["96.95%", "97.00%", "97.05%"]),
        ("0.9995 0.9995", ["98.5%", "99.0%", "99.5%", "100.0%"]),
        ("0 1", ["0%", "50%", "100%"]),
    ):
        await expect((await ada(f"plot {shares}")).locator(".rule")).to_have_text(axis)
    chart = await ada("plot 0.1 0.2 0.3 x x 0.4 0.5 x 0.6")
    await expect(chart.locator("polyline")).to_have_count(2)
    await expect(chart.locator(".dot.alone")).to_have_count(1)
    await chart.locator(".plot").tap(position={"x": 3, "y": 40})
    await expect(chart.locator(".reading")).to_have_text("2024-01-01: 10%")


async def test_a_trace_shows_refused_requests_and_a_resting_source(browser, game, upstream):
    await start(game, upstream)
    upstream.on(GDELT, "slow down", 429, {"Retry-After": "600"})
    upstream.on(ARXIV, "down", 503)
    ada = await (await Tab.open(browser, game.server.http_port)).create("Ada")
    await ada("web search tides engines:gdelt,arxiv,hn")
    failed = (await ada("trace last")).locator(".failed")
    await expect(failed.filter(has_text="GET api.gdeltproject.org 429")).to_have_count(1)
    await expect(failed.filter(has_text="GET export.arxiv.org 503").first).to_be_visible()
    found = await ada("web search waves engines:gdelt,hn")
    await found.get_by_role("button", name="Trace").click()
    await expect(found.locator(".failed")).to_contain_text("ask gdelt")
    assert len(upstream.seen(GDELT)) == 1


async def test_articles_dossiers_and_pictures(browser, game, upstream):
    await start(game, upstream)
    wide = "".join(f"<td>{n}00,000,000</td>" for n in range(1, 12))
    body = (
        f"<h2>Springs</h2><p>The barrage cost 41 million pounds. {LONG[:400]}</p>"
        "<p>&lt;b&gt;Bold&lt;/b&gt; and [a](javascript:x) stay text.</p>"
        '<ol start="7"><li>Seventh tide of the year</li><li>Eighth tide of the year</li></ol>'
        f"<table><tr><th>Port</th><th>Range</th></tr><tr><td>A|B</td>{wide}</tr></table>"
    )
    upstream.on("tides", f"<html><title>Tides</title><article>{body}</article></html>", 200, HTML)
    index(upstream, [url := f"{upstream.base}/tides"])
    upstream.on("moon.png", png(), 200, {"Content-Type": "image/png"})
    upstream.on("page.png", "<script>", 200, HTML)
    files = [
        {"index": n, "title": f"File:{name}", "imageinfo": [info]}
        for n, name in enumerate(["moon.png", "page.png"])
        for info in [{"url": f"{upstream.base}/{name}", "descriptionurl": f"{url}/{name}"}]
    ]
    upstream.on("commons.wikimedia.org", {"query": {"pages": dict(enumerate(files))}})
    narrow = {"viewport": PHONE["viewport"]}
    ada = await (await Tab.open(browser, game.server.http_port, **narrow)).create("Ada")

    page = await ada(f"web fetch {url}")
    await expect(page.get_by_role("heading", name="Springs")).to_be_visible()
    await expect(page.locator("p", has_text="<b>Bold</b> and [a](javascript:x)")).to_have_count(1)
    await expect(page.get_by_role("listitem").first).to_contain_text("Seventh tide")
    await expect(page.get_by_role("columnheader", name="Range")).to_be_visible()
    await expect(page.get_by_role("cell", name="A|B")).to_be_visible()
    await ada("who")
    await ada("trace")
    assert await ada.log.evaluate("log => log.scrollWidth == log.clientWidth")

    dossier = await ada("research What did the barrage cost?")
    await expect(dossier.get_by_role("link", name="[1]").first).to_have_attribute("href", url)

    pictures = await ada("web_image_search moon")
    await expect(pictures.get_by_role("img", name="moon.png")).to_have_js_property(
        "naturalWidth", 3
    )
    await expect(pictures).to_contain_text(f"{upstream.base}/moon.png")
    await expect(pictures).to_contain_text("The picture could not be fetched.")
    origin = f"http://127.0.0.1:{game.server.http_port}/"
    assert all(address.startswith(origin) for address in ada.requests)


async def test_a_connector_s_pictures_are_drawn_however_it_is_called(browser, game):
    server = MCPServer("album")

    @server.tool(structured_output=False)
    def photos():
        return ["Two of the quay.", *(Image(data=png(), format="png") for _ in range(2))]

    async with on_loopback(lambda _: server.streamable_http_app()) as base:
        rooms = "{hall: {title: Hall, tools: [{use: mcp, connector: album}]}}"
        await game.start(
            yaml=f"start: hall\nconnectors: {{album: {{url: '{base}/mcp'}}}}\nrooms: {rooms}"
        )
        ada = await (await Tab.open(browser, game.server.http_port)).create("Ada")
        await ada("macro create tour photos; look")
        for line in ("connect call album photos", "photos", "tour"):
            reply = await ada(line)
            await expect(reply).to_contain_text("Two of the quay.")
            await expect(reply.get_by_role("img")).to_have_count(2)
            await expect(reply.get_by_role("img").last).to_have_js_property("naturalWidth", 3)
        await game.stop()


async def test_nothing_lands_out_of_sight_without_a_sign(browser, game, upstream, far):
    await game.start()
    upstream.on(HN, hn(*((f"Tides {n}", "2024-01-05") for n in range(10))))
    upstream.on(GDELT, "down", 500)
    ada, _ = await far(browser, **PHONE)
    library = await ada("north")
    await library.get_by_role("button", name="find tidal power").tap()
    await expect(ada.line).to_have_value("find tidal power")

    found = await ada("find tides engine:hn,gdelt before:2024-02-01")
    await expect(found.get_by_text("Not answered: gdelt")).to_be_in_viewport()
    await expect(found.get_by_text("Nothing after 2024-02-01")).to_be_in_viewport()
    sign = ada.page.locator("#below")
    await expect(sign).to_have_text("More below")
    await (await game.join("Bob"))("tell Ada look at this")
    await expect(sign).to_contain_text("with a tell")
    await sign.tap()
    await expect(ada.log.get_by_text("look at this")).to_be_in_viewport()
    await expect(sign).to_be_hidden()
    await ada.line.press("PageUp")
    await expect(ada.log.get_by_text("look at this")).not_to_be_in_viewport()
    await ada.line.press("PageDown")
    await expect(ada.log.get_by_text("look at this")).to_be_in_viewport()


async def test_a_timeline_is_a_chart_with_its_figures_and_hits(browser, game):
    await game.start(yaml=WORLD)
    ada = await (await Tab.open(browser, game.server.http_port, **PHONE)).create("Ada")
    reply = await ada("timeline referendum by:month engine:corpus:gazette")
    await expect(reply.locator(".chart polyline")).to_have_count(1)
    await reply.locator(".plot").tap(position={"x": 3, "y": 40})
    await expect(reply.locator(".reading")).to_contain_text("-01: ")
    await reply.get_by_text("Counts and shares").click()
    await expect(reply.get_by_role("columnheader", name="Share")).to_be_visible()
    await expect(reply.locator(".tag", has_text="First")).to_be_visible()
