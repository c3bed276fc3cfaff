"""The state of sources as a reply."""

from collections.abc import Sequence

from pydantic import BaseModel

from engine.search.pool import Pool
from engine.search.prober import Reference
from engine.tools import Tools
from world.view import Line, Result, table


class Source(BaseModel):
    name: str
    category: str
    health: str
    date_strict: bool
    bound_rule: str
    paid: bool = False


class Sources(Result):
    sources: list[Source]

    def lines(self) -> Sequence[Line]:
        lines = []
        for s in self.sources:
            strict = "date-strict" if s.date_strict else "no date bound"
            spoken = f"Source: {s.name}; category: {s.category}; {strict}; health: {s.health}"
            lines.append(Line(f"{s.name:18}{s.category:10}{strict:15}{s.health}", spoken=spoken))
            if s.date_strict:
                lines.append(Line(f"    {s.bound_rule}", "dim", f"Bound: {s.bound_rule}"))
        return lines


class PoolEngine(BaseModel):
    name: str
    hits: int
    probes: int
    share: float
    in_pool: bool


class PoolView(BaseModel):
    observed: bool
    """False if there is too little data, so that the instance's own list is used."""
    members: list[str]
    engines: list[PoolEngine]


class AllSources(Sources):
    chain: list[str]
    families: tuple[tuple[str, ...], ...]
    pool: PoolView | None
    references: list[Reference]

    def lines(self) -> Sequence[Line]:
        lines = [*super().lines(), Line(f"Web chain: {', '.join(self.chain)}.")]
        lines += [Line(f"One family: {', '.join(family)}.") for family in self.families]
        if pool := self.pool:
            chosen = (
                ", ".join(pool.members) or "too little data, so the instance's own list is used"
            )
            lines.append(Line(f"SearXNG pool: {chosen}."))
            rows = [
                (e.name, f"{e.share:.0%}", str(e.probes), "yes" if e.in_pool else "")
                for e in pool.engines
            ]
            lines += table(("Engine", "Hit share", "Probes", "In pool"), rows) if rows else []
        for page in self.references:
            verdict = "as expected" if page.passed else f"NOT as expected ({page.note})"
            kind = "Reference page" if page.exists else "Missing page"
            text = f"{kind} {page.url}: {page.status}, {verdict}."
            lines.append(Line(text, "dim" if page.passed else "warn"))
        return lines


def describe_source(
    tools: Tools, name: str, category: str, bound_rule: str | None, missing: str | None = None
) -> Source:
    """`missing` names the setting without which the source is not asked."""
    health = tools.source_calls.health.describe(name)
    if missing:
        health = f"off, so skipped (set {missing})"
    return Source(
        name=name,
        category=category,
        health=health,
        date_strict=bound_rule is not None,
        bound_rule=bound_rule or "none; never asked under a date bound",
    )


def all_sources(tools: Tools) -> AllSources:
    search, providers = tools.search, tools.providers
    engines = [
        describe_source(tools, p.backend, p.category, p.bound_rule, p.missing).model_copy(
            update={"name": p.name, "paid": p.price > 0}
        )
        for p in providers.listed.values()
    ]
    return AllSources(
        sources=engines + data_sources(tools),
        chain=[provider.name for provider in providers.chain()],
        families=search.families.learnt(),
        pool=_pool(search.pool) if tools.settings.searxng_url else None,
        references=tools.prober.references,
    )


def _pool(pool: Pool) -> PoolView:
    members = pool.members()
    engines = [
        PoolEngine(name=name, hits=s.hits, probes=s.probes, share=s.share, in_pool=name in members)
        for name, s in sorted(pool.scores().items(), key=lambda entry: -entry[1].share)
    ]
    return PoolView(observed=bool(members), members=members, engines=engines)


def data_sources(tools: Tools) -> list[Source]:
    odds_key = None if tools.settings.odds_api_key else "ODDS_API_KEY"
    series = (tools.statistics.fred, tools.statistics.bls)
    return [
        *(describe_source(tools, v.name, "markets", v.bound_rule) for v in tools.markets.venues),
        describe_source(tools, tools.odds.name, "odds", tools.odds.bound_rule, odds_key),
        *(describe_source(tools, s.name, "series", s.bound_rule) for s in series),
    ]
