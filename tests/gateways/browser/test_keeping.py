"""Keeping findings on the page, and what the page keeps through a reload."""

import asyncio
from pathlib import Path

from playwright.async_api import expect

from tests.support.chromium import PHONE, Tab
from tests.support.corpora import run
from tests.support.library import index, publish
from tests.support.services import HN, hn

WORLD = """
start: desk
rooms:
  desk: {title: Desk, tools: [search, board, watch]}
"""
NOTE = """# Harbour notes

The **ferry** leaves at nine,
and the `pilot` boards
at the bar.

- Fares rose
  in March.
- Fog

> Mind the
> step.

```
one
**two**
```
"""


async def enter(browser, game, upstream, **options):
    await game.start(yaml=WORLD, fetch_allow=f"127.0.0.1:{upstream.port}")
    return await (await Tab.open(browser, game.server.http_port, **options)).create("Ada")


async def test_pin_means_the_list_that_was_read_from_and_its_button_waits(browser, game, upstream):
    ada = await enter(browser, game, upstream)
    index(
        upstream, [publish(upstream, f"p{n}", f"Page {n} begins.", "Tides. " * 99) for n in (1, 2)]
    )
    upstream.on(HN, hn(("Tides elsewhere", "2024-01-05"), ("Tides again", "2024-01-05")))
    older = await ada("search tides engine:duckduckgo")
    await ada("search tides engine:hn")
    await ada.reply_to(older.get_by_role("button", name="Read 1:").click())
    await expect(await ada("pin 2")).to_contain_text("/p2")
    await ada.panel.get_by_role("button", name="pin", exact=True).click()
    await expect(ada.line).to_have_value("pin ")
    board = await ada.reply_to(ada.panel.get_by_role("button", name="board", exact=True).click())
    await expect(board.locator(".item")).to_have_count(1)


async def test_an_export_can_be_copied_and_downloaded(browser, game, upstream):
    ada = await enter(browser, game, upstream, permissions=["clipboard-read", "clipboard-write"])
    await ada("note Zürich & back")
    markdown = (await (await game.join("Bob"))("board export")).data["markdown"]
    export = await ada("board export")
    await export.get_by_role("button", name="Copy").click()
    await expect(export).to_contain_text("Copied.")
    assert await ada.page.evaluate("navigator.clipboard.readText()") == markdown
    async with ada.page.expect_download() as saving:
        await export.get_by_role("button", name="Download").click()
    saved = await saving.value
    assert saved.suggested_filename == "desk.md"
    await saved.save_as(game.folder / "saved.md")
    assert (game.folder / "saved.md").read_text(encoding="utf-8") == markdown and not ada.faults


async def test_a_rooms_export_can_be_downloaded_as_a_file_to_include(browser, game, upstream):
    ada = await enter(browser, game, upstream)
    export = await ada("build export here")
    async with ada.page.expect_download() as saving:
        await export.get_by_role("button", name="Download").click()
    saved = await saving.value
    assert saved.suggested_filename == "desk.yaml"
    await saved.save_as(game.folder / "saved.yaml")
    assert "\nrooms:\n  desk:\n" in (game.folder / "saved.yaml").read_text(encoding="utf-8")


async def test_a_tell_shows_over_a_phones_panel(browser, game, upstream):
    ada = await enter(browser, game, upstream, **PHONE)
    await ada.page.get_by_role("button", name="Room", exact=True).click()
    await (await game.join("Bob"))("tell Ada The tide has turned")
    told = ada.page.get_by_role("button", name="The tide has turned")
    await expect(told).to_be_in_viewport()
    await told.click()
    await expect(ada.log.get_by_text("The tide has turned")).to_be_in_viewport()


async def test_a_tells_links_outlast_a_reload_and_own_secrets_do_not(browser, game, upstream):
    ada = await enter(browser, game, upstream)
    links = ["https://example.org/?state=CA", "https://example.org/sheet?key=abc&sig=1"]
    await (await game.join("Bob"))(f"tell Ada {' or '.join(links)}")
    await expect(ada.log.get_by_role("link")).to_have_count(2)
    await ada(f"tell Bob {links[0]}")
    await ada("note https://example.org/back?code=1&state=unsaid")
    await ada.page.reload()
    for link in links:
        await expect(ada.log.get_by_role("link", name=link).first).to_have_attribute("href", link)
    await expect(ada.log).to_contain_text(f"tell Bob {links[0]}")
    assert "unsaid" not in await ada.storage()


async def test_commands_that_a_reload_cut_short_are_shown_as_not_run(browser, game, upstream):
    ada, released = await enter(browser, game, upstream), asyncio.Event()

    async def slowly(request):
        await released.wait()
        return hn()

    upstream.on(HN, slowly)
    for line in ("search tides engine:hn", "note First", "hunter2hunter2"):
        await ada.type(line)
    for _ in range(2):
        await ada.page.reload()
        await expect(ada.log).to_contain_text("Welcome, Ada.")
    released.set()
    running, queued = ada.log.locator(".held").first, ada.log.locator(".held").last
    await expect(running).to_contain_text("may or may not have run:search tides")
    await expect(queued).to_contain_text("Not run, because the page was reloaded:note First")
    await expect(queued).to_contain_text("1 not kept")
    assert "hunter2" not in await ada.storage()
    await expect(await ada("board")).to_contain_text("No entries.")
    kept = await ada.reply_to(queued.get_by_role("button", name="Run").click())
    await expect(kept).to_contain_text("1. First")


async def test_a_corpus_of_markdown_reads_as_paragraphs(browser, game, upstream):
    Path("notes").mkdir()
    Path("notes/harbour.md").write_text(NOTE)
    assert run("build", "notes", "notes").status == 0
    ada = await enter(browser, game, upstream)
    await ada("search ferry engine:corpus:notes")
    article = (await ada("read 1")).locator(".article")
    paragraphs = ["The ferry leaves at nine, and the pilot boards at the bar.", "Mind the step."]
    await expect(article.locator("p")).to_have_text(paragraphs)
    await expect(article.locator("li")).to_have_text(["• Fares rose in March.", "• Fog"])
    assert await article.locator("pre").inner_text() == "one\n**two**"
