"""The page in Chromium. Upstream replies are made up."""

import re

from playwright.async_api import expect

from tests.support.chromium import Tab
from tests.support.clients import PASSWORD
from tests.support.proxy import Proxy
from tests.support.services import GDELT, HN, article, hn, unix
from tests.support.upstream import hang
from tests.support.waiting import until

MARKUP = '<img src=x onerror="document.title=1"><b>tides</b>'


async def test_walk_search_listen_and_trace(browser, game, upstream):
    await game.start(fetch_allow=f"127.0.0.1:{upstream.port}")
    upstream.on(HN, hn((MARKUP, "2024-01-05"), url=f"{upstream.base}/tides"))
    upstream.on(
        "tides", article("The moon pulls the sea. " * 40), 200, {"Content-Type": "text/html"}
    )
    upstream.on(GDELT, "down", 500)
    ada = await (await Tab.open(browser, game.server.http_port)).create("Ada")

    await ada.panel.get_by_role("button", name="north").click()
    await expect(ada.panel.get_by_role("heading", level=2)).to_contain_text("Library")
    await expect(ada.panel.get_by_role("button", name="find")).to_be_visible()
    await expect(ada.panel.locator("#map .here")).to_contain_text("Library")

    bob = await game.wire("Bob")
    await bob.type("north")
    await bob.type(f"say {MARKUP}")
    await expect(ada.log).to_contain_text(f'Bob says, "{MARKUP}"')
    await expect(ada.panel.get_by_role("button", name="Bob")).to_be_visible()
    await ada("say hello")
    await bob.until('Ada says, "hello"')

    found = await ada("find tides engine:hn,gdelt")
    await expect(found.get_by_role("link")).to_have_text(MARKUP)
    await expect(found.locator(".about")).to_contain_text("2024-01-05hn")
    await expect(found.locator(".trouble")).to_contain_text("Not answered: gdelt")
    await found.get_by_role("button", name="Read 1:").click()
    await expect(ada.log).to_contain_text("The moon pulls the sea.")
    await ada("find nothing engine:arxiv")

    await found.get_by_role("button", name="Trace").click()
    await expect(found.get_by_role("row", name="GET hn.algolia.com")).to_be_visible()
    await expect(found.locator(".failed").first).to_contain_text("gdelt")
    await expect((await ada("trace last")).locator(".waterfall")).to_contain_text("ask arxiv")
    await expect((await ada("fnd")).locator(".failure")).to_contain_text("Did you mean find?")

    assert await ada.log.locator("img").count() == 0 and not ada.faults
    origin = f"http://127.0.0.1:{game.server.http_port}/"
    assert all(url.startswith(origin) for url in ada.requests)
    assert await ada.page.title() == "Workbench · Toolrooms"


async def test_charts_pictures_links_and_the_time_lock(browser, game, upstream):
    await game.start(
        yaml="""
        name: <i>Past</i>
        start: now
        rooms:
          now: {title: Now, exits: {portal: then}, tools: ["tests.support.odd_kit:kit"]}
          then: {title: Then, asof: 2024-11-01, tools: [markets]}
        """
    )
    market = {"question": "Rain?", "outcomes": '["Yes"]', "clobTokenIds": '["1"]'}
    markets = [market | {"createdAt": "2024-01-01T00:00:00Z"}]
    upstream.on("gamma-api.polymarket.com", {"events": [{"markets": markets}]})
    history = [{"t": unix(f"2024-10-{day}"), "p": day / 100} for day in (28, 29, 30)]
    upstream.on("clob.polymarket.com", {"history": history})
    rows = "observation_date,UNRATE_20241030\n2024-08-01,4.2\n2024-09-01,4.1"
    upstream.on("alfred.stlouisfed.org", rows)
    ada = await (await Tab.open(browser, game.server.http_port)).create("Ada")
    await expect(ada.page.get_by_role("heading", level=1)).to_have_text("<i>Past</i>")

    await expect((await ada("shot")).get_by_role("img")).to_have_js_property("naturalWidth", 3)
    links = (await ada("lookalike")).get_by_role("link")
    await expect(links).to_have_attribute("href", "https://example.org/a_(b)")
    made = "import('./static/dom.js').then((dom) => dom.link(%r, 'x').tagName)"
    for address in ("javascript:alert(1)", " JavaScript:1", "data:text/html,x", "corpus:a/b"):
        assert await ada.page.evaluate(made % address) == "SPAN"

    await expect(ada.page.locator("#lock")).to_be_empty()
    await ada.panel.locator("#map [data-line]").click()
    await expect(ada.page.locator("#lock")).to_have_text("Time lock: 2024-11-01")
    chart = (await ada("markets rain")).get_by_role("img")
    assert "low 28%, high 30%, last 30%" in await chart.get_attribute("aria-label")
    chart = (await ada("series UNRATE")).get_by_role("img")
    assert "2024-08-01 to 2024-09-01: low 4.1, high 4.2" in await chart.get_attribute("aria-label")
    assert not ada.faults


