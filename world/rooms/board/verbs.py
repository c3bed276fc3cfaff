"""The `board` kit, and the `notebook` verbs, which are the same ones for a private board."""

import asyncio
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from toolrooms.engine.access import require
from toolrooms.engine.bounds import show
from toolrooms.engine.failures import Denied, NotFound, TimeLocked, TooLarge
from toolrooms.engine.scope import current
from toolrooms.engine.text import OneLine, one_line, shorten
from toolrooms.world.call import Call
from toolrooms.world.layout import Layout, Room
from toolrooms.world.rooms.board.entries import Addition, BoardId, Boards, NewEntry
from toolrooms.world.rooms.board.replies import (
    Board,
    BoardChange,
    BoardExport,
    Entry,
    EntrySource,
    as_markdown,
)
from toolrooms.world.spec.fields import Id
from toolrooms.world.standing import Standing
from toolrooms.world.state.entity import Entity, LastSearch, ShownHit
from toolrooms.world.state.shown import hit_numbered
from toolrooms.world.verb import Args, Handler, Positional, Verb, verb
from toolrooms.world.view import Result

MAX_TEXT_CHARS = 2000
MAX_URL_CHARS = 4000
LISTED = 20
EXPORTED = 100

# One line, so that nobody can forge an entry by someone else.
Words = Annotated[OneLine, Positional(rest=True), Field(max_length=MAX_TEXT_CHARS)]


class OnBoard(Args):
    private: bool = Field(False, description="true for your own notebook, not the room's board.")


class PinArgs(OnBoard):
    number: Annotated[int | None, Positional(rest=False)] = Field(
        None, description="A hit of the last list; leave it out for the page just read."
    )
    note: Words = Field("", description="Why you keep it.")

    @model_validator(mode="before")
    @classmethod
    def _note_alone(cls, given: dict[str, Any]) -> dict[str, Any]:
        first = given.get("number")
        if isinstance(first, str) and not first.strip().lstrip("-").isdecimal():
            return given | {"number": None, "note": f"{first} {given.get('note', '')}"}
        return given


@verb("pin", changes=True, private=True)
async def pin(call: Call, args: PinArgs, boards: Boards, board: BoardId) -> BoardChange:
    """Keep a hit of the list that you last saw, or the page just read, with a note if you like."""
    found, bound = _finding(call, args.number)
    for mountable in found.needs:  # Another's macro must not pin what its author cannot find.
        require(mountable)
    if (lock := call.bound) and (bound is None or max(bound, found.date or bound) > lock):
        raise TimeLocked(f"That was found later than the time lock of {show(lock)}. Ask again.")
    if len(found.url) > MAX_URL_CHARS:
        raise TooLarge(f"An address may have at most {MAX_URL_CHARS:,} characters.")
    title = shorten(one_line(found.title), 300)
    source = EntrySource(title=title, url=one_line(found.url), date=found.date, bound=bound)
    return await _keep(call, boards, board, NewEntry(args.note, source))


def _finding(call: Call, number: int | None) -> tuple[ShownHit, datetime | None]:
    if number is None:
        if call.entity.last_page is None:
            raise NotFound(f"You have read no page. Read one, or type: {call.verb.name} N")
        return call.entity.last_page
    hit = hit_numbered(call.entity.last_search, number)
    if hit.number:  # It may be from a notebook, or from a board that the author cannot read.
        check_own(call, "The entries that you listed are")
    return hit, hit.bound


class NoteArgs(OnBoard):
    text: Annotated[Words, Field(min_length=1)]


@verb("note", changes=True, private=True)
async def note(call: Call, args: NoteArgs, boards: Boards, board: BoardId) -> BoardChange:
    """Write a note. It is stamped with your time lock, or else the real time."""
    return await _keep(call, boards, board, NewEntry(args.text))


async def _keep(call: Call, boards: Boards, board: BoardId, draft: NewEntry) -> BoardChange:
    stamp, standing = stamp_of(call), Standing.of(call)
    added = Addition(board, call.entity, stamp, [draft], call.room, standing, call.session)
    [entry] = await boards.add(added)
    boards.show(call.entity, board, [entry])
    return BoardChange(board=board.title, private=board.private, entry=entry)


def stamp_of(call: Call) -> datetime:
    """A new entry's stamp: the time lock if there is one, or else the real time.

    A date that was only typed does not count, since whoever typed it knows the present.
    """
    return call.now() if current().locked else call.world.clock.now()


class ListArgs(OnBoard):
    words: Words = Field("", description="Only entries that have all of these.")
    page: int = Field(1, ge=1)


