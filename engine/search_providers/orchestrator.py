"""One search across engines: choose them, ask them, check the bound again, and merge."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, get_args

from engine.asker import Asker, answers, gather
from engine.bounds import show
from engine.cache import HOURS_6
from engine.failures import Skipped, TimeLocked, TooLarge, Usage
from engine.scope import current
from engine.search_providers.fusion import fuse
from engine.search_providers.provider import MAX_QUERY_CHARS, Category, Hit, Provider, Query
from engine.text import suggestion
from engine.web.client import Http
from engine.words import normalise


class Found(NamedTuple):
    hits: tuple[Hit, ...]
    engines: tuple[str, ...]
    """The engines that answered."""


class Orchestrator:
    def __init__(self, providers: Sequence[Provider], http: Http, asker: Asker) -> None:
        self.providers = {provider.name: provider for provider in providers}
        self._http, self._asker = http, asker
        self.prefixes: dict[str, Callable[[str], Provider]] = {}
        """For engines named `PREFIX:REST`: what makes the provider from REST."""

    async def search(self, text: str, engines: Sequence[str] = (), *, dated: bool = False) -> Found:
        """Search under the scope's bound. `dated` keeps to date-strict engines without one."""
        if len(text) > MAX_QUERY_CHARS:
            raise TooLarge(f"A query may have at most {MAX_QUERY_CHARS} characters.")
        scope = current()
        memo = ("search", text, tuple(engines), dated, scope.bound)
        if scope.cache and (known := scope.cache.recall(memo)):
            scope.tally.hits += 1
            scope.tally.expires = min(scope.tally.expires, known[0])
            found: Found = known[1]
            return found

        query = Query(" ".join(text.split()), scope.bound)
        chosen = self._choose(engines, query, dated or scope.bound is not None)
        outcomes = await gather({p.name: self._ask(p, query) for p in chosen})
        rankings = answers(outcomes)
        found = Found(tuple(fuse(rankings.values())), tuple(rankings))
        if scope.cache and not scope.trouble and not any(p.local for p in chosen):
            scope.cache.remember(memo, found, scope.tally.expires)
        return found

    def _choose(self, names: Sequence[str], query: Query, dated: bool) -> list[Provider]:
        able = [p for p in self.providers.values() if p.bound_rule or not dated]
        if not names:
            return [p for p in able if not p.unsuited(query)] or able
        chosen: list[Provider] = []
        for typed in names:
            name, (prefix, _, rest) = typed.lower(), typed.partition(":")
            if rest and (make := self.prefixes.get(prefix.lower())):
                named = [p for p in [make(rest)] if p.bound_rule or not dated]
            elif name in self.providers:
                named = [p for p in able if p.name == name]
            elif name in get_args(Category):
                named = [p for p in able if p.category == name]
                named = [p for p in named if not p.unsuited(query)] or named
            else:
                known = [*self.providers, *get_args(Category)]
                raise Usage(
                    f"There is no engine {name}.{suggestion(name, known)} "
                    f"Engines and categories: {', '.join(known)}."
                )
            if not named and not dated:
                raise Usage(f"No engine here searches {name}.")
            if not named:
                until = f" of {show(query.bound)}" if query.bound else ""
                raise (TimeLocked if current().locked else Usage)(
                    f"{name} cannot keep to a date bound{until}. "
                    f"These can: {', '.join(p.name for p in able)}."
                )
            chosen += named
        return list(dict.fromkeys(chosen))

    async def _ask(self, provider: Provider, query: Query) -> list[Hit]:
        if reason := provider.unsuited(query):
            raise Skipped(reason)

        async def search() -> list[Hit]:
            return [
                hit.model_copy(update={"engine": provider.name, "engines": (provider.name,)})
                for hit in await provider.search(query, self._http)
                if provider.local or hit.url.startswith(("http://", "https://"))
                if _in_time(hit, query)
            ]

        if provider.local:
            return await search()

        # An address keeps its case: /A and /a may be different pages.
        question = query.text if "/" in query.text else normalise(query.text)
        return await self._asker.ask(
            provider.name,
            f"search {question}",
            list[Hit],
            search,
            ttl=lambda hits: HOURS_6 if hits else provider.empty_seconds or HOURS_6,
        )


def _in_time(hit: Hit, query: Query) -> bool:
    return query.bound is None or (hit.published is not None and hit.published <= query.bound)
