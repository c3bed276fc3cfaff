"""How long one player's `look` takes while another gets a connector's largest answers.

    python -m bench.large_answers [--kib N] [--rounds N] [WORD ...]

The server is a real process, asked over telnet. This file is also the MCP server, over stdio and
from a thread over HTTP, and the API. `stall` is the most processor time that the server's event
loop spent within one `look`, which other work on the machine does not add to. It needs Linux.
With words, only the commands that hold one run.
"""

import argparse
import asyncio
import json
import re
import sys
import tempfile
import threading
import time
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

from bench.look_while_reading import Player
from bench.ours import ours

SHAPES = ("text", "blocks", "values", "kept", "image")
LISTS = {
    "tools/list": "tools",
    "resources/list": "resources",
    "resources/templates/list": "resourceTemplates",
}


@cache
def result(shape: str, size: int) -> str:
    text = {"type": "text", "text": "a"}
    made: dict[str, Any] = {
        "text": {"content": [text | {"text": 'a "word"\n' * (size // 12)}]},
        "blocks": {"content": [text] * (size // 27)},
        "values": {"content": [text], "structuredContent": {"rows": [[]] * (size // 3)}},
        "kept": {"content": [text], "structuredContent": {"rows": ["a" * 25] * 19_900}},
        "image": {"content": [{"type": "image", "mimeType": "image/png", "data": "a" * size}]},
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


async def measure(port: int, pid: int, rounds: int, only: list[str]) -> None:
    looker, asker = await Player().join(port, "Ada"), await Player().join(port, "Bob")
    await looker.type("grant Bob builder")

    def loop_ms() -> float:
        return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e6

    async def ask(line: str) -> None:
        for _ in range(rounds):
            asker.writer.write(f"{line}\r\n".encode())
            said = bytearray()
            while b'"trace_id"' not in said[-200:]:
                said += await asker.reader.read(2**20)
            if not re.search(rb'"reply", ?"ok": ?true', said[:1000]):
                raise SystemExit(f"{line} failed: {bytes(said[:300])!r}")

    async def watch(line: str) -> None:
        if only and not any(word in line for word in only):
            return
        asking, waits, stalls = asyncio.create_task(ask(line)), [], []
        while not asking.done():
            began, spent = time.perf_counter(), loop_ms()
            await asyncio.sleep(0.002)
            await looker.type("look")
            waits.append((time.perf_counter() - began) * 1000 - 2)
            stalls.append(loop_ms() - spent)
        await asking
        print(f"{line:26} longest look {max(waits):5.0f} ms, stall {max(stalls):5.0f} ms")

    for way in ("connect call stdio", "connect call http", "api"):
        await ask(f"{way} blocks")  # Starts the SDK, the connection and the workers.
        for shape in SHAPES:
            await watch(f"{way} {shape}")
    for server in ("stdio", "http"):
        await watch(f"connect tools {server}")
        await watch(f"connect resources {server}")
    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
    print(f"Peak memory of the server's process: {int(peak) >> 10} MiB")


async def main(kib: int, rounds: int, only: list[str]) -> None:
    for shape in SHAPES:
        result(shape, kib << 10)
    for kind in LISTS.values():
        listing(kind, kib << 10)
    base = f"http://127.0.0.1:{site(kib << 10).server_port}"
    request = {"connector": "api", "method": "POST", "json": {"shape": "${shape}"}}
    world = {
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
        async with ours(Path(folder, "data"), base, "--world", file) as server:
            await measure(server.port, server.pids[0], rounds, only)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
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
        asyncio.run(main(given.kib, given.rounds, given.words))
