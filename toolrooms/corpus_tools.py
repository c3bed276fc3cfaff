"""What a `Corpus` searches and embeds with: the engine's tools, and a loop for them to run on."""

import asyncio
import threading
from collections.abc import AsyncIterator, Coroutine
from concurrent.futures import Future
from contextlib import AsyncExitStack, asynccontextmanager, closing
from pathlib import Path
from typing import Any, TypeVar

from toolrooms.engine.corpus.directory import CorpusDirectory
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.failures import SetupError
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.folders import is_named
from toolrooms.engine.storage.store import DATA_FILE, Store, require_store
from toolrooms.engine.tools import Tools
from toolrooms.gateways.operator import orders
from toolrooms.gateways.operator.door import send_order
from toolrooms.world.loading.origin import data_folder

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
        settings = settings.model_copy(update={"data": _ledger_folder(settings)})
        async with self._ledger, AsyncExitStack() as parts:
            store = left = None
            try:
                store = parts.enter_context(closing(Store(settings.data)))
            except SetupError as error:
                if (left := send_order(settings.data, orders.left_to_spend, {})) is None:
                    raise SetupError(f"{error} Its spend ledger is needed.") from None
                cap = min(float(left), settings.spend_cap)
                settings = settings.model_copy(update={"spend_cap": cap})
            tools = Tools(settings, store=store)
            if left is not None:
                parts.callback(_book_with_the_server, tools, report)
            parts.push_async_callback(tools.close)
            yield tools

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._closing.wait())
            if self._kept:
                runner.run(self._kept.close())


def _ledger_folder(settings: Settings) -> Path:
    """The world's data folder. Where there is no world, the ledger is kept with the corpora."""
    folder = data_folder(settings)
    if not is_named(settings) and not (folder / DATA_FILE).exists():
        return settings.corpus_dir / ".ledger"
    require_store(folder)
    return folder


def _book_with_the_server(tools: Tools, report: Reporter) -> None:
    for entry in tools.spend.today():
        spent = {"source": entry.source, "calls": entry.calls, "dollars": entry.dollars}
        if send_order(tools.settings.data, orders.book, spent) is None:
            report.warn(
                f"The server has stopped, so ${entry.dollars:.6f} is missing from its ledger."
            )
