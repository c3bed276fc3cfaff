"""The addresses that an RSS or Atom feed or a sitemap lists. Runs in a worker process."""

import re
from calendar import timegm
from collections.abc import Iterator
from io import BytesIO
from typing import Literal, NamedTuple
from urllib.parse import urljoin, urlsplit
from xml.sax import SAXException

from toolrooms.engine.bounds import read_time
from toolrooms.engine.failures import Forbidden, SetupError, Unreadable
from toolrooms.engine.text import shorten, web_text
from toolrooms.engine.web.compression import coding_of, decompress
from toolrooms.engine.web.guard import web_url

MAX_LISTING_BYTES = 50 * 2**20
"""The sitemap protocol's limit."""
_COMMENT = re.compile(r"<!--.*?(?:-->|$)", re.DOTALL)
_FIRST_TAG = re.compile(r"<(?:[\w.-]+:)?([a-zA-Z]+)[\s/>]")
_CLICK_TRACKER = re.compile(r"(?i)(utm_\w+|at_(medium|campaign)|fbclid|gclid|mc_[ce]id)=")

ListingKind = Literal["feed", "sitemap"]


class ListedAddress(NamedTuple):
    url: str
    stamp: str = ""
    """What the listing says of the page's state. When this changes, the page is read again."""
    time: float = 0.0
    """The time that the listing claims. It orders the reading, and never dates a document."""
    is_listing: bool = False


def read_listing(
    body: bytes, content_type: str, url: str
) -> tuple[ListingKind, list[ListedAddress]] | None:
    """Parse a feed or a sitemap, whatever its content type. None if it is neither."""
    if coding := coding_of(body):
        body, content_type = decompress(body, coding, MAX_LISTING_BYTES)[0], ""
    tag = _FIRST_TAG.search(_COMMENT.sub("", web_text(body[:16384], content_type)))
    match tag and tag[1].lower():
        case "rss" | "feed" | "rdf":
            return "feed", _usable(_feed(body, content_type, url), url)
        case "urlset" | "sitemapindex":
            return "sitemap", _usable(_sitemap(web_text(body, content_type)), url)
    return None


def page_address(url: str) -> str:
    """A page's address without click-tracking parameters. Raises Forbidden."""
    parts = urlsplit(web_url(url))
    kept = (pair for pair in parts.query.split("&") if not _CLICK_TRACKER.match(pair))
    return parts._replace(query="&".join(kept), path=parts.path or "/").geturl()


def followed_address(typed: str) -> str:
    try:
        if len(typed.split()) != 1 or typed.startswith(("/", ".")):
            raise Forbidden("it is no web address")
        return web_url(typed)
    except Forbidden as failure:
        raise SetupError(f"Cannot follow {shorten(typed, 200)}: {failure.message}.") from None


def _usable(listed: Iterator[ListedAddress], base: str) -> list[ListedAddress]:
    """Each web address once. One that is listed twice keeps its latest time."""
    found = {}
    for entry in sorted(listed, key=lambda entry: entry.time):
        try:
            url = page_address(urljoin(base, entry.url.strip()))
        except (Forbidden, ValueError):
            continue
        found[url] = entry._replace(url=url)
    return list(found.values())


def _feed(body: bytes, content_type: str, url: str) -> Iterator[ListedAddress]:
    import feedparser

    # A stream, since feedparser would take bytes for the name of a file.
    feed = feedparser.parse(
        BytesIO(body),
        response_headers={"content-location": url, "content-type": content_type},
        sanitize_html=False,
        resolve_relative_uris=False,
    )
    entries = [dict(entry) for entry in feed.entries]
    if not entries and isinstance(feed.get("bozo_exception"), SAXException):
        raise Unreadable("the feed is damaged or cut short")
    if entries and not any(entry.get("link") for entry in entries):
        raise Unreadable("none of the feed's items links to a page")
    for entry in entries:
        when = entry.get("updated_parsed") or entry.get("published_parsed")
        stamp = entry.get("updated") or entry.get("published")
        if link := entry.get("link"):
            stamp = f"{stamp} {entry.get('title', '')}" if stamp else ""
            yield ListedAddress(link, stamp, timegm(when) if when else 0.0)


def _sitemap(text: str) -> Iterator[ListedAddress]:
    from defusedxml import DefusedXmlException
    from defusedxml.ElementTree import ParseError, fromstring

    try:
        root = fromstring(text.lstrip("\ufeff \t\r\n"))
    except (ParseError, DefusedXmlException) as error:
        raise Unreadable(f"the sitemap is damaged or cut short ({error})") from None
    for entry in root:
        stamp = entry.findtext("{*}lastmod") or entry.findtext("{*}news/{*}publication_date") or ""
        when = read_time(stamp)
        if address := entry.findtext("{*}loc"):
            is_listing = entry.tag.endswith("sitemap")
            yield ListedAddress(
                address, stamp.strip(), when.timestamp() if when else 0.0, is_listing
            )
