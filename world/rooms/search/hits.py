"""Search hits as a reply, a screenful at a time."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from datetime import datetime, time
from functools import partial
from operator import not_
from typing import Annotated

from pydantic import BeforeValidator, Field

from toolrooms.engine.bounds import day_of, show
from toolrooms.engine.failures import adjusted
from toolrooms.engine.hosts import outlet_of
from toolrooms.engine.reading.markdown import as_prose
from toolrooms.engine.scope import current
from toolrooms.engine.search.orchestrator import Found
from toolrooms.engine.search_providers.provider import Hit
from toolrooms.engine.text import counted
from toolrooms.world.call import Call
from toolrooms.world.state.entity import LastSearch, ShownHit
from toolrooms.world.view import (
    Aligned,
    Card,
    Item,
    Line,
    Link,
    Picture,
    Result,
    View,
    column_widths,
)

TITLE_COLUMN, MIN_TITLE_COLUMN = 50, 40

Engines = Annotated[
    str,
    BeforeValidator(lambda names: ",".join(map(str, names)) if isinstance(names, list) else names),
    Field(description="Engines or categories, with commas; `sources` lists them."),
]
Extend = Callable[[Found, int, int], Awaitable[Found]]
"""Adds later pages' hits, for the part from one offset to another."""


class Hits(Result):
    query: str
    before: datetime | None
    engines: tuple[str, ...]
    """The engines that answered."""
    families: tuple[tuple[str, ...], ...]
    """The engines that found something, grouped where they are one index."""
    intent: tuple[str, ...]
    """The categories read from the query, if no engine was named."""
    notes: tuple[str, ...]
    results: tuple[Hit, ...]
    first: int
    """The number, for `read`, of the first result here."""
    more: bool
    """Whether `more` has further hits."""
    total: int | None = Field(default=None, exclude_if=lambda total: total is None)
    """The true number of hits. Absent where an engine does not know its own."""
    suggestions: dict[str, str] = Field(default={}, exclude_if=not_)
    """For each word that matches nothing, a near one that does."""

    def lines(self) -> Sequence[Line]:
        if not self.results:
            when = f" before {show(self.before)}" if self.before else ""
            return [
                Line(f"Nothing found{when}. Asked: {', '.join(self.engines)}."),
                *spelling_lines(self.suggestions),
            ]
        lines: list[Line] = []
        rows = [_cells(number, hit) for number, hit in enumerate(self.results, self.first)]
        widths = column_widths(rows)
        for number, (hit, row) in enumerate(zip(self.results, rows, strict=True), self.first):
            _, date, engines = row
            text = f"{number:2}. {hit.title:{TITLE_COLUMN}}  {date:10}  {engines}"
            spoken = f"Result {number}: {hit.title}; date: {date}; engine: {engines}"
            lines.append(Aligned.of(Line(text, spoken=spoken), row, widths))
            place = f"{hit.url}{_particulars(hit)}"
            lines.append(Line(f"    {place}", "dim", f"Address: {place}"))
            if hit.image_url:
                lines.append(Line(f"    {hit.image_url}", "dim", f"Picture: {hit.image_url}"))
            if hit.snippet:
                snippet = as_prose(hit.snippet)
                lines.append(Line(f"    {snippet}", "dim", snippet))
        return lines + self._footer()

    def as_views(self) -> Sequence[View]:
        if not self.results:
            return Hits.lines(self)
        items = [hit_item(hit, n, self.before) for n, hit in enumerate(self.results, self.first)]
        bound = [Line(f"Nothing after {show(self.before)}.", "warn")] if self.before else []
        return [*bound, Card(items), *self._footer()]

    def _footer(self) -> list[Line]:
        ranking = next((f" Ranking: {hit.ranking}." for hit in self.results if hit.ranking), "")
        total = f" Matches: {self.total:,}." if self.total else ""
        lines = [Line(f"Asked: {', '.join(self.engines)}.{ranking}{total}", "dim")]
        if len(self.engines) > 1 or sum(map(len, self.families)) > 1:
            kin = "".join(f"; {' = '.join(family)}" for family in self.families if family[1:])
            lines.append(Line(f"Independent sources: {_families(len(self.families))}{kin}.", "dim"))
        return lines + [Line(note, "dim") for note in self.notes] + spelling_lines(self.suggestions)

    def next_steps(self) -> Sequence[str]:
        if not self.results:
            return []
        read = f"read {self.first}"
        return [read, "more"] if self.more else [read]


