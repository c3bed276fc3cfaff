"""The Wayback Machine: a page as it was captured at or before the bound."""

import asyncio
import re
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby
from urllib.parse import urljoin

from toolrooms.engine.bounds import earliest, show
from toolrooms.engine.failures import Forbidden, NotFound, Rejected, Unreadable, UnreadableContent
from toolrooms.engine.reading.conversion import Conversion
from toolrooms.engine.reading.page import Page, PageVersion
from toolrooms.engine.reading.wayback_addresses import (
    SITE,
    Capture,
    capture_at,
    original_url,
    read_stamp,
)
from toolrooms.engine.scope import current
from toolrooms.engine.search_providers.provider import Hit, Provider, Query
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.declared import KnownAnswer
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import MAX_BYTES, REDIRECTS, Http
from toolrooms.engine.web.compression import coding_of, decompress
from toolrooms.engine.web.response import Response, http_date

# The index takes up to 39 s, and often answers 503.
INDEX = Service(
    "wayback", calls=1, seconds=2.5, at_once=2, patience=10, timeout=60, retries=5, pause=1
)
REPLAY = replace(INDEX, name="wayback-replay", calls=8, seconds=1, at_once=8, source="wayback")
MAX_REPLAYS = 8
MAX_UNREADABLE = 3
LISTED_CAPTURES = 1000
_EMPTY_BODY = "3I42H3S6NNFQ2MSVX7XZKYAYSCX5QBYJ"
_FIELDS = ("timestamp", "original", "statuscode", "mimetype", "digest")
_TEXT_FIELDS = ("urlkey", "timestamp", "original", "mimetype", "statuscode", "digest")
_ADDRESS = re.compile(r"https?://\S+|(?:[a-z0-9-]+\.)+[a-z]{2,}(?:/\S*)?", re.IGNORECASE)
_EXCLUDED = "the site is excluded from the Wayback Machine"


