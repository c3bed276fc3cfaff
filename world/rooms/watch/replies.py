"""Watches as replies."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from toolrooms.engine.bounds import day_of, iso
from toolrooms.engine.search_providers.provider import Hit
from toolrooms.world.rooms.search.hits import hit_item
from toolrooms.world.view import Card, Item, Line, Result, View, in_words

Destination = Literal["board", "tell"]


class Fault(BaseModel, frozen=True, defer_build=True):
    source: str
    """A source's name, or `watch` if the run failed as a whole."""
    times: int
    """In how many runs in a row."""
    message: str

    def text(self) -> str:
        runs = "the last run" if self.times == 1 else f"the last {self.times} runs"
        return f"{'It' if self.source == 'watch' else self.source} failed in {runs}: {self.message}"


class WatchView(BaseModel, frozen=True, defer_build=True):
    number: int
    query: str
    options: dict[str, str]
    every: str
    room: str
    to: Destination
    last_run: datetime | None
    next_run: datetime | None
    """Both are None under a time lock, since they are real times."""
    reported: int
    faults: list[Fault]

    def lines(self) -> Iterator[Line]:
        asked = " ".join([self.query, *(f"{name}:{one}" for name, one in self.options.items())])
        yield Line(f"{self.number:2}. {asked}", spoken=f"Watch {self.number}: {asked}")
        way = "to the board" if self.to == "board" else "by tell"
        yield Line(f"    every {self.every} in {self.room}, {way}; {self.reported} reported", "dim")
        if self.last_run and self.next_run:
            yield Line(f"    last run {iso(self.last_run)}, next {iso(self.next_run)}", "dim")
        yield from (Line(f"    {fault.text()}", "warn") for fault in self.faults)

    def item(self) -> Item:
        first, *rest = self.lines()
        asked = first.text.partition(". ")[2]
        return Item(asked, number=self.number, body=[in_words(line) for line in rest])


class WatchList(Result):
    watches: list[WatchView]

    def lines(self) -> Sequence[Line]:
        lines = [line for watch in self.watches for line in watch.lines()]
        return lines or [Line("You have no watches. Start one with: watch add QUERY every:6h")]

    def as_views(self) -> Sequence[View]:
        return [Card([watch.item() for watch in self.watches])] if self.watches else self.lines()


class WatchRun(Result):
    watch: WatchView
    first: bool
    """The watch has just been added, so these hits are what later runs are compared with."""
    results: list[Hit]
    total: int
    """Of a first run's hits, only the best are in `results`."""
    asof: datetime | None

    def lines(self) -> Sequence[Line]:
        lines = self._heading()
        for number, hit in enumerate(self.results, 1):
            lines += [
                Line(f"{number:2}. {hit.title} ({day_of(hit.published)})"),
                Line(f"    {hit.url}", "dim"),
            ]
        return lines

    def _heading(self) -> list[Line]:
        """The heading. It says "Watch N", so that only the hits look numbered."""
        if self.first:
            said = f"Watching. Hits so far, which will not be reported: {self.total}."
        else:
            said = f"New hits: {self.total}." if self.results else "Nothing new."
        name, *about = map(in_words, self.watch.lines())
        return [name, *about, Line(said)]

    def as_views(self) -> Sequence[View]:
        items = [hit_item(hit, n, self.asof) for n, hit in enumerate(self.results, 1)]
        return [*self._heading(), Card(items)] if items else self._heading()

    def next_steps(self) -> Sequence[str]:
        return ["read 1"] if self.results else []
