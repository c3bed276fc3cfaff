"""One visit by a fresh Chromium that can reach the network only through its proxy."""

import asyncio
import os
import re
import struct
from base64 import b64decode
from contextlib import suppress
from typing import NamedTuple

from playwright.async_api import Browser, Error, Page, ProxySettings, Request, async_playwright
from playwright.async_api import TimeoutError as TooSlow

from toolrooms.engine.failures import Failure, Rejected, TimedOut, Unconfigured, Unreachable
from toolrooms.engine.reading.browser_proxy import BrowserProxy
from toolrooms.engine.reading.checks import find_chromium
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import duration
from toolrooms.engine.web.guard import destination

WIDTH, HEIGHT, FULL_HEIGHT = 1280, 800, 4000
MAX_IMAGE_CHARS = 700_000
SETTLE_SECONDS = 3.0
_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND , EXCLUDE 127.0.0.1",  # The proxy does all look-ups.
    # UDP cannot go through the proxy. Chromium and its headless shell spell the flag differently.
    "--disable-quic",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--js-flags=--max-old-space-size=512",
    "--disable-gpu",
]
_INHERITED = ("PATH", "HOME", "TMPDIR", "LANG", "LD_LIBRARY_PATH", "FONTCONFIG_PATH", "SYSTEMROOT")


class PageVisit(NamedTuple):
    hops: list[str]
    """Each address that the page's own frame asked for."""
    status: int
    html: str
    image: str
    width: int
    height: int


async def visit(
    settings: Settings, proxy: BrowserProxy, url: str, full_page: bool, user_agent: str
) -> PageVisit:
    program = find_chromium(settings)
    # Chromium's own calls home get a proxy that lets nothing through.
    async with BrowserProxy() as shut, async_playwright() as playwright:
        try:
            browser = await playwright.chromium.launch(
                executable_path=program,
                args=_FLAGS,
                proxy=_proxy(shut),
                env={name: os.environ[name] for name in _INHERITED if name in os.environ},
                chromium_sandbox=settings.chromium_sandbox,
                handle_sigint=False,
            )
        except Error as error:
            setting = "chromium_sandbox" if "sandboxing" in error.message.lower() else "chromium"
            raise Unconfigured(
                f"{program} did not start; see {Settings.variable(setting)}."
            ) from None
        try:
            # A script that never ends would hang calls that have no time limit of their own.
            async with asyncio.timeout(seconds := settings.upstream_seconds + SETTLE_SECONDS):
                return await _look(browser, proxy, url, full_page, user_agent, settings)
        except TimeoutError:
            raise TimedOut(f"the page was not ready within {duration(seconds)}") from None
        finally:
            with suppress(Error):
                await browser.close()


def _proxy(proxy: BrowserProxy) -> ProxySettings:
    return {"server": proxy.url, "bypass": "<-loopback>"}  # Or local addresses would go direct.


async def _look(
    browser: Browser,
    proxy: BrowserProxy,
    url: str,
    full_page: bool,
    user_agent: str,
    settings: Settings,
) -> PageVisit:
    requests: list[Request] = []
    try:
        context = await browser.new_context(
            proxy=_proxy(proxy),
            viewport={"width": WIDTH, "height": HEIGHT},
            user_agent=user_agent,
            accept_downloads=False,
            service_workers="block",
        )
        page = await context.new_page()

        def follow(request: Request) -> None:
            with suppress(Error):  # A worker's request has no frame.
                if request.is_navigation_request() and request.frame == page.main_frame:
                    requests.append(request)

        page.on("request", follow)
        await page.goto(url, wait_until="domcontentloaded", timeout=0)
        with suppress(TooSlow):
            await page.wait_for_load_state("networkidle", timeout=SETTLE_SECONDS * 1000)
        # A script may have sent the page on to somewhere that failed.
        response = await requests[-1].response()
        if response is None:
            raise Error(requests[-1].failure or "")
        image = await _picture(page, full_page)
        html = await page.evaluate(
            "limit => document.documentElement.outerHTML.slice(0, limit)", settings.fetch_bytes + 1
        )
    except Error as error:
        raise _cause(error, proxy, requests[-1].url if requests else url) from None
    width, height = struct.unpack(">II", b64decode(image[:32])[16:24])
    return PageVisit([r.url for r in requests], response.status, str(html), image, width, height)


async def _picture(page: Page, full_page: bool) -> str:
    """A screenshot as a base64 PNG, scaled down until it fits in a reply."""
    session = await page.context.new_cdp_session(page)
    whole = (await session.send("Page.getLayoutMetrics"))["cssContentSize"]["height"]
    height = max(HEIGHT, min(whole, FULL_HEIGHT)) if full_page else HEIGHT
    scale = 1.0
    while True:
        clip = {"x": 0, "y": 0, "width": WIDTH, "height": height, "scale": scale}
        options = {"format": "png", "clip": clip, "captureBeyondViewport": full_page}
        image: str = (await session.send("Page.captureScreenshot", options))["data"]
        if len(image) <= MAX_IMAGE_CHARS:
            return image
        scale *= 0.9 * (MAX_IMAGE_CHARS / len(image)) ** 0.5


def _cause(error: Error, proxy: BrowserProxy, url: str) -> Failure:
    if failure := proxy.failures.get(destination(url)):
        return failure
    if "Download is starting" in error.message or "ERR_ABORTED" in error.message:
        return Rejected("it is a file or has no content, not a page that a browser shows")
    code = re.search(r"net::(\w+)", error.message)
    failed = (
        Rejected if code and re.search("REDIRECT|RESPONSE_CODE|UNSAFE", code[1]) else Unreachable
    )
    return failed(
        f"the browser could not show it ({code[1] if code else 'the page crashed or left'})"
    )
