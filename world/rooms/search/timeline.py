"""`timeline`: when a corpus first mentioned some words, and how often since."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from math import ceil
from typing import Annotated

from pydantic import AliasChoices, Field

from toolrooms.engine.bounds import Instant, as_of
from toolrooms.engine.corpus.corpora import mounted
from toolrooms.engine.corpus.documents import show_date
from toolrooms.engine.corpus.search.mentions import Mention, Mentions, PeriodLength
from toolrooms.engine.failures import Usage, adjusted
from toolrooms.engine.reading.markdown import as_prose
from toolrooms.engine.scope import current
from toolrooms.engine.text import one_line, shorten
from toolrooms.world.call import Call
from toolrooms.world.rooms.search.asking import check_after
from toolrooms.world.rooms.search.hits import spelling_lines
from toolrooms.world.state.entity import LastSearch, ShownHit
from toolrooms.world.verb import Args, Bound, Text, verb
from toolrooms.world.view import Card, Chart, Folded, Item, Line, Link, Result, View, table

MAX_ROWS = 60
_BAR_CHARS = 20


class TimelineArgs(Args):
    query: Annotated[
        Text,
        Field(description='Words that a document must all hold. Also site:, -word, +"a phrase".'),
    ]
    by: PeriodLength | None = Field(None, description="By default, what suits the span of dates.")
    before: Bound = None
    after: Instant | None = Field(None, description="Nothing earlier is counted.")
    engine: str = Field(
        "",
        validation_alias=AliasChoices("engine", "corpus"),
        description="Which corpus, as corpus:NAME. By default, the room's first.",
    )


class MentionsOverTime(Mentions, Result):
    query: str
    corpus: str
    before: datetime | None

    def lines(self) -> Sequence[Line]:
        if not self.total:
            return self._nothing()
        lines = [self._heading(), *self._span(), *self._table(bars=True)]
        for number, (label, hit) in enumerate(self.labelled(), 1):
            lines.append(Line(f"{number:2}. {label}: {_title(hit)}"))
            lines.append(Line(f"    {hit.url} ({_about(hit)})", "dim"))
            if hit.snippet:
                lines.append(Line(f"    {as_prose(hit.snippet)}", "dim"))
        return lines

    def as_views(self) -> Sequence[View]:
        if not self.total:
            return self._nothing()
        chart = Chart([(period.start, period.count) for period in self.periods])
        items = [
            Item(
                _title(hit),
                Link(hit.url, self.before, number),
                number,
                about=_about(hit),
                tags=[label],
                body=[Line(as_prose(hit.snippet), "dim")],
            )
            for number, (label, hit) in enumerate(self.labelled(), 1)
        ]
        figures = Folded("Counts and shares", self._table(bars=False))
        return [Card([self._heading(), chart, figures]), Card(items)]

    def next_steps(self) -> Sequence[str]:
        return ["read 1"] if self.total else []

    def is_bulky(self) -> bool:
        return len(self.periods) > 1000

    def labelled(self) -> Iterator[tuple[str, Mention]]:
        """The hits, in the order of their numbers."""
        if self.first and self.latest:
            yield from (("First", self.first), ("Latest", self.latest))
        for peak in self.peaks:
            yield f"Peak of {peak.count:,}, {self.by} of {peak.start}", peak.best

    def _heading(self) -> Line:
        hold = "1 document holds" if self.total == 1 else f"{self.total:,} documents hold"
        return Line(f"{hold} {self._asked()}, by {self.by}.", "title")

    def _span(self) -> list[Line]:
        """The first and latest dates, shown above the table since that may be long."""
        if not (self.first and self.latest):
            return []
        return [Line(f"First on {self.first.date.date()}, latest on {self.latest.date.date()}.")]

    def _asked(self) -> str:
        return f"{shorten(one_line(self.query), 200)} in {self.corpus}{as_of(self.before)}"

    def _nothing(self) -> list[Line]:
        near = spelling_lines(self.suggestions)
        lines = [Line(f"No dated document holds all of {self._asked()}."), *near]
        if len(self.query.split()) > 2:
            lines.append(Line("Every word must be there, so give only the key ones.", "dim"))
        return lines

    def _table(self, bars: bool) -> list[Line]:
        periods, notes = self.periods, []
        if len(periods) > MAX_ROWS:
            periods = [period for period in periods if period.count]
            notes.append(f"A {self.by} with no mention is left out.")
        if len(periods) > MAX_ROWS:
            periods = periods[-MAX_ROWS:]
            notes.append(f"These are the last {MAX_ROWS}; for the others, use before: or by:.")
        most = max(period.count for period in periods)
        rows = [
            (str(one.start), f"{one.count:,}", f"{one.documents:,}", _percent(one.share))
            for one in periods
        ]
        lines = table((self.by.title(), "Mentions", "Of", "Share"), rows)
        if bars:
            width = max(len(line.text) for line in lines) + 2
            sizes = [0, *(ceil(period.count / most * _BAR_CHARS) for period in periods)]
            lines = [
                Line((line.text.ljust(width) + "#" * size).rstrip(), line.tone, line.spoken)
                for line, size in zip(lines, sizes, strict=True)
            ]
        return lines + [Line(note, "dim") for note in notes]


def _percent(share: float | None) -> str:
    if share is None:
        return ""
    return "<0.1%" if 0 < share < 0.001 else f"{share:.1%}"


def _title(hit: Mention) -> str:
    return shorten(one_line(hit.title), 300)


def _about(hit: Mention) -> str:
    known = (one_line(hit.outlet), show_date(hit.date), "since revised" if hit.revised else "")
    return ", ".join(filter(None, known))


@verb("timeline", tool=True, safe=True)
async def timeline(call: Call, args: TimelineArgs) -> MentionsOverTime:
    """Count a corpus's mentions of some words by day, week or month.

    It also gives the first and latest mention, and the best hit of each peak."""
    check_after(call, args.after)
    name = args.engine.removeprefix("corpus:") or _rooms_corpus()
    found = await call.tools.corpora.timeline(name, args.query, args.by, after=args.after)
    reply = MentionsOverTime(**dict(found), query=args.query, corpus=name, before=call.bound)
    shown = (ShownHit(hit.url, _title(hit), hit.date, call.used) for _, hit in reply.labelled())
    call.entity.last_search = LastSearch(call.bound, tuple(shown))
    return reply


def _rooms_corpus() -> str:
    if not (names := mounted()):
        raise Usage("timeline counts in a corpus. Name one with engine:corpus:NAME; see sources.")
    if others := ", ".join(f"engine:corpus:{name}" for name in names[1:]):
        current().note(adjusted("engine", f"Only {names[0]} was counted. Also here: {others}."))
    return names[0]
