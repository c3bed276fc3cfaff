"""Updates, on a schedule, of the corpora that rooms mount and that follow feeds."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from toolrooms.engine.corpus.builtin import SOURCES
from toolrooms.engine.corpus.following.follow_file import Followed, FollowFile, followers
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments.files import NAME
from toolrooms.engine.failures import SetupError
from toolrooms.engine.intervals import seconds_in
from toolrooms.engine.observability.logs import log
from toolrooms.engine.scope import within
from toolrooms.engine.storage.store import Key
from toolrooms.world.call import CommandPath
from toolrooms.world.layout import Layout
from toolrooms.world.plugin import Plugin
from toolrooms.world.scheduler import Scheduler, TimedJob
from toolrooms.world.world import World

LOOK_SECONDS = 60.0
"""Seconds between checks for due feeds, so that a new feed need not wait a whole interval."""
_KIND = "corpus"
_OWNER = "corpus updates"
"""The owner of these jobs, so they run one at a time. No account's name can have a space."""


class CorpusUpdatePlugin(Plugin):
    _serving = False

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        self._world, self._scheduler = world, dispatcher.part(Scheduler)
        yield []

    def listening(self, http_address: str) -> None:
        """Start updates only when serving, and not for a single command or a backtest."""
        tools = self._world.tools
        self._serving = tools.settings.corpus_updates and not tools.recorder.active
        self._arrange()

    def changed(self, old: Layout, new: Layout) -> None:
        self._arrange()

    def _arrange(self) -> None:
        if not self._serving:
            return
        mounted = self._world.layout.mounted
        names = {one.name for one in mounted if one.kind == "corpus"} - set(SOURCES)
        wanted: dict[Key, TimedJob] = {
            (_KIND, name): TimedJob(_OWNER, LOOK_SECONDS, partial(self._look, name))
            for name in names
            if NAME.fullmatch(name)
        }
        self._scheduler.set_jobs(_KIND, wanted)

    async def _look(self, mounted: str) -> None:
        """Update the corpus. The layout's names are lower case, but the file's may not be."""
        for name in await asyncio.to_thread(followers, self._world.tools.settings.corpus_dir):
            if name.casefold() == mounted:
                await self._update(name)

    async def _update(self, name: str) -> None:
        tools = self._world.tools
        file = FollowFile(tools.settings.corpus_dir, name)
        try:
            if due := list(filter(self._is_due, await asyncio.to_thread(file.sources))):
                done = await tools.update_corpus(file, due, Reporter())
                await self._embed(file)
                counts = {"unread": len(done.unread), "failed": len(done.failed)}
                log.info("corpus updated", corpus=name, captured=done.captured, **counts)
        except SetupError as error:
            log.warning("corpus not updated", corpus=name, cause=str(error))

    async def _embed(self, file: FollowFile) -> None:
        from toolrooms.engine.corpus.vectors.writing import embed_missing  # It loads NumPy.

        def warn(cause: str) -> None:
            log.warning("corpus not embedded", corpus=file.name, cause=cause)

        with within():
            await embed_missing(
                file.corpus, self._world.tools.corpora.embedder, Reporter(warn=warn)
            )

    def _is_due(self, source: Followed) -> bool:
        if source.checked is None:
            return True
        since = (self._world.clock.now() - source.checked).total_seconds()
        return not 0 <= since < seconds_in(self._world.tools.settings.corpus_update_every)