class Wayback(Provider):
    name = "wayback"
    known = KnownAnswer("nasa.gov", "1997-02-01", "/web/199[67]")
    category = "web"
    by_words = False
    bound_rule = (
        "captures made by the bound, checked at every redirect; it looks up addresses, not words"
    )

    def __init__(self, settings: Settings, http: Http, conversion: Conversion) -> None:
        self._http, self._conversion = http, conversion
        self._time_is_set = "upstream_seconds" in settings.model_fields_set

    def unsuited(self, query: Query) -> str | None:
        return None if _ADDRESS.fullmatch(query.text) else "it needs a URL as the whole query"

    async def search(self, query: Query, http: Http) -> list[Hit]:
        captures = await self._captures(original_url(query.text), self._latest(query.text))
        return [
            Hit(title=f"Capture of {found.original}", url=found.url(), published=found.at)
            for found in captures[:1]
        ]

    def holds(self, url: str) -> bool:
        return capture_at(url) is not None

    async def read(self, url: str) -> Page:
        bound = self._latest(url)
        queue = await self._captures(original_url(url), bound)
        tried: set[Capture] = set()
        refusal = ""
        unreadable: list[UnreadableContent] = []
        while (queue := [c for c in queue if c not in tried]) and len(tried) < MAX_REPLAYS:
            tried.add(capture := queue[0])
            try:
                response = await self._request(REPLAY, capture.url("id_"))
                served = http_date(response.headers.get("memento-datetime", ""))
                if served and served > bound:
                    continue
                if served and response.status == 200:
                    page = await self._page(capture._replace(at=served), response)
                    return _as_older(page) if unreadable else page
            except UnreadableContent as failure:
                unreadable.append(failure)
                if len(unreadable) == MAX_UNREADABLE:
                    break
                continue
            if response.status in REDIRECTS:
                queue[:0] = await self._onward(capture, response, bound, by_site=bool(served))
            elif served:
                refusal = refusal or f"the site answered HTTP {response.status} when captured"
            elif response.status == 403 or "has been excluded" in response.text:
                raise Rejected(_EXCLUDED)
            elif response.status != 404:
                response.check()
                raise Unreadable("the archive sent a page of its own in place of the capture")
        if unreadable:
            raise unreadable[0]
        if refusal:
            raise Rejected(refusal)
        raise NotFound(f"the Wayback Machine has no playable capture by {show(bound)}")

    async def versions(self, url: str, after: datetime | None) -> list[PageVersion]:
        """The first capture of each different body by the bound, and the one at `after`."""
        bound, original = self._latest(url), original_url(url)
        digests = await self._index(original, after, bound, LISTED_CAPTURES)
        if after:
            digests |= list((await self._with_digests(original, min(after, bound))).items())[-1:]
        runs = groupby(sorted(digests), key=digests.__getitem__)
        firsts = (next(same) for _, same in runs)
        return [PageVersion(date=capture.at, url=capture.url()) for capture in firsts]

    def _latest(self, url: str) -> datetime:
        """The scope's bound, or the stamp in an address of the archive's if that is earlier."""
        named = capture_at(url)
        return earliest(current().bound, named.at if named else None) or self._http.clock.now()

    async def _onward(
        self, capture: Capture, response: Response, bound: datetime, by_site: bool
    ) -> list[Capture]:
        """The captures that a redirect leads to. The archive's own redirects may pass the bound."""
        try:
            target = capture_at(urljoin(capture.url(), response.headers.get("location", "")))
        except ValueError:
            return []
        if target and by_site:
            return await self._captures(target.original, bound)
        return [target] if target and target.at <= bound else []

    async def _captures(self, url: str, bound: datetime) -> list[Capture]:
        """The last few captures up to the bound, newest first."""
        return list(await self._with_digests(url, bound))[::-1]

    async def _with_digests(self, url: str, bound: datetime) -> dict[Capture, str]:
        """The last few captures with their digests.

        Narrow windows first, since wide ones time out.
        """
        for start in (bound - timedelta(days=30), bound - timedelta(days=365), None):
            if captures := await self._index(url, start, bound, 10):
                return captures
        return {}

    async def _index(
        self, url: str, start: datetime | None, bound: datetime, limit: int
    ) -> dict[Capture, str]:
        """The last `limit` captures, oldest first, each with the digest of its body."""
        if url.partition("://")[2].startswith("*") or url.startswith("*") or url.endswith("*"):
            raise Forbidden("a URL with * would be a search of a whole site")
        params = {
            "url": url,
            "output": "json",
            "fl": ",".join(_FIELDS),
            "filter": "statuscode:(200|30[12378]|-)",
            "to": f"{bound:%Y%m%d%H%M%S}",  # All 14 digits: a shorter one admits the whole day.
            "limit": f"-{limit}",
        }
        if start:
            params["from"] = f"{start:%Y%m%d%H%M%S}"
        rows = _rows(await self._request(INDEX, f"{SITE}/cdx/search/cdx", params))
        return {capture: digest for capture, digest in sorted(rows) if capture.at <= bound}

    async def _request(
        self, service: Service, url: str, params: dict[str, str] | None = None
    ) -> Response:
        if self._time_is_set:
            service = replace(service, timeout=None)
        return await self._http.request(service, url, params=params, dated=True)

    async def _page(self, capture: Capture, response: Response) -> Page:
        body, capped = response.body, response.capped
        # Compressed by the origin and stored so, while the header that said so was renamed.
        stored_as = response.headers.get("x-archive-orig-content-encoding", "").lower()
        brotli = "br" if stored_as == "br" and "content-encoding" not in response.headers else None
        if coding := coding_of(body) or brotli:
            with suppress(UnreadableContent):  # It may be plain after all; conversion will tell.
                body, capped = await asyncio.to_thread(decompress, body, coding, MAX_BYTES)
        kind = response.headers.get("content-type", "")
        page = await self._conversion.page(body, kind, capture.original, capped or response.capped)
        published = page.published if page.published and page.published <= capture.at else None
        fixed = {"url": capture.url(), "captured": capture.at, "source": self.name}
        return page.model_copy(update=fixed | {"published": published})


def _as_older(page: Page) -> Page:
    notes = (page.note, "a later capture is unreadable; this is an older one")
    return page.model_copy(update={"note": "; ".join(filter(None, notes))})


def _rows(response: Response) -> list[tuple[Capture, str]]:
    text = response.text.strip()
    if not text.startswith("[") and "AccessControlException" in text:
        raise Rejected(_EXCLUDED)
    response.check()
    if text.startswith("["):
        table = response.parse(list[list[str]])
        rows = [dict(zip(table[0], row, strict=False)) for row in table[1:]]
    else:  # The default form, from a server that ignored `output`.
        rows = [dict(zip(_TEXT_FIELDS, line.split(), strict=False)) for line in text.splitlines()]
        if rows and not rows[0].get("timestamp", "").isdigit():
            raise Unreadable("its index reply cannot be read")
    return [
        (Capture(at, row["original"]), row.get("digest") or row["timestamp"])
        for row in rows
        if (at := read_stamp(row.get("timestamp", "")))
        and "original" in row
        and (row.get("statuscode"), row.get("digest")) != ("-", _EMPTY_BODY)
    ]
