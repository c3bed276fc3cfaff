"""The tools behind the verbs, each built when first used. Usable with no world or server."""

from functools import cached_property, partial
from typing import TYPE_CHECKING

from engine.asker import Asker
from engine.clock import Clock
from engine.readiness import Checker
from engine.search_providers.checks import search_checks
from engine.settings import Settings
from engine.spend import Ledger
from engine.store import Store
from engine.telemetry import Telemetry
from engine.web.checks import reading_checks
from engine.web.client import Http
from engine.workers import Workers

if TYPE_CHECKING:
    from engine.data_sources.markets import Markets
    from engine.data_sources.odds import Odds
    from engine.data_sources.series import Statistics
    from engine.models.chat import Chat
    from engine.search_providers.arxiv import Arxiv
    from engine.search_providers.orchestrator import Orchestrator
    from engine.search_providers.prober import Prober
    from engine.search_providers.wayback import Wayback
    from engine.search_providers.wikipedia import Wikipedia
    from engine.web.camera import Camera
    from engine.web.documents import Documents
    from engine.web.reader import Reader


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
        self.asker = Asker(self.clock, self.telemetry, 2 * settings.upstream_seconds)
        self.spend = Ledger(settings, store, self.clock)
        self.checkers: list[Checker] = [
            partial(search_checks, self),
            partial(reading_checks, settings),
        ]
        """What `readiness` reports. A part that can be off or unwell adds its own."""

    @cached_property
    def chat(self) -> "Chat":
        from engine.models.chat import Chat

        return Chat(self.settings, self.http, self.spend, self.telemetry)

    @cached_property
    def wikipedia(self) -> "Wikipedia":
        from engine.search_providers.wikipedia import Wikipedia

        return Wikipedia(self.settings, self.http, self.workers)

    @cached_property
    def wayback(self) -> "Wayback":
        from engine.search_providers.wayback import Wayback

        return Wayback(self.http, self.documents)

    @cached_property
    def arxiv(self) -> "Arxiv":
        from engine.search_providers.arxiv import Arxiv

        return Arxiv(self.http)

    @cached_property
    def search(self) -> "Orchestrator":
        from engine.search_providers.catalogue import orchestrator

        return orchestrator(self)

    @cached_property
    def prober(self) -> "Prober":
        from engine.search_providers.prober import Prober

        prober = Prober(self)
        self.checkers.append(prober.checks)
        return prober

    @cached_property
    def reader(self) -> "Reader":
        from engine.web.reader import Reader

        shelves = (self.wikipedia, self.arxiv, self.wayback)
        parts = (self.http, self.asker, self.workers, self.spend, self.documents)
        return Reader(self.settings, *parts, self.wayback, shelves)

    @cached_property
    def documents(self) -> "Documents":
        from engine.web.documents import Documents

        return Documents(self.settings, self.workers, lambda: self.chat)

    @cached_property
    def camera(self) -> "Camera":
        from engine.web.camera import Camera

        return Camera(self.settings, self.http, self.asker, self.reader.sites, self.documents)

    @cached_property
    def markets(self) -> "Markets":
        from engine.data_sources.markets import Markets

        return Markets(self.http, self.asker)

    @cached_property
    def odds(self) -> "Odds":
        from engine.data_sources.odds import Odds

        return Odds(self.settings, self.http, self.asker)

    @cached_property
    def statistics(self) -> "Statistics":
        from engine.data_sources.series import Statistics

        return Statistics(self.settings, self.http, self.asker)

    async def close(self) -> None:
        await self.http.close()
        if self._owns_workers:
            self.workers.close()
