"""Replies and refusals as HTTP responses. Every body is the reply object."""

import json
from collections.abc import Mapping
from math import ceil

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from engine.failures import Code, Denied, Failure, NotFound, Usage
from gateways.refusals import refused
from world.reply import Reply

MAX_BODY_BYTES = 256 * 1024
STATUS: dict[Code, int] = {
    "unknown_command": 400,
    "usage": 400,
    "spend_cap": 402,
    "denied": 403,
    "time_locked": 403,
    "not_found": 404,
    "not_here": 409,
    "too_large": 413,
    "script_failed": 422,
    "rate_limited": 429,
    "internal": 500,
    "upstream_failed": 502,
    "unconfigured": 503,
    "interrupted": 503,
}


class NoToken(Denied):
    """The request has no valid token, so its status is 401."""


class Raw:
    """An endpoint that sends for itself. Starlette would expect a method to return a response."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)


def respond(
    reply: Reply, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    failure, headers = reply.failure, {"Cache-Control": "no-store", **(headers or {})}
    if isinstance(failure, NoToken):
        status, headers["WWW-Authenticate"] = 401, 'Bearer realm="toolrooms"'
    if failure and (failure.retry_after or failure.code == "rate_limited"):
        headers["Retry-After"] = str(ceil(failure.retry_after or 1))
    status = status or (STATUS[failure.code] if failure else 200)
    return Response(json.dumps(reply.wire()), status, headers, "application/json")


def refusal(
    failure: Failure, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    return respond(refused(failure), status, headers)


async def on_failure(request: Request, failure: Exception) -> Response:
    assert isinstance(failure, Failure)
    return respond(refused(failure, request.headers.get("traceparent")))


async def on_no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    kind = NotFound if error.status_code == 404 else Usage
    failure = kind(f"{error.detail}. /openapi.json lists the routes.")
    return refusal(failure, error.status_code, error.headers)
