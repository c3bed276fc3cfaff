"""One search across engines: plan it, ask them together or as a fallback chain, and merge."""

from collections.abc import Awaitable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from toolrooms.engine.failures import Failure, Skipped, TooLarge, Usage, adjusted
from toolrooms.engine.operators import parse_operators, site_names
from toolrooms.engine.scope import current, within
from toolrooms.engine.search.families import Families, finders
from toolrooms.engine.search.fusion import fuse, in_order
from toolrooms.engine.search.pool import SearxngPool
from toolrooms.engine.search.provider_calls import ProviderCalls, question
from toolrooms.engine.search.routing import Router, SearchPlan
from toolrooms.engine.search_providers.provider import (
    MAX_HITS,
    PAGE_HITS,
    Answer,
    Hit,
    Provider,
    Query,
    Sort,
)
from toolrooms.engine.text import shorten
from toolrooms.engine.upstream.outcomes import answers, gather

_CHAIN = "web"

Outcomes = dict[str, Answer | Failure]


class Found(NamedTuple):
    hits: tuple[Hit, ...]
    engines: tuple[str, ...]
    """The engines that answered."""
    families: tuple[tuple[str, ...], ...] = ()
    """The engines that found something, grouped where they are one index."""
    intent: tuple[str, ...] = ()
    """The categories read from the query, if no engine was named."""
    notes: tuple[str, ...] = ()
    total: int | None = None
    """The true number of hits, if every engine knows its own."""
    suggestions: Mapping[str, str] = {}
    more: bool = False
    """Whether an engine knows of further hits."""
    page: int = 1
    """The number of the last result page that was fetched."""


class Reach(NamedTuple):
    """How far a search goes."""

    min_engines: int = 1
    """The fallback chain continues until this many engine families have found something."""
    min_hits: int = 1
    """It also continues until there are this many hits."""
    per_engine: int | None = None
    page: int = 1
    wide: bool = False
    """With no engine named, ask the date-strict ones beside the web."""
    after: datetime | None = None
    sort: Sort = "relevance"
    lang: str = ""
    """`after`, `sort` and `lang` are as in `Query`."""
    cut_to_fit: bool = False
    """Give each engine as much of a long query as it takes, rather than refuse or skip it."""


USUAL = Reach()


