"""The runs that are open. None is in the store, so none outlives the server."""

import asyncio
from collections.abc import Sequence
from contextvars import Context
from datetime import datetime
from math import inf

from toolrooms.engine.bounds import in_utc, show
from toolrooms.engine.failures import NotFound, RateLimited, Usage
from toolrooms.engine.text import shorten, suggestion
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.layout import Layout
from toolrooms.world.runs.forecast import Asked, verbs_for
from toolrooms.world.runs.run import Run
from toolrooms.world.runs.seal import SealedLayout
from toolrooms.world.spec import WorldSpec
from toolrooms.world.state.credential import Credential
from toolrooms.world.state.items import UnmovedItems
from toolrooms.world.verb import Verb

MAX_RUNS = 1024
MAX_LAYOUTS_KEPT = 64


class Runs:
    def __init__(self, dispatcher: Dispatcher, edits: LiveEdits) -> None:
        self._dispatcher, self._world, self._edits = dispatcher, dispatcher.world, edits
        self.limit = MAX_RUNS
        """How many may be open at once."""
        self._open: dict[str, tuple[Run, float]] = {}
        """By id, each with when it expires on the monotonic clock."""
        self._expired: dict[str, Run] = {}
        """Expired runs whose forecast may not have been read yet, oldest first."""
        self._sealed_from: Layout | None = None
        self._sealed: dict[object, tuple[SealedLayout, UnmovedItems]] = {}
        """Cached sealed layouts, keyed by room and added verbs."""
        self._sealing = asyncio.Lock()

    async def open(
        self,
        asof: datetime | None,
        room: str | None = None,
        *,
        seconds: float | None = None,
        asked: Sequence[Asked] = (),
        verbs: Sequence[Verb] = (),
    ) -> Run:
        """Open a run. With `room` (an id or title in the world file), it cannot leave that room.

        It expires after `seconds`, which may be infinite, or else after the `run_seconds` setting.
        With no `asof` it has no time lock. `asked` are its questions, and `verbs` more of its own.
        """
        clock, asof = self._world.clock, asof and in_utc(asof)
        if asof and asof > clock.now():
            raise Usage(f"{show(asof)} is in the future, and a run visits the past.")
        layout, items = await self._as_written(room, (*verbs_for(asked), *verbs))
        if len(self._open) >= self.limit:
            raise RateLimited(f"{self.limit:,} runs are open. End one first.")
        run = Run(self._dispatcher, layout, items, asof, layout.only or layout.spec.start, asked)
        seconds = seconds or self._world.settings.run_seconds
        self._open[run.id] = (run, clock.monotonic() + seconds)
        run.credential.watch(lambda: self._open.pop(run.id))
        if seconds < inf:
            loop = asyncio.get_running_loop()
            expiry = loop.call_later(seconds, self._expire, run, context=Context())
            run.credential.watch(expiry.cancel)
        return run

    def get(self, run_id: str) -> Run | None:
        run, expires = self._open.get(run_id, (None, inf))
        if run and expires <= self._world.clock.monotonic():
            self._expire(run)
            return None
        return run

    def kept(self, run_id: str) -> Run | None:
        """A run that is open, or that expired with a forecast and has not been deleted."""
        return self.get(run_id) or self._expired.get(run_id)

    def delete(self, run: Run) -> None:
        run.end()
        self._expired.pop(run.id, None)

    def of(self, credential: Credential) -> Run | None:
        """The run whose token this is, if it is open."""
        return self.get(credential.entity.id.removeprefix("run:"))

    def close(self) -> None:
        for run, _ in list(self._open.values()):
            run.end()

    def _expire(self, run: Run) -> None:
        run.end()
        if run.forecast:
            self._expired[run.id] = run
            if len(self._expired) > MAX_RUNS:
                del self._expired[next(iter(self._expired))]

    async def _as_written(
        self, room: str | None, added: tuple[Verb, ...]
    ) -> tuple[SealedLayout, UnmovedItems]:
        """The sealed layout and items for a run, cached until the live layout changes."""
        async with self._sealing:
            live, written = self._world.layout, self._edits.written
            if self._sealed_from is not live or len(self._sealed) >= MAX_LAYOUTS_KEPT:
                self._sealed_from, self._sealed = live, {}
            if (room, added) not in self._sealed:
                only = _room_id(written, room) if room else None
                layout = await asyncio.to_thread(SealedLayout, written, live, added, only)
                self._sealed[room, added] = layout, UnmovedItems(self._world.store, written)
            return self._sealed[room, added]


def _room_id(world: WorldSpec, name: str) -> str:
    """The id of the room with that id or title. Raises NotFound."""
    if name.lower() in world.rooms:
        return name.lower()
    for room_id, room in world.rooms.items():
        if room.title.casefold() == name.casefold():
            return room_id
    near = suggestion(name, list(world.rooms)[:1000])
    advice = near or f" Its rooms: {shorten(', '.join(world.rooms), 300)}."
    raise NotFound(f"The world file has no room {shorten(name, 40)}.{advice}")
