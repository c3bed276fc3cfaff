"""The `sources` verb: each source, its health, and how it keeps to a date."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial
from operator import not_

from pydantic import BaseModel, Field

from toolrooms.engine.access import Mountable, is_allowed
from toolrooms.engine.corpus.corpora import mounted
from toolrooms.engine.corpus.search.provider import BOUND_RULE
from toolrooms.engine.failures import Failure
from toolrooms.engine.scope import current, within
from toolrooms.engine.search.pool import SearxngPool
from toolrooms.engine.search.prober import ReferencePage
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.declared import DeclaredSource
from toolrooms.world.call import Call
from toolrooms.world.mounts import EVERYWHERE
from toolrooms.world.spec.connectors import ConnectorSpec, Dating
from toolrooms.world.verb import Args, verb
from toolrooms.world.view import Aligned, Line, Result, column_widths, table

NO_BOUND_RULE = "none; never asked under a date bound"
_OFF = "off, so skipped"
_DATA_KITS = {"markets", "data"}
_KITS_WITHOUT_ENGINES = {*_DATA_KITS, "mcp", "openapi", "board", "watch"}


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
        for s, row in sorted(zip(self.sources, rows, strict=True), key=lambda pair: _rank(pair[0])):
            strict = _strictness(s)
            spoken = f"Source: {s.name}; category: {s.category}; {strict}; health: {s.health}"
            text = f"{s.name:17} {s.category:10}{strict:15}{s.health}"
            lines.append(Aligned.of(Line(text, spoken=spoken), row, widths))
            if s.span:
                lines.append(Line(f"    {s.span}", spoken=f"Span: {s.span}"))
            if s.date_strict and not s.health.startswith(_OFF):
                lines.append(Line(f"    {s.bound_rule}", "dim", f"Bound: {s.bound_rule}"))
        return lines or [Line("No source is asked here.")]


def _rank(source: SourceStatus) -> tuple[bool, bool]:
    """The world's own corpora and connectors lead, and what is off comes last."""
    return source.health.startswith(_OFF), source.category not in ("corpus", "connector")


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
    chain: Sequence[str] = ()
    families: tuple[tuple[str, ...], ...] = ()
    pool: PoolView | None = None
    references: Sequence[ReferencePage] = ()

    def lines(self) -> Sequence[Line]:
        lines = [*super().lines()]
        lines += [Line(f"Web chain: {', '.join(self.chain)}.")] if self.chain else []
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
        health=f"{_OFF} (set {source.missing})" if source.missing else health,
        date_strict=source.bound_rule is not None,
        bound_rule=source.bound_rule or NO_BOUND_RULE,
        paid=paid,
    )


async def _search_sources(tools: Tools) -> AllSources:
    search, providers, listed = tools.search, tools.providers, current().engines
    asked = search.router.of_room() if listed else providers.listed.values()
    engines = [_described(tools, one, one.price > 0) for one in asked if not one.local]
    corpora = await _corpora(tools)
    if listed:
        chain = providers.chain() if "web" in map(str.lower, listed) else []
        return AllSources(sources=corpora + engines, chain=[one.name for one in chain])
    sealed = current().sealed
    return AllSources(
        sources=engines + corpora,
        chain=[provider.name for provider in providers.chain()],
        families=() if sealed else search.families.learnt(),
        pool=_pool(search.pool) if tools.settings.searxng_url and not sealed else None,
        references=[] if sealed else tools.prober.references,
    )


async def _corpora(tools: Tools) -> list[SourceStatus]:
    """The room's corpora, or all. Under a time lock only the room's: names could leak."""
    scope = current()
    names = (
        mounted() if scope.engines or scope.locked else await asyncio.to_thread(tools.corpora.names)
    )
    return [await _corpus(tools, name) for name in names if is_allowed(Mountable.corpus(name))]


async def _corpus(tools: Tools, name: str) -> SourceStatus:
    source = partial(SourceStatus, name=f"corpus:{name}", category="corpus", health="local")
    undated = partial(source, date_strict=False, bound_rule=NO_BOUND_RULE)
    try:
        span = await tools.corpora.span(name)
    except Failure as failure:
        return undated(health=failure.message)
    if not span:
        return undated()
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


def unused_backends(call: Call) -> set[str]:
    """The search and data backends that no room asks, of those that the caller may see into."""
    layout, tools = call.world.layout, call.tools
    engines = {one.backend for one in tools.providers.listed.values()}
    data = {one.name for one in tools.data.listed}
    kits_by_engines: dict[tuple[str, ...], set[str]] = {}
    for room in filter(call.may_see, layout.rooms.values()):
        mounts = (*room.spec.tools, *layout.spec.everywhere)
        kits_by_engines.setdefault(room.engines, set()).update(kit.use for kit in mounts)
    for listed, kits in kits_by_engines.items():
        if kits & _DATA_KITS:
            data.clear()
        if listed:
            with within(engines=listed):
                engines -= {one.backend for one in tools.search.router.of_room()}
        elif kits - _KITS_WITHOUT_ENGINES:
            engines.clear()
    return engines | data


def connectors_here(call: Call) -> list[SourceStatus]:
    """The dated or timeless connectors that this room mounts, or that no room does."""
    layout, here = call.world.layout, {}
    for name, spec in layout.spec.connectors.items():
        rooms = layout.mounted.get(mountable := Mountable.connector(name))
        offered = rooms.keys() & {EVERYWHERE, call.room.id} if rooms else not call.room.engines
        if offered and is_allowed(mountable):
            here[name] = spec
    return vouched_sources(here)


def vouched_sources(connectors: Mapping[str, ConnectorSpec]) -> list[SourceStatus]:
    found = []
    for name, spec in connectors.items():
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

    Where any engine may be asked, it also shows the web chain and what probes have learnt."""
    room, found = call.room, AllSources(sources=[])
    own = {kit.use for kit in room.spec.tools}
    kits = own | {kit.use for kit in call.world.layout.spec.everywhere}
    if kits - _KITS_WITHOUT_ENGINES:
        with within(entity=call.entity.id, engines=room.engines):
            if room.engines:
                # `sources` may be mounted everywhere, so check the right to use this room's
                # engines.
                call.world.check_use(call.entity, room)
            found = await _search_sources(call.tools)
    if own & _DATA_KITS if room.engines else found.sources or kits & _DATA_KITS:
        found.sources += data_sources(call.tools)
    found.sources += connectors_here(call)
    return found
