"""Applying an edit or reload: build the new layout, check it, store the edit, then switch."""

import asyncio
import weakref
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from threading import Thread

from pydantic import ValidationError

from toolrooms.engine.failures import SetupError, TooLarge, Usage
from toolrooms.engine.observability.logs import log
from toolrooms.engine.storage.store import Store
from toolrooms.engine.tasks import shielded
from toolrooms.engine.validation import explain
from toolrooms.world.building.covering import covering, digests
from toolrooms.world.building.destroyed import was_closed_to
from toolrooms.world.building.history import Change, History, Version
from toolrooms.world.building.overlay import Overlaid, overlay
from toolrooms.world.building.rights import authorise
from toolrooms.world.call import Call
from toolrooms.world.layout import Layout
from toolrooms.world.loading.worldfile import load_world
from toolrooms.world.mounts import mounted_in
from toolrooms.world.spec import RoomSpec, WorldSpec
from toolrooms.world.world import World

MAX_ROOMS = 20_000
MAX_PARTS = 200
MAX_PROBLEMS_SHOWN = 20


class LiveEdits:
    def __init__(self, store: Store, written: Layout) -> None:
        self.written, self.history = written.spec, History(store)
        self._now, self.first_layout = self._with_edits(written)
        """The file's layout with the stored edits laid over it, which the world opens with."""

    def log_misfits(self, layout: Layout) -> None:
        """Log conflicts between edits and the file.

        Call it after plugins start: they may fix some.
        """
        covered = covering(self.history, self.written, self._now.spec)
        for note in _notes(self._now, layout) + covered:
            log.warning("an edit and the world file disagree", note=note)

    @shielded
    async def edit(
        self,
        call: Call,
        summary: str,
        changes: Sequence[Change] = (),
        reverts: Sequence[Version] = (),
        precondition: Callable[[], None] | None = None,
    ) -> Version | None:
        """The new version, or None if nothing would change. A Failure has changed nothing."""
        world = call.world
        rooms = [c.room for c in changes] + [room for v in reverts for room in v.rooms]
        async with world.arranging:
            if precondition:
                precondition()
            version = Version(
                len(self.history.versions) + 1,
                call.entity.name,
                world.clock.now(),
                summary,
                list(dict.fromkeys(rooms)),
                list(changes),
                [each.number for each in reverts],
                [author.id for author in call.authors],
                covers=digests(changes, self.written),
            )
            tried = await asyncio.to_thread(self._try, call, version)
            if tried is None:
                return None
            now, layout = tried
            await self.history.add(version := _completed(version, world, layout))
            self._now = now
            await world.adopt(layout)
            return version

    @shielded
    async def reload(self, world: World) -> list[str]:
        """Read the world file again. Returns where it and the edits disagree."""
        async with world.arranging:
            old = world.layout
            if old.file is None:
                raise Usage("This world was made in Python, so it has no file to read again.")
            try:
                written = await asyncio.to_thread(load_world, old.file, old.plugins)
            except SetupError as error:
                raise refused(str(error).split("\n")) from None
            now, layout = await asyncio.to_thread(self._with_edits, written)
            hidden = await asyncio.to_thread(covering, self.history, written.spec, now.spec)
            self.written, self._now = written.spec, now
            await world.adopt(layout)
            _free_gradually(old)
            return _notes(now, layout) + hidden

    async def retire(self, world: World, saved: WorldSpec, author: str) -> int:
        """Retire the edits once the files hold them and load as `saved`. Returns their count."""
        history = self.history
        waiting = history.versions[history.last_saved :]
        if waiting:
            # Remember removed rooms' locks, which still decide who may read their history.
            gone = {
                name: room
                for name, room in self.written.rooms.items()
                if room.members is not None
                and (name not in saved.rooms or saved.rooms[name].generation != room.generation)
            }
            version = Version(
                len(history.versions) + 1,
                author,
                world.clock.now(),
                "saved the edits to the world's files",
                list(gone),
                [Change(name, ("members",), room.members) for name, room in gone.items()],
                [],
                generations=[(name, room.generation) for name, room in gone.items()],
                saves=True,
            )
            await history.add(version)
        self.written, self._now = saved, Overlaid(saved, {})
        return sum(bool(one.changes) and one.number not in history.undone for one in waiting)

    def laid_over(self, written: WorldSpec) -> Overlaid:
        plain, changes = Overlaid(written, {}), list(self.history.changes(self.history.by_room))
        names = dict.fromkeys(change.room for _, change in changes)
        return overlay(written, plain, names, changes) if changes else plain

    def _with_edits(self, written: Layout) -> tuple[Overlaid, Layout]:
        now = self.laid_over(written.spec)
        return now, written if now.spec is written.spec else written.revised(now.spec)

    def _try(self, call: Call, version: Version) -> tuple[Overlaid, Layout] | None:
        old, names = call.world.layout, dict.fromkeys([*version.rooms, *self._now.misfits])
        try:
            now = overlay(self.written, self._now, names, self.history.changes(names, version))
        except ValidationError as error:
            raise refused([f"{explain(error)}."]) from None
        layout = old.revised(now.spec)
        authorise(
            call, old, layout, names, partial(was_closed_to, call, self.written, self.history)
        )
        if stranded := _stranded(old, layout, names):
            raise refused(
                [f"{min(stranded)} would have no way in, so anyone could goto it. Lock it first."]
            )
        for name in () if version.reverts else version.rooms:
            before, after = (each.reserved_in(each.rooms.get(name)) for each in (old, layout))
            if hidden := after - before:
                raise refused([f"That would hide the built-in {min(hidden)}. Use another name."])
        known = set(_notes(self._now, old))
        if fresh := [note for note in _notes(now, layout) if note not in known]:
            raise refused(fresh)
        pairs = [(old.spec.rooms.get(name), now.spec.rooms.get(name)) for name in names]
        if now.misfits == self._now.misfits and all(before is after for before, after in pairs):
            return None
        if len(layout.rooms) > max(MAX_ROOMS, len(old.rooms)):
            raise TooLarge(f"Building stops at {MAX_ROOMS:,} rooms.")
        if any(_parts(after) > max(MAX_PARTS, _parts(before)) for before, after in pairs):
            raise TooLarge(f"Building stops at {MAX_PARTS} exits, items, kits and commands a room.")
        return now, layout


