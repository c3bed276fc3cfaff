"""Retakes the pictures in docs/ from the real product: `python -m tests.support.screenshot`.

The search results and the series are made up here, and served from loopback.
"""

import asyncio
import math
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.chromium import Tab, chromium
from tests.support.game import Game
from tests.support.process import ROOT, toolrooms
from tests.support.services import ARXIV, GDELT, HN, gdelt, hn, nothing_found
from tests.support.upstream import Upstream


def after(seconds, answer):
    return lambda request: asyncio.sleep(seconds, answer)


@asynccontextmanager
async def staged():
    with TemporaryDirectory() as folder:
        async with Upstream() as upstream, chromium() as browser:
            nothing_found(upstream)
            news = gdelt(("Tidal power array passes its first winter", "20191212T090000Z"))
            story = hn(("The arithmetic of tidal power", "2019-11-03"), url="https://blog.example/")
            upstream.on(GDELT, after(0.4, news))
            upstream.on(HN, after(0.1, story))
            upstream.on(ARXIV, "down", 503)
            rows = [
                f"{2018 + n // 12}-{n % 12 + 1:02}-01,{100 + n * 0.8 + 3 * math.sin(n / 1.7):.1f}"
                for n in range(23)
            ]
            header = "observation_date,EXAMPLE_20191230"
            upstream.on("alfred.stlouisfed.org", "\n".join([header, *rows]))
            game = await Game(Path(folder), upstream, None).start("showcase")
            try:
                yield game, browser
            finally:
                await game.stop()


async def page():
    async with staged() as (game, browser):
        size = {"width": 1240, "height": 985}
        ada = await Tab.open(browser, game.server.http_port, viewport=size, device_scale_factor=1.5)
        await ada.create("Ada")
        await ada("down")
        grace = await game.join("Grace", "capsule")
        await (await game.join("Alan", "capsule"))("look")
        await ada("find warm up engine:wikipedia")  # The first search pays for its imports.
        found = await ada("find tidal power engine:gdelt,hn,arxiv")
        await found.get_by_role("button", name="Trace").click()
        await grace("say What did the index look like at the time?")
        await ada("series EXAMPLE")
        await ada.line.fill("markets ")
        await ada.page.mouse.move(0, 0)
        search = ada.log.locator(".typed").nth(-2)
        await search.evaluate("line => line.parentNode.scrollTop = line.offsetTop - 12")
        await ada.page.screenshot(path=ROOT / "docs/page.png")


async def report():
    with TemporaryDirectory() as folder:
        command = ["backtest", "gazette.csv", "--room", "newsroom", "--agent", "python3 reader.py"]
        done = await toolrooms(*command, "--out", folder, cwd=ROOT / "examples/backtest")
        assert done.status == 0, done.err
        async with chromium() as browser:
            tab = await browser.new_page(viewport={"width": 1100, "height": 1306})
            await tab.goto(Path(folder, "report.html").as_uri())
            await tab.screenshot(path=ROOT / "docs/report.png")


if __name__ == "__main__":
    asyncio.run(page())
    asyncio.run(report())
