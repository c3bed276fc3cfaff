"""Questions and a sealed room for a trainer, in its own process and with no socket."""

import asyncio
import warnings
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager
from math import inf
from os import fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from toolrooms.agents.backtests.calling import FileName
from toolrooms.agents.backtests.evidence import corpora_of
from toolrooms.agents.backtests.held_corpora import HeldCorpora
from toolrooms.agents.backtests.items import BacktestItem
from toolrooms.agents.backtests.questions import read_items
from toolrooms.agents.backtests.rollout import Rollout
from toolrooms.agents.backtests.scratch import room_for_runs, scratch_settings
from toolrooms.agents.backtests.selection import on_open_dates
from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import SetupError
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import Settings, load_settings
from toolrooms.server import Server
from toolrooms.world.rooms.search.corpus_world import corpus_world
from toolrooms.world.runs.run import MAX_CALLS

MAX_ROLLOUTS = 100_000
CALLS_AT_ONCE = 8
"""Beyond one for each corpus worker, in a room that waits for nothing but the processor. More would
only queue for it, while the garbage collector scanned them again and again."""


class Environment:
    """`async with` opens it. Making it and opening it raise SetupError.

    Its room searches `corpus`, or else is a `room` of a `world`, as with `toolrooms backtest`.
    """

    def __init__(
        self,
        *,
        questions: FileName,
        corpus: str | Sequence[str] = (),
        world: FileName | None = None,
        room: str | None = None,
        resolutions: FileName | None = None,
        max_calls: int = MAX_CALLS,
        encoding: str = "",
        date_format: str = "",
        settings: Settings | None = None,
    ) -> None:
        corpora = [corpus] if isinstance(corpus, str) else corpus
        if corpora and (world or room):
            raise SetupError("corpus makes a room of its own, so it cannot go with world or room.")
        if max_calls < 0:
            raise SetupError("max_calls must be 0 or more.")
        self._spec = corpus_world(*corpora) if corpora else None
        self._world = fspath(world) if world else None
        self._room, self._max_calls = room, max_calls
        self._settings = settings
        self._server: Server | None = None
        resolved = Path(resolutions) if resolutions else None
        now = Clock().now()
        read = on_open_dates(read_items(Path(questions), resolved, now, encoding, date_format), now)
        self.items: list[BacktestItem] = read.kept
        """They hold their outcomes, so show a model only a rollout's `prompt`."""
        left_out = (f"Left out: {n:,} ({reason})." for reason, n in read.left_out.items())
        for warning in (*read.warnings, *left_out):
            warnings.warn(f"{questions}: {warning}", stacklevel=2)

    async def __aenter__(self) -> Self:
        if self._server:
            raise SetupError("This Environment is open already.")
        async with AsyncExitStack() as parts:
            folder = Path(parts.enter_context(TemporaryDirectory(prefix="toolrooms-")))
            world = {"world": self._world} if self._world else {}
            settings = scratch_settings(self._settings or load_settings(), folder, **world)
            configure_logging(settings, in_library=True)
            holds = parts.enter_context(ExitStack())
            server = await parts.enter_async_context(Server(settings, self._spec, runs_only=True))
            room = await room_for_runs(server, self.items, self._world, self._room)
            held = server.tools.corpora.held = HeldCorpora(server.tools, Clock().now(), holds)
            await held.hold(corpora_of(room) if room.engines else None)
            server.runs.limit = MAX_ROLLOUTS
            local = self._spec and settings.embedder in (None, "local")
            at_once = CALLS_AT_ONCE + settings.corpus_workers
            self._places = asyncio.Semaphore(at_once) if local else None
            self._server, self._room_id, self._parts = server, room.id, parts.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        self._server = None
        await self._parts.aclose()

    @asynccontextmanager
    async def run(self, item: BacktestItem) -> AsyncIterator[Rollout]:
        """A fresh run, sealed at the item's date. Its score can be read after it has ended."""
        if not self._server:
            raise SetupError("This Environment is not open: use it inside `async with`.")
        opening = self._server.runs.open(item.lock, self._room_id, seconds=inf, asked=[item.asked])
        with await opening as run:
            run.max_calls, run.keeps_calls = self._max_calls, False
            yield Rollout([item], run, places=self._places)
