"""How long one player's `look` takes while another gets a connector's largest answers.

    python -m bench.large_answers [--door DOOR] [--kib N] [--rounds N] [WORD ...]

The server is a real process, asked by that door. This file is also the MCP server, over stdio and
from a thread over HTTP, and the API. `stall` is the most processor time that the server's event
loop spent within one `look`, which other work on the machine does not add to. It needs Linux.
With words, only the commands that hold one run.
"""

import argparse
import asyncio
import json
import random
import re
import sys
import tempfile
import threading
import time
from base64 import b64encode
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from bench.http_requests import post, tool_call
from bench.ours import Ours, ours
from tests.support.broker import Broker
from tests.support.clients import Player, Wire
from tests.support.sockets import Socket

Ask = Callable[[str], Awaitable[bytes]]
DOORS = ("telnet", "page", "http", "mcp", "mqtt")
SHAPES = ("text", "blocks", "values", "kept", "image")
LISTS = {
    "tools/list": "tools",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}


@cache
def result(shape: str, size: int) -> str:
    text = {"type": "text", "text": "a"}
    noise = b64encode(random.Random(0).randbytes(size // 4 * 3)).decode()
    made: dict[str, Any] = {
        "text": {"content": [text | {"text": 'a "word"\n' * (size // 12)}]},
        "blocks": {"content": [text] * (size // 27)},
        "values": {"content": [text], "structuredContent": {"rows": [[]] * (size // 3)}},
        "kept": {"content": [text], "structuredContent": {"rows": ["a" * 25] * 19_900}},
        "image": {"content": [{"type": "image", "mimeType": "image/png", "data": noise}]},
    }
    return json.dumps(made[shape], separators=(",", ":"))


@cache
def listing(kind: str, size: int) -> str:
    fields = {
        f"field{n}": {"type": "string", "description": "A field."} for n in range(size // 58_000)
    }
    schema = {"type": "object", "properties": fields}
    entries = [{"name": shape, "inputSchema": {"type": "object"}} for shape in SHAPES]
    entries += [{"name": f"tool{n}", "inputSchema": schema} for n in range(990)]
    if kind != "tools":
        entries = [
            {"name": "a", "uri": f"a:{n}", "uriTemplate": "a:{n}"} for n in range(size // 60)
        ]
    return json.dumps({kind: entries}, separators=(",", ":"))


def answer(message: dict[str, Any], size: int) -> bytes:
    if message["method"] == "tools/call":
        said = result(message["params"]["name"], size)
    elif message["method"] in LISTS:
        said = listing(LISTS[message["method"]], size)
    else:
        said = json.dumps(
            {
                "protocolVersion": "2025-06-18",
                "capabilities": {"tools": {}, "resources": {}},
                "serverInfo": {"name": "large", "version": "1"},
            }
        )
    return f'{{"jsonrpc":"2.0","id":{message["id"]},"result":{said}}}\n'.encode()


def site(size: int) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            message = json.loads(self.rfile.read(int(self.headers["content-length"])))
            if "shape" in message:
                body = result(message["shape"], size).encode()
            else:
                body = answer(message, size) if "id" in message else b""
            self.send_response(200 if body else 202)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args: Any) -> None:
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


async def _asker(door: str, server: Ours, broker: Broker | None) -> Ask:
    """Scout on that door. He leaves a reply unparsed, so as not to hold up the other player."""
    scout = await Player.join(server.port, "Scout")
    token, port = (await scout("token new")).data["token"], server.http_port
    if broker:
        remote = await broker.client("scout", token)

        async def over_mqtt(line: str) -> bytes:
            await remote.send({"token": token, "line": line})
            while not (message := await anext(remote.client.messages)).topic.matches(
                "+/+/+/+/reply"
            ):
                pass
            return bytes(message.payload)

        return over_mqtt
    if door == "page":
        tab = await Socket.open(port, "Scout")

        async def on_the_page(line: str) -> bytes:
            await tab.send(line=line)
            while b'"reply"' not in (said := await tab.link.recv(decode=False))[:20]:
                pass
            return bytes(said)

        return on_the_page
    wire = scout.wire if door == "telnet" else await Wire.open(port)

    async def raw(line: str) -> bytes:
        request = {
            "telnet": line.encode(),
            "http": post(port, "/v1/command", token, {"line": line})[0],
            "mcp": tool_call(port, "/mcp", token, "command", {"line": line})[0],
        }
        wire.send(request[door] + b"\r\n")
        said = bytearray()
        while b'"trace_id"' not in said[-500:]:
            said += await wire.reader.read(2**20)
        return said

    return raw


async def measure(
    server: Ours, door: str, broker: Broker | None, rounds: int, only: list[str]
) -> None:
    looker, pid = await Player.join(server.port, "Ada"), server.pids[0]
    send = await _asker(door, server, broker)
    await looker("grant Scout builder")

    def loop_ms() -> float:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e6

    async def ask(line: str) -> None:
        for _ in range(rounds):
            if not re.search(rb'"reply", ?"ok": ?true', said := await send(line)):
                raise SystemExit(f"{line} failed: {bytes(said[:300])!r}")

    async def watch(line: str) -> None:
        if only and not any(word in line for word in only):
            return
        asking, waits, stalls = asyncio.create_task(ask(line)), [], []
        while not asking.done():
            began, spent = time.perf_counter(), loop_ms()
            await asyncio.sleep(0.002)
            assert (await looker("look")).ok
            waits.append((time.perf_counter() - began) * 1000 - 2)
            stalls.append(loop_ms() - spent)
        await asking
        print(f"{line:26} longest look {max(waits):5.0f} ms, stall {max(stalls):5.0f} ms")

    for way in ("connect call stdio", "connect call http", "api"):
        await send(f"{way} kept")  # Starts the SDK, the connection and the workers.
        for shape in SHAPES:
            await watch(f"{way} {shape}")
    for name in ("stdio", "http"):
        await watch(f"connect tools {name}")
        await watch(f"connect resources {name}")
    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    print(f"Peak memory of the server's process: {int(peak) >> 10} MiB")


async def main(door: str, kib: int, rounds: int, only: list[str]) -> None:
    for shape in SHAPES:
        result(shape, kib << 10)
    for kind in LISTS.values():
        listing(kind, kib << 10)
    base = f"http://127.0.0.1:{site(kib << 10).server_port}"
    request = {"connector": "api", "method": "POST", "json": {"shape": "${shape}"}}
    world = {
        "name": "workbench",
        "start": "desk",
        "connectors": {
            "stdio": {
                "command": ["python", "-m", "bench.large_answers", "--serve", f"--kib={kib}"],
                "cwd": str(Path(__file__).parent.parent),
            },
            "http": {"url": base},
            "api": {"http": base, "headers": {"key": "a-key-to-look-for"}},
        },
        "commands": {"api": {"args": {"shape": "str"}, "request": request}},
        "rooms": {"desk": {"title": "Desk"}},
    }
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "world.yaml")).write_text(json.dumps(world))
        broker = Broker(Path(folder, "broker")) if door == "mqtt" else None
        flags = ["--world", file, *(("--mqtt", broker.url()) if broker else ())]
        async with AsyncExitStack() as stack:
            if broker:
                stack.push_async_callback(broker.stop)
                await broker.start()
            server = await stack.enter_async_context(ours(Path(folder, "data"), base, *flags))
            await measure(server, door, broker, rounds, only)
        scans = Path(folder, "data.log").read_text().count("heap scanned")
        print(f"Scans of the whole heap: {scans}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--door", choices=DOORS, default="telnet")
    parser.add_argument("--kib", type=int, default=4000)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--serve", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.serve:
        for line in sys.stdin:
            if "id" in (asked := json.loads(line)):
                sys.stdout.buffer.write(answer(asked, given.kib << 10))
                sys.stdout.flush()
    else:
        asyncio.run(main(given.door, given.kib, given.rounds, given.words))
