"""A room's commands that have `every:`, as jobs of the scheduler."""

from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial

from toolrooms.engine.failures import Denied
from toolrooms.engine.intervals import seconds_in
from toolrooms.engine.observability.logs import log
from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.storage.store import Key
from toolrooms.world.building.history import History
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.call import CommandPath
from toolrooms.world.layout import Layout, Room
from toolrooms.world.plugin import Plugin
from toolrooms.world.scheduler import PATIENCE_SECONDS, Scheduler, TimedJob, Unattended, acting_for
from toolrooms.world.state.entity import CODE_GATE, Entity
from toolrooms.world.world import World

_KIND = "script"


class TimedScripts:
    def __init__(
        self, world: World, dispatcher: CommandPath, scheduler: Scheduler, history: History
    ) -> None:
        self._history = history
        self._world, self._dispatcher, self._scheduler = world, dispatcher, scheduler
        self._faults: dict[Key, str] = {}

    def arrange(self) -> None:
        """Make the jobs match the layout."""
        wanted: dict[Key, TimedJob] = {}
        for room in self._world.layout.rooms.values():
            for name, command in room.spec.commands.items():
                if command.every:
                    key = (_KIND, room.id, name)
                    owner = _last_editor(self._history, room.id, name) or _timer_name(room.id)
                    seconds = seconds_in(command.every)
                    wanted[key] = TimedJob(owner, seconds, partial(self._run, key))
        self._scheduler.set_jobs(_KIND, wanted)
        self._faults = {key: fault for key, fault in self._faults.items() if key in wanted}

    def checks(self) -> Iterator[Check]:
        for (_, room, name), fault in self._faults.items():
            detail, fix = f"its last timed run failed ({fault})", f"Type {name} in {room}."
            about = f"script {name} of {room}"
            yield Check(name=about, state="degraded", detail=detail, fix=fix, room=room)

    async def _run(self, key: Key) -> None:
        _, place, name = key
        room = self._world.layout.rooms.get(place)
        if key not in self._scheduler.jobs or not room or name not in room.verbs:
            return
        if session := self._session(room, name):
            verb = replace(room.verbs[name], needs="player")  # `role` says who may type it.
            reply = await self._dispatcher.run_patiently(session, verb, PATIENCE_SECONDS, typed={})
            failure = reply.failure
        else:
            failure = Denied("Whoever wrote it may no longer write scripts there.")
        self._faults.pop(key, None)
        if failure:
            self._faults[key] = failure.code
            log.warning("timed script failed", room=place, verb=name, cause=failure.message)

    def _session(self, room: Room, name: str) -> Unattended | None:
        """The session to run it in: its last editor's, or a room timer's if it is from the file."""
        world, history = self._world, self._history
        if editor := _last_editor(history, room.id, name):
            authors = [
                world.entities.get(n) for n in history.script_authors(room.id, ("commands", name))
            ]
            if editor in world.entities and all(
                one and not one.banned and one.may(CODE_GATE) and world.may_use(one, room)
                for one in authors
            ):
                return acting_for(world.entities[editor], room.id)
            return None
        timer = Entity(_timer_name(room.id), room.id, kind="agent")
        timer.home = room.id
        return Unattended(timer)


def _timer_name(room: str) -> str:
    """The name of a room's timer. It has a space, so no account can have it."""
    return f"{room} timer"


def _last_editor(history: History, room: str, name: str) -> str:
    path, editor = ("commands", name), ""
    for version, change in history.changes([room]):
        if change.value is None and change.path in (path, ()):
            editor = ""
        elif change.path == path:
            editor = version.author.lower()
    return editor


class TimedScriptPlugin(Plugin):
    _timed: TimedScripts | None = None

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        scheduler, history = dispatcher.part(Scheduler), dispatcher.part(LiveEdits).history
        self._timed = TimedScripts(world, dispatcher, scheduler, history)
        self._timed.arrange()
        world.tools.checkers.append(self._timed.checks)
        yield []

    def changed(self, old: Layout, new: Layout) -> None:
        if self._timed:
            self._timed.arrange()
