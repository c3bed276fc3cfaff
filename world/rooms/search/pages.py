"""A page as a reply: the part of its text that was asked for, or the reason that there is none."""

import re
from collections.abc import Callable, Sequence
from datetime import datetime
from functools import partial
from itertools import accumulate
from typing import NamedTuple, TypeVar
from urllib.parse import unquote

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from toolrooms.engine.bounds import iso, show
from toolrooms.engine.failures import (
    Denied,
    Failure,
    NotFound,
    SourceFailure,
    SpendCap,
    Unconfigured,
    Usage,
)
from toolrooms.engine.reading.excerpts import Excerpt, Excerpted, excerpt
from toolrooms.engine.reading.markdown import for_reading
from toolrooms.engine.reading.page import Page, Status
from toolrooms.engine.reading.parts import lead_in, lead_out, part_end
from toolrooms.engine.text import OneLine, one_line
from toolrooms.world.call import Call
from toolrooms.world.state.entity import ShownHit
from toolrooms.world.verb import Args
from toolrooms.world.view import Card, Line, Markdown, PageText, Result, View, pictures

MAX_CHARS = 4000
PASSAGES_SHOWN = 8
_ASKED_CHARS = 300
_QUICK_CHARS = 3000
"""A longer text is searched in a worker process."""
_FAILURES: dict[str, type[Failure]] = {
    "forbidden": Denied,
    "empty": NotFound,
    "unconfigured": Unconfigured,
    "spend_cap": SpendCap,
}

R = TypeVar("R", bound=Result)


class PageArgs(Args):
    """The options of every verb that reads a page."""

    section: OneLine = Field(
        "", max_length=_ASKED_CHARS, description="Only the section under this heading."
    )
    match: OneLine = Field(
        "",
        max_length=_ASKED_CHARS,
        description='Only the passages that best match these words. In a line: match:"two words".',
    )
    offset: int = Field(0, ge=0, description="The character to start from.")
    max_chars: int = Field(
        MAX_CHARS, ge=1, le=100_000, description=f"How much text to return; {MAX_CHARS} by default."
    )


class PageView(Result):
    status: Status
    url: str
    title: str
    text: str
    published: datetime | None
    captured: datetime | None
    source: str
    note: str
    reason: str
    capped: bool
    offset: int
    next_offset: int | None
    total_chars: int
    section: str = ""
    passages: tuple[Excerpted, ...] = ()
    more_passages: int = 0
    lead_in: str = ""
    """What to put before `text` if it starts inside a table or code: the header, or the fence."""
    lead_out: SkipJsonSchema[str] = Field("", exclude=True)

    def lines(self) -> Sequence[Line]:
        if self.status != "read":
            return [Line(self.url, "dim"), Line(self.refusal(), "warn")]
        dates = [f"as it stood at {iso(self.captured)}"] if self.captured else []
        if self.published and self.published != self.captured:
            dates.append(f"published {show(self.published)}")
        lines = [Line(self.title, "title")] if self.title else []
        lines.append(Line(self.url, "dim"))
        if about := "; ".join(filter(None, [*dates, self.note])):
            lines.append(Line(f"({about})", "dim"))
        for passage in self.passages:
            place = ", in ".join(filter(None, [f"offset:{passage.offset}", passage.section]))
            said = "\n".join(filter(None, [passage.columns, passage.text]))
            lines += [Line(""), Line(f"At {place}", "dim"), PageText(said)]
        if not self.passages:
            whole = f"{self.lead_in}{self.text}{self.lead_out}"
            lines += [Line(""), PageText(whole.strip())]
        if self.capped:
            lines.append(Line("Capped at the size limit, so the end is missing.", "warn"))
        if (self.offset or self.next_offset) and not self.passages:
            end = self.offset + len(self.text)
            lines.append(Line(f"Characters {self.offset} to {end} of {self.total_chars}.", "dim"))
        return lines

    def as_views(self) -> Sequence[View]:
        return [
            *pictures(self, f"Picture of {self.title or self.url}"),
            article(PageView.lines(self), self.url),
        ]

    def refusal(self) -> str:
        return f"Not read ({self.status}): {self.note.rstrip('.')}."

    def next_steps(self) -> Sequence[str]:
        return ["more"] if self.next_offset or self.more_passages else []


def article(lines: Sequence[Line], url: str = "") -> Card:
    """Lines about a page, of which the plain ones are its text."""
    is_markdown = re.search(r"(?i)\.(md|markdown)($|[?#@])", url) is not None
    return Card(
        [
            Markdown(for_reading(one.text, is_markdown)) if one.tone == "plain" else one
            for one in lines
            if one.text
        ]
    )