async def test_by_keyboard_alone(browser, game):
    await game.start()
    await game.join("Ada")
    ada = await Tab.open(browser, game.server.http_port)
    keys = ada.page.keyboard
    await expect(ada.page.get_by_label("Name")).to_be_focused()
    await keys.type("ada")
    await keys.press("Tab")
    await keys.type("not-her-password\n")
    await expect(ada.page.get_by_role("alert")).to_have_text("Wrong name or password.")
    await keys.press("ControlOrMeta+a")
    await keys.type(f"{PASSWORD}\n")
    await expect(ada.log).to_contain_text("Exits:")

    await keys.type("fin")
    await keys.press("Tab")  # Nothing here begins so, and the focus moves on.
    await expect(ada.page.get_by_role("button", name="Send")).to_be_focused()
    await keys.press("Tab")
    await keys.press("Enter")
    await expect(ada.panel).to_contain_text("find")
    await keys.type("d")
    await keys.press("Backspace")
    await keys.press("Tab")
    await expect(ada.line).to_have_value("find ")
    await expect(ada.page.locator("#hint")).to_contain_text("find <query>")

    await ada("who")
    await ada(f"password {PASSWORD} another-horse")
    await keys.press("ArrowUp")
    await expect(ada.line).to_have_value("who")
    await ada.type("password")
    for question, answer in (
        ("Old", "another-horse"),
        ("New password:", PASSWORD),
        ("again", PASSWORD),
    ):
        await expect(ada.page.locator("#question")).to_contain_text(question)
        await expect(ada.line).to_have_attribute("type", "password")
        await keys.type(f"{answer}\n")
    await expect(ada.log.get_by_text("Your password is changed.")).to_have_count(2)
    heard = await ada.log.aria_snapshot()
    assert "horse" not in heard and 'row "Ada person admin' in heard
    await ada.page.reload()
    await expect(ada.log).to_contain_text("Welcome, Ada.")


async def test_it_comes_back_after_a_restart_but_not_after_a_kick(browser, game):
    await game.start()
    await game.join("Ada")
    port = game.server.http_port
    bob = await (await Tab.open(browser, port)).create("Bob")
    await game.stop()
    await expect(bob.page.locator("#state")).to_have_text("Reconnecting…")
    await game.start(http_port=port)
    await expect(bob.log).to_contain_text("Connected again.")
    await expect(await bob("say back")).to_contain_text('You say, "back"')

    await (await game.join("Ada"))("kick Bob too loud")
    await expect(bob.page.get_by_role("alert")).to_have_text("Ada has disconnected you: too loud")
    await bob.page.reload()
    await bob.submit("Bob")
    await bob.page.get_by_role("button", name="Log out").click()
    await expect(bob.page.get_by_label("Name")).to_be_visible()
    assert await bob.page.evaluate("sessionStorage.length") == 0


async def test_escape_secrets_a_silent_network_and_logging_out(browser, game, upstream):
    await game.start(upstream_seconds=120)
    upstream.on(HN, hang)
    async with Proxy(game.server.http_port, delay=0.02) as proxy:
        ada = await (await Tab.open(browser, proxy.port)).create("Ada")
        await expect(ada.log).to_contain_text("you are now its admin")
        await ada("north")
        for start in ("connect auth", "connect auht", "alias key connect auth"):
            await ada(f"{start} x bearer hunter2")
        for line in ("connect auth hunter2", "connect add http://x/hunter2", "in password:hunter2"):
            await ada(line)
        await ada(f"token revoke tr_{'2' * 64}")
        await ada.line.press("ArrowUp")
        await expect(ada.line).to_have_value("north")
        assert not re.search("hunter2|2222", await ada.log.inner_text())

        await ada.type("find tides engine:hn")
        await upstream.asked(HN)
        await expect(await ada("say meanwhile")).to_contain_text("You say")
        await ada.line.press("Escape")
        await expect(ada.log).to_contain_text("Stopped.")

        bob = await game.join("Bob")
        proxy.go_silent()
        await bob("tell Ada in the dark")
        proxy.cut()
        await expect(ada.log).to_contain_text("in the dark")
        await until(lambda: not game.server.world.store.items(("mail", "ada")))

        ticket = await ada.page.evaluate("JSON.parse(sessionStorage['toolrooms.ticket']).secret")
        twin = await game.socket("Ada", "resume", ticket)
        await ada.type("password")
        await expect(ada.page.locator("#question")).to_contain_text("Old")
        await ada.page.get_by_role("button", name="Log out").click()
        await twin.next("bye")
        assert (await game.socket("Ada", "resume", ticket)).ticket is None


async def test_on_a_phone_in_the_dark(browser, game):
    await game.start("showcase")
    phone = {"viewport": {"width": 360, "height": 700}, "is_mobile": True, "has_touch": True}
    ada = await Tab.open(browser, game.server.http_port, color_scheme="dark", **phone)
    await ada.create("Ada")
    await ada(f"say {'w' * 300}")
    await ada("data sources")
    await expect(ada.panel).to_be_hidden()
    await ada.page.get_by_role("button", name="Room", exact=True).tap()
    await ada.panel.get_by_role("button", name="down").tap()
    await expect(ada.page.locator("#lock")).to_be_in_viewport()
    await ada.page.get_by_role("button", name="Room", exact=True).tap()
    await ada.page.keyboard.press("Escape")
    await expect(ada.panel).to_be_hidden()
    await expect(ada.line).to_be_in_viewport()
    assert await ada.page.evaluate("document.documentElement.scrollWidth") == 360
    assert await ada.log.evaluate("log => log.scrollWidth") == 360
    body = ada.page.locator("body")
    await expect(body).to_have_css("background-color", "rgb(20, 24, 27)")
    await ada.page.get_by_role("button", name="Light theme").tap()
    await expect(body).to_have_css("background-color", "rgb(248, 246, 241)")
