"""The `/v1` routes: a command in, its reply out, and a stream of events."""

from contextlib import ExitStack
from typing import Any

from pydantic import BaseModel, ConfigDict, Field
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from toolrooms.engine.failures import RateLimited
from toolrooms.gateways.http.bearer import Bearers
from toolrooms.gateways.http.openapi import describe
from toolrooms.gateways.http.responses import Raw, read_body, respond
from toolrooms.gateways.http.stream import Stream
from toolrooms.gateways.presence import Listener, Presence
from toolrooms.world.dispatch.dispatcher import Dispatcher

MAX_STREAMS = 8
_STREAM_HEADERS = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}


class CommandRequest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    line: str = Field(description="A command as it is typed; with `arguments`, just the verb.")
    arguments: dict[str, Any] | None = Field(
        None, description="The verb's arguments by name. Their text is never read as options."
    )


class CommandRoutes:
    def __init__(self, dispatcher: Dispatcher, bearers: Bearers) -> None:
        self._world, self._bearers = dispatcher.world, bearers
        self.presence = Presence(self._world, "http")
        self._streams: set[Stream] = set()
        events = Route("/v1/events", Raw(self._events))
        events.methods = {"GET"}  # Starlette would add HEAD, which would use up unread events.
        self.command_routes = [Route("/v1/command", self._command, methods=["POST"]), events]
        self.routes = [
            *self.command_routes,
            Route("/healthz", self._health),
            Route("/openapi.json", self._openapi),
        ]

    def end_streams(self) -> None:
        for stream in self._streams:
            stream.end()

    async def _health(self, request: Request) -> Response:
        store, about = self._world.store, {"ok": True, "world": self._world.layout.spec.name}
        if store.fault:
            await store.try_again()  # An idle server would otherwise never learn of a mend.
        if store.fault:
            return JSONResponse(about | {"ok": False, "cause": store.fault}, 503)
        return JSONResponse(about)

    async def _openapi(self, request: Request) -> Response:
        return JSONResponse(describe(CommandRequest.model_json_schema()))

    async def _command(self, request: Request) -> Response:
        credential, dispatcher, _ = self._bearers.identify(request)
        entity, room = credential.entity, credential.limits.room
        command = await read_body(request, CommandRequest, '{"line": "look"}')
        traceparent = request.headers.get("traceparent")
        with self.presence.visit(entity, dispatcher.world, room) as visit:
            async with visit.exclusively(credential):
                reply = await dispatcher.run(
                    visit, command.line, command.arguments, traceparent=traceparent
                )
        return await reply.laid_out(respond, reply)

    async def _events(self, scope: Scope, receive: Receive, send: Send) -> None:
        credential, dispatcher, _ = self._bearers.identify(Request(scope))
        entity, room = credential.entity, credential.limits.room
        with self.presence.visit(entity, dispatcher.world, room) as visit, ExitStack() as undo:
            if len(visit.listeners) >= MAX_STREAMS:
                raise RateLimited(f"{entity.name} already has {MAX_STREAMS} open streams.")
            stream = Stream(entity.name, self._world.settings.unread_bytes)
            visit.collect_mail()
            for event in visit.take_unread():
                stream.hear(event)
            if notice := visit.unconfirmed():
                stream.hear_later(notice)
            listener = Listener(stream.hear, stream.end)
            visit.listeners.append(listener)
            undo.callback(visit.listeners.remove, listener)
            self._streams.add(stream)
            undo.callback(self._streams.discard, stream)
            undo.callback(stream.end)
            undo.callback(credential.watch(stream.end))
            response = StreamingResponse(stream.chunks(), 200, _STREAM_HEADERS, "text/event-stream")
            await response(scope, receive, send)
