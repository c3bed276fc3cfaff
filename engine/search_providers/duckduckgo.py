"""DuckDuckGo's HTML page. It is not an API, and it cannot keep to a date."""

import re
from collections.abc import Iterator
from urllib.parse import parse_qs, urlsplit

from selectolax.lexbor import LexborHTMLParser, LexborNode

from toolrooms.engine.bounds import read_time
from toolrooms.engine.failures import Blocked, Unreadable
from toolrooms.engine.operators import ALL_OPERATORS
from toolrooms.engine.search_providers.provider import Hit, Provider, Query
from toolrooms.engine.upstream.declared import ON_THE_WEB
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http
from toolrooms.engine.web.response import Response

URL = "https://html.duckduckgo.com/html/"
SERVICE = Service("duckduckgo", calls=1, seconds=2, at_once=1, cooldown=600)
KEPT_FORMS = 256
_STAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")


class DuckDuckGo(Provider):
    name = "duckduckgo"
    known = ON_THE_WEB
    other_names = ("ddg",)
    category = "web"
    pages = True
    operators = ALL_OPERATORS

    def __init__(self) -> None:
        self._onward: dict[tuple[str, int], dict[str, str]] = {}
        """The form that leads to a page. Asking for a later page without it marks us as a bot."""

    async def search(self, query: Query, http: Http) -> list[Hit]:
        # Quote any `!word`, which DuckDuckGo would treat as a redirect to another site.
        text = re.sub(r"(?<!\S)(!\S+|\S+!)(?!\S)", r'"\1"', query.with_operators())[:499]
        first = {"q": text, "b": "", "kl": "wt-wt"}
        if recency := query.recency(http.clock.now()):
            first["df"] = recency[0]
        key = f"{recency} {text}"
        start = next((n for n in range(query.page, 1, -1) if (key, n) in self._onward), 1)
        form = self._onward.pop((key, start), None) or first
        for number in range(start, query.page + 1):
            response = await http.request(SERVICE, URL, form=form, max_bytes=2**20)
            page = LexborHTMLParser(response.text)
            hits, form = self._hits(page, response, http), _next_form(page)
            if not form:
                return hits if number == query.page else []
        self._onward[key, query.page + 1] = form
        if len(self._onward) > KEPT_FORMS:
            del self._onward[next(iter(self._onward))]
        return hits

    def _hits(self, page: LexborHTMLParser, response: Response, http: Http) -> list[Hit]:
        if hits := [hit for hit in (*_results(page), *_lite_rows(page)) if hit.url]:
            return hits
        # Result pages echo the query, so look for elements and not for words.
        if response.status in (202, 403) or page.css_first("form#challenge-form"):
            wait = http.hold(SERVICE)
            raise Blocked("blocked: it asks for a puzzle to be solved", retry_after=wait)
        response.check()
        if page.css_first(".no-results, .result--no-result"):
            return []
        raise Unreadable("its page has neither results nor a no-results notice")


def _next_form(page: LexborHTMLParser) -> dict[str, str]:
    for form in page.css("form"):
        if form.css_first('input[type="submit"][value^="Next"]'):
            fields = (node.attributes for node in form.css('input[type="hidden"][name]'))
            return {str(field["name"]): field.get("value") or "" for field in fields}
    return {}


def _results(page: LexborHTMLParser) -> Iterator[Hit]:
    for result in page.css("div.result:not(.result--ad)"):
        if link := result.css_first("a.result__a"):
            snippet = result.css_first(".result__snippet")
            yield _hit(link, snippet, result.css_first(".result__extras__url"))


def _lite_rows(page: LexborHTMLParser) -> Iterator[Hit]:
    """In the lite layout a hit is a row with a link, and the rows that follow it."""
    groups: list[dict[str, LexborNode]] = []
    for row in page.css("tr:not(.result-sponsored)"):
        if link := row.css_first("a.result-link"):
            groups.append({"link": link})
        for part in ("td.result-snippet", "span.timestamp"):
            if groups and (node := row.css_first(part)):
                groups[-1][part] = node
    for group in groups:
        yield _hit(group["link"], group.get("td.result-snippet"), group.get("span.timestamp"))


def _hit(link: LexborNode, snippet: LexborNode | None, dated: LexborNode | None) -> Hit:
    stamp = _STAMP.search(dated.text()) if dated else None
    return Hit(
        title=link.text(),
        url=_target(link.attributes.get("href") or ""),
        snippet=snippet.text() if snippet else "",
        published=read_time(stamp[0]) if stamp else None,
    )


def _target(href: str) -> str:
    """The address behind a wrapped link; nothing for an advertisement."""
    try:
        if "duckduckgo.com/l/?" in href[:40]:
            href = parse_qs(urlsplit(href).query).get("uddg", [""])[0]
    except ValueError:
        return ""
    return "" if "duckduckgo.com/y.js" in href[:40] else href
