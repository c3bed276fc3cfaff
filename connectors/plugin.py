"""Connectors as a source of verbs. It comes last, since a server's tools give way to any name."""

import os
from collections.abc import AsyncIterator, Collection, Iterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

from toolrooms.connectors.apis import client
from toolrooms.connectors.apis.request_verbs import request_verbs
from toolrooms.connectors.apis.specifications import from_file, is_address
from toolrooms.connectors.connectors import Connectors
from toolrooms.connectors.discovery import Discovery
from toolrooms.connectors.mcp.calls import call_tool
from toolrooms.connectors.mcp.login_verbs import LoginAttempts
from toolrooms.connectors.mounting import ApiOptions, Mounting, MountOptions, options
from toolrooms.connectors.results import Tool
from toolrooms.connectors.saving import with_added
from toolrooms.connectors.target import OWN_ADDRESS, spec_problems
from toolrooms.connectors.unused_caches import unused_caches
from toolrooms.connectors.uses import KITS, OPENAPI, mounts, users
from toolrooms.connectors.verbs import VERBS
from toolrooms.engine.failures import TooLarge, adjusted
from toolrooms.engine.observability.logs import log
from toolrooms.engine.scope import current
from toolrooms.engine.text import shorten, suggestion
from toolrooms.world.call import Call, CommandPath
from toolrooms.world.layout import Layout
from toolrooms.world.plugin import Additions, Found, Plugin, Table, unmountable
from toolrooms.world.reply import Event
from toolrooms.world.rooms.search.sources import sources, vouched_sources
from toolrooms.world.spec import WorldSpec
from toolrooms.world.spec.commands import RequestSpec
from toolrooms.world.spec.kits import Mount
from toolrooms.world.world import World

_REMOVED_OWNER = "(removed)"
"""Owns a mounted connector after its owner's account is gone. No account can have this name."""


