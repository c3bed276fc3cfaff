"""Builds the parts from settings, runs them and stops them. `python server.py` serves."""

import asyncio
import sys
from contextlib import AsyncExitStack
from typing import Self

from toolrooms.agents.residents.plugin import ResidentPlugin
from toolrooms.connectors.held_calls import connector_verb
from toolrooms.connectors.plugin import ConnectorPlugin
from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import SetupError
from toolrooms.engine.observability.logs import log
from toolrooms.engine.observability.readiness import run_checks, summary
from toolrooms.engine.observability.tracing import Telemetry
from toolrooms.engine.research.specs import check_setting
from toolrooms.engine.settings import Settings
from toolrooms.engine.storage.binding import bind
from toolrooms.engine.storage.folders import folder_to_start
from toolrooms.engine.storage.store import Store, StoreError
from toolrooms.engine.tools import Tools
from toolrooms.engine.upstream.recording import Recorder
from toolrooms.engine.workers import Workers
from toolrooms.gateways.door import Door
from toolrooms.gateways.listeners import listen, tls_context
from toolrooms.gateways.operator.door import OperatorDoor
from toolrooms.macros.plugin import MacroPlugin
from toolrooms.world.accounts.accounts import FIRST_ADMIN
from toolrooms.world.approvals.plugin import ApprovalPlugin
from toolrooms.world.building.live_edits import LiveEdits
from toolrooms.world.building.verbs import BUILD
from toolrooms.world.commands.built_in import BUILT_IN
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.layout import Layout
from toolrooms.world.left_behind import LeftBehindPlugin
from toolrooms.world.loading.origin import origin_of
from toolrooms.world.loading.worldfile import load_world
from toolrooms.world.monitoring import measured
from toolrooms.world.plugin import Everywhere, Plugin
from toolrooms.world.rooms.board.plugin import BoardPlugin
from toolrooms.world.rooms.kits import KitPlugin
from toolrooms.world.rooms.search.corpus_updates import CorpusUpdatePlugin
from toolrooms.world.rooms.watch.plugin import WatchPlugin
from toolrooms.world.runs.runs import Runs
from toolrooms.world.scheduler import SchedulerPlugin
from toolrooms.world.scripts.plugin import ScriptPlugin
from toolrooms.world.scripts.timed import TimedScriptPlugin
from toolrooms.world.spec import WorldSpec
from toolrooms.world.world import World


def plugins(*, keeping: bool = True) -> list[Plugin]:
    """Every source of verbs."""
    connectors = ConnectorPlugin()
    return [
        Everywhere((*BUILT_IN, *BUILD)),
        KitPlugin(keeping=keeping),
        ScriptPlugin(connectors),
        MacroPlugin(connectors.listed),
        connectors,
        BoardPlugin(keeping=keeping),
        SchedulerPlugin(),  # After all that its jobs use, so that it stops before they do.
        ApprovalPlugin(connector_verb, keeping=keeping),
        ResidentPlugin(),
        WatchPlugin(),
        TimedScriptPlugin(),
        LeftBehindPlugin(),
        CorpusUpdatePlugin(),
    ]


