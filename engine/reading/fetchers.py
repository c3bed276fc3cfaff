"""Third-party page readers. Any may return a bot wall or an error page as if it were text."""

import re
from abc import ABC, abstractmethod
from typing import Any
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, Field

from toolrooms.engine.bounds import read_time
from toolrooms.engine.failures import Blocked, NotFound, Rejected, Unreadable
from toolrooms.engine.reading.conversion import page_of
from toolrooms.engine.reading.extraction import Extract, examine_text
from toolrooms.engine.reading.page import Page
from toolrooms.engine.settings import Settings
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.upstream.spend import Ledger
from toolrooms.engine.web.client import Http, admit, bearer
from toolrooms.engine.web.response import Response
from toolrooms.engine.workers import Workers

_PAPER = re.compile(
    r"https?://(?:www\.|export\.)?(?:arxiv|alphaxiv)\.org/(?:abs|pdf|html|overview)/"
    r"((?:\d{4}\.\d{4,5}|[a-z-]+(?:\.[A-Z]{2})?/\d{7})(?:v\d+)?)(?:\.pdf)?/?(?:\?.*)?"
)
_TARGET_ERROR = re.compile(r"returned error (\d{3})")


class Fetcher(ABC):
    source: str
    """Its name in replies, health records and the ledger."""
    missing = ""
    """The setting without which it cannot be asked."""

    @abstractmethod
    async def read(self, url: str) -> Page: ...


class _JinaPage(BaseModel, defer_build=True):
    title: str | None = None
    url: str | None = None
    content: str | None = None
    warning: str | None = None
    tokens: int | None = Field(None, validation_alias=AliasPath("usage", "tokens"))
    # publishedTime is not read: it falls back to the last-modified date.


class JinaFetcher(Fetcher):
    source = "jina-reader"
    MAX_TOKENS = 100_000

    def __init__(self, settings: Settings, http: Http, workers: Workers, ledger: Ledger) -> None:
        self._http, self._workers, self._ledger = http, workers, ledger
        self._key = settings.jina_api_key
        self._token_price = settings.jina_reader_price / 1e6 if self._key else 0.0
        self._service = Service(self.source, calls=500 if self._key else 20, seconds=60)

    async def read(self, url: str) -> Page:
        admit(self.source)
        headers = {"Accept": "application/json", "X-Max-Tokens": str(self.MAX_TOKENS)}
        headers |= {"X-Retain-Images": "none"} | bearer(self._key)
        async with self._ledger.paying(self.source, self.MAX_TOKENS * self._token_price) as bill:
            response = await self._http.request(
                self._service, f"https://r.jina.ai/{url}", headers=headers
            )
            if response.status == 401 and not self._key:
                raise Blocked("it refuses keyless calls from this network; set JINA_API_KEY")
            _check(response)
            found = response.parse(_JinaPage, "data")
            text, warning = (found.content or "").strip(), found.warning or ""
            tokens = len(text) // 3 if found.tokens is None else found.tokens
            bill.dollars = tokens * self._token_price
        if status := _TARGET_ERROR.search(warning):
            raise Rejected(f"the site answered HTTP {status[1]}")
        title = found.title or ""
        stub = "captcha" if "captcha" in warning.lower() else ""
        stub = stub or await self._workers.run(examine_text, title, text)
        capped = tokens >= 0.99 * self.MAX_TOKENS
        return page_of(
            found.url or url, Extract(title, text), stub, capped, response.quote(warning)
        )


class _Browsed(BaseModel, defer_build=True):
    overall_success: bool | None = None
    semanticDocument: str | None = None
    error_message: str | None = None


class EndpointFetcher(Fetcher):
    source = "endpoint-browse"
    MAX_TOKENS = 100_000

    def __init__(self, settings: Settings, http: Http, workers: Workers) -> None:
        self._settings, self._http, self._workers = settings, http, workers
        self._service = Service(self.source, built_in=False, cooldown=5)
        if not settings.browse_endpoint_url:
            self.missing = Settings.variable("browse_endpoint_url")

    async def read(self, url: str) -> Page:
        response = await self._http.request(
            self._service,
            self._settings.browse_endpoint_url or "",
            json={"url": url, "max_tokens": self.MAX_TOKENS},
            headers=bearer(self._settings.endpoint_api_key),
        )
        _check(response)
        found = response.parse(_Browsed)
        if found.overall_success is None:
            raise Unreadable("its reply has no overall_success")
        if not found.overall_success:
            raise Rejected(f"it failed: {response.quote(found.error_message or 'no reason given')}")
        text = (found.semanticDocument or "").strip()
        return page_of(url, Extract("", text), await self._workers.run(examine_text, "", text))


class _Version(BaseModel, defer_build=True):
    id: str
    title: str | None = None
    publication_date: Any = None


class _PaperPage(BaseModel, defer_build=True):
    pageNumber: int = 0
    text: str | None = None


class AlphaXivFetcher(Fetcher):
    source = "alphaxiv-text"
    SERVICE = Service(source, calls=4, patience=5)

    def __init__(self, http: Http) -> None:
        self._http = http

    async def read(self, url: str) -> Page:
        if not (paper := paper_id(url)):
            raise Rejected("alphaXiv has only arXiv papers")
        version = (await self._get(f"legacy/{paper}")).parse(_Version, "paper", "paper_version")
        full = await self._get(f"{quote(version.id, safe='')}/full-text")
        pages = sorted(full.parse(list[_PaperPage], "pages"), key=lambda page: page.pageNumber)
        text = "\n\n".join(page.text for page in pages if page.text)
        published = read_time(str(version.publication_date))
        return page_of(url, Extract(version.title or "", text, published), note="the full text")

    async def _get(self, path: str) -> Response:
        response = await self._http.request(
            self.SERVICE, f"https://api.alphaxiv.org/papers/v3/{path}"
        )
        if response.status == 404:
            raise NotFound("alphaXiv has no text of that paper")
        response.check()
        return response


def paper_id(url: str) -> str:
    found = _PAPER.fullmatch(url)
    return found[1] if found else ""


def _check(response: Response) -> None:
    if response.status in (403, 406):  # About the page that was asked for, not about us.
        raise Rejected(f"HTTP {response.status} {response.complaint()}".strip())
    response.check(keyed=True)
