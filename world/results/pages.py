"""A page as a reply: one window of its text, or the reason that there is none."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from pydantic import Field

from engine.bounds import iso, show
from engine.failures import Denied, Failure, NotFound, SourceFailure, SpendCap, Unconfigured, Usage
from engine.reading.page import Page, Status
from world.call import Call
from world.view import Line, Result

MAX_CHARS = 4000
Offset = Annotated[int, Field(ge=0, description="The character to start from.")]
MaxChars = Annotated[
    int, Field(ge=1, le=100_000, description=f"How much text to return; {MAX_CHARS} by default.")
]
_FAILURES: dict[str, type[Failure]] = {
    "forbidden": Denied,
    "empty": NotFound,
    "unconfigured": Unconfigured,
    "spend_cap": SpendCap,
}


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
        lines += [Line(""), Line(self.text.strip())]
        if self.capped:
            lines.append(Line("Capped at the size limit, so the end is missing.", "warn"))
        if self.offset or self.next_offset:
            end = self.offset + len(self.text)
            lines.append(Line(f"Characters {self.offset} to {end} of {self.total_chars}.", "dim"))
        return lines

    def refusal(self) -> str:
        return f"Not read ({self.status}): {self.note.rstrip('.')}."

    def next_steps(self) -> Sequence[str]:
        return ["more"] if self.next_offset else []


def window(page: Page, offset: int, max_chars: int) -> PageView:
    end = offset + max_chars
    return PageView(
        **page.model_dump(exclude={"retry_after"}) | {"text": page.text[offset:end]},
        offset=offset,
        next_offset=end if end < len(page.text) else None,
        total_chars=len(page.text),
    )


def not_read(page: Page, message: str, data: Result) -> Failure:
    failure = _FAILURES.get(page.reason) or _FAILURES.get(page.status, SourceFailure)
    return failure(message, retry_after=page.retry_after, data=data.model_dump(mode="json"))


def show_page(call: Call, page: Page, offset: int, max_chars: int) -> PageView:
    """The window, with `more` set to go on from it. Only a page that was read is a success."""
    view = window(page, offset, max_chars)
    if page.status != "read":
        raise not_read(page, view.refusal(), view)
    if offset >= len(page.text):
        raise Usage(f"The offset is past the end: the text has {len(page.text)} characters.")

    async def rest(call: Call) -> PageView:
        return show_page(call, page, offset + max_chars, max_chars)

    if view.next_offset:
        call.continue_with(rest)
    return view
