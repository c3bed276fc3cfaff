"""MCP over streamable HTTP, with the sessions that revisions up to 2025-11-25 need."""

import asyncio
from collections import OrderedDict

from mcp.server.streamable_http import MCP_SESSION_ID_HEADER
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared.inbound import MCP_PROTOCOL_VERSION_HEADER
from mcp_types.version import MODERN_PROTOCOL_VERSIONS
from starlette.datastructures import Headers
from starlette.types import Message, Receive, Scope, Send

from toolrooms.engine.tasks import Tasks
from toolrooms.gateways.http.responses import MAX_BODY_BYTES
from toolrooms.gateways.mcp.plain_answers import PlainAnswer
from toolrooms.gateways.mcp.routes import rpc_refusal
from toolrooms.gateways.mcp.service import GRACE_SECONDS, McpService, Request
from toolrooms.gateways.mcp.tool_request import Caller
from toolrooms.world.dispatch.dispatcher import Dispatcher

MAX_SESSIONS = 2048
MAX_SESSIONS_EACH = 64
KEEP_ALIVE_SECONDS = 15.0


def _caller(request: Request) -> Caller:
    assert request.request is not None
    caller: Caller = request.request.scope["caller"]
    return caller


class Streamable:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self.service = McpService(dispatcher, _caller)
        self._manager = StreamableHTTPSessionManager(
            self.service.server,
            max_request_body_size=MAX_BODY_BYTES,
            # Many clients never end a session, and few survive its expiry: see `_admit`.
            session_idle_timeout=None,
            max_sessions=None,
        )
        self._plain = StreamableHTTPSessionManager(
            self.service.server, json_response=True, max_request_body_size=MAX_BODY_BYTES
        )
        """For stateless calls that ask for no progress, and so need no stream."""
        self._keep_alive = min(KEEP_ALIVE_SECONDS, dispatcher.world.settings.request_seconds)
        self._owners: OrderedDict[str, str] = OrderedDict()
        """The entity of each session, least recently used first."""
        self._ending = Tasks()
        self._running, self._closing = asyncio.Event(), asyncio.Event()

    async def open(self) -> None:
        self._task = asyncio.create_task(self._run())
        await self._running.wait()

    async def close(self) -> None:
        self._ending.cancel()
        self._closing.set()
        await self._task
        await self.service.close()

    async def serve(self, caller: Caller, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        session, owner = headers.get(MCP_SESSION_ID_HEADER), caller.entity.id
        if session is not None:
            if self._owners.get(session) != owner:
                gone = rpc_refusal("That session has ended. Initialize a new one.", 404)
                return await gone(scope, receive, send)
            self._owners.move_to_end(session)
        elif headers.get(MCP_PROTOCOL_VERSION_HEADER) in MODERN_PROTOCOL_VERSIONS:
            return await self._serve_stateless({**scope, "caller": caller}, receive, send)

        async def noting(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] < 400:
                opened = Headers(raw=message.get("headers", [])).get(MCP_SESSION_ID_HEADER)
                if session and scope["method"] == "DELETE":
                    self._owners.pop(session, None)
                elif opened and not session:
                    await self._admit(opened, owner, scope)
                    if caller.run:
                        caller.run.credential.watch(lambda: self._end_soon(opened, scope))
            await send(message)

        return await self._manager.handle_request({**scope, "caller": caller}, receive, noting)

    async def _serve_stateless(self, scope: Scope, receive: Receive, send: Send) -> None:
        unread = [first := await receive()]

        async def from_the_first() -> Message:
            return unread.pop() if unread else await receive()

        is_call = (b"mcp-method", b"tools/call") in scope["headers"]
        if is_call and not (first.get("more_body", True) or b"progressToken" in first["body"]):
            answer = PlainAnswer(receive, send, self._keep_alive)
            await answer.serve(self._plain.handle_request, scope, from_the_first)
        else:
            await self._manager.handle_request(scope, from_the_first, send)

    async def _run(self) -> None:
        async with self._manager.run(), self._plain.run():
            self._running.set()
            await self._closing.wait()

    async def _admit(self, session: str, owner: str, scope: Scope) -> None:
        """At a limit, end the session that was used longest ago, as its client should have."""
        self._owners[session] = owner
        own = [each for each, whose in self._owners.items() if whose == owner]
        if len(own) <= MAX_SESSIONS_EACH and len(self._owners) <= MAX_SESSIONS:
            return
        oldest = own[0] if len(own) > MAX_SESSIONS_EACH else next(iter(self._owners))
        await self._end(oldest, scope)

    def _end_soon(self, session: str, scope: Scope) -> None:
        """A run's sessions would else crowd out others'. A call under way may first say why."""

        async def end() -> None:
            await asyncio.sleep(2 * GRACE_SECONDS)
            await self._end(session, scope)

        if session in self._owners:
            self._ending.start(end())

    async def _end(self, session: str, scope: Scope) -> None:
        if self._owners.pop(session, None) is None:
            return

        async def no_body() -> Message:
            return {"type": "http.request"}

        async def unheard(message: Message) -> None:
            pass

        headers = [(MCP_SESSION_ID_HEADER.encode(), session.encode())]
        ending = {**scope, "method": "DELETE", "headers": headers}
        await self._manager.handle_request(ending, no_body, unheard)
