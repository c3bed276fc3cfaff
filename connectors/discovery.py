"""Learning in the background what each connector in use offers, until it has said."""

import asyncio
import contextvars
import os
from collections.abc import Callable, Iterable
from contextlib import suppress

from toolrooms.connectors.apis.specifications import Specifications, from_file, is_address
from toolrooms.connectors.connectors import Connectors, admit
from toolrooms.connectors.results import Tool
from toolrooms.connectors.uses import OPENAPI, mounts, users
from toolrooms.engine.failures import Failure, NotFound
from toolrooms.engine.tasks import end_all

WAIT_SECONDS = 15.0
"""How long start-up and a reload wait for a connector that is new."""
RETRY_SECONDS = (1, 5, 15, 60, 300)


class Discovery:
    def __init__(self, connectors: Connectors) -> None:
        self._connectors, self._world = connectors, connectors.world
        self.specifications = Specifications(connectors)
        self._tasks: dict[str, tuple[asyncio.Task[None], asyncio.Event]] = {}

    def follow(self) -> None:
        """Begin on each connector in use that has yet to say."""
        due = [n for n in self._connectors.targets if n not in self._tasks and self._is_due(n)]
        for name in users(self._world.layout).keys() & due if due else ():
            self.begin(name)

    def begin(self, name: str, on_tried: Callable[[], None] | None = None) -> None:
        """Ask now, even if it is not in use or its next try is later."""
        if name in self._tasks:
            self._tasks[name][0].cancel()
        tried = asyncio.Event()
        asking = self._discover(name, tried, on_tried)
        self._tasks[name] = (asyncio.create_task(asking, context=contextvars.Context()), tried)

    def after_login(self, name: str) -> None:
        if name in self._tasks:
            self.begin(name)

    async def wait(self, names: Iterable[str]) -> None:
        """Until each has been tried once, or for a while."""
        seconds = min(WAIT_SECONDS, self._world.settings.connector_start_seconds)
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                for name in names:
                    if name in self._tasks:
                        await self._tasks[name][1].wait()

    def unknown(self) -> list[str]:
        """Those being asked that have no stored answer to go on with."""
        known = self.specifications.known
        return [
            name
            for name in self._tasks
            if self._connectors.unlisted(name)
            or any(known(name, source) is None for source in self.addresses(name))
        ]

    def addresses(self, name: str) -> list[str]:
        return [source for source in self._sources(name) if is_address(source)]

    async def operations(self, name: str) -> dict[str, Tool]:
        """Of every specification that is mounted for an API, as it is now."""
        target, found = self._connectors.target(name), dict[str, Tool]()
        if not (sources := self._sources(name)):
            raise NotFound(f"{name} is an API with no mounted specification, so it lists nothing.")
        admit(name)
        for source in sources:
            if is_address(source):
                if await self.specifications.fetch(name, source):
                    await self._connectors.remount(name)
                found |= self.specifications.known(name, source) or {}
            else:
                path = target.folder / os.path.expanduser(source)
                with suppress(ValueError):  # A reload reports it.
                    found |= await asyncio.to_thread(from_file, path, target.spec)
        return found

    async def close(self) -> None:
        await end_all([task for task, _ in self._tasks.values()])

    def _sources(self, name: str) -> list[str]:
        entries = [kit for used, _, kit in mounts(self._world.layout) if used == name]
        return [*dict.fromkeys(str(e.options.get("spec")) for e in entries if e.use == OPENAPI)]

    def _is_due(self, name: str) -> bool:
        target, fresh = self._connectors.targets.get(name), self.specifications.fresh
        if target and target.spec.http:
            return any((name, source) not in fresh for source in self.addresses(name))
        return self._connectors.unlisted(name)

    async def _discover(
        self, name: str, tried: asyncio.Event, on_tried: Callable[[], None] | None
    ) -> None:
        waits = iter(RETRY_SECONDS)
        try:
            while True:
                with suppress(Failure):  # `readiness` and `connect list` report it.
                    is_api = self._connectors.target(name).spec.http
                    await (self.operations(name) if is_api else self._connectors.tools(name))
                if on_tried and not tried.is_set():
                    on_tried()
                tried.set()
                if not (self._is_due(name) and name in users(self._world.layout)):
                    return
                await asyncio.sleep(next(waits, RETRY_SECONDS[-1]))
        finally:
            tried.set()
            if name in self._tasks and self._tasks[name][1] is tried:
                del self._tasks[name]
