"""Asking one provider: its cache entry, its bill, and the checks on what it gives back."""

from contextlib import nullcontext
from dataclasses import replace
from urllib.parse import unquote

from toolrooms.engine.failures import Failure, Skipped, Unconfigured, Unreadable, adjusted
from toolrooms.engine.hosts import is_http, outlet_of
from toolrooms.engine.observability.logs import log
from toolrooms.engine.reading.wayback_addresses import original_url
from toolrooms.engine.scope import current, within
from toolrooms.engine.search.filters import filtered, unapplied
from toolrooms.engine.search.fusion import fuse
from toolrooms.engine.search_providers.provider import (
    MAX_HITS,
    PAGE_HITS,
    Answer,
    Hit,
    Provider,
    Query,
)
from toolrooms.engine.snippets import LONGEST_SNIPPET, snippet_for
from toolrooms.engine.storage.cache import HOURS_6
from toolrooms.engine.upstream.availability import OffSubject
from toolrooms.engine.upstream.source_calls import SourceCalls
from toolrooms.engine.upstream.spend import Bill, Ledger
from toolrooms.engine.web.client import Http
from toolrooms.engine.words import mentions, normalise

_MAX_URL_CHARS = 2048


class ProviderCalls:
    def __init__(self, http: Http, source_calls: SourceCalls, ledger: Ledger) -> None:
        self._http, self._source_calls, self._ledger = http, source_calls, ledger

    async def ask(self, provider: Provider, query: Query) -> Answer:
        if provider.missing:
            raise Unconfigured(f"it is off; set {provider.missing}")
        if reason := provider.unsuited(query):
            raise Skipped(reason)
        if len(query.text) > provider.max_query_chars:
            raise Skipped(f"it takes at most {provider.max_query_chars:,} characters")
        if not query.text and "site:" not in provider.applied(query):
            raise Skipped("it needs a word to search for")
        skip = 0 if provider.pages else (query.page - 1) * query.count
        if skip >= MAX_HITS:
            raise Skipped(f"it gives only its first {MAX_HITS} hits")
        if skip:
            query = replace(query, page=1, count=min(skip + query.count, MAX_HITS))
        if provider.local:
            answer = await self._answer(provider, query)
            hits = _as_shown(provider, query, answer.hits)
        else:
            hits = await self._source_calls.ask(
                provider.backend,
                f"search {provider.name} {question(query)}",
                list[Hit],
                lambda: self._search(provider, query),
                ttl=lambda hits: HOURS_6 if hits else provider.empty_seconds or HOURS_6,
            )
            answer = Answer(hits)
        if caveat := provider.caveat(query, self._http.clock.now()):
            current().note(adjusted("after", caveat))
        current().note(*unapplied(provider, query))
        hits = _as_asked(provider, query, hits[skip:])
        whole = len(hits) == len(answer.hits)
        return answer._replace(hits=hits, total=answer.total if whole else None)

    async def _answer(self, provider: Provider, query: Query) -> Answer:
        given = await provider.search(query, self._http)
        answer = given if isinstance(given, Answer) else Answer(given)
        return answer._replace(hits=_checked(provider, query, answer.hits))

    async def _search(self, provider: Provider, query: Query) -> list[Hit]:
        price = provider.estimate(query)
        paying = self._ledger.paying(provider.backend, price) if price else nullcontext(Bill())
        try:
            async with paying as bill:
                with within(date_strict=bool(provider.bound_rule)):
                    hits = (await self._answer(provider, replace(query, bill=bill))).hits
        except (Failure, TimeoutError):
            raise
        except Exception as error:  # One provider's bug, maybe another package's, stops no other.
            log.exception("provider failed", provider=provider.name)
            raise Unreadable(f"its provider broke ({type(error).__name__}); see the log") from None
        # Check this after filtering by the bound, so that the error reveals nothing of later hits.
        if hits and provider.by_words and not any(mentions(query.text, _text(h)) for h in hits):
            raise OffSubject("off-subject: no word of the query is in any hit, so none is shown")
        return _as_shown(provider, query, hits)


def question(query: Query) -> str:
    """A search's key in the cache. Recordings store it too, so do not change its form."""
    # An address keeps its case: /A and /a may be different pages.
    text = query.text if "/" in query.text else normalise(query.text)
    options = (query.count, query.page, query.domains, query.exclude)
    if options != (PAGE_HITS, 1, (), ()):
        text += f"\n{options}"
    if query.after or query.by_date or query.lang:
        text += f"\n{query.after} {query.by_date} {query.lang}"
    if query.sort == "oldest":  # `recent` reorders the same hits as `relevance`.
        text += "\noldest"
    if query.required or query.forbidden:
        text += f"\n{query.required} {query.forbidden}"
    return text


def _checked(provider: Provider, query: Query, hits: list[Hit]) -> list[Hit]:
    return [
        hit.model_copy(update={"engine": provider.name, "engines": (provider.name,)})
        for hit in hits
        if provider.local or _is_web(hit.url)
        if provider.category != "images" or _is_web(hit.image_url)
        if query.bound is None or (hit.published is not None and hit.published <= query.bound)
    ]


def _as_shown(provider: Provider, query: Query, hits: list[Hit]) -> list[Hit]:
    """The first hits that satisfy the operators, checked before their text is cut to snippets."""
    hits = filtered(provider, query, hits)
    if len(hits) > MAX_HITS and not provider.local:
        hits = fuse([hits], query.sort)[:MAX_HITS]  # Copies of one story must not fill the list.
    return [_finished(hit, query) for hit in hits]


def _finished(hit: Hit, query: Query) -> Hit:
    """The hit with its outlet filled in, and with long text cut to a snippet."""
    shown = {}
    if len(hit.snippet) > LONGEST_SNIPPET:
        shown["snippet"] = snippet_for(query.text, hit.snippet)
    if not hit.outlet and is_http(hit.url):
        shown["outlet"] = outlet_of(original_url(hit.url))
    return hit.model_copy(update=shown) if shown else hit


def _as_asked(provider: Provider, query: Query, hits: list[Hit]) -> list[Hit]:
    """Apply `after` and `lang` ourselves, and note where the hits could not be checked."""
    if query.lang:
        hits = [hit for hit in hits if hit.lang in ("", query.lang)]
        if not provider.by_language and not all(hit.lang for hit in hits):
            message = f"{provider.name} cannot keep to a language, so its hits may be in any."
            current().note(adjusted("lang", message))
    if after := query.after:
        if undated := sum(hit.published is None for hit in hits):
            message = f"{provider.name} gave no date for {undated} of its hits: left out."
            current().note(adjusted("after", message))
        hits = [hit for hit in hits if hit.published and hit.published >= after]
    return hits


def _is_web(url: str) -> bool:
    return is_http(url) and len(url) <= _MAX_URL_CHARS


def _text(hit: Hit) -> str:
    address = unquote(hit.url.partition("://")[2].partition("?")[0])
    return f"{hit.title} {hit.snippet} {hit.unshown} {address}".replace("_", " ")