class ConnectorPlugin(Plugin):
    kits = KITS
    serves_runs = True
    _connectors: Connectors
    _discovery: Discovery

    def __init__(self) -> None:
        self._running = False

    def verbs(self, table: Table) -> Iterator[Found]:
        if table.room is None:
            yield from ((table.place, verb) for verb in VERBS)
            for name, spec in table.world.connectors.items():
                yield from spec_problems(name, spec)
            if vouched_sources(table.world.connectors):
                yield table.place, sources
        yield from request_verbs(table)
        entries = [(place, entry) for place, entry in table.mounts() if entry.use in KITS]
        if not entries:
            return
        taken = {*table.reserved, *table.taken, *(verb.word for verb in VERBS)}
        taken.update(table.room.exits if table.room else ())
        taken.update(word for _, word, _ in table.commands())
        taken.update(name for _, entry in entries for name in entry.verbs.values())
        for place, entry in entries:  # Of two servers' tools, the first keeps its name.
            try:
                mounting = self._mounting(entry, table)
                verbs = list(mounting.verbs(taken))
            except ValueError as error:
                yield unmountable(place, entry, error)
            else:
                taken.update(verb.name for verb in verbs)
                yield from ((place, verb) for verb in verbs)

    @asynccontextmanager
    async def running(self, world: World, dispatcher: CommandPath) -> AsyncIterator[list[object]]:
        connectors = self._connectors = Connectors(world)
        discovery = self._discovery = Discovery(connectors)
        attempts = LoginAttempts(connectors, discovery.after_login)
        world.tools.checkers.append(connectors.checks)
        self._running = True
        try:
            if rooms := set().union(*users(world.layout).values()):
                await world.relayout(*rooms)
            await discovery.wait(discovery.unknown())
            for warning in self._cache_warnings(world.layout):
                log.warning(warning)
            yield [connectors, discovery, attempts]
        finally:
            self._running = False
            attempts.close()
            await discovery.close()
            await connectors.pool.close()

    def listening(self, http_address: str) -> None:
        self._connectors.variables[OWN_ADDRESS] = http_address

    def changed(self, old: Layout, new: Layout) -> None:
        if self._running:
            self._connectors.refresh()
            self._discovery.follow()

    async def reloaded(self, call: Call, old: Layout) -> list[str]:
        discovery, lines, late = self._discovery, dict[str, str](), False

        def tried(name: str) -> None:
            lines[name] = self._readiness(name)
            if late:
                call.world.notify(call.entity, Event("connector", lines[name], {"connector": name}))

        for name, spec in call.world.layout.spec.connectors.items():
            is_new = spec != old.spec.connectors.get(name) or name in discovery.unknown()
            if discovery.addresses(name) if spec.http else is_new:
                lines[name] = f"{name} is still starting. You will be told when it is ready."
                discovery.begin(name, partial(tried, name))
        await discovery.wait(list(lines))
        late = True
        return [*lines.values(), *self._cache_warnings(call.world.layout)]

    async def account_removed(self, entity_id: str) -> None:
        connectors = self._connectors
        async with connectors.editing:
            mounted = {name for name, _, _ in mounts(connectors.world.layout)}
            for name in connectors.added_by(entity_id):
                if name in mounted:  # Were the name free, anyone could take over those verbs.
                    await connectors.disown(name, _REMOVED_OWNER)
                else:
                    await connectors.remove(name)

    def exported(self, world: WorldSpec) -> WorldSpec:
        connectors = {name: target.spec for name, target in self._connectors.targets.items()}
        return world.model_copy(update={"connectors": connectors})

    def to_save(self, world: WorldSpec) -> Additions:
        return with_added(self._connectors, world)

    def options_of(self, kit: str) -> Collection[str]:
        return (ApiOptions if kit == OPENAPI else MountOptions).model_fields

    def listed(self, name: str) -> dict[str, Tool] | None:
        return self._connectors.last_listed(name) if self._running else None

    async def call_for_script(self, connector: str, tool: str, arguments: dict[str, Any]) -> Any:
        """Text or JSON data for `ctx.call`."""
        answer = await call_tool(self._connectors, connector, tool, arguments)
        data = answer.structured
        # The SDK wraps a tool's plain value as {"result": value}.
        if isinstance(data, dict) and data.keys() == {"result"}:
            return data["result"]
        return answer.text if data is None else data

    async def request_for_script(self, request: RequestSpec, cache_seconds: float | None) -> Any:
        """The parsed body, for `ctx.request`."""
        name = request.connector
        asked = client.ApiRequest(
            request.method, request.path, request.query, request.body, request.form
        )
        asked = client.with_bound(self._connectors, name, asked)
        answer = await client.ask(self._connectors, name, asked, cache_seconds)
        if answer.warnings:
            raise TooLarge(f"The answer of {name} is too large for a script.")
        # The script gets the body alone, so its reply says if it stopped short of the last page.
        path, scope = shorten(request.path.partition("?")[0], 100), current()
        unread = adjusted(name, f"{name} has further pages of {path}, which were not read.")
        scope.trouble[:] = [one for one in scope.trouble if one != unread]
        if answer.has_more:
            scope.note(unread)
        return answer.result

    def _mounting(self, entry: Mount, table: Table) -> Mounting:
        chosen, known = options(entry), table.world.connectors
        name = chosen.connector
        added = self._connectors.targets.get(name) if self._running else None
        spec = known.get(name) or (added.spec if added and added.owner else None)
        if spec is None:
            near = suggestion(name, known).lower().rstrip("?")
            raise ValueError(f"there is no connector {name}{near and ';' + near}")
        if not isinstance(chosen, ApiOptions):
            if spec.http:
                raise ValueError(f"{name} is an API, so mount it with `use: openapi`")
            return Mounting(entry, spec, self.listed(name))
        if not spec.http:
            raise ValueError(f"{name} is an MCP server, so mount it with `use: mcp`")
        if is_address(chosen.spec):
            fetched = self._running and self._discovery.specifications.known(name, chosen.spec)
            return Mounting(entry, spec, fetched or None)
        folder = table.file.absolute().parent if table.file else Path.cwd()
        mounting = Mounting(entry, spec, from_file(folder / os.path.expanduser(chosen.spec), spec))
        if faults := mounting.faults():
            raise ValueError(faults[0].rstrip(".?"))
        return mounting

    def _cache_warnings(self, layout: Layout) -> list[str]:
        found = unused_caches(layout, self._connectors)
        return list(dict.fromkeys(f"{one.cause} {one.fix}" for one in found))

    def _readiness(self, name: str) -> str:
        if failure := self._connectors.failures.get(name):
            return f"{name} is not ready: {failure.message}."
        known = self._discovery.specifications.known
        lists = [self.listed(name), *(known(name, at) for at in self._discovery.addresses(name))]
        return f"{name} is ready. Tools: {sum(len(tools or ()) for tools in lists)}."
