"""How long one player's `look` takes while twenty others each read a page, again and again.

    python bench/look_while_reading.py PAGES [--rounds N]

PAGES is a folder of `*.html.gz`. The server is a real process, asked over telnet; the site is a
thread of this one. Every read has its own address, so none comes from the cache.
"""

import argparse
import asyncio
import json
import os
import re
import sys
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

READERS = 20
WORLD = """
start: desk
rooms:
  desk: {title: Desk, tools: [{use: "toolrooms.world.rooms.search.kits:web_commands"}]}
"""


class Player:
    async def join(self, port: int, name: str) -> "Player":
        self.reader, self.writer = await asyncio.open_connection("127.0.0.1", port, limit=2**20)
        await self.type(f"create {name} correct-horse\r\nset output json")
        return self

    async def type(self, line: str) -> None:
        self.writer.write(f"{line}\r\n".encode())
        while not (
            found := re.search(rb'{"kind": ?"reply".*', said := await self.reader.readline())
        ):
            if not said:
                raise SystemExit("The server hung up.")
        if not json.loads(found[0])["ok"]:
            raise SystemExit(f"{line} failed: {said[:300]!r}")


def site(pages: list[bytes]) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            number = self.path.strip("/")
            body = pages[int(number) % len(pages)] if number.isdigit() else b""
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "text/html")
            self.send_header("Content-Encoding", "gzip")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *args: Any) -> None:
            pass

    class Site(ThreadingHTTPServer):
        request_queue_size = 128

    server = Site(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


async def looks(player: Player, label: str, during: "asyncio.Task[None]") -> None:
    times: list[float] = []
    while not during.done():
        began = time.perf_counter()
        await player.type("look")
        times.append((time.perf_counter() - began) * 1000)
        await asyncio.sleep(0.005)
    times.sort()
    p50, p99 = (times[int(len(times) * share)] for share in (0.5, 0.99))
    print(
        f"{label}: {len(times)} looks, p50 {p50:.1f} ms, p99 {p99:.1f} ms, max {times[-1]:.1f} ms"
    )


async def measure(port: int, base: str, rounds: int) -> None:
    looker, *readers = [
        await Player().join(port, f"Player{chr(97 + n)}") for n in range(READERS + 1)
    ]

    async def read(first: int, count: int) -> None:
        for turn in range(first, first + count):
            await asyncio.gather(
                *(p.type(f"web fetch {base}/{turn * READERS + n}") for n, p in enumerate(readers))
            )

    await looks(looker, "idle", asyncio.create_task(asyncio.sleep(2)))
    for label, first, count in (("first reads", 0, 1), ("later reads", 1, rounds)):
        began, reading = time.perf_counter(), asyncio.create_task(read(first, count))
        await looks(looker, label, reading)
        await reading
        print(f"  {count * READERS} pages in {time.perf_counter() - began:.1f} s")


async def main(pages: Path, rounds: int) -> None:
    host = (
        f"127.0.0.1:{site([p.read_bytes() for p in sorted(pages.glob('*.html.gz'))]).server_port}"
    )
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "world.yaml").write_text(WORLD)
        settings = {
            "TOOLROOMS_UPSTREAM_BASE": f"http://{host}",
            "TOOLROOMS_FETCH_ALLOW": host,
            "TOOLROOMS_UPSTREAM_PACING": "off",
            "TOOLROOMS_RATE_LIMITS": "off",
            "TOOLROOMS_LOG_LEVEL": "error",
        }
        server = await asyncio.create_subprocess_exec(
            Path(sys.executable).with_name("toolrooms"),
            *["serve", "--world", "world.yaml", "--telnet-port", "0", "--http-port", "0"],
            cwd=folder,
            env=os.environ | settings,
            stdout=asyncio.subprocess.PIPE,
        )
        try:
            assert server.stdout
            port = re.findall(rb"telnet=\S+:(\d+)", await server.stdout.readline())[0]
            await measure(int(port), f"http://{host}", rounds)
        finally:
            server.terminate()
            await server.wait()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--rounds", type=int, default=10)
    given = parser.parse_args()
    asyncio.run(main(given.pages, given.rounds))