class Orchestrator:
    def __init__(
        self, router: Router, provider_calls: ProviderCalls, families: Families, pool: SearxngPool
    ) -> None:
        self.router, self.families, self.pool = router, families, pool
        self._provider_calls = provider_calls

    async def search(
        self,
        text: str,
        engines: Sequence[str] = (),
        *,
        dated: bool = False,
        domains: Sequence[str] = (),
        exclude: Sequence[str] = (),
        reach: Reach = USUAL,
    ) -> Found:
        """Search under the scope's bound. `dated` keeps to date-strict engines without one."""
        scope, query = current(), _query(text, domains, exclude, reach)
        plan = self.router.plan(engines, query, dated or scope.bound is not None, reach.wide)
        providers = plan.together + plan.chain
        longest = max((provider.max_query_chars for provider in providers), default=len(text))
        if len(text) > longest and not reach.cut_to_fit:
            raise TooLarge(f"A query may have at most {longest:,} characters.")
        if any(provider.local for provider in providers):
            scope.tally.expires = 0  # No cache entry says when a corpus changes.
        return self._merge(plan, query, reach, await self._ask_all(plan, query, reach))

    async def _ask_all(self, plan: SearchPlan, query: Query, reach: Reach) -> Outcomes:
        asks: dict[str, Awaitable[Answer | Outcomes]] = {
            provider.name: self._ask(provider, query, reach) for provider in plan.together
        }
        if plan.chain:
            asks[_CHAIN] = self._walk(plan.chain, query, reach)
        found = await gather(asks, in_hand=_has_hits)
        named = {name: out for name, out in found.items() if not isinstance(out, dict)}
        walked = next((out for out in found.values() if isinstance(out, dict)), {})
        order = [*walked, *named] if reach.wide else [*named, *walked]
        # If an engine is both named and in the chain, keep its named outcome.
        return {name: named[name] if name in named else walked[name] for name in order}

    async def _walk(self, chain: list[Provider], query: Query, reach: Reach) -> Outcomes:
        """Ask backends in order until there are enough hits.

        Wait in a queue only if all are busy.
        """
        walked: Outcomes = {}

        async def ask_in_order(providers: list[Provider]) -> None:
            for provider in providers:
                walked.update(await gather({provider.name: self._ask(provider, query, reach)}))
                if self._enough(walked, reach):
                    break

        with within(optional=True, complete_by=None):
            await ask_in_order(chain)
        if not self._enough(walked, reach):
            waits = current().complete_by is not None
            again = [p for p in chain if _worth_again(walked[p.name], waits)]
            await ask_in_order(sorted(again, key=lambda p: _wait(walked[p.name])))
        return walked

    async def _ask(self, provider: Provider, query: Query, reach: Reach) -> Answer:
        if reach.cut_to_fit:
            query = replace(query, text=query.text[: provider.max_query_chars])
        answer = await self._provider_calls.ask(provider, query)
        hits = answer.hits[: reach.per_engine]
        cut = provider.local and len(hits) < len(answer.hits)
        return answer._replace(hits=hits, more=answer.more or cut)

    def _enough(self, outcomes: Outcomes, reach: Reach) -> bool:
        hits = fuse(found.hits for found in outcomes.values() if isinstance(found, Answer))
        return len(hits) >= reach.min_hits and len(self._families(hits)) >= reach.min_engines

    def _families(self, hits: Iterable[Hit]) -> tuple[tuple[str, ...], ...]:
        return self.families.group(name for hit in hits for name in finders(hit))

    def _with_families(self, hit: Hit) -> Hit:
        count = len(self._families([hit])) if hit.engines[1:] or hit.via else 1
        return hit.model_copy(update={"families": count}) if count > 1 else hit

    def _merge(self, plan: SearchPlan, query: Query, reach: Reach, outcomes: Outcomes) -> Found:
        answered = answers(outcomes)
        rankings = {name: answer.hits for name, answer in answered.items()}
        chain = {p.name: outcomes[p.name] for p in plan.chain if p.name in outcomes}
        hopeless = not any(_wait(outcome) for outcome in chain.values())
        if self._enough(chain, reach) or (hopeless and chain.keys() & rankings.keys()):
            current().cover(chain.keys() - {p.name for p in plan.together})
        asked = [p for p in plan.together + plan.chain if p.name in rankings]
        remote = {p.name: rankings[p.name] for p in asked if not p.local}
        self.families.observe(f"{question(query)}\n{query.bound}", remote)
        hits = [self._with_families(hit) for hit in fuse(rankings.values(), query.sort)]
        if query.sort != "recent" or len(asked) > 1 or remote:  # A corpus has weighed age itself.
            hits = in_order(hits, query.sort, query.bound)
        families = self._families(hits)
        if hits and len(families) < reach.min_engines:
            message = (
                f"Only {len(families)} of {reach.min_engines} independent engines found anything."
            )
            current().note(adjusted("min_engines", message))
        notes = tuple(dict.fromkeys(filter(None, (provider.remark() for provider in asked))))
        totals = [answer.total for answer in answered.values() if answer.total is not None]
        total = sum(totals) if len(totals) == len(outcomes) else None
        suggestions = _suggestions([answered[p.name] for p in asked if p.local])
        more = any(answer.more for answer in answered.values())
        return Found(
            tuple(hits), tuple(rankings), families, plan.intent, notes, total, suggestions, more
        )


def _query(text: str, domains: Sequence[str], exclude: Sequence[str], reach: Reach) -> Query:
    """Build the query. The `domains` argument replaces any `site:` in the text."""
    typed = parse_operators(text)
    if not (typed.text or typed.domains):
        left_out = "only says what to leave out: add a word to look for"
        raise Usage(f"The query {left_out if text.strip() else 'is empty'}.")
    for name in typed.paths:
        message = f"site: takes a host, so the path in {shorten(name, 80)} was not applied."
        current().note(adjusted("query", message))
    return Query(
        typed.text,
        current().bound,
        count=min(reach.per_engine or PAGE_HITS, MAX_HITS),
        depth=max(reach.per_engine or 0, MAX_HITS),
        page=reach.page,
        domains=site_names(domains) or typed.domains,
        exclude=site_names([*exclude, *typed.exclude]),
        after=reach.after,
        sort=reach.sort,
        lang=reach.lang,
        required=typed.required,
        forbidden=typed.forbidden,
    )


def _suggestions(local: list[Answer]) -> dict[str, str]:
    """Spelling suggestions for the words that none of the corpora contains."""
    offered = (pair for answer in reversed(local) for pair in answer.suggestions.items())
    return {word: near for word, near in offered if all(word in a.suggestions for a in local)}


def _has_hits(outcome: Answer | Outcomes) -> bool:
    rankings = outcome.values() if isinstance(outcome, dict) else [outcome]
    return any(isinstance(answer, Answer) and answer.hits for answer in rankings)


def _wait(outcome: Answer | Failure) -> float:
    return (outcome.retry_after or 0.0) if isinstance(outcome, Failure) else 0.0


def _worth_again(outcome: Answer | Failure, waits: bool) -> bool:
    """Whether to ask again. Without `waits`, that only reserves a place in a busy queue."""
    return bool(_wait(outcome)) and (waits or isinstance(outcome, Skipped))
