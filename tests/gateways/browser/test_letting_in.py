"""Getting in with a real browser: an invitation on the page, and OAuth with the SDK's client."""

import asyncio
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client
from playwright.async_api import expect

from tests.support.chromium import Tab
from tests.support.clients import PASSWORD
from tests.support.doors import call

DOCUMENT = "https://app.example/client.json"


async def test_the_page_takes_an_invitation_and_offers_no_account_when_closed(game, browser):
    await game.start(signup="invite")
    tab = await Tab.open(browser, game.server.http_port)
    await tab.submit("Bob", new=True)
    await expect(tab.page.locator("#refusal")).to_contain_text("by invitation")
    await tab.page.get_by_label("Invitation").fill(f" {await game.invitation('Bob')} ")
    await tab.create("Bob")
    await game.start(signup="closed")
    tab = await Tab.open(browser, game.server.http_port)
    await expect(tab.page.get_by_label("Password", exact=True)).to_be_visible()
    await expect(tab.page.get_by_label("New account")).to_be_hidden()


class Person:
    """Ada at her browser. She mistypes her password once, and then allows the app."""

    def __init__(self, browser, read_only):
        self._browser, self._read_only, self.visits = browser, read_only, []

    async def open_url(self, url):
        self.visits.append(asyncio.create_task(self._allow(url)))

    async def _allow(self, url):
        page = await self._browser.new_page()
        await page.goto(url)
        await expect(page.locator("form")).to_contain_text("<b>Notes</b> asks to act as you")
        await page.get_by_label("Name").fill("Ada")
        await page.get_by_label("Read-only").set_checked(self._read_only)
        await page.get_by_label("For how long").select_option("7 days")
        await page.get_by_label("Password").fill("a-wrong-guess")
        await page.keyboard.press("Enter")
        await expect(page.get_by_role("alert")).to_have_text("Wrong name or password.")
        await page.get_by_label("Password").fill(PASSWORD)
        await page.get_by_role("button", name="Allow").click()


@asynccontextmanager
async def connected(game, person, path, **options):
    auth = BrowserAuth("<b>Notes</b>", open_url=person.open_url, **options)
    url = f"http://127.0.0.1:{game.server.http_port}{path}"
    async with (
        asyncio.timeout(120),
        httpx2.AsyncClient(auth=auth, trust_env=False) as http,
        Client(streamable_http_client(url, http_client=http)) as client,
    ):
        yield client, auth.for_server(url)
    await asyncio.gather(*person.visits)


@pytest.mark.parametrize("path", ["/mcp/rooms/library", "/mcp/rooms/library?reply=full"])
async def test_the_sdks_client_connects_refreshes_and_is_revoked(ada, game, browser, path):
    person = Person(browser, read_only=True)
    async with connected(game, person, path) as (client, _):
        assert (await call(client, "board")).ok
        assert (await call(client, "note", {"text": "mine"})).code == "denied"
        (app,) = (await ada("token list")).data["tokens"]
        assert (app["label"], app["room"], app["readonly"]) == ("<b>Notes</b>", "library", True)
        assert app["expires"] == "2026-10-08T12:00:00Z"
        for _ in range(2):
            game.clock.advance(hours=2)
            assert (await call(client, "board")).ok and len(person.visits) == 1
        await ada(f"token revoke {app['id']}")
        assert (await call(client, "board")).ok and len(person.visits) == 2


async def test_a_client_that_publishes_a_document_roams_and_signs_out(game, upstream, browser):
    published = {"client_name": "<b>Notes</b>", "redirect_uris": ["http://127.0.0.1/cimd/callback"]}
    upstream.on("app.example/client.json", {"client_id": DOCUMENT, **published})
    await game.start(fetch_allow=upstream.base.removeprefix("http://"))
    ada, person = await game.join("Ada"), Person(browser, read_only=False)
    async with connected(game, person, "/mcp", client_metadata_url=DOCUMENT) as (client, auth):
        assert upstream.seen("app.example/client.json")
        assert (await call(client, "go", {"exit": "library"})).ok
        assert (await call(client, "command", {"line": "note mine"})).ok
        for line in ("token new", "invitation new role:admin"):
            assert (await call(client, "command", {"line": line})).code == "denied"
        await auth.delete_tokens()
        assert (await ada("token list")).data["tokens"] == []
