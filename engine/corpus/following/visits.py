"""One visit to an address: a conditional request, and the listing or the page that it gave."""

from dataclasses import dataclass, field

from toolrooms.engine.corpus.following.follow_file import KnownAddress, PageCapture
from toolrooms.engine.corpus.following.listings import (
    MAX_LISTING_BYTES,
    ListedAddress,
    page_address,
    read_listing,
)
from toolrooms.engine.failures import Blocked, NotFound, Unreadable, UnreadableContent
from toolrooms.engine.reading.extraction import MAX_TEXT_CHARS, MAX_TITLE_CHARS, examine
from toolrooms.engine.reading.live import ACCEPT, sent_home
from toolrooms.engine.reading.robots import MAX_CRAWL_DELAY, SiteRules
from toolrooms.engine.scope import within
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response, failure_for
from toolrooms.engine.workers import Workers

MAX_VALIDATOR_CHARS = 500


@dataclass(frozen=True)
class VisitResult:
    address: KnownAddress
    """The address, updated with the ETag and Last-Modified for the next request."""
    kind: str = ""
    """`feed`, `sitemap` or `page`; empty if the server says that nothing has changed."""
    listed: list[ListedAddress] = field(default_factory=list)
    capture: PageCapture | None = None


@dataclass(frozen=True)
class SiteVisits:
    settings: Settings
    http: Http
    sites: SiteRules
    workers: Workers

    async def visit(self, address: KnownAddress) -> VisitResult:
        """Raises a Failure for anything but a listing, a page with text, or no change."""
        may_list = address.is_listing or not address.depth
        response = await self._fetch(address, MAX_LISTING_BYTES if may_list else 0)
        # Timed after the download, so that no text is dated before it was written.
        captured = self.http.clock.now()
        if response.status == 304 and (address.etag or address.modified):
            return VisitResult(address)
        self._check(address, response)
        address = address._replace(
            etag=_validator(response, "etag"), modified=_validator(response, "last-modified")
        )
        served = response.body, response.headers.get("content-type", ""), response.url
        if may_list and (listing := await self.workers.run(read_listing, *served)):
            return VisitResult(address._replace(is_listing=True), *listing)
        if address.is_listing:
            raise Unreadable("it gave a page in place of a feed or sitemap")
        title, text = await self.workers.run(_title_and_text, *served)
        capture = PageCapture(page_address(response.url), title, text, captured.isoformat())
        return VisitResult(address, "page", capture=capture)

    async def _fetch(self, address: KnownAddress, max_bytes: int) -> Response:
        validators = {"If-None-Match": address.etag, "If-Modified-Since": address.modified}
        headers = {name: value for name, value in validators.items() if value}
        # Nobody is kept waiting, so even the longest crawl delay is waited out.
        with within(complete_by=self.http.clock.monotonic() + 2 * MAX_CRAWL_DELAY):
            return await self.http.fetch(
                address.url,
                headers=headers if max_bytes else headers | {"Accept": ACCEPT},
                max_bytes=max(max_bytes, self.settings.fetch_bytes),
                before_hop=self.sites.approach,
            )

    def _check(self, address: KnownAddress, response: Response) -> None:
        if response.status != 200:
            failure = failure_for(response.status)
            if response.status in (429, 503):
                failure.retry_after = self.sites.back_off(response)
            raise failure
        if response.capped:
            raise UnreadableContent(f"it is cut short, or over {len(response.body):,} bytes")
        if sent_home(address.url, response.url):
            raise NotFound("it redirects to its site's front page")


def _validator(response: Response, header: str) -> str:
    value = response.headers.get(header, "")
    return value if value.isascii() and len(value) <= MAX_VALIDATOR_CHARS else ""


def _title_and_text(body: bytes, content_type: str, url: str) -> tuple[str, str]:
    """Runs in a worker process."""
    found = examine(body, content_type, url)
    if found.stub in ("soft_404", "error_page"):
        raise NotFound("it is an error page")
    if found.stub == "shell" or not (found.stub or found.content.text.strip()):
        raise UnreadableContent("it has no text")
    if found.stub:
        raise Blocked("it shows a wall, a captcha or a login in place of the page")
    title = shorten(one_line(found.content.title), MAX_TITLE_CHARS)
    return title, found.content.text[:MAX_TEXT_CHARS]
