"""The tools behind the verbs, wired together. Usable with no world or server."""

import asyncio
from collections.abc import Callable, Sequence
from contextvars import copy_context
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from toolrooms.engine.clock import Clock
from toolrooms.engine.corpus.corpora import Corpora
from toolrooms.engine.corpus.following.checks import follow_checks
from toolrooms.engine.corpus.following.follow_file import Followed, FollowFile
from toolrooms.engine.corpus.readiness import corpus_checks
from toolrooms.engine.corpus.reading import CorpusReader
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.search.provider import CorpusEngine
from toolrooms.engine.data_sources.registry import DataSources
from toolrooms.engine.failures import SetupError
from toolrooms.engine.models.chat import Chat
from toolrooms.engine.observability.logs import log
from toolrooms.engine.observability.readiness import Check, Checker
from toolrooms.engine.observability.tracing import Telemetry
from toolrooms.engine.reading.checks import reading_checks
from toolrooms.engine.reading.conversion import Conversion
from toolrooms.engine.search.checks import search_checks, spend_checks
from toolrooms.engine.search.families import Families
from toolrooms.engine.search.orchestrator import Orchestrator
from toolrooms.engine.search.pool import SearxngPool
from toolrooms.engine.search.prober import Prober
from toolrooms.engine.search.provider_calls import ProviderCalls
from toolrooms.engine.search.registry import Registry
from toolrooms.engine.search.routing import Router
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.store import Store
from toolrooms.engine.tasks import Tasks, Work, end_all
from toolrooms.engine.upstream.recording import Recorder
from toolrooms.engine.upstream.source_calls import SourceCalls
from toolrooms.engine.upstream.spend import Ledger
from toolrooms.engine.web.client import Http
from toolrooms.engine.workers import Workers

if TYPE_CHECKING:
    from toolrooms.engine.corpus.following.updating import Updated
    from toolrooms.engine.reading.reader import Reader
    from toolrooms.engine.reading.screenshots import Screenshots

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
        recorder: Recorder | None = None,
    ) -> None:
        self.settings, self.store = settings, store
        self.clock = clock or Clock()
        self.telemetry = telemetry or Telemetry()
        self.workers = workers or Workers()
        self._owns_telemetry, self._owns_workers = telemetry is None, workers is None
        self.recorder = recorder or Recorder()
        self.before_write: Callable[[str], None] | None = None
        """A hook called with the name of each call that may write outside. It raises to stop it."""
        self.http = Http(settings, self.clock, self.telemetry, self.recorder)
        # One source may need several requests in a row.
        self.source_calls = SourceCalls(
            self.clock,
            self.telemetry,
            self.http.queues,
            2 * settings.upstream_seconds,
            self.recorder,
        )
        self.spend = Ledger(settings, store, self.clock, self.recorder)
        self._background = Tasks()
        self.data = DataSources(settings, self.http, self.source_calls)
        self.chat = Chat(settings, self.http, self.spend, self.telemetry)
        self.corpora = Corpora(settings, self.http, self.spend, self.telemetry)
        self.corpus_reader = CorpusReader(
            self.corpora, lambda name: self.search.router.offers(name)
        )
        self._conversion = Conversion(settings, self.workers, self.chat)

        self.providers = Registry(
            settings,
            partial(CorpusEngine, self.corpora),
            http=self.http,
            clock=self.clock,
            workers=self.workers,
            conversion=self._conversion,
            pool=lambda: self.search.pool.members(),
        )
        try:
            self.providers.check(settings.search_backends)
        except ValueError as error:
            raise SetupError(f"{Settings.variable('search_backends')}: {error}") from None
        for warning in settings.unknown_variables(self.key_variables):
            log.warning(warning)
        # Engine families are learnt from the order of searches, which differs in a replay.
        families = Families(store, self.providers.index_of, learning=not self.recorder.active)
        pool = SearxngPool(settings.redact(settings.searxng_url or ""), store, self.clock, families)
        provider_calls = ProviderCalls(self.http, self.source_calls, self.spend)
        self.search: Orchestrator = Orchestrator(
            Router(self.providers), provider_calls, families, pool
        )

        self.checkers: list[Checker] = [
            partial(search_checks, self.providers, self.source_calls),
            partial(spend_checks, settings, self.spend),
            self._data_checks,
            lambda: self.prober.checks(),
            partial(reading_checks, settings),
            partial(corpus_checks, self.corpora, settings),
            partial(follow_checks, settings.corpus_dir),
        ]
        """The checks that `readiness` runs. A component that can be off or failing adds its own."""

    @cached_property
    def reader(self) -> "Reader":
        from toolrooms.engine.reading.reader import Reader
        from toolrooms.engine.search_providers.wayback import Wayback

        # Providers with a `holds` method can supply the text of certain URLs themselves.
        sources: list[Any] = [one for one in self.providers.built_in if hasattr(one, "holds")]
        return Reader(
            self.settings,
            self.http,
            self.source_calls,
            self.workers,
            self.spend,
            self._conversion,
            archive=next(source for source in sources if isinstance(source, Wayback)),
            sources=sources,
            schemes={"corpus": self.corpus_reader.read},
            own_copy=self.corpus_reader.capture,
        )

    @cached_property
    def screenshots(self) -> "Screenshots":
        from toolrooms.engine.reading.screenshots import Screenshots

        sites = self.reader.sites
        return Screenshots(self.settings, self.http, self.source_calls, sites, self._conversion)

    @cached_property
    def prober(self) -> Prober:
        return Prober(self.settings, self.http, self.search, self.reader)

    async def update_corpus(
        self, file: FollowFile, sources: Sequence[Followed], report: Reporter
    ) -> "Updated":
        """Update a followed corpus, sharing per-site pacing and robots.txt with the page reader."""
        from toolrooms.engine.corpus.following.updating import CorpusUpdate
        from toolrooms.engine.corpus.following.visits import SiteVisits

        visits = SiteVisits(self.settings, self.http, self.reader.sites, self.workers)
        return await CorpusUpdate(file, visits, report).run(sources)

    def load_sources(self) -> None:
        """Build the reader and data sources ahead of their first use. Call this in a thread."""
        _ = self.reader, self.data.listed

    def key_variables(self) -> dict[str, str]:
        """Each key's variable, and the source that reads it."""
        sources = [*self.providers.listed.values(), *self.data.listed]
        return {one.key_variable: one.backend for one in sources if one.key_variable}

    def _data_checks(self) -> list[Check]:
        """Health checks for the data sources, and for any other non-search source used so far."""
        health, engines = self.source_calls.health, self.providers.listed.values()
        missing = {source.name: source.missing for source in self.data.listed}
        others = health.records.keys() - {provider.backend for provider in engines} - set(missing)
        return [health.check_of(name, missing.get(name)) for name in (*missing, *sorted(others))]

    def in_background(self, work: Work[T]) -> "asyncio.Task[T]":
        """Work that may outlast its command, under that command's scope. `close` cancels it."""
        return self._background.start(work, copy_context())

    async def close(self) -> None:
        await end_all(self._background)
        await self.http.close()
        self.corpora.close()
        if self._owns_workers:
            self.workers.close()
        if self._owns_telemetry:
            await asyncio.to_thread(self.telemetry.close)
