"""Requests to an MCP server, under the present scope's rate limit and time bound."""

import json
from collections.abc import Mapping
from contextlib import nullcontext
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel

from toolrooms.connectors import dating
from toolrooms.connectors.arguments import read_arguments
from toolrooms.connectors.connectors import Connectors, admit
from toolrooms.connectors.mcp.answers import SessionLost, ToolAnswer, ToolFailed, read_answer
from toolrooms.connectors.mcp.packing import is_packed
from toolrooms.connectors.mcp.pending import Pending
from toolrooms.connectors.results import MAX_TEXT_CHARS, Tool, tool_named
from toolrooms.engine.effects import Action
from toolrooms.engine.failures import SourceFailure, Unreadable
from toolrooms.engine.scope import current, within
from toolrooms.engine.text import shorten
from toolrooms.engine.upstream.jobs import JOB
from toolrooms.world.call import Call
from toolrooms.world.dispatch import schema_errors
from toolrooms.world.dispatch.placeholders import Given
from toolrooms.world.loading.canned import CANNED, Canned
from toolrooms.world.session import Session

if TYPE_CHECKING:
    from toolrooms.connectors.mcp.connection import ClientCall

T = TypeVar("T")


async def call_tool(
    connectors: Connectors,
    name: str,
    tool: str,
    given: Mapping[str, Any] | Given,
    *,
    fixed: Mapping[str, Any] | None = None,
    person: Session | None = None,
) -> ToolAnswer:
    """`person` is whom the server may ask for more."""
    promise = dating.of_tool(connectors.server(name).spec, (tool,))
    admit(name, promise)

    async def checked(tools: Mapping[str, Tool]) -> dict[str, Any]:
        if (listed := tool_named(tool, tools, name)).unusable:
            raise Unreadable(f"{tool} cannot be called: {listed.unusable}")
        current().permit(f"{tool} on {name}", listed.effect)
        values, _ = await read_arguments(connectors.world, listed, promise, given, fixed or {})
        action = Action(f"{tool} on {name}", values, connector=name, tool=tool)
        await current().hold_if_needed(action, listed.effect)
        return values

    async def from_server() -> ToolAnswer:
        if not connectors.pool.get(name):
            current().charge()  # Starting a server is work too.
        tools = (await connectors.connect(name, needing=tool)).tools
        values = await checked(tools)
        may_write = not tools[tool].read_only
        async with connectors.cache_versions.writing(name) if may_write else nullcontext():
            result = await send(
                connectors,
                name,
                lambda client, progress: client.call_tool(tool, values, progress_callback=progress),
                person,
            )
        return await answer_from(connectors, name, tool, result)

    async def from_test(canned: Canned) -> ToolAnswer:
        if tools := connectors.last_listed(name):
            await checked(tools)
        result = canned.tool_result(name, tool)
        return read_answer(name, tool, result, connectors.secrets(name), MAX_TEXT_CHARS)

    async def ask() -> ToolAnswer:
        answer = await (from_test(canned) if (canned := CANNED.get()) else from_server())
        if answer.failed:
            why = shorten(schema_errors.of_server(answer.text[:20_000]), 2000)
            raise ToolFailed(f"{tool} failed: {why or 'no reason given'}")
        return answer

    typed = (
        (given.named or given.placeholders.fill(given.line)) if isinstance(given, Given) else given
    )
    with connectors.asking(name, f"tools/call {shorten(tool, 64)}"):
        return await connectors.recorded(name, [tool, typed, fixed], ToolAnswer, ask)


async def call_as_verb(
    call: Call,
    connectors: Connectors,
    name: str,
    tool: str,
    given: Mapping[str, Any] | Given,
    fixed: Mapping[str, Any],
    ttl: float = 0,
) -> tuple[ToolAnswer, datetime | None]:
    """The answer and its bound, which a typed `asof` may have made earlier.

    `ttl` caches it, if the tool is read-only.
    """
    promise = dating.of_tool(connectors.server(name).spec, (tool,))
    admit(name, promise)
    known, bound = (connectors.last_listed(name) or {}).get(tool), call.bound
    if known is None and promise.dated and not CANNED.get():
        known = (await connectors.tools(name)).get(tool)
    ttl = ttl if known and known.read_only else 0
    if known is None or known.unusable or not (ttl or promise.dated):
        answer = await call_tool(connectors, name, tool, given, fixed=fixed, person=call.session)
        return answer, bound
    values, bound = await read_arguments(connectors.world, known, promise, given, fixed)
    call.answer_as_of(bound)
    with within(bound):
        if ttl:
            return await _cached(connectors, name, tool, values, ttl), bound
        return await call_tool(connectors, name, tool, values, person=call.session), bound


async def _cached(
    connectors: Connectors, name: str, tool: str, values: dict[str, Any], ttl: float
) -> ToolAnswer:
    """Others share the answer, so the server may ask nobody for more."""
    fingerprint, version = (
        connectors.server(name).fingerprint,
        connectors.cache_versions.current(name),
    )
    question = json.dumps([fingerprint, version, ttl, tool, values], sort_keys=True)

    async def fetch() -> ToolAnswer:
        job = JOB.get()  # The call has a deadline of its own, which progress extends.
        with job.paused() if job else nullcontext():
            return await call_tool(connectors, name, tool, values)

    try:
        with connectors.rate_limit(name):
            return await connectors.world.tools.source_calls.ask(
                f"mcp {name}", question, ToolAnswer, fetch, ttl=ttl, watched=False
            )
    except SourceFailure as failure:
        current().note(failure.trouble(name))
        raise


async def send(
    connectors: Connectors, name: str, request: "ClientCall[T]", person: Session | None = None
) -> T:
    """Inside `connectors.asking`. It is sent again only if the server had lost the session."""
    scope = current()
    scope.charge()
    scope.tally.misses += 1

    async def once() -> T:
        connection = await connectors.connect(name)
        seconds = connectors.pool.seconds(connection.target)
        return await connection.ask(request, Pending(name, seconds, person))

    try:
        return await once()
    except SessionLost:
        return await once()


async def answer_from(
    connectors: Connectors, name: str, tool: str, result: BaseModel, max_chars: int = MAX_TEXT_CHARS
) -> ToolAnswer:
    data = result.model_dump(mode="json", by_alias=True, exclude_none=True)
    job = (name, tool, data, connectors.secrets(name), max_chars)
    if is_packed(data):
        return await connectors.world.tools.workers.run(read_answer, *job)
    return read_answer(*job)
