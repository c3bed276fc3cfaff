"""The tools behind the verbs, each built when first used. Usable with no world or server."""

import asyncio
from collections.abc import Coroutine, Iterable
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from engine.clock import Clock
from engine.observability.readiness import Check, Checker
from engine.observability.tracing import Telemetry
from engine.reading.checks import reading_checks
from engine.search.checks import search_checks
from engine.settings import Settings
from engine.storage.store import Store
from engine.upstream.source_calls import SourceCalls
from engine.upstream.spend import Ledger
from engine.web.client import Http
from engine.workers import Workers

if TYPE_CHECKING:
    from engine.corpus.corpora import Corpora
    from engine.data_sources.markets import Markets
    from engine.data_sources.odds import Odds
    from engine.data_sources.series import Statistics
    from engine.models.chat import Chat
    from engine.reading.conversion import Conversion
    from engine.reading.reader import Reader
    from engine.reading.screenshots import Screenshots
    from engine.search.orchestrator import Orchestrator
    from engine.search.prober import Prober
    from engine.search_providers.arxiv import Arxiv
    from engine.search_providers.wayback import Wayback
    from engine.search_providers.wikipedia import Wikipedia

T = TypeVar("T")


class Tools:
    def __init__(
        self,
        settings: Settings,
        *,
        store: Store | None = None,
        clock: Clock | None = None,
        telemetry: Telemetry | None = None,
        workers: Workers | None = None,
    ) -> None:
        self.settings, self.store = settings, store
        self.clock = clock or Clock()
        self.telemetry = telemetry or Telemetry()
        self.workers = workers or Workers()
        self._owns_workers = workers is None
        self.http = Http(settings, self.clock, self.telemetry)
        # One source may need several requests in a row.
        self.source_calls = SourceCalls(self.clock, self.telemetry, 2 * settings.upstream_seconds)
        self.spend = Ledger(settings, store, self.clock)
        self._background: set[asyncio.Task[Any]] = set()
        self.checkers: list[Checker] = [
            partial(search_checks, self),
            partial(reading_checks, settings),
            self._corpus_checks,
        ]
        """What `readiness` reports. A part that can be off or unwell adds its own."""

    @cached_property
    def chat(self) -> "Chat":
        from engine.models.chat import Chat

        return Chat(self.settings, self.http, self.spend, self.telemetry)

    @cached_property
    def corpora(self) -> "Corpora":
        from engine.corpus.corpora import Corpora

        return Corpora(self.settings, self.http, self.spend, self.telemetry)

    def _corpus_checks(self) -> Iterable[Check]:
        from engine.corpus.readiness import corpus_checks

        return corpus_checks(self.corpora, self.settings)

    @cached_property
    def wikipedia(self) -> "Wikipedia":
        from engine.search_providers.wikipedia import Wikipedia

        return Wikipedia(self.settings, self.http, self.workers)

    @cached_property
    def wayback(self) -> "Wayback":
        from engine.search_providers.wayback import Wayback

        return Wayback(self.http, self.conversion)

    @cached_property
    def arxiv(self) -> "Arxiv":
        from engine.search_providers.arxiv import Arxiv

        return Arxiv(self.http)

    @cached_property
    def search(self) -> "Orchestrator":
        from engine.corpus.provider import CorpusEngine
        from engine.search.registry import orchestrator

        search = orchestrator(self)
        search.router.prefixes["corpus"] = lambda name: CorpusEngine(self.corpora, name)
        return search

    @cached_property
    def prober(self) -> "Prober":
        from engine.search.prober import Prober

        prober = Prober(self)
        self.checkers.append(prober.checks)
        return prober

    @cached_property
    def reader(self) -> "Reader":
        from engine.reading.reader import Reader

        shelves = (self.wikipedia, self.arxiv, self.wayback)
        parts = (self.http, self.source_calls, self.workers, self.spend, self.conversion)
        reader = Reader(self.settings, *parts, self.wayback, shelves)
        reader.schemes["corpus"] = self.corpora.read
        return reader

    @cached_property
    def conversion(self) -> "Conversion":
        from engine.reading.conversion import Conversion

        return Conversion(self.settings, self.workers, lambda: self.chat)

    @cached_property
    def screenshots(self) -> "Screenshots":
        from engine.reading.screenshots import Screenshots

        return Screenshots(
            self.settings, self.http, self.source_calls, self.reader.sites, self.conversion
        )

    @cached_property
    def markets(self) -> "Markets":
        from engine.data_sources.markets import Markets

        return Markets(self.http, self.source_calls)

    @cached_property
    def odds(self) -> "Odds":
        from engine.data_sources.odds import Odds

        return Odds(self.settings, self.http, self.source_calls)

    @cached_property
    def statistics(self) -> "Statistics":
        from engine.data_sources.series import Statistics

        return Statistics(self.settings, self.http, self.source_calls)

    def in_background(self, work: Coroutine[Any, Any, T]) -> "asyncio.Task[T]":
        """Work that may outlast its command, under that command's scope. `close` cancels it."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        return task

    async def close(self) -> None:
        for task in self._background:
            task.cancel()
        await asyncio.gather(*self._background, return_exceptions=True)
        await self.http.close()
        if "corpora" in vars(self):
            self.corpora.shelf.close()
        if self._owns_workers:
            self.workers.close()
