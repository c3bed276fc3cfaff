"""The world's connectors by name: where each leads, what it offers, and how it last fared."""

import asyncio
import json
import operator
import os
from collections import ChainMap
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from opentelemetry.trace import SpanKind

from toolrooms.connectors.cache_versions import CacheVersions
from toolrooms.connectors.mcp.answers import SessionLost, ToolFailed
from toolrooms.connectors.mcp.pending import Pending
from toolrooms.connectors.mcp.pool import McpPool
from toolrooms.connectors.results import Tool, as_records
from toolrooms.connectors.secrets import Secrets, secret_values
from toolrooms.connectors.target import Target
from toolrooms.connectors.uses import users
from toolrooms.engine.access import Mountable, is_allowed, require
from toolrooms.engine.bounds import show
from toolrooms.engine.failures import (
    Denied,
    Failure,
    NotFound,
    Rejected,
    TimeLocked,
    Unconfigured,
    Usage,
)
from toolrooms.engine.observability.logs import log
from toolrooms.engine.observability.readiness import Check
from toolrooms.engine.scope import current, within
from toolrooms.engine.storage.store import StoreError, Transaction
from toolrooms.engine.tasks import shielded
from toolrooms.engine.text import shorten, suggestion
from toolrooms.engine.upstream.recording import Unrecorded
from toolrooms.world.spec.connectors import ConnectorSpec, Dating
from toolrooms.world.world import World

if TYPE_CHECKING:
    from toolrooms.connectors.mcp.connection import McpConnection

ADDED, LISTED = "connector", "connector-tools"
SAVED_SECRETS = "connector-secrets"

T = TypeVar("T")


class _SavedSecrets(NamedTuple):
    """What stays in the store of a connector that `build save` has moved to the world file."""

    destination: str
    variables: dict[str, str]
    hidden: list[str]
    """What must not be shown if the server echoes it."""


