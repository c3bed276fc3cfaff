"""The runs that are open. None is in the store, so none outlives the server."""

import asyncio
from contextvars import Context
from datetime import datetime
from math import inf

from toolrooms.engine.bounds import in_utc, show
from toolrooms.engine.failures import NotFound, RateLimited, Usage
from toolrooms.engine.text import shorten, suggestion
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.layout import Layout
from toolrooms.world.runs.forecast import forecast
from toolrooms.world.runs.run import Run
from toolrooms.world.runs.seal import SealedLayout
from toolrooms.world.state.credential import Credential
from toolrooms.world.state.items import UnmovedItems

MAX_RUNS = 1024


class Runs:
    def __init__(self, dispatcher: Dispatcher, edits: LiveEdits) -> None:
        self._dispatcher, self._world, self._edits = dispatcher, dispatcher.world, edits
        self._open: dict[str, tuple[Run, float]] = {}
        """By id, each with when it expires on the monotonic clock."""
        self._sealed: tuple[Layout, SealedLayout, UnmovedItems] | None = None
        self._sealing = asyncio.Lock()

    async def open(
        self, asof: datetime, room: str | None = None, *, seconds: float | None = None
    ) -> Run:
        """A run in a room of the world file, by id or title; else in its start room.

        It expires after `seconds`, which may be infinite, or else after the `run_seconds` setting.
        """
        clock, asof = self._world.clock, in_utc(asof)
        if asof > clock.now():
            raise Usage(f"{show(asof)} is in the future, and a run visits the past.")
        layout, items = await self._as_written()
        place = layout.named(room or layout.spec.start)
        if place is None:
            assert room
            near = suggestion(room, list(layout.rooms)[:1000])
            advice = near or f" Its rooms: {shorten(', '.join(layout.rooms), 300)}."
            raise NotFound(f"The world file has no room {shorten(room, 40)}.{advice}")
        if len(self._open) >= MAX_RUNS:
            raise RateLimited(f"{MAX_RUNS:,} runs are open. End one first.")
        run = Run(self._dispatcher, layout, items, asof, place.id)
        seconds = seconds or self._world.settings.run_seconds
        self._open[run.id] = (run, clock.monotonic() + seconds)
        run.credential.watch(lambda: self._open.pop(run.id))
        if seconds < inf:
            expiry = asyncio.get_running_loop().call_later(seconds, run.end, context=Context())
            run.credential.watch(expiry.cancel)
        return run

    def get(self, run_id: str) -> Run | None:
        run, expires = self._open.get(run_id, (None, inf))
        if run and expires <= self._world.clock.monotonic():
            run.end()
            return None
        return run

    def of(self, credential: Credential) -> Run | None:
        """The run whose token this is, if it is open."""
        return self.get(credential.entity.id.removeprefix("run:"))

    def close(self) -> None:
        for run, _ in list(self._open.values()):
            run.end()

    async def _as_written(self) -> tuple[SealedLayout, UnmovedItems]:
        """Worked out again when the live layout has changed, as after a reload."""
        async with self._sealing:
            live, written = self._world.layout, self._edits.written
            if self._sealed is None or self._sealed[0] is not live:
                layout = await asyncio.to_thread(SealedLayout, written, live, [forecast])
                self._sealed = live, layout, UnmovedItems(self._world.store, written)
            return self._sealed[1:]