@verb("board", private=True)
async def list_(call: Call, args: ListArgs, boards: Boards, board: BoardId) -> Board:
    """Read the entries, newest first. A time lock hides those stamped later."""
    shown, total, following = await _page(call, args, boards, board, LISTED, newest_first=True)
    boards.show(call.entity, board, shown)
    call.entity.last_search = LastSearch(call.bound, tuple(one.hit(call.bound) for one in shown))
    return Board(
        board=board.title,
        private=board.private,
        words=args.words,
        asof=call.bound,
        entries=shown,
        total=total,
        next=following,
    )


@verb("board export", private=True)
async def export(call: Call, args: ListArgs, boards: Boards, board: BoardId) -> BoardExport:
    """Write the entries as Markdown, oldest first, with a list of their sources."""
    shown, total, following = await _page(call, args, boards, board, EXPORTED, newest_first=False)
    markdown = await asyncio.to_thread(as_markdown, board.title, board.private, call.bound, shown)
    return BoardExport(
        board=board.title, markdown=markdown, total=total, page=args.page, next=following
    )


async def _page(
    call: Call, args: ListArgs, boards: Boards, board: BoardId, size: int, *, newest_first: bool
) -> tuple[list[Entry], int, str]:
    """One page, the number of entries on all pages, and the line that shows the next."""
    if board.private:
        check_own(call, "Your notebook is")
    end = args.page * size
    part = slice(end - size, end)
    shown, total = await boards.page(board, call.bound, args.words, part, newest_first=newest_first)
    if args.page > 1 and part.start >= total:
        raise NotFound(f"There is no page {args.page}: there are {total} entries.")
    private = " private:true" if args.private else ""
    words = f" -- {args.words}" if args.words else ""
    following = f"{call.verb.name} page:{args.page + 1}{private}{words}"
    return shown, total, following if end < total else ""


class UnpinArgs(OnBoard):
    entry: Annotated[
        OneLine,
        BeforeValidator(str),
        Positional(rest=False),
        Field(max_length=20, description="Its number as you last saw it, or its id."),
    ]


@verb("unpin", changes=True, destructive=True)
async def unpin(call: Call, args: UnpinArgs, boards: Boards, board: BoardId) -> BoardChange:
    """Remove an entry of yours. An admin may remove anyone's."""
    if board.private:
        check_own(call, "Your notebook is")
    found = boards.find(call.entity, board, call.bound, args.entry)
    if found is None:
        raise NotFound(f"There is no entry {args.entry}. List the entries to see their numbers.")
    key, entry = found
    if not all(
        one.name == entry.author or one.may("admin") for one in (call.entity, *call.authors)
    ):
        raise Denied(f"Entry {entry.number} is {entry.author}'s, so only they or an admin may.")
    await boards.remove(key)
    return BoardChange(board=board.title, private=board.private, entry=entry, removed=True)


def check_own(call: Call, subject: str) -> None:
    if call.session.scheduled or any(author is not call.entity for author in call.authors):
        raise Denied(f"{subject} yours alone, and not for another's macro or script.")


@dataclass(frozen=True)
class _Mounted:
    """A verb's handler, bound to the board that the kit was mounted with."""

    handler: Handler
    name: str = ""
    private: bool = False

    def shared(self, room: Room) -> BoardId:
        return BoardId("named", self.name) if self.name else BoardId("room", room.stored_as)

    async def __call__(self, call: Call, args: OnBoard, boards: Boards) -> Result:
        if self.private or args.private:
            return await self.handler(call, args, boards, BoardId("notebook", call.entity.id))
        call.world.check_use(call.entity, call.room)  # The kit may be mounted everywhere.
        return await self.handler(call, args, boards, self.shared(call.room))


def _mounted(one: Verb, name: str = "", private: bool = False) -> Verb:
    return replace(one, handler=_Mounted(one.handler, name, private), parts={"boards": Boards})


def board_in(layout: Layout, room: Room, user: Entity | None = None) -> BoardId | None:
    """The room's board. With a `user`, only if it is mounted for their role."""
    for one in (*room.verbs.values(), *layout.everywhere.values()):
        usable = user is None or user.may(one.needs)
        if isinstance(one.handler, _Mounted) and not one.handler.private and usable:
            return one.handler.shared(room)
    return None


def board_commands(name: Id | None = None) -> list[Verb]:
    """Rooms that give the same `name` share one board. With none, the board is the room's own."""
    return [_mounted(one, name or "") for one in (pin, note, list_, export, unpin)]


NOTEBOOK = tuple(
    replace(_mounted(one, private=True), name=name, help=f"{about} Nobody else can read it.")
    for one, name, about in (
        (list_, "notebook", "Read your own notebook, which goes wherever you do."),
        (note, "notebook note", "Write a note in your notebook."),
        (pin, "notebook pin", "Keep a hit, or the page just read, in your notebook."),
        (export, "notebook export", "Write your notebook as Markdown, with its sources."),
        (unpin, "notebook unpin", "Remove an entry from your notebook."),
    )
)