class Cursor(NamedTuple):
    """A place in the part of a page that was asked for."""

    page: Page
    part: Excerpt
    max_chars: int

    def view(self) -> PageView:
        part, passages = self.part, self._passages()
        end = self._end()
        text = "\n\n".join(each.text for each in passages) or self.page.text[part.start : end]
        return PageView(
            **self.page.model_dump(exclude={"retry_after", "text"}),
            text=text,
            lead_in="" if passages else lead_in(self.page.text, part.start),
            lead_out=lead_out(self.page.text, end),
            offset=passages[0].offset if passages else part.start,
            next_offset=end if end < part.end and not passages else None,
            total_chars=len(self.page.text),
            section=part.section,
            passages=passages,
            more_passages=len(part.passages) - len(passages),
        )

    def following(self) -> "Cursor | None":
        part = self.part
        if part.passages:
            left = part.passages[len(self._passages()) :]
            return self._replace(part=part._replace(passages=left)) if left else None
        start = self._end()
        return self._replace(part=part._replace(start=start)) if start < part.end else None

    def _end(self) -> int:
        start, limit = self.part.start, self.part.start + self.max_chars
        return part_end(self.page.text, start, limit) if limit < self.part.end else self.part.end

    def _passages(self) -> tuple[Excerpted, ...]:
        best = self.part.passages[:PASSAGES_SHOWN]
        sizes = accumulate(len(each.text) + 2 for each in best)
        return best[: sum(size - 2 <= self.max_chars for size in sizes)]


async def cursor_for(call: Call, page: Page, args: PageArgs, address: str = "") -> Cursor:
    """What the arguments ask for. The address or title may name a section, after a `#`."""
    fragment = unquote(address.partition("#")[2]).strip('"“” ')[:_ASKED_CHARS]
    section = args.section or fragment
    if page.status != "read" or not (section or args.match):
        return Cursor(page, Excerpt(args.offset, len(page.text)), args.max_chars)
    asked = (page.text, section, args.match, args.offset, args.max_chars)
    if len(page.text) > _QUICK_CHARS:
        part = await call.tools.workers.run(excerpt, *asked)
    else:
        part = excerpt(*asked)
    if isinstance(part, Excerpt):
        if fragment and not args.section and part.start >= part.end:  # The offset is past it.
            return await cursor_for(call, page, args)
        return Cursor(page, part, args.max_chars)
    if part.reason == "no_section" and not args.section:  # Many a fragment names no heading.
        note = "; ".join(filter(None, [page.note, f'no section is called "{fragment}"']))
        return await cursor_for(call, page.model_copy(update={"note": one_line(note)}), args)
    nothing = page.model_copy(update={"status": "empty", **part._asdict()})
    return Cursor(nothing, Excerpt(0, 0), args.max_chars)


def opening(page: Page, max_chars: int) -> PageView:
    return Cursor(page, Excerpt(0, len(page.text)), max_chars).view()


def not_read(page: Page, message: str, data: Result) -> Failure:
    failure = _FAILURES.get(page.reason) or _FAILURES.get(page.status, SourceFailure)
    return failure(message, retry_after=page.retry_after, data=data.model_dump(mode="json"))


async def show_asked(call: Call, page: Page, args: PageArgs, address: str = "") -> PageView:
    cursor = await cursor_for(call, page, args, address)
    return await show_pages(call, [cursor], lambda first, views: first)


async def show_pages(
    call: Call, cursors: list[Cursor], reply_of: Callable[[PageView, list[PageView]], R]
) -> R:
    """Build the reply and set `more`. `reply_of` gets the first view with text, and all views.

    It is a success only if some page was read.
    """
    views = [cursor.view() for cursor in cursors]
    first = next((view for view in views if view.text), views[0])
    result = reply_of(first, views)
    if not any(view.status == "read" for view in views):
        each = "\n".join(f"{view.url} {view.refusal()}" for view in views)
        raise not_read(cursors[0].page, each if views[1:] else first.refusal(), result)
    if not first.text:
        whole = f'section "{first.section}" ends at' if first.section else "text has"
        whole = "longest text has" if views[1:] else whole
        end = max(cursor.part.end for cursor in cursors)
        raise Usage(f"The offset is past the end: the {whole} {end} characters.")
    kept = ShownHit(first.url, first.title, first.published or first.captured, call.used)
    call.entity.last_page = (kept, call.bound)
    if rest := [following for cursor in cursors if (following := cursor.following())]:
        call.continue_with(partial(show_pages, cursors=rest, reply_of=reply_of))
    return result