class Server:
    """`async with` opens the world; `listen` then opens its doors. Both raise SetupError."""

    def __init__(
        self,
        settings: Settings,
        world: WorldSpec | None = None,
        *,
        clock: Clock | None = None,
        workers: Workers | None = None,
        recorder: Recorder | None = None,
        runs_only: bool = False,
        keeping: bool = True,
    ) -> None:
        """With `runs_only`, it starts nothing that a run does not use, and answers only runs.

        Without `keeping`, for a store that will be thrown away, it has no verbs to keep things.
        """
        self._runs_only, self._keeping = runs_only, keeping
        self.settings, self._spec, self._clock, self._workers = settings, world, clock, workers
        self._recorder, self._parts = recorder, AsyncExitStack()

    async def __aenter__(self) -> Self:
        try:
            await self._open()
        except StoreError as error:
            raise SetupError(f"Cannot open the world in {self.settings.data}. {error}") from None
        return self

    async def _open(self) -> None:
        added = plugins(keeping=self._keeping)
        layout = Layout(self._spec, added) if self._spec else load_world(self.settings.world, added)
        origin = origin_of(layout.spec, layout.file)
        if (folder := folder_to_start(self.settings, origin)) != self.settings.data:
            self.settings = self.settings.model_copy(update={"data": folder})
        async with AsyncExitStack() as parts:
            telemetry = Telemetry()
            parts.callback(telemetry.close)
            store = Store(self.settings.data)
            parts.callback(store.close)
            await bind(store, origin)
            self.tools = Tools(
                self.settings,
                store=store,
                clock=self._clock,
                telemetry=telemetry,
                workers=self._workers,
                recorder=self._recorder,
            )
            parts.push_async_callback(self.tools.close)
            check_setting(self.settings.research_retriever, self.tools.providers)
            self.tools.checkers.append(store.checks)
            edits = LiveEdits(store, layout)
            self.world = World(edits.first_layout, store, self.tools)
            self.world.withheld = edits.history.withheld
            parts.callback(self.world.journal.flush)
            parts.enter_context(measured(self.world))
            self.dispatcher = Dispatcher(self.world)
            self.dispatcher.provide(edits)
            started = [plugin for plugin in added if plugin.serves_runs or not self._runs_only]
            for plugin in started:
                running = plugin.running(self.world, self.dispatcher)
                self.dispatcher.provide(*await parts.enter_async_context(running))
            self.runs = Runs(self.dispatcher, edits)
            parts.callback(self.runs.close)
            if not self._runs_only:  # It needs every plugin running.
                await self.world.clear_removed()
            edits.log_misfits(self.world.layout)
            self._parts = parts.pop_all()

    async def __aexit__(self, *error: object) -> None:
        await self._parts.aclose()

    async def listen(self) -> None:
        await (self._listen_for_runs() if self._runs_only else self._listen_for_all())

    async def _listen_for_runs(self) -> None:
        from toolrooms.gateways.http.door import HttpDoor

        http = self._parts.enter_context(listen("127.0.0.1", 0, "a port for runs"))
        self.http_port: int = http.getsockname()[1]
        await self._open_doors([HttpDoor(self.dispatcher, self.runs, http, None, runs_only=True)])
        self.tools.in_background(asyncio.to_thread(self.tools.load_sources))

    async def _open_doors(self, doors: list[Door]) -> None:
        for door in doors:
            await door.open()
            self._parts.push_async_callback(door.close)
        self._parts.push_async_callback(self.dispatcher.close)
        self._parts.callback(self.runs.close)  # Before the doors, which wait for their requests.

    async def _listen_for_all(self) -> None:
        # Their libraries are slow to import, and an embedded world opens no door.
        from toolrooms.gateways.http.door import HttpDoor
        from toolrooms.gateways.telnet.door import TelnetDoor

        settings, tls = self.settings, tls_context(self.settings)
        telnet = self._parts.enter_context(
            listen(settings.host, settings.telnet_port, "--telnet-port")
        )
        http = self._parts.enter_context(listen(settings.host, settings.http_port, "--http-port"))
        self.telnet_port: int = telnet.getsockname()[1]
        self.http_port = http.getsockname()[1]
        self.telnet = TelnetDoor(self.dispatcher, telnet, tls)
        doors: list[Door] = [self.telnet, HttpDoor(self.dispatcher, self.runs, http, tls)]
        if settings.mqtt:
            from toolrooms.gateways.mqtt.door import MqttDoor

            doors.append(MqttDoor(self.dispatcher, settings.mqtt.get_secret_value()))
        await self._open_doors([*doors, OperatorDoor(self.world)])
        host = http.getsockname()[0]
        host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
            host, f"[{host}]" if ":" in host else host
        )
        for plugin in self.world.layout.plugins:
            plugin.listening(f"{'https' if tls else 'http'}://{host}:{self.http_port}")
        if self.world.accounts.signup != "open" and not self.world.accounts.has_admin:
            log.warning(f"This world has no admin, and sign-up is not open. {FIRST_ADMIN}")
        if not settings.contact:
            log.warning(
                "TOOLROOMS_CONTACT is unset: Wikipedia allows 10 requests a minute, or none"
            )
        if settings.search_probe:
            self.tools.in_background(self.tools.prober.run())
        self.tools.in_background(self._report())

    async def _report(self) -> None:
        await asyncio.to_thread(self.tools.load_sources)
        log.info("started", **summary(run_checks(self.tools.checkers)))


if __name__ == "__main__":
    import runpy

    del sys.path[0]  # This folder, whose names would hide those of a user's own kits.
    sys.argv.insert(1, "serve")
    runpy.run_module("toolrooms.cli.main", run_name="__main__")
