"""The `sources` verb: each source, its health, and how it keeps to a date."""

import asyncio
from collections.abc import Sequence
from functools import partial
from operator import not_

from pydantic import BaseModel, Field

from toolrooms.engine.corpus.corpora import mounted
from toolrooms.engine.corpus.search.provider import BOUND_RULE
from toolrooms.engine.failures import Failure
from toolrooms.engine.scope import current, within
from toolrooms.engine.search.pool import SearxngPool
from toolrooms.engine.search.prober import ReferencePage
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.declared import DeclaredSource
from toolrooms.world.call import Call
from toolrooms.world.spec import Dating, WorldSpec
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Aligned, Line, Result, column_widths, table

NO_BOUND_RULE = "none; never asked under a date bound"


class SourceStatus(BaseModel, defer_build=True):
    name: str
    category: str
    health: str
    date_strict: bool
    bound_rule: str
    paid: bool = False
    span: str = Field(default="", exclude_if=not_)
    """The dates that a corpus covers."""


class Sources(Result):
    sources: list[SourceStatus]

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


def _strictness(source: SourceStatus) -> str:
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
    references: list[ReferencePage]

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


def _described(tools: Tools, source: DeclaredSource, paid: bool) -> SourceStatus:
    health = "on" if current().sealed else tools.source_calls.health.describe(source.backend)
    return SourceStatus(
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


def _corpora(tools: Tools) -> tuple[list[SourceStatus], list[SourceStatus]]:
    """The room's own, and the rest, which a time lock hides since their names are today's."""
    own = mounted()
    rest = [] if current().locked else [name for name in tools.corpora.names() if name not in own]
    return [_corpus(tools, name) for name in own], [_corpus(tools, name) for name in rest]


def _corpus(tools: Tools, name: str) -> SourceStatus:
    directory, bound = tools.corpora.directory, current().bound
    source = partial(SourceStatus, name=f"corpus:{name}", category="corpus", health="local")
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


def _pool(pool: SearxngPool) -> PoolView:
    members = pool.members()
    engines = [
        PoolEngine(name=name, hits=s.hits, probes=s.probes, share=s.share, in_pool=name in members)
        for name, s in sorted(pool.scores().items(), key=lambda entry: -entry[1].share)
    ]
    return PoolView(observed=bool(members), members=members, engines=engines)


def data_sources(tools: Tools) -> list[SourceStatus]:
    return [_described(tools, one, one.paid) for one in tools.data.listed]


def vouched_sources(world: WorldSpec) -> list[SourceStatus]:
    found = []
    for name, spec in world.connectors.items():
        parts: dict[str, Dating] = {name: spec} if spec.vouched else {}
        parts |= {f"{name} {tool}": dating for tool, dating in spec.tools.items()}
        for shown, dating in parts.items():
            rule = NO_BOUND_RULE
            if dating.dated:
                rule = f"the operator vouches for it: the bound is sent as {dating.dated.param}"
            elif dating.timeless:
                rule = "the operator vouches for it: its answers do not depend on the date"
            found.append(
                SourceStatus(
                    name=shown,
                    category="connector",
                    health="see connect list",
                    date_strict=dating.vouched,
                    bound_rule=rule,
                )
            )
    return found


@verb("sources", safe=True)
async def sources(call: Call, args: Args) -> AllSources:
    """List each source, its health, and how it keeps to a date bound.

    Then the web chain, the families of engines, the SearXNG pool and the reference pages."""
    with within(entity=call.entity.id, engines=call.room.spec.search_engines):
        found = await all_sources(call.tools)
    found.sources += vouched_sources(call.world.layout.spec)
    return found
