"""A loopback HTTP server that plays the outside services, and can misbehave as they do."""

import asyncio
import inspect
import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit


@dataclass
class Request:
    method: str
    path: str
    """Without the leading slash. For a built-in service it begins with the host."""
    params: dict
    headers: dict
    body: bytes
    target: str = ""
    """The path and query as they were sent."""

    def json(self):
        return json.loads(self.body)

    def form(self):
        return dict(parse_qsl(self.body.decode()))


@dataclass
class Answer:
    body: Any = b""
    """Bytes, text, JSON data, or an async iterator of bytes."""
    status: int = 200
    headers: dict = field(default_factory=dict)


RESET = object()
"""An answer that cuts the connection."""


async def hang(request):
    await asyncio.Event().wait()


async def endless(chunk=b"x" * 65536, pause=0.0):
    while True:
        yield chunk
        await asyncio.sleep(pause)


class Upstream:
    def __init__(self):
        self.requests = []
        self._routes = {}
        self._tasks = set()

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, backlog=512)
        self.port = self._server.sockets[0].getsockname()[1]
        self.base = f"http://127.0.0.1:{self.port}"
        return self

    async def __aexit__(self, *error):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def on(self, prefix, answer, status=200, headers=None):
        """Answer paths that begin so, with a body, an Answer, or a function of the request."""
        plain = not (callable(answer) or isinstance(answer, Answer) or answer is RESET)
        self._routes[prefix] = Answer(answer, status, headers or {}) if plain else answer

    def seen(self, prefix=""):
        return [request for request in self.requests if request.path.startswith(prefix)]

    async def asked(self, prefix, times=1):
        """Wait until so many such requests have arrived."""
        async with asyncio.timeout(20):
            while len(self.seen(prefix)) < times:
                await asyncio.sleep(0.005)

    async def _serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        try:
            with suppress(OSError, asyncio.IncompleteReadError, asyncio.CancelledError):
                request = await self._read(reader)
                self.requests.append(request)
                await self._write(writer, await self._answer(request))
        finally:
            self._tasks.discard(asyncio.current_task())
            writer.close()

    async def _read(self, reader):
        first, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").split("\r\n")
        method, target, _ = first.split(" ")
        headers = {k.lower(): v for k, _, v in (line.partition(": ") for line in lines if line)}
        body = await reader.readexactly(int(headers.get("content-length", 0)))
        parts = urlsplit(target)
        params = dict(parse_qsl(parts.query, keep_blank_values=True))
        return Request(method, unquote(parts.path[1:]), params, headers, body, target)

    async def _answer(self, request):
        matches = [prefix for prefix in self._routes if request.path.startswith(prefix)]
        answer = self._routes[max(matches, key=len)] if matches else Answer("no route", 404)
        if callable(answer):
            answer = answer(request)
        if inspect.isawaitable(answer):
            answer = await answer
        return answer if isinstance(answer, Answer) or answer is RESET else Answer(answer)

    async def _write(self, writer, answer):
        if answer is RESET:
            writer.transport.abort()
            return
        body, headers = answer.body, {"Connection": "close"}
        if isinstance(body, dict | list):
            body, headers["Content-Type"] = json.dumps(body), "application/json"
        if isinstance(body, str):
            body = body.encode()
        if isinstance(body, bytes):
            headers["Content-Length"] = len(body)
        head = "".join(f"{k}: {v}\r\n" for k, v in (headers | answer.headers).items())
        writer.write(f"HTTP/1.1 {answer.status} X\r\n{head}\r\n".encode("latin-1"))
        if isinstance(body, bytes):
            writer.write(body)
        else:
            async for chunk in body:
                writer.write(chunk)
                await writer.drain()
        await writer.drain()
