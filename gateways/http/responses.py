"""The bodies of requests, and replies and refusals as HTTP responses."""

from collections.abc import Mapping
from math import ceil
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from toolrooms.engine.failures import Code, Denied, Failure, NotFound, TooLarge, Usage
from toolrooms.engine.validation import explain
from toolrooms.gateways.refusals import refused
from toolrooms.world.reply import Reply

MAX_BODY_BYTES = 256 * 1024
STATUS: dict[Code, int] = {
    "unknown_command": 400,
    "usage": 400,
    "spend_cap": 402,
    "denied": 403,
    "held": 403,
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

Body = TypeVar("Body", bound=BaseModel)


class NoToken(Denied):
    """The request has no valid token, so its status is 401."""

    challenge = 'Bearer realm="toolrooms"'


class Raw:
    """An endpoint that sends for itself. Starlette would expect a method to return a response."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._app(scope, receive, send)


async def whole_body(request: Request, limit: int = MAX_BODY_BYTES) -> bytes:
    body = bytearray()
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > limit:
                raise TooLarge(f"A request's body may have at most {limit:,} bytes.")
    except ClientDisconnect:
        raise Usage("The request was cut short.") from None
    return bytes(body)


async def read_body(request: Request, shape: type[Body], example: str) -> Body:
    body = await whole_body(request)
    try:
        return shape.model_validate_json(body.removeprefix(b"\xef\xbb\xbf"))
    except ValidationError as error:
        raise Usage(f"{explain(error, most=3)}. Send a JSON object such as {example}.") from None


def respond(
    reply: Reply, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    failure, headers = reply.failure, {"Cache-Control": "no-store", **(headers or {})}
    if isinstance(failure, NoToken):
        status, headers["WWW-Authenticate"] = 401, failure.challenge
    if failure and (failure.retry_after or failure.code == "rate_limited"):
        headers["Retry-After"] = str(ceil(failure.retry_after or 1))
    status = status or (STATUS[failure.code] if failure else 200)
    return Response(reply.json(), status, headers, "application/json")


def refusal(
    failure: Failure, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    return respond(refused(failure), status, headers)


class Refusing:
    """Answers a Failure that a route raises, or the lack of a route, with a reply."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        scope["app"] = self  # Without one, Starlette's router refuses in plain text.
        try:
            await self._app(scope, receive, send)
        except Failure as failure:
            reply = refused(failure, Headers(scope=scope).get("traceparent"))
            await respond(reply)(scope, receive, send)
        except HTTPException as error:
            kind = NotFound if error.status_code == 404 else Usage
            unknown = kind(f"{error.detail}. /openapi.json lists the routes.")
            await refusal(unknown, error.status_code, error.headers)(scope, receive, send)
