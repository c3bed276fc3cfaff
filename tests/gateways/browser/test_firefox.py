"""The page's main ways, in a second browser."""

import pytest

from tests.gateways.browser.test_every_verb import WORLD, play_the_services
from tests.support.clients import PASSWORD
from tests.support.firefox import UP, firefox, last
from tests.support.proxy import Proxy


@pytest.fixture
async def window(tmp_path):
    async with firefox(tmp_path / "profile") as window:
        yield window
        assert window.faults == []


async def test_search_read_chart_code_secrets_and_a_silent_network(window, game, upstream):
    play_the_services(upstream)
    await game.start(yaml=WORLD, fetch_allow=f"127.0.0.1:{upstream.port}")
    async with Proxy(game.server.http_port, delay=0.05) as proxy:
        await window.create(proxy.port, "Ada")
        bob = await game.join("Bob")
        await window.shows("Bob", "#panel")

        assert "Heron prize awarded" in await window("find heron engine:hn")
        assert "Kim Osei" in await window.reply_to(window.click("button.read"))
        await window("series UNRATE asof:2024-11-01")
        await window.click(".plot")
        await window.shows("2024-05-01: 4.57", ".reading")

        await window.type("build code plus args:n:int\n1200 + args.n\n")
        assert await window.until(f"{last('#code')}.value") == "1200 + args.n\n"
        await window.reply_to(window.click("#editor .primary"))
        assert "1234" in await window("plus 34")

        await window.type(f"password\n{PASSWORD}\nanother-horse\nanother-horse\n")
        await window.shows("Your password is changed.")
        await window.browse("reload", wait="complete")
        await window.shows("Kim Osei")
        await window.type(UP * 2)
        assert await window.value(f"{last('#line')}.value") == "plus 34"
        assert "horse" not in await window.value("JSON.stringify(sessionStorage)")

        await window.shows("Welcome, Ada.")
        proxy.go_silent()
        await bob("tell Ada in the dark")
        await window.shows("in the dark")
        await window.click("#leave")
        assert (await bob.hear("leave")).text == "Ada has disconnected."
        assert await window.value("sessionStorage.length") == 0
