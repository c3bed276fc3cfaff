"""Builds the parts from settings, runs them and stops them. `python server.py` serves."""

import asyncio
import sys
from contextlib import AsyncExitStack
from typing import Self

from engine.clock import Clock
from engine.failures import SetupError
from engine.observability.logs import log
from engine.observability.readiness import run_checks, summary
from engine.observability.tracing import Telemetry
from engine.research.specs import check_setting
from engine.settings import Settings
from engine.storage.store import Store, StoreError
from engine.tools import Tools
from engine.upstream.recording import Recorder
from engine.workers import Workers
from macros.connectors.plugin import ConnectorPlugin
from macros.plugin import MacroPlugin
from toolrooms_agents.residents.plugin import ResidentPlugin
from world.building.live_edits import LiveEdits
from world.building.verbs import BUILD
from world.commands import BUILT_IN
from world.dispatch.dispatcher import Dispatcher
from world.layout import Layout
from world.loading.worldfile import load_world
from world.monitoring import measured
from world.plugin import Everywhere, Plugin
from world.rooms.kits import KitPlugin
from world.runs.runs import Runs
from world.scripts.plugin import ScriptPlugin
from world.sharing.plugin import SharingPlugin
from world.spec import WorldSpec
from world.world import World


def plugins() -> list[Plugin]:
    """Every source of verbs."""
    connectors = ConnectorPlugin()
    return [
        Everywhere((*BUILT_IN, *BUILD)),
        KitPlugin(),
        ScriptPlugin(connectors),
        MacroPlugin(connectors.listed),
        ResidentPlugin(),
        connectors,
        SharingPlugin(),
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
    ) -> None:
        self.settings, self._spec, self._clock, self._workers = settings, world, clock, workers
        self._recorder, self._parts = recorder, AsyncExitStack()

    async def __aenter__(self) -> Self:
        added = plugins()
        layout = Layout(self._spec, added) if self._spec else load_world(self.settings.world, added)
        async with AsyncExitStack() as parts:
            telemetry = Telemetry()
            parts.callback(telemetry.close)
            store = Store(self.settings.data)
            parts.callback(store.close)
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
            try:
                edits = LiveEdits(store, layout)
                self.world = World(edits.first_layout, store, self.tools)
            except StoreError as error:
                raise SetupError(f"Cannot open the world in {store.folder}. {error}") from None
            parts.callback(self.world.journal.flush)
            parts.enter_context(measured(self.world))
            self.dispatcher = Dispatcher(self.world)
            self.dispatcher.provide(edits)
            for plugin in added:
                running = plugin.running(self.world, self.dispatcher)
                self.dispatcher.provide(*await parts.enter_async_context(running))
            self.runs = Runs(self.dispatcher, edits)
            parts.callback(self.runs.close)
            await self.world.clear_removed()
            edits.log_misfits(self.world.layout)
            self._parts = parts.pop_all()
        return self

    async def __aexit__(self, *error: object) -> None:
        await self._parts.aclose()

    async def listen(self) -> None:
        from gateways.door import Door, OnFirstCall
        from gateways.listeners import listen, tls_context
        from gateways.operator.door import OperatorDoor

        def telnet_door() -> Door:
            from gateways.telnet.door import TelnetDoor

            return TelnetDoor(self.dispatcher, telnet, tls)

        def http_door() -> Door:
            from gateways.http.door import HttpDoor

            return HttpDoor(self.dispatcher, self.runs, http, tls)

        settings, tls = self.settings, tls_context(self.settings)
        telnet = self._parts.enter_context(
            listen(settings.host, settings.telnet_port, "--telnet-port")
        )
        http = self._parts.enter_context(listen(settings.host, settings.http_port, "--http-port"))
        self.telnet_port: int = telnet.getsockname()[1]
        self.http_port: int = http.getsockname()[1]
        self.telnet = OnFirstCall(telnet, telnet_door)
        doors: list[Door] = [self.telnet, OnFirstCall(http, http_door)]
        if settings.mqtt:
            from gateways.mqtt.door import MqttDoor

            doors.append(MqttDoor(self.dispatcher, settings.mqtt.get_secret_value()))
        for door in (*doors, OperatorDoor(self.world)):
            await door.open()
            self._parts.push_async_callback(door.close)
        self._parts.push_async_callback(self.dispatcher.close)
        self._parts.callback(self.runs.close)  # Before the doors, which wait for their requests.
        host = http.getsockname()[0]
        host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(
            host, f"[{host}]" if ":" in host else host
        )
        for plugin in self.world.layout.plugins:
            plugin.listening(f"{'https' if tls else 'http'}://{host}:{self.http_port}")
        if not settings.contact:
            log.warning(
                "TOOLROOMS_CONTACT is unset: Wikipedia allows 10 requests a minute, or none"
            )
        if settings.search_probe:
            self.tools.in_background(self.tools.prober.run())
        self.tools.in_background(self._report())

    async def _report(self) -> None:
        """The checks need every provider's module. The first callers' doors load before those."""
        await asyncio.sleep(0.3)
        await asyncio.to_thread(self.tools.load_sources)
        log.info("started", **summary(run_checks(self.tools.checkers)))


if __name__ == "__main__":
    import runpy

    sys.argv.insert(1, "serve")
    runpy.run_module("toolrooms.cli.main", run_name="__main__")
