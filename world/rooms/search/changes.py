"""`changes`: a document's versions, and what was removed and added between two dates."""

from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, AliasChoices, Field

from toolrooms.engine.bounds import Instant, show
from toolrooms.engine.corpus.documents import show_date
from toolrooms.engine.failures import Failure, adjusted
from toolrooms.engine.reading.differences import Difference, differences
from toolrooms.engine.reading.page import MAX_VERSIONS, Page, PageVersion
from toolrooms.engine.scope import current
from toolrooms.engine.text import counted
from toolrooms.engine.words import unwrapped
from toolrooms.world.call import Call
from toolrooms.world.rooms.search.asking import Language, check_after
from toolrooms.world.rooms.search.offline import offline_advice
from toolrooms.world.rooms.search.pages import not_read, opening
from toolrooms.world.verb import Args, Bound, Text, verb
from toolrooms.world.view import Card, Diff, Folded, Line, Result, View, table

PART_CHARS = 6000


class ChangesArgs(Args):
    document: Annotated[Text, AfterValidator(unwrapped)] = Field(
        validation_alias=AliasChoices("document", "address", "url", "title"),
        max_length=2048,
        description="Its address or title.",
    )
    before: Bound = None
    after: Instant | None = Field(
        None, description="Compare with the version of this date, and not the oldest listed."
    )
    lang: Language = Field("", description="A title's language, as a code such as `de`.")


class DocumentChanges(Result):
    title: str
    source: str
    versions: list[PageVersion]
    """Oldest first."""
    complete: bool
    """False if there were too many versions to list."""
    old: datetime
    new: datetime
    """The dates of the two versions that are compared."""
    changes: list[Difference]
    first: int = 1
    """The number of the first change here, of `total`."""
    total: int

    def lines(self) -> Sequence[Line]:
        lines = self._heading()
        if self.first == 1:
            dates = ", ".join(show_date(version.date) for version in self.versions)
            lines.insert(1, Line(f"{self._count()}: {dates}", "dim"))
        for change in self.changes:
            lines.append(Line(""))
            if change.removed:
                lines.append(Line(f"- {change.removed}", "warn", f"Removed: {change.removed}"))
            if change.added:
                lines.append(Line(f"+ {change.added}", spoken=f"Added: {change.added}"))
        return lines

    def as_views(self) -> Sequence[View]:
        rows = [(show_date(version.date), version.url) for version in self.versions]
        versions = Folded(self._count(), table(("Version", "Address"), rows))
        return [Card([*self._heading(), *(Diff(one.marked) for one in self.changes), versions])]

    def next_steps(self) -> Sequence[str]:
        return ["more"] if self.first + len(self.changes) <= self.total else []

    def _count(self) -> str:
        return counted(len(self.versions), "version")

    def _heading(self) -> list[Line]:
        between = f"from {show_date(self.old)} to {show_date(self.new)}"
        if self.old == self.new and not self.total:
            said = f"No change since the version of {show_date(self.old)}."
        elif len(self.changes) < self.total:
            last = self.first + len(self.changes) - 1
            said = f"Changes {self.first} to {last} of {self.total}, {between}:"
        else:
            said = f"Changes {between}:" if self.total else f"The text is the same {between}."
        return [Line(f"{self.title} ({self.source})", "title"), Line(said)]


@verb("changes", tool=True, safe=True)
async def changes(call: Call, args: ChangesArgs) -> DocumentChanges:
    """List a document's versions, and show what was added and removed between two dates."""
    from toolrooms.engine.page_history import history, read_version  # Not needed at start-up.

    check_after(call, args.after)
    with offline_advice(call):
        found = await history(call.tools, args.document, args.lang, args.after)
        if isinstance(found, Page):
            raise _unread(found)
        oldest, newest = found.versions[0], found.versions[-1]
        new = await read_version(call.tools, newest)
        old = new if oldest == newest else await read_version(call.tools, oldest)
        for page in (new, old):
            if page.status != "read" and not (page.status == "empty" and page.captured):
                raise _unread(page)
    if not found.complete:
        message = f"Only the latest {MAX_VERSIONS} versions are listed; narrow after: and before:."
        current().note(adjusted("after", message))
    elif args.after and oldest.date > args.after:
        message = f"It has no version as early as {show(args.after)}, so its first is compared."
        current().note(adjusted("after", message))
    if old.capped or new.capped:
        current().note(adjusted("document", "It is too long to read whole: its end is left out."))
    edits = await call.tools.workers.run(differences, old.text, new.text)
    whole = DocumentChanges(
        title=new.title or args.document,
        source=new.source,
        versions=found.versions,
        complete=found.complete,
        old=old.captured or oldest.date,
        new=new.captured or newest.date,
        changes=edits,
        total=len(edits),
    )
    return await _part(call, whole)


def _unread(page: Page) -> Failure:
    view = opening(page, 0)
    return not_read(page, view.refusal(), view)


async def _part(call: Call, whole: DocumentChanges, start: int = 0) -> DocumentChanges:
    end, chars = start, 0
    while end < whole.total and chars < PART_CHARS:
        chars += len(whole.changes[end].removed) + len(whole.changes[end].added)
        end += 1
    if end < whole.total:
        call.continue_with(partial(_part, whole=whole, start=end))
    return whole.model_copy(update={"changes": whole.changes[start:end], "first": start + 1})
