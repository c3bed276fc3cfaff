"""MCP servers for connectors to reach, and a world around them."""

import asyncio
import json
import shutil
import socket
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path

from tests.connectors.servers import docs_server, plain_server
from tests.support.upstream import Answer
from tests.support.waiting import until

PLAIN, DOCS = plain_server.__file__, docs_server.__file__


def world(room="", connector="", top=""):
    """One hall with the connector `plain`, and a time-locked vault. Arguments are YAML entries."""
    return f"""
start: hall
{top}
connectors:
  plain: {{command: [python, -S, {PLAIN}], {connector}}}
rooms:
  hall: {{title: Hall, exits: {{down: vault}}, {room}}}
  vault: {{title: Vault, asof: 2020-01-01, exits: {{up: hall}}, {room}}}
"""


def beside(folder):
    shutil.copy(DOCS, folder)


def starts(folder):
    """How often the plain server has been started there."""
    return len((folder / "starts").read_text()) if (folder / "starts").exists() else 0


async def hanging(folder):
    """The plain server's process and its child, once `hang` is running."""
    await until((folder / "hanging").exists)
    return [int(pid) for pid in (folder / "hanging").read_text().split()]


async def ended(*pids):
    async with asyncio.timeout(40):
        for pid in pids:
            while await running(pid):
                await asyncio.sleep(0.05)


async def running(pid):
    if Path("/proc/self").exists():
        try:
            return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
        except OSError:
            return False
    ps = await asyncio.create_subprocess_exec("ps", "-o", "stat=", "-p", str(pid), stdout=-1)
    return (await ps.communicate())[0].strip()[:1] not in (b"", b"Z")


def over_http(request, sse=False, session=None):
    """The plain server as a route of the loopback upstream. It names no charset."""
    if request.method != "POST":
        return Answer("", 405)
    if "id" not in (message := request.json()):
        return Answer("", 202)
    if session and message["method"].startswith("tools/"):  # noqa: SIM102
        if request.headers.get("mcp-session-id") != session:
            return Answer("", 404)
    body = json.dumps(plain_server.answer(message), ensure_ascii=False)
    headers = {"Content-Type": "text/event-stream" if sse else "application/json"}
    headers |= {"Mcp-Session-Id": session} if session else {}
    return Answer(f"event: message\ndata: {body}\n\n" if sse else body, 200, headers)


@asynccontextmanager
async def docs_over_http(handshake=True):
    """The SDK's own Streamable HTTP server, on a free loopback port.

    Without `handshake` it refuses `initialize`, as a server of revision 2026-07-28 alone does.
    """
    from starlette.responses import Response

    sdk = docs_server.make().streamable_http_app()

    async def app(scope, receive, send):
        old = scope["type"] == "http" and b"mcp-protocol-version" not in dict(scope["headers"])
        await (Response("", 400) if old and not handshake else sdk)(scope, receive, send)

    async with on_loopback(lambda base: app) as base:
        yield int(base.rpartition(":")[2])


@asynccontextmanager
async def on_loopback(make_app, port=0):
    """Serves the ASGI application that `make_app(base)` returns, and yields its base address."""
    import uvicorn

    with socket.create_server(("127.0.0.1", port)) as listener:
        base = f"http://127.0.0.1:{listener.getsockname()[1]}"
        config = uvicorn.Config(make_app(base), log_config=None, timeout_graceful_shutdown=1)
        server = uvicorn.Server(config)
        server.capture_signals = nullcontext
        task = asyncio.create_task(server.serve([listener]))
        await until(lambda: server.started)
        try:
            yield base
        finally:
            server.should_exit = True
            await task
