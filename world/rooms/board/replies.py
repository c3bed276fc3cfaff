"""A board's entries as a reply, and as Markdown."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from urllib.parse import quote

from pydantic import BaseModel, Field

from toolrooms.engine.bounds import day_of, earliest, show
from toolrooms.engine.text import shorten
from toolrooms.world.state.entity import ShownHit
from toolrooms.world.view import Card, Download, Item, Line, Link, Result, View

_MARKUP = re.compile(r"[\\`*_\[\]<>|~&$#]|^[-+=]|(?<=\d)[.)](?=\s)", re.MULTILINE)


class EntrySource(BaseModel, frozen=True, defer_build=True):
    """A hit or a page that was kept."""

    title: str
    url: str
    date: datetime | None
    """When it was published, or else captured."""
    bound: datetime | None
    """The date bound under which it was found."""

    def dates(self) -> str:
        dated = day_of(self.date)
        return f"{dated}; as of {show(self.bound)}" if self.bound else dated


class Entry(BaseModel, frozen=True, defer_build=True):
    number: int
    """Its place among the entries that the reader may see."""
    id: str
    """It never changes. `unpin` takes this or the number."""
    author: str
    stamp: datetime
    text: str
    source: EntrySource | None
    watch: str
    """The query of the watch that found it, if one did."""

    def credit(self) -> str:
        by = f"{self.author}'s watch for {shorten(self.watch, 100)}" if self.watch else self.author
        return f"{by}, {show(self.stamp)}"

    def lines(self) -> Iterator[Line]:
        source = self.source
        first = (source.title or source.url) if source else self.text
        yield Line(f"{self.number:2}. {first}", spoken=f"Entry {self.number}: {first}")
        if source:
            yield Line(f"    {source.url}", "dim", f"Address: {source.url}")
            yield Line(f"    {source.dates()}", "dim")
            if self.text:
                yield Line(f"    {self.text}")
        yield Line(f"    by {self.credit()}", "dim")

    def hit(self, asof: datetime | None) -> ShownHit:
        """What its number means to `read` and `pin`, for a reader with that time lock."""
        if not (source := self.source):
            return ShownHit("", "", number=self.number)
        bound = earliest(source.bound, asof)
        return ShownHit(source.url, source.title, source.date, number=self.number, bound=bound)

    def item(self, asof: datetime | None) -> Item:
        """`asof` is the reader's time lock."""
        source, credit = self.source, Line(f"by {self.credit()}", "dim")
        if not source:
            return Item(self.text, number=self.number, body=[credit])
        link = Link(source.url, earliest(source.bound, asof), self.number)
        body = [Line(self.text), credit] if self.text else [credit]
        return Item(source.title, link, self.number, about=source.dates(), body=body)


class Board(Result):
    board: str
    private: bool
    words: str
    asof: datetime | None
    entries: list[Entry]
    """Newest first."""
    total: int
    """Of those that the reader may see and that have the words."""
    next: str
    """The line that shows older entries, if there are any."""

    def lines(self) -> Sequence[Line]:
        heading = _heading(self.board, self.private, self.asof)
        if not self.entries:
            nothing = f"No entry has the words {self.words}." if self.words else "No entries."
            return [Line(heading, "title"), Line(nothing)]
        lines = [Line(heading, "title"), *(line for one in self.entries for line in one.lines())]
        if self.total > len(self.entries):
            lines.append(Line(f"{len(self.entries)} of {self.total} entries.", "dim"))
        return lines

    def as_views(self) -> Sequence[View]:
        lines = self.lines()
        if not self.entries:
            return lines
        count = lines[-1:] if self.total > len(self.entries) else []
        return [lines[0], Card([entry.item(self.asof) for entry in self.entries]), *count]

    def next_steps(self) -> Sequence[str]:
        return [self.next] if self.next else []


class BoardChange(Result):
    board: str
    private: bool
    entry: Entry
    removed: bool = False

    def lines(self) -> Sequence[Line]:
        place = "your notebook" if self.private else f"the board {self.board}"
        done = f"Removed from {place}:" if self.removed else f"Kept in {place}:"
        return [Line(done, "dim"), *self.entry.lines()]


class BoardExport(Result):
    board: str
    markdown: str
    total: int
    page: int
    next: str = Field(description="The line that exports the next part, if there is one.")

    def lines(self) -> Sequence[Line]:
        return [Line(self.markdown.rstrip("\n"), "verbatim")]

    def as_views(self) -> Sequence[View]:
        part = f"-part-{self.page}" if self.next or self.page > 1 else ""
        return [Download(f"{self.board}{part}.md", self.markdown)]

    def next_steps(self) -> Sequence[str]:
        return [self.next] if self.next else []

    def is_bulky(self) -> bool:
        return True


def as_markdown(board: str, private: bool, asof: datetime | None, entries: Sequence[Entry]) -> str:
    """The entries in the order given, then their sources, each numbered once."""
    sources: dict[EntrySource, int] = {}
    lines = [f"# {_literal(_heading(board, private, asof))}", ""]
    for entry in entries:
        parts = [_literal(entry.text)]
        if source := entry.source:
            number = sources.setdefault(source, len(sources) + 1)
            parts = [f"{_link(source)} \\[{number}\\]", *parts]
        lines.append(f"- {': '.join(filter(None, parts))} ({_literal(entry.credit())})")
    if sources:
        lines += ["", "## Sources", ""]
        lines += [f"{n}. {_link(source)} ({source.dates()})" for source, n in sources.items()]
    return "\n".join(lines) + "\n"


def _heading(board: str, private: bool, asof: datetime | None) -> str:
    name = "Your notebook" if private else f"Board: {board}"
    return f"{name}, as of {show(asof)}" if asof else name


def _literal(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)


def _link(source: EntrySource) -> str:
    title = _literal(source.title or source.url)
    if not source.url.lower().startswith(("http://", "https://")):
        return f"{title}, {_literal(source.url)}" if source.title else title
    address = quote(source.url, safe="%/:?#@!$&'*+,;=")
    return f"[{title}]({address})"
