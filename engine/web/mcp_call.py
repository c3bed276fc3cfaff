"""One call of a hosted MCP tool. The SDK speaks the protocol, and `Http` carries its requests."""

import json
from importlib.metadata import version
from typing import Any

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import MCPError
from mcp_types import CallToolResult, Implementation

from toolrooms.engine.failures import Failure, OutOfCredit, Unreadable
from toolrooms.engine.upstream.service import Service
from toolrooms.engine.web.client import Http

REQUESTS = 3  # Two for the handshake, and the call.
_KEPT_HEADERS = ("content-type", "mcp-session-id")


class _Carrier(httpx2.AsyncBaseTransport):
    def __init__(self, http: Http, service: Service) -> None:
        self._http, self._service = http, service
        self._begun = False
        self.fault: Failure | None = None
        """Why a request failed. The SDK reports every cause alike."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if request.method != "POST":  # One call needs no stream of events.
            return httpx2.Response(405)
        follow_ups, self._begun = 0 if self._begun else REQUESTS - 1, True
        headers = {k: v for k, v in request.headers.items() if k == "accept" or k[:4] == "mcp-"}
        try:
            if self.fault:
                raise self.fault
            response = await self._http.request(
                self._service,
                str(request.url),
                json=json.loads(request.content),
                headers={name.title(): value for name, value in headers.items()},
                follow_ups=follow_ups,
            )
            response.check()
        except Failure as failure:
            self.fault = failure
            return httpx2.Response(502)
        kept = {name: response.headers[name] for name in _KEPT_HEADERS if name in response.headers}
        return httpx2.Response(response.status, headers=kept, content=response.body)


async def call_tool(
    http: Http, service: Service, url: str, tool: str, arguments: dict[str, Any]
) -> CallToolResult:
    carrier = _Carrier(http, service)
    us = Implementation(name="toolrooms", version=version("toolrooms"))
    async with httpx2.AsyncClient(transport=carrier, trust_env=False) as lent:
        pipes = streamable_http_client(url, http_client=lent, terminate_on_close=False)
        try:
            async with Client(
                pipes, client_info=us, mode="legacy", cache=None, validate_tool_results=False
            ) as client:
                return await client.call_tool(tool, arguments)
        except Exception as error:  # The SDK has no one type for a reply that it cannot use.
            raise carrier.fault or _failure(error) from None


def _failure(error: BaseException) -> Failure:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, MCPError) and "rate limit" in error.message.lower():
        return OutOfCredit("its allowance is spent")
    return Unreadable("its reply does not answer the call")
