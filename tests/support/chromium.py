"""The page in real headless Chromium, which can reach loopback and nothing else."""

from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

from tests.support.clients import PASSWORD
from tests.support.process import need

SEALED = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@asynccontextmanager
async def chromium():
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=need("chromium"), args=SEALED)


class Tab:
    """`await tab("look")` gives the reply's element. Script and policy errors gather in faults."""

    def __init__(self, page):
        self.page, self.faults, self.requests = page, [], []
        self.line, self.log = page.locator("#line"), page.get_by_role("log")
        self.panel = page.locator("#panel")
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("console", lambda said: said.type == "error" and self.faults.append(said.text))
        page.on("request", lambda request: self.requests.append(request.url))

    @classmethod
    async def open(cls, browser, port, **options):
        tab = cls(await browser.new_page(**options))
        await tab.page.goto(f"http://127.0.0.1:{port}/")
        return tab

    async def submit(self, name, password=PASSWORD, new=False):
        await self.page.get_by_label("New account" if new else "Log in").check()
        await self.page.get_by_label("Name").fill(name)
        await self.page.get_by_label("Password", exact=True).fill(password)
        if new:
            await self.page.get_by_label("Password again").fill(password)
        await self.page.keyboard.press("Enter")

    async def create(self, name):
        await self.submit(name, new=True)
        await expect(self.log).to_contain_text("Exits:")
        return self

    async def type(self, line):
        await self.line.fill(line)
        await self.line.press("Enter")

    async def __call__(self, line):
        replies = self.log.locator(".reply")
        before = await replies.count()
        await self.type(line)
        await expect(replies).to_have_count(before + 1)
        return replies.nth(before)
