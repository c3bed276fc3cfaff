"""The page in real headless Chromium, which can reach loopback and nothing else."""

import os
import re
import subprocess
import time
from contextlib import asynccontextmanager, contextmanager

from playwright.async_api import async_playwright, expect

from tests.support.clients import PASSWORD
from tests.support.process import need

SEALED = [
    "--disable-background-networking",
    "--disable-component-update",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

PHONE = {"viewport": {"width": 390, "height": 700}, "is_mobile": True, "has_touch": True}


@contextmanager
def chromium_process(profile):
    """One that outlasts any event loop, so that tests can share it. Gives its address."""
    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
    flags += ["--remote-debugging-port=0", f"--user-data-dir={profile}", *SEALED]
    if os.geteuid() == 0:
        flags.append("--no-sandbox")
    said = profile / "stderr"
    with said.open("w") as log, subprocess.Popen([need("chromium"), *flags], stderr=log) as process:
        try:
            while not (found := re.search(r"listening on (ws://\S+)\n", said.read_text())):
                assert process.poll() is None, said.read_text()
                time.sleep(0.05)
            yield found[1]
        finally:
            process.terminate()


@asynccontextmanager
async def chromium(address=None):
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        if address:
            browser = await playwright.chromium.connect_over_cdp(address)
        else:
            browser = await playwright.chromium.launch(
                executable_path=need("chromium"), args=SEALED
            )
        async with browser:
            yield browser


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
        return await self.reply_to(self.type(line))

    async def reply_to(self, action):
        replies = self.log.locator(".reply")
        before = await replies.count()
        await action
        await expect(replies).to_have_count(before + 1)
        return replies.nth(before)

    async def paste(self, text):
        await self.line.evaluate(
            """(line, text) => {
              const event = new Event("paste", { cancelable: true });
              event.clipboardData = { getData: () => text };
              line.dispatchEvent(event);
            }""",
            text,
        )

    async def storage(self):
        return await self.page.evaluate("JSON.stringify([sessionStorage, localStorage])")
