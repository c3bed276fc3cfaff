"""Standing searches: what is stored of each, and one run from asking to reporting."""

import asyncio
import secrets
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import partial

from pydantic import Field

from toolrooms.engine.failures import (
    Denied,
    Failure,
    NotFound,
    RateLimited,
    SourceFailure,
    SpendCap,
    TimeLocked,
    TooLarge,
    Trouble,
)
from toolrooms.engine.intervals import seconds_in
from toolrooms.engine.scope import current
from toolrooms.engine.search_providers.provider import Hit
from toolrooms.engine.storage.store import Key, StoreError, Transaction
from toolrooms.engine.tasks import shielded
from toolrooms.engine.text import one_line, shorten
from toolrooms.world.call import Call, CommandPath
from toolrooms.world.layout import Layout, Room
from toolrooms.world.rooms.board.entries import Addition, Boards, NewEntry
from toolrooms.world.rooms.board.replies import EntrySource
from toolrooms.world.rooms.board.verbs import board_in
from toolrooms.world.rooms.search.hits import Hits
from toolrooms.world.rooms.watch.novelty import Known
from toolrooms.world.rooms.watch.replies import Destination, Fault
from toolrooms.world.scheduler import PATIENCE_SECONDS, Scheduler, TimedJob, acting_for
from toolrooms.world.standing import Party, Standing
from toolrooms.world.state.entity import Entity
from toolrooms.world.state.mail import MAX_WAITING
from toolrooms.world.state.records import fields_of, versioned
from toolrooms.world.verb import Verb
from toolrooms.world.world import World

MAX_WATCHES_EACH = 20
DEPTH = 200
"""How many hits a run looks at."""
HITS_PER_TELL = 20
FAILURES_TOLD_AT = 3
TYPED_PATIENCE_SECONDS = 10.0
WHOLE = "watch"
_TABLE = "watch"
_STOPPED = "That watch has been stopped."
_PASSING = (SourceFailure, RateLimited, SpendCap)


class Watch(Known):
    owner: str
    room: str
    query: str
    options: dict[str, str]
    every: str
    to: Destination
    stamp: datetime
    """The latest date that it has searched up to. An earlier time lock hides the watch."""
    generation: int = 0
    """Its room's generation, so that it never reports to a later room with the same id."""
    number: int = 0
    id: str = ""
    last_run: datetime | None = None
    reported: int = 0
    faults: list[Fault] = Field(default_factory=list)

    @property
    def key(self) -> Key:
        return (_TABLE, self.owner, self.id)

    @property
    def bound(self) -> datetime | None:
        """The time lock of its last run."""
        return self.stamp if self.last_run and self.stamp < self.last_run else None


