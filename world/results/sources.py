"""The state of sources as a reply."""

import asyncio
from collections.abc import Sequence
from functools import partial
from operator import not_

from pydantic import BaseModel, Field

from engine.corpus.corpora import mounted
from engine.corpus.provider import BOUND_RULE
from engine.failures import Failure
from engine.scope import current
from engine.search.pool import Pool
from engine.search.prober import Reference
from engine.tools import Tools
from engine.upstream.declared import DeclaredSource
from world.view import Aligned, Line, Result, column_widths, table

NO_BOUND_RULE = "none; never asked under a date bound"


class Source(BaseModel, defer_build=True):
    name: str
    category: str
    health: str
    date_strict: bool
    bound_rule: str
    paid: bool = False
    span: str = Field(default="", exclude_if=not_)
    """The dates that a corpus covers."""


class Sources(Result):
    sources: list[Source]

    def lines(self) -> Sequence[Line]:
        lines: list[Line] = []
        rows = [(s.name, s.category, _strictness(s), s.health) for s in self.sources]
        widths = column_widths(rows)
        for s, row in zip(self.sources, rows, strict=True):
            strict = _strictness(s)
            spoken = f"Source: {s.name}; category: {s.category}; {strict}; health: {s.health}"
            text = f"{s.name:17} {s.category:10}{strict:15}{s.health}"
            lines.append(Aligned.of(Line(text, spoken=spoken), row, widths))
            if s.span:
                lines.append(Line(f"    {s.span}", spoken=f"Span: {s.span}"))
            if s.date_strict:
                lines.append(Line(f"    {s.bound_rule}", "dim", f"Bound: {s.bound_rule}"))
        return lines


def _strictness(source: Source) -> str:
    return "date-strict" if source.date_strict else "no date bound"


class PoolEngine(BaseModel, defer_build=True):
    name: str
    hits: int
    probes: int
    share: float
    in_pool: bool


class PoolView(BaseModel, defer_build=True):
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


def _described(tools: Tools, source: DeclaredSource, paid: bool) -> Source:
    health = "on" if current().sealed else tools.source_calls.health.describe(source.backend)
    return Source(
        name=source.name,
        category=source.category,
        health=f"off, so skipped (set {source.missing})" if source.missing else health,
        date_strict=source.bound_rule is not None,
        bound_rule=source.bound_rule or NO_BOUND_RULE,
        paid=paid,
    )


async def all_sources(tools: Tools) -> AllSources:
    search, providers = tools.search, tools.providers
    engines = [_described(tools, one, one.price > 0) for one in providers.listed.values()]
    own, others = await asyncio.to_thread(_corpora, tools)
    sealed = current().sealed
    return AllSources(
        sources=own + engines + others + data_sources(tools),
        chain=[provider.name for provider in providers.chain()],
        families=() if sealed else search.families.learnt(),
        pool=_pool(search.pool) if tools.settings.searxng_url and not sealed else None,
        references=[] if sealed else tools.prober.references,
    )


def _corpora(tools: Tools) -> tuple[list[Source], list[Source]]:
    """The room's own, and the rest, which a time lock hides since their names are today's."""
    own = mounted()
    rest = [] if current().locked else [name for name in tools.corpora.names() if name not in own]
    return [_corpus(tools, name) for name in own], [_corpus(tools, name) for name in rest]


def _corpus(tools: Tools, name: str) -> Source:
    directory, bound = tools.corpora.directory, current().bound
    source = partial(Source, name=f"corpus:{name}", category="corpus", health="local")
    undated = partial(source, date_strict=False, bound_rule=NO_BOUND_RULE)
    try:
        facts = directory.facts(name) if directory.is_dated(name) else None
    except Failure as failure:
        return undated(health=failure.message)
    if not (facts and facts.first and facts.last):
        return undated()
    span = facts.span
    if bound and bound < facts.first:
        span = "nothing before the time lock"
    elif bound and (bound < facts.last or current().sealed):
        span = f"{facts.first.date()} to the time lock, {bound.date()}"
    return source(date_strict=True, bound_rule=BOUND_RULE, span=span)


def _pool(pool: Pool) -> PoolView:
    members = pool.members()
    engines = [
        PoolEngine(name=name, hits=s.hits, probes=s.probes, share=s.share, in_pool=name in members)
        for name, s in sorted(pool.scores().items(), key=lambda entry: -entry[1].share)
    ]
    return PoolView(observed=bool(members), members=members, engines=engines)


def data_sources(tools: Tools) -> list[Source]:
    return [_described(tools, one, one.paid) for one in tools.data.listed]
