"""The showcase's chain on the page: the buttons of an approval, and the timeline afterwards."""

from playwright.async_api import expect

from tests.support.chromium import Tab
from tests.support.model import model_settings
from tests.support.residents import NEWS_CHAIN, play, showcase_printing_to
from tests.support.services import HN, hn
from toolrooms.world.scheduler import Scheduler


async def test_a_click_publishes_and_the_timeline_shows_who_did_what(game, browser):
    world = showcase_printing_to(game.folder)
    await game.start(yaml=world, agent_tools="native", **model_settings(game.upstream))
    play(game.upstream, **NEWS_CHAIN)
    game.upstream.on(HN, hn())
    tab = await (await Tab.open(browser, game.server.http_port)).create("Ada")
    await tab("goto news-desk")
    await tab("watch add barrage engine:hn")
    game.upstream.on(HN, hn(("Barrage approved", "2026-10-01")))
    game.clock.advance(hours=6)
    await game.server.dispatcher.part(Scheduler).run_due()

    card = await tab.reply_to(tab.log.get_by_role("button", name="Review").click())
    await expect(card).to_contain_text("Writer, for Ada, asks to run publish")
    await expect(card).to_contain_text('"text": "Islanders voted <b>yes</b>."')
    await expect(card.get_by_role("button", name="Deny")).to_be_visible()
    assert not list(game.folder.glob("brief-*"))
    await tab.reply_to(card.get_by_role("button", name="Approve").click())
    await expect(tab.log).to_contain_text("It holds, and Writer has it.")
    assert len(list(game.folder.glob("brief-*"))) == 1

    log = await tab("agent log Checker 1")
    await expect(log).to_contain_text("In all: 5 calls, 700 tokens in, 70 out, $0.00098")
    await expect(log.locator(".timeline > li > .line:has(b)")).to_have_text(
        [
            "Checker got a task: Ada's watch added to the board stories",
            "Checker called go",
            "Checker called find",
            "Checker called read",
            "Checker handed work to Writer",
            "Writer got a task: Checker handed it on",
            "Writer asked to run publish (approval 1)",
            "Ada approved publish (approval 1)",
            "Writer called publish",
            "Writer answered (done)",
            "Checker called tell",
            "Checker answered (done)",
        ]
    )
    await expect(log.locator(".timeline .tag")).to_have_text(
        ["100 tokens in, 10 out, $0.00014"] * 7
    )
    assert not tab.faults