def _completed(version: Version, world: World, new: Layout) -> Version:
    """The version with its `generations` and `withheld`, which depend on the new layout."""
    old, generations, withheld = world.layout, [], set(world.withheld)
    for name in version.rooms:
        before, after = old.spec.rooms.get(name), new.spec.rooms.get(name)
        if (room := after or before) and room.generation:
            generations.append((name, room.generation))
        if before and not (after and after.generation == before.generation):
            withheld |= mounted_in(before) & old.closed_mountables
    withheld = {one for one in withheld if one not in new.mounted}
    changed = withheld != set(world.withheld)
    return version._replace(generations=generations, withheld=sorted(withheld) if changed else None)


def _stranded(old: Layout, new: Layout, edited: Collection[str]) -> list[str]:
    """The rooms behind a members' room that an edit would cut off from it."""
    pairs = [(old.spec.rooms.get(name), new.spec.rooms.get(name)) for name in edited]
    if not old.for_members or all(not a or (b and a.exits == b.exits) for a, b in pairs):
        return []
    led_to = {way.to for before, _ in pairs if before for way in before.exits.values()}
    return [
        name
        for name in (led_to & new.rooms.keys()) - new.reachable("admin")
        if old.is_private(old.rooms[name]) and not new.is_private(new.rooms[name])
    ]


def _free_gradually(layout: Layout) -> None:
    """Free an old layout room by room in a thread, since freeing it at once would hold the GIL."""
    loop, rooms = asyncio.get_running_loop(), list(layout.rooms.values())

    def free() -> None:
        while rooms:
            rooms.pop()

    def unused() -> None:
        with suppress(RuntimeError):  # The loop may have closed.
            loop.call_soon_threadsafe(Thread(target=free).start)

    weakref.finalize(layout, unused)


def _parts(room: RoomSpec | None) -> int:
    return len([*room.exits, *room.items, *room.tools, *room.commands]) if room else 0


def _notes(overlaid: Overlaid, layout: Layout) -> list[str]:
    problems = [f"{'.'.join(map(str, p.place[1:]))}: {p.cause} {p.fix}" for p in layout.problems]
    return [note for notes in overlaid.misfits.values() for note in notes] + problems


def refused(problems: list[str]) -> Usage:
    shown = problems[:MAX_PROBLEMS_SHOWN]
    more = [f"There are {len(problems) - len(shown)} more."] if len(problems) > len(shown) else []
    return Usage("\n".join(["Nothing was changed.", *shown, *more]), data={"problems": shown})
