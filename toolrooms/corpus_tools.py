"""What a `Corpus` searches and embeds with: the engine's tools, and a loop for them to run on."""

import asyncio
import threading
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import Future
from contextlib import asynccontextmanager, closing
from typing import Any, TypeVar

from toolrooms.engine.corpus.directory import CorpusDirectory
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.settings import Settings
from toolrooms.engine.tools import Tools

T = TypeVar("T")


class CorpusTools:
    """The loop has a thread of its own, so a caller may have a running loop or none."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._kept: Tools | None = None
        self._ledger = asyncio.Lock()
        self._thread = threading.Thread(target=self._run, name="toolrooms-corpus", daemon=True)
        self._thread.start()

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def wait_for(self, work: Coroutine[Any, Any, T]) -> T:
        started = self.start(work)
        try:
            return started.result()
        finally:
            started.cancel()  # After Ctrl-C, it would otherwise go on unseen.

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        if threading.current_thread() is not self._thread:
            self._thread.join()

    @property
    def free(self) -> Tools:
        """For work that costs no money. They are kept, so that an index is opened only once."""
        self._kept = self._kept or Tools(self._settings)
        return self._kept

    @asynccontextmanager
    async def for_corpus(
        self, name: str, report: Reporter, may_embed: bool, *, writing: bool = False
    ) -> AsyncIterator[Tools]:
        """The world's store is opened, for its spend ledger, only if embedding may cost money."""
        settings = self._settings
        paying = may_embed and settings.embedder == "openai" and bool(settings.embed_price)
        if paying and not writing:
            with closing(CorpusDirectory(settings)) as directory:
                paying = bool(directory.open(name).vector_sets)
        if not paying:
            yield self.free
            return
        from toolrooms.corpus_ledger import paying_tools  # It loads much of the world.

        async with self._ledger, paying_tools(settings, report) as tools:
            yield tools

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
            if self._kept:
                runner.run(self._kept.close())
