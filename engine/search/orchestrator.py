"""One search across engines: plan it, ask them or walk the chain, and merge what they found."""

from collections.abc import Awaitable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

from toolrooms.engine.failures import Failure, Skipped, TooLarge, Usage, adjusted
from toolrooms.engine.scope import current, within
from toolrooms.engine.search.families import Families, finders
from toolrooms.engine.search.fusion import fuse, newest_first
from toolrooms.engine.search.pool import SearxngPool
from toolrooms.engine.search.provider_calls import ProviderCalls, question
from toolrooms.engine.search.routing import Router, SearchPlan
from toolrooms.engine.search_providers.provider import (
    MAX_HITS,
    MAX_QUERY_CHARS,
    PAGE_HITS,
    Hit,
    Provider,
    Query,
)
from toolrooms.engine.upstream.outcomes import answers, gather

_CHAIN = "web"

Outcomes = dict[str, list[Hit] | Failure]


class Found(NamedTuple):
    hits: tuple[Hit, ...]
    engines: tuple[str, ...]
    """The engines that answered."""
    families: tuple[tuple[str, ...], ...] = ()
    """The engines that found something, grouped where they are one index."""
    intent: tuple[str, ...] = ()
    """The categories read from the query, if no engine was named."""
    notes: tuple[str, ...] = ()


class Reach(NamedTuple):
    """How far a search goes."""

    min_engines: int = 1
    """The chain goes on until so many independent families have found something..."""
    min_hits: int = 1
    """...and there are so many hits."""
    per_engine: int | None = None
    page: int = 1
    wide: bool = False
    """With no engine named, ask the date-strict ones beside the web."""
    after: datetime | None = None
    by_date: bool = False
    lang: str = ""
    """These three are as in `Query`."""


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
        if len(text) > MAX_QUERY_CHARS:
            raise TooLarge(f"A query may have at most {MAX_QUERY_CHARS} characters.")
        scope = current()
        if not text.strip():
            raise Usage("The query is empty.")
        count = min(reach.per_engine or PAGE_HITS, MAX_HITS)
        sites = _domains(domains), _domains(exclude)
        query = Query(" ".join(text.split()), scope.bound, count, reach.page, *sites)
        query = replace(query, after=reach.after, by_date=reach.by_date, lang=reach.lang)
        plan = self.router.plan(engines, query, dated or scope.bound is not None, reach.wide)
        if any(provider.local for provider in plan.together + plan.chain):
            scope.tally.expires = 0  # No cache entry says when a corpus changes.
        return self._merge(plan, query, reach, await self._ask_all(plan, query, reach))

    async def _ask_all(self, plan: SearchPlan, query: Query, reach: Reach) -> Outcomes:
        asks: dict[str, Awaitable[list[Hit] | Outcomes]] = {
            provider.name: self._ask(provider, query, reach) for provider in plan.together
        }
        if plan.chain:
            asks[_CHAIN] = self._walk(plan.chain, query, reach)
        found = await gather(asks, in_hand=_has_hits)
        named = {name: out for name, out in found.items() if not isinstance(out, dict)}
        walked = next((out for out in found.values() if isinstance(out, dict)), {})
        order = [*walked, *named] if reach.wide else [*named, *walked]
        # An engine that is also named was waited for, so that outcome stands.
        return {name: named[name] if name in named else walked[name] for name in order}

    async def _walk(self, chain: list[Provider], query: Query, reach: Reach) -> Outcomes:
        """Backends stand in for each other, so none is queued for unless all are out."""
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

    async def _ask(self, provider: Provider, query: Query, reach: Reach) -> list[Hit]:
        return (await self._provider_calls.ask(provider, query))[: reach.per_engine]

    def _enough(self, outcomes: Outcomes, reach: Reach) -> bool:
        hits = fuse(found for found in outcomes.values() if not isinstance(found, Failure))
        return len(hits) >= reach.min_hits and len(self._families(hits)) >= reach.min_engines

    def _families(self, hits: Iterable[Hit]) -> tuple[tuple[str, ...], ...]:
        return self.families.group(name for hit in hits for name in finders(hit))

    def _with_families(self, hit: Hit) -> Hit:
        count = len(self._families([hit])) if hit.engines[1:] or hit.via else 1
        return hit.model_copy(update={"families": count}) if count > 1 else hit

    def _merge(self, plan: SearchPlan, query: Query, reach: Reach, outcomes: Outcomes) -> Found:
        rankings = answers(outcomes)
        chain = {p.name: outcomes[p.name] for p in plan.chain if p.name in outcomes}
        hopeless = not any(_wait(outcome) for outcome in chain.values())
        if self._enough(chain, reach) or (hopeless and chain.keys() & rankings.keys()):
            current().cover(chain.keys() - {p.name for p in plan.together})
        asked = [p for p in plan.together + plan.chain if p.name in rankings]
        remote = {p.name: rankings[p.name] for p in asked if not p.local}
        self.families.observe(f"{question(query)}\n{query.bound}", remote)
        hits = [self._with_families(hit) for hit in fuse(rankings.values())]
        if query.by_date:
            hits = newest_first(hits)
        families = self._families(hits)
        if hits and len(families) < reach.min_engines:
            message = (
                f"Only {len(families)} of {reach.min_engines} independent engines found anything."
            )
            current().note(adjusted("min_engines", message))
        notes = tuple(dict.fromkeys(filter(None, (provider.remark() for provider in asked))))
        return Found(tuple(hits), tuple(rankings), families, plan.intent, notes)


def _has_hits(outcome: list[Hit] | Outcomes) -> bool:
    rankings = outcome.values() if isinstance(outcome, dict) else [outcome]
    return any(isinstance(hits, list) and hits for hits in rankings)


def _wait(outcome: list[Hit] | Failure) -> float:
    return (outcome.retry_after or 0.0) if isinstance(outcome, Failure) else 0.0


def _worth_again(outcome: list[Hit] | Failure, waits: bool) -> bool:
    """A command that does not wait asks a skipped backend again only to be given a place."""
    return bool(_wait(outcome)) and (waits or isinstance(outcome, Skipped))


def _domains(typed: Sequence[str]) -> tuple[str, ...]:
    """Bare host names, from names or addresses."""
    hosts = (name.strip().lower().rpartition("://")[2].partition("/")[0] for name in typed)
    return tuple(sorted({host.lstrip("*.").removeprefix("www.") for host in hosts} - {""}))
