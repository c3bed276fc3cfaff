"""The SDK's server for either transport: listing, calling, progress and cancellation."""

import asyncio
from collections import deque
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from itertools import count
from typing import Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError
from mcp_types import INVALID_PARAMS, CallToolRequestParams, CallToolResult, ListToolsResult

from toolrooms.engine.failures import Denied, Failure
from toolrooms.engine.tasks import Tasks, end_all
from toolrooms.gateways.mcp.instructions import instructions
from toolrooms.gateways.mcp.results import tool_result
from toolrooms.gateways.mcp.roaming import TOOLS, roam
from toolrooms.gateways.mcp.rooms import call_in_room, room_tools, standing
from toolrooms.gateways.mcp.tool_request import Caller, ToolRequest
from toolrooms.gateways.presence import Presence
from toolrooms.gateways.refusals import refused
from toolrooms.world.dispatch.dispatcher import Dispatcher
from toolrooms.world.dispatch.scopes import Progress

HEARTBEAT_SECONDS = 5
GRACE_SECONDS = 1  # Lets `token revoke` answer when it revokes the token that it came by.

Request = ServerRequestContext[Any, Any]


class McpService:
    def __init__(self, dispatcher: Dispatcher, identify: Callable[[Request], Caller]) -> None:
        self._identify = identify
        self._presence = Presence(dispatcher.world, "mcp")
        self.calls = Tasks()
        self.server: Server[Any] = Server(
            "toolrooms",
            title=dispatcher.world.layout.spec.name,
            version=version("toolrooms"),
            on_list_tools=self._list,
            on_call_tool=self._call,
            # No argument is read from a header, so the SDK need not list the tools on each call.
            get_tool_input_schema=lambda name: None,
        )
        # The SDK's tracing, for a global provider that we never set. The dispatcher has the span.
        self.server.middleware.clear()
        self.server.middleware.append(self._instruct)

    async def serve_stdio(self) -> None:
        """Until the client closes its end."""
        async with stdio_server() as (incoming, outgoing):
            await self.server.run(incoming, outgoing, self.server.create_initialization_options())

    async def close(self) -> None:
        await end_all(self.calls)
        self._presence.close()

    async def _instruct(self, ctx: Request, call_next: CallNext) -> HandlerResult:
        result = await call_next(ctx)
        if ctx.method in ("initialize", "server/discover") and isinstance(result, dict):
            return result | {"instructions": instructions(self._identify(ctx))}
        return result

    async def _list(self, request: Request, params: object) -> ListToolsResult:
        caller = self._identify(request)
        if caller.room is None:
            return ListToolsResult(tools=list(TOOLS))
        try:
            room = standing(caller.dispatcher.world, caller.room, caller.entity)
            return ListToolsResult(tools=room_tools(caller, room))
        except Failure as failure:
            raise MCPError(INVALID_PARAMS, failure.message) from None

    async def _call(self, request: Request, params: CallToolRequestParams) -> CallToolResult:
        caller, traceparent = self._identify(request), _traceparent(request)
        notes: deque[str] = deque(maxlen=16)
        stirred = asyncio.Event()

        def note(message: str) -> None:
            notes.append(message)
            stirred.set()

        # A task of its own is cancelled once. The SDK's scope would cancel its clean-up too.
        call = self.calls.start(self._run(caller, params, traceparent, note))
        call.add_done_callback(lambda _: stirred.set())
        loop, steps = asyncio.get_running_loop(), count(1)
        end_soon = partial(loop.call_later, GRACE_SECONDS, call.cancel)
        unwatch = caller.credential.watch(end_soon) if caller.credential else lambda: None
        try:
            while notes or not call.done():
                if notes:
                    await request.session.report_progress(next(steps), message=notes.popleft())
                    continue
                stirred.clear()
                beat = loop.call_later(HEARTBEAT_SECONDS, note, "Still working...")
                await stirred.wait()
                beat.cancel()
        finally:
            unwatch()
            call.cancel()
        if call.cancelled():
            cause = "The call was ended: its token has ended, or the server is stopping."
            return tool_result(refused(Denied(cause), traceparent), caller.text_only)
        return call.result()

    async def _run(
        self, caller: Caller, params: CallToolRequestParams, traceparent: str | None, note: Progress
    ) -> CallToolResult:
        name, arguments = params.name, params.arguments or {}
        try:
            if caller.credential:
                caller.credential.check()
            world, room = caller.dispatcher.world, caller.limits.room
            with self._presence.visit(caller.entity, world, room) as visit:
                tool_request = ToolRequest(caller, visit, traceparent, note)
                if caller.room is None:
                    return await roam(tool_request, name, arguments)
                return await call_in_room(tool_request, caller.room, name, arguments)
        except Failure as failure:
            reply = refused(failure, traceparent)
            if caller.run:
                caller.run.note(name, arguments, reply)
            return tool_result(reply, caller.text_only)


def _traceparent(request: Request) -> str | None:
    """The call's own, else that of the HTTP request that carried it."""
    sent = dict(request.meta or {}).get("traceparent")
    if not sent and request.request is not None:
        sent = request.request.headers.get("traceparent")
    return sent if isinstance(sent, str) else None
