"""Replies and refusals as HTTP responses. Every body is the reply object."""

import json
import secrets
from collections.abc import Mapping
from math import ceil

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from engine.failures import Code, Denied, Failure, NotFound, Usage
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
}


class NoToken(Denied):
    """The request has no valid token, so its status is 401."""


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
    """For a request that never became a command, and so has no trace behind its id."""
    return respond(Reply(secrets.token_hex(16), failure=failure), status, headers)


async def on_failure(request: Request, failure: Exception) -> Response:
    assert isinstance(failure, Failure)
    return refusal(failure)


async def on_no_route(request: Request, error: Exception) -> Response:
    assert isinstance(error, HTTPException)
    kind = NotFound if error.status_code == 404 else Usage
    failure = kind(f"{error.detail}. /openapi.json lists the routes.")
    return refusal(failure, error.status_code, error.headers)