class Watches:
    def __init__(
        self, world: World, dispatcher: CommandPath, scheduler: Scheduler, boards: Boards
    ) -> None:
        self._world, self._dispatcher, self._boards = world, dispatcher, boards
        self.scheduler = scheduler
        self._locks: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        for watch in self._stored((_TABLE,)):
            self._schedule(watch)

    def of(self, owner: str) -> list[Watch]:
        return sorted(self._stored((_TABLE, owner)), key=lambda watch: watch.number)

    async def add(self, call: Call, watch: Watch) -> tuple[Watch, list[Hit]]:
        """Run a new watch once and store it. After a transient failure it is stored anyway."""
        others = self.of(watch.owner)
        if len(others) >= MAX_WATCHES_EACH:
            raise TooLarge(f"One account may have {MAX_WATCHES_EACH} watches. Stop one first.")
        watch.number = min({*range(1, MAX_WATCHES_EACH + 1)} - {one.number for one in others})
        watch.id, watch.last_run = secrets.token_hex(8), self._world.clock.now()
        try:
            found, trouble = await self._ask(watch, call)
        except _PASSING as failure:
            hits, trouble, watch.since = [], [failure.trouble(WHOLE)], watch.stamp
        else:
            hits = list(found.results)
            watch.learn(found, watch.stamp)
        watch.faults = _faults([], trouble)

        async def commit() -> None:
            self._owner(watch)
            await self._world.store.put(watch.key, versioned(watch.model_dump()))
            self._schedule(watch)

        await asyncio.shield(commit())
        return watch, hits

    @shielded
    async def stop(self, watch: Watch) -> None:
        await self._world.store.delete(watch.key)
        if watch.key in self.scheduler.jobs:
            self.scheduler.remove(watch.key)

    async def run(self, key: Key, call: Call | None = None) -> tuple[Watch, list[Hit]]:
        """Ask, and report the new hits. With a `call`, its reply stands in for the tell."""
        async with self._locks[key[1]]:
            watch = self._current(key)
            watch.last_run, earlier = self._world.clock.now(), watch.faults
            stamped = watch.stamp
            try:
                found, trouble = await self._ask(watch, call)
                new = watch.new_among(found, stamped)
                done = watch.model_copy(update={"faults": _faults(earlier, trouble)})
                done.learn(found, stamped)
                await self._report(done, new, tell=call is None)
            except Failure as failure:
                self._current(key)
                watch.faults = _faults(earlier, [failure.trouble(WHOLE)])
                await self._world.store.write(partial(_save, watch))
                known = watch.faults[0].message in (fault.message for fault in earlier)
                if isinstance(failure, _PASSING):
                    await self._warn(watch)
                elif not (call or known or isinstance(failure, TimeLocked)):
                    await self._warn(watch, at_once=True)
                raise
            await self._warn(done)
            return done, new

    async def _ask(self, watch: Watch, call: Call | None) -> tuple[Hits, Sequence[Trouble]]:
        world = self._world
        owner, room = self._owner(watch), self._room(watch)
        stamp = max(watch.stamp, world.time_lock(owner, room) or world.clock.now())
        self._check_locks(watch, stamp)
        watch.stamp = stamp
        search, session = search_verb(world.layout, room), acting_for(owner, room.id)
        session.afresh, session.depth = True, 0 if "limit" in watch.options else DEPTH
        unread = {"read": "false"} if "read" in search.options else {}
        typed = watch.options | {"query": watch.query} | unread
        patience = TYPED_PATIENCE_SECONDS if call else PATIENCE_SECONDS
        reply = await self._dispatcher.run_patiently(
            session, search, patience, typed=typed, parent=call
        )
        current().note(*reply.trouble)
        if reply.failure:
            raise reply.failure
        assert isinstance(reply.result, Hits)
        self._check_locks(watch, stamp)  # Rights and locks may have changed while it asked.
        if call and (last := session.entity.last_search):
            call.used = call.used.union(*(hit.needs for hit in last.hits))
        return reply.result, reply.trouble

    def _check_locks(self, watch: Watch, stamp: datetime) -> None:
        lock = self._world.time_lock(self._owner(watch), self._room(watch))
        if lock and lock < stamp:
            raise TimeLocked("It waits while your time lock is earlier than its last run.")
        if watch.to == "tell" and self._stands_before(self._owner(watch), stamp):
            raise TimeLocked("It waits while you stand in a room that is locked to the past.")

    def _stands_before(self, owner: Entity, stamp: datetime) -> bool:
        lock = self._world.time_lock(owner, self._world.layout.rooms[owner.room])
        return lock is not None and lock < stamp

    async def _report(self, watch: Watch, new: list[Hit], tell: bool) -> None:
        """A hit counts as seen only once its report is stored, so none is lost."""
        world = self._world
        owner, room = self._owner(watch), self._room(watch)
        board = board_in(world.layout, room, owner) if watch.to == "board" else None
        if watch.to == "board" and not board:
            raise NotFound(f"{room.spec.title} no longer has a board.")
        if new and tell and not board:
            self._current(watch.key)
            for start in range(0, len(new), HITS_PER_TELL):
                part = new[start : start + HITS_PER_TELL]
                found = " | ".join(f"{shorten(hit.title, 100)} {hit.url}" for hit in part)
                await self._tell(watch, f"New for {shorten(watch.query, 100)}: {found}")
        watch.reported += len(new)
        sources = [
            EntrySource(title=h.title, url=h.url, date=h.published, bound=watch.bound) for h in new
        ]
        drafts = [NewEntry(source=source, watch=watch.query) for source in reversed(sources)]
        if board and drafts:
            standing = Standing(
                parties=(Party.of(owner, world),), bound=world.time_lock(owner, room)
            )
            added = Addition(board, owner, watch.stamp, drafts, room, standing)
            await self._boards.add(added, partial(_save, watch))
            if tell:
                first = shorten(new[0].title or new[0].url, 100)
                others = f", and {len(new) - 1} more" if new[1:] else ""
                place = f"{shorten(watch.query, 100)}, on the board in {room.spec.title}"
                await self._mention(watch, f"New for {place}: {first}{others}")
        else:
            await world.store.write(partial(_save, watch))

    async def _warn(self, watch: Watch, at_once: bool = False) -> None:
        """Tell the owner once per run of failures; `at_once` if the cause is not transient."""
        due = [one.text() for one in watch.faults if at_once or one.times == FAILURES_TOLD_AT]
        if due:
            await self._mention(watch, f"About {shorten(watch.query, 100)}. {' '.join(due)}")

    async def _mention(self, watch: Watch, message: str) -> None:
        """A tell that may be left out, since the board or `watch list` says the same."""
        owner = self._world.entities.get(watch.owner)
        if owner and not owner.banned and not self._stands_before(owner, watch.stamp):
            with suppress(TooLarge, StoreError):
                await self._tell(watch, message)

    async def _tell(self, watch: Watch, message: str) -> None:
        mail, owner = self._world.mail, self._owner(watch)
        # Watches may fill only half of a mailbox, to leave room for people's tells.
        if len(mail.waiting(owner)) >= MAX_WAITING // 2:
            raise TooLarge("It waits until you have read your mail.")
        await mail.send(Entity(f"Watch {watch.number}", watch.room), owner, one_line(message))

    def _owner(self, watch: Watch) -> Entity:
        owner = self._world.entities.get(watch.owner)
        if owner is None or owner.banned:
            raise Denied("Its owner was banned.")
        return owner

    def _room(self, watch: Watch) -> Room:
        layout = self._world.layout
        room = layout.rooms.get(watch.room)
        if room is None or room.spec.generation != watch.generation:
            raise NotFound(f"Its room, {watch.room}, is gone.")
        if not self._world.may_use(self._owner(watch), room):
            raise Denied(f"{room.spec.title} is closed to you.")
        if not any(map(is_for_watches, (*room.verbs.values(), *layout.everywhere.values()))):
            raise NotFound(f"{room.spec.title} no longer has watches.")
        return room

    def _schedule(self, watch: Watch) -> None:
        job = TimedJob(watch.owner, seconds_in(watch.every), partial(self._run_when_due, watch.key))
        self.scheduler.add(watch.key, job)

    async def _run_when_due(self, key: Key) -> None:
        try:
            await self.run(key)
        except StoreError:
            raise
        except Failure:
            return  # `run` has recorded it in the watch's faults.

    def _stored(self, prefix: Key) -> list[Watch]:
        return [Watch(**fields_of(*pair)) for pair in self._world.store.items(prefix)]

    def _current(self, key: Key) -> Watch:
        """The stored watch. Raises NotFound if it was stopped, which can happen during any wait."""
        if record := self._world.store.get(key):
            return Watch(**fields_of(key, record))
        raise NotFound(_STOPPED)


def _save(watch: Watch, txn: Transaction) -> None:
    if not txn.get(watch.key):
        raise NotFound(_STOPPED)
    txn.put(watch.key, versioned(watch.model_dump()))


def is_for_watches(verb: Verb) -> bool:
    return Watches in verb.parts.values()


def search_verb(layout: Layout, room: Room) -> Verb:
    """The room's first verb that searches, or else the world's."""
    for verb in (*room.verbs.values(), *layout.everywhere.values()):
        if issubclass(verb.returns, Hits) and "query" in verb.args.model_fields:
            return verb
    raise NotFound(f"{room.spec.title} has nothing to search with. It needs the search kit.")


def _faults(earlier: list[Fault], trouble: Sequence[Trouble]) -> list[Fault]:
    times = {fault.source: fault.times for fault in earlier}
    failed = {t.source: t for t in trouble if t.source == WHOLE or t.gap}
    return [
        Fault(source=name, times=times.get(name, 0) + 1, message=shorten(one.message, 400))
        for name, one in failed.items()
    ]