class Connectors:
    def __init__(self, world: World) -> None:
        self.world = world
        self._added = {
            key[1]: Target(ConnectorSpec(**record["spec"]), record["owner"], Path.cwd())
            for key, record in world.store.items((ADDED,))
        }
        self._listed: dict[str, tuple[str, dict[str, Tool]]] = {
            key[1]: (mark, {tool.name: tool for tool in map(Tool.model_validate_json, tools)})
            for key, (mark, tools) in world.store.items((LISTED,))
        }
        self._saved_secrets = {
            key[1]: _SavedSecrets(**record) for key, record in world.store.items((SAVED_SECRETS,))
        }
        self.variables: dict[str, str] = {}
        self.pool = McpPool(world)
        self.cache_versions = CacheVersions(world.store)
        self.targets: dict[str, Target] = {}
        self.failures: dict[str, Failure] = {}
        """Why each one's last request got no answer."""
        self.editing = asyncio.Lock()
        self.refresh()

    def refresh(self) -> None:
        """Follow the world file, whose names win. A connector that changed is closed."""
        layout, old = self.world.layout, self.targets
        filed = {
            name: Target(spec, None, layout.folder, self._variables_for(name, spec))
            for name, spec in layout.spec.connectors.items()
        }
        self.targets = self._added | filed
        for name in old:
            if old[name] != self.targets.get(name):
                self.reset(name)

    def _variables_for(self, name: str, spec: ConnectorSpec) -> Mapping[str, str]:
        """A saved secret stands in for a variable that is unset, while it leads where it did."""
        saved = self._saved_secrets.get(name)
        if saved is None or saved.destination != _destination(spec):
            return self.variables
        unset = {n: value for n, value in saved.variables.items() if not os.environ.get(n)}
        return ChainMap(self.variables, unset)

    async def hand_to_file(self, name: str, spec: ConnectorSpec, values: dict[str, str]) -> None:
        """The file now has one that was added, with variables in place of these `values`."""
        added = self._added.get(name)
        hidden = sorted(secret_values(added.spec, True, {})) if added else []
        saved = _SavedSecrets(_destination(spec), values, hidden)

        def keep(txn: Transaction) -> None:
            txn.delete((ADDED, name))
            if values:
                txn.put((SAVED_SECRETS, name), saved._asdict())

        await self.world.store.write(keep)
        self._added.pop(name, None)
        self._saved_secrets[name] = saved

    def reset(self, name: str) -> None:
        self.failures.pop(name, None)
        self.pool.drop(name)

    def usable(self) -> dict[str, Target]:
        """Those that are not closed to the caller."""
        return {n: one for n, one in self.targets.items() if is_allowed(Mountable.connector(n))}

    def target(self, name: str) -> Target:
        """Every use of a connector begins here. Raises Denied if it is closed to the caller."""
        require(Mountable.connector(name))
        if found := self.targets.get(name):
            return found
        advice = suggestion(name, self.usable()) or " Type connect list."
        raise NotFound(f"There is no connector {shorten(name, 40)}.{advice}")

    def server(self, name: str) -> Target:
        """The same, for what only an MCP server can do."""
        if (target := self.target(name)).spec.http:
            raise Usage(f"{name} is an API and no MCP server. Use `request:` or `use: openapi`.")
        return target

    def secrets(self, name: str) -> Secrets:
        values = self.pool.login(name).tokens()
        if target := self.targets.get(name):
            filed = dict[str, str]()
            # A missing env file or variable is reported when the connector starts.
            with suppress(Unconfigured):
                filed = target.filed_env
            values += secret_values(target.spec, bool(target.owner), filed)
        if saved := self._saved_secrets.get(name):
            values += saved.hidden
        return Secrets(values)

    def added_by(self, owner: str) -> list[str]:
        return [name for name, target in self._added.items() if target.owner == owner]

    async def save(self, name: str, spec: ConnectorSpec, owner: str) -> None:
        record = {"spec": spec.model_dump(exclude_defaults=True), "owner": owner}

        def keep(txn: Transaction) -> None:
            if name not in self._added:  # A login may be left from the world file's of this name.
                self.pool.login(name).forget(txn)
            txn.put((ADDED, name), record)

        await self.world.store.write(keep)
        self._added[name] = Target(spec, owner, Path.cwd())
        self.refresh()

    async def disown(self, name: str, owner: str) -> None:
        """Hand it over, without the secrets that it was given."""
        await self.world.store.write(self.pool.login(name).forget)
        spec = self._added[name].spec.model_copy(update={"headers": {}, "env": {}})
        await self.save(name, spec, owner)

    async def remove(self, name: str) -> None:
        def forget(txn: Transaction) -> None:
            txn.delete((ADDED, name))
            txn.delete((LISTED, name))
            self.pool.login(name).forget(txn)

        await self.world.store.write(forget)
        del self._added[name]
        self._listed.pop(name, None)
        self.refresh()

    def last_listed(self, name: str) -> dict[str, Tool] | None:
        """Its tools when it was last asked, in this run or an earlier one."""
        return self._listed[name][1] if name in self._listed else None

    def unlisted(self, name: str) -> bool:
        """Whether it is a server that has not listed its tools since it was added or changed."""
        mark, _ = self._listed.get(name, ("", None))
        target = self.targets.get(name)
        return target is not None and not target.spec.http and _list_mark(target) != mark

    async def tools(self, name: str) -> dict[str, Tool]:
        """Ask the server for its tools."""
        spec = self.server(name).spec
        admit(name, spec, *spec.tools.values())

        async def ask() -> dict[str, Tool]:
            return (await self.connect(name, afresh=True)).tools

        with self.asking(name, "tools/list"):
            tools = await self.recorded(name, "tools/list", dict[str, Tool], ask)
        if self.unlisted(name) and not self.pool.get(name):  # The list came from a recording.
            self._listed[name] = (_list_mark(self.server(name)), tools)
            await self.remount(name)
        return tools

    async def recorded(
        self, name: str, request: object, shape: type[T], ask: Callable[[], Awaitable[T]]
    ) -> T:
        """Ask by way of the recorder. `request` is JSON data with no variable filled in."""
        recorder = self.world.tools.recorder
        if not recorder.active:
            return await ask()

        async def without_secrets() -> T:
            try:
                return await ask()
            except Failure as failure:
                failure.message = self.secrets(name).redact(failure.message)
                raise

        question = json.dumps(request, sort_keys=True, default=str)
        return await recorder.answer(f"connector {name}", question, shape, without_secrets)

    async def connect(
        self, name: str, *, afresh: bool = False, needing: str = ""
    ) -> "McpConnection":
        """One that is ready. An old one lists its tools again if they may be out of date."""
        if self.world.tools.recorder.offline:
            raise Unrecorded()
        await self.pool.settled(name)
        connection = self.pool.get(name)
        if connection and (afresh or (needing and needing not in connection.tools)):
            with suppress(SessionLost):
                await connection.list_again(Pending(name, self.pool.seconds(connection.target)))
        connection = await self.pool.connect(name, self.server(name), lambda: self.secrets(name))
        if self.pool.get(name) is connection and self.last_listed(name) is not connection.tools:
            await self._keep_list(name, _list_mark(connection.target), connection.tools)
        return connection

    @shielded  # No later call would finish it.
    async def _keep_list(self, name: str, mark: str, tools: dict[str, Tool]) -> None:
        old, new = self._listed.get(name), (mark, tools)
        self._listed[name] = new
        if await asyncio.to_thread(operator.eq, old, new):
            return
        await self.remount(name)
        records = await asyncio.to_thread(as_records, tools.values())
        with suppress(StoreError):  # It only saves starting the server at the next start-up.
            await self.world.store.put((LISTED, name), (mark, records))

    async def remount(self, name: str) -> None:
        """Work out again the verbs that depend on what a connector offers."""
        if rooms := users(self.world.layout).get(name):
            await asyncio.shield(self.world.relayout(*rooms))

    def checks(self) -> Iterator[Check]:
        for name in self.usable():
            if failure := self.failures.get(name):
                off = isinstance(failure, Unconfigured)
                yield Check(
                    name=f"connector {name}",
                    state="off" if off else "degraded",
                    detail=failure.message,
                    fix=f"Mend that, then try: connect tools {name}",
                )
            else:
                detail = "connected" if self.pool.get(name) else "starts when first used"
                yield Check(name=f"connector {name}", state="ok", detail=detail)

    def rate_limit(self, name: str) -> AbstractContextManager[object]:
        """Inside, a call of a local connector is free, unless the room sets a `rate_limit`."""
        spared = current().default_rate and self.target(name).is_local
        return within(admit=None) if spared else nullcontext()

    @contextmanager
    def asking(self, name: str, what: str) -> Iterator[None]:
        """A span, and a failure that names the connector."""
        telemetry, is_api = self.world.tools.telemetry, self.target(name).spec.http
        try:
            with (
                telemetry.span(f"{name} {what}", {"toolrooms.source": name}, SpanKind.CLIENT),
                self.rate_limit(name),
            ):
                yield
        except Failure as failure:
            if failure.code in ("usage", "not_found", "rate_limited", "time_locked", "held"):
                raise
            if type(failure) is Denied:  # The caller's rights, and not the guard's refusal.
                raise
            message = self.secrets(name).redact(failure.message)
            named = type(failure)(message, retry_after=failure.retry_after, data=failure.data)
            current().note(named.trouble(name))
            if not (named.kind == ToolFailed.kind or (is_api and named.kind == Rejected.kind)):
                self.failures[name] = type(failure)(message)
                log.warning("connector failed", connector=name, kind=failure.kind)
            named.message = f"{name}: {message}"
            raise named from None
        self.failures.pop(name, None)


def _destination(spec: ConnectorSpec) -> str:
    return json.dumps(spec.command or spec.url or spec.http)


def _list_mark(target: Target) -> str:
    """Stored with its tools. Lists of format 1 do not say which write, so are asked for again."""
    return f"2 {target.fingerprint}"


def admit(name: str, *promises: Dating) -> None:
    """Under a time bound, refuse unless the operator vouches with one of these."""
    if (bound := current().bound) and not any(one.vouched for one in promises):
        raise TimeLocked(f"{name} answers as of today, so it is closed as of {show(bound)}.")