def _cells(number: int, hit: Hit) -> tuple[str, str, str]:
    engines = "+".join(hit.engines)
    if len(hit.engines) > 1 or hit.families > 1:
        engines += f" ({_families(hit.families)})"
    return f"{number:2}. {hit.title}".ljust(MIN_TITLE_COLUMN), day_of(hit.published), engines


def _time(hit: Hit) -> str:
    """The time of day; "" if only the date is known (stored as its first or last instant)."""
    known = hit.published and hit.published.time() not in (time.min, time.max)
    return f"{hit.published:%H:%M} UTC" if known else ""


def _copies(hit: Hit) -> str:
    return f"+{counted(hit.copies, 'copy', 'copies')}" if hit.copies else ""


def _particulars(hit: Hit) -> str:
    """The outlet, time and copies, to print after the URL. An outlet that it shows is omitted."""
    outlet = "" if outlet_of(hit.url) == hit.outlet else hit.outlet
    known = ", ".join(filter(None, (outlet, _time(hit), _copies(hit))))
    return f" ({known})" if known else ""


def hit_item(hit: Hit, number: int, bound: datetime | None) -> Item:
    tags = list(hit.engines)
    if len(hit.engines) > 1 or hit.families > 1:
        tags.append(_families(hit.families))
    if hit.copies:
        tags.append(_copies(hit))
    body: list[View] = [Line(as_prose(hit.snippet), "dim")] if hit.snippet else []
    if hit.image_url:
        body += [Picture(hit.title, url=hit.image_url), Line(hit.image_url, "dim")]
    when = f"{day_of(hit.published)} {_time(hit)}".rstrip()
    about = f"{hit.outlet}, {when}" if hit.outlet else when
    return Item(hit.title, Link(hit.url, bound, number), number, about=about, tags=tags, body=body)


def _families(count: int) -> str:
    return counted(count, "family", "families")


def at_most(option: str, asked: int, limit: int) -> int:
    """A number within its limit. The reply says so if it had to be lowered."""
    if asked > limit:
        message = f"{option}: is at most {limit}, so that was used."
        current().note(adjusted(option, message))
    return min(asked, limit)


async def show_hits(
    call: Call, query: str, found: Found, limit: int, start: int = 0, extend: Extend | None = None
) -> Hits:
    """One part of the hits, with `read` and `more` set to go on from it."""
    end, scope = start + limit, current()
    if extend and start and found.more and len(found.hits) < end:
        found = await extend(found, start, end)
    more = end < len(found.hits) or (extend is not None and found.more and end == len(found.hits))
    if more:
        call.continue_with(
            partial(show_hits, query=query, found=found, limit=limit, start=end, extend=extend)
        )
    shown = tuple(
        ShownHit(hit.url, hit.title, hit.published, call.used) for hit in found.hits[:end]
    )
    call.entity.last_search = LastSearch(scope.bound, shown)
    return Hits(
        query=query,
        before=scope.bound,
        engines=found.engines,
        families=found.families,
        intent=found.intent,
        notes=found.notes,
        results=found.hits[start:end],
        first=start + 1,
        more=more,
        total=found.total,
        suggestions=dict(found.suggestions),
    )


def spelling_lines(suggestions: Mapping[str, str]) -> list[Line]:
    pairs = suggestions.items()
    return [Line(f"Nothing matches {word}. Did you mean {near}?", "warn") for word, near in pairs]
