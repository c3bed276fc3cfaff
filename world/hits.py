"""Search hits as a reply, a screenful at a time."""

from collections.abc import Sequence
from datetime import datetime

from engine.bounds import show
from engine.search_providers.orchestrator import Found
from engine.search_providers.provider import Hit
from engine.text import shorten
from world.call import Call
from world.entity import LastSearch
from world.view import Line, Result

TITLE_COLUMN = 50


class Hits(Result):
    query: str
    before: datetime | None
    engines: tuple[str, ...]
    """The engines that answered."""
    results: tuple[Hit, ...]
    first: int
    """The number, for `read`, of the first result here."""
    total: int

    def lines(self) -> Sequence[Line]:
        if not self.results:
            when = f" before {show(self.before)}" if self.before else ""
            return [Line(f"Nothing found{when}. Asked: {', '.join(self.engines)}.")]
        lines = []
        for number, hit in enumerate(self.results, self.first):
            date = hit.published.date().isoformat() if hit.published else "undated"
            engines = "+".join(hit.engines)
            lines.append(
                Line(
                    f"{number:2}. {hit.title:{TITLE_COLUMN}}  {date:10}  {engines}",
                    spoken=f"Result {number}: {hit.title}; date: {date}; engine: {engines}",
                )
            )
            lines.append(Line(f"    {hit.url}", "dim", f"Address: {hit.url}"))
            if hit.snippet:
                snippet = shorten(hit.snippet, 150)
                lines.append(Line(f"    {snippet}", "dim", snippet))
        ranking = next((f" Ranking: {hit.ranking}." for hit in self.results if hit.ranking), "")
        lines.append(Line(f"Asked: {', '.join(self.engines)}.{ranking}", "dim"))
        return lines

    def next_steps(self) -> Sequence[str]:
        if not self.results:
            return []
        return [f"read {self.first}"] + ["more"] * (self.first + len(self.results) <= self.total)


def show_hits(call: Call, query: str, found: Found, limit: int, start: int = 0) -> Hits:
    """One part of the hits, with `read` and `more` set to go on from it."""
    end = start + limit
    call.entity.last_search = LastSearch(call.bound, tuple(hit.url for hit in found.hits[:end]))

    async def rest(call: Call) -> Hits:
        return show_hits(call, query, found, limit, end)

    if end < len(found.hits):
        call.continue_with(rest)
    return Hits(
        query=query,
        before=call.bound,
        engines=found.engines,
        results=found.hits[start:end],
        first=start + 1,
        total=len(found.hits),
    )
