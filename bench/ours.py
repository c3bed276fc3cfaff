"""Our server as a benchmark runs it: the real command, tracing and synced writes on."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import NamedTuple

from bench.load import PASSWORD, Client, connect, name
from tests.support.clients import Player
from tests.support.process import TOOLROOMS, serving

NOWHERE = "http://127.0.0.1:1"


class Ours(NamedTuple):
    port: int
    http_port: int
    pids: list[int]
    start_seconds: float


@asynccontextmanager
async def ours(
    data: Path,
    upstream: str,
    *flags: object,
    command: Sequence[object] = (TOOLROOMS, "serve"),
    **env: str,
) -> AsyncIterator[Ours]:
    lifted = {
        "TOOLROOMS_UPSTREAM_BASE": upstream,
        "TOOLROOMS_RATE_LIMITS": "off",
        "TOOLROOMS_UPSTREAM_PACING": "off",
    }
    began = time.monotonic()
    async with serving(data, *flags, command=command, env=lifted | env) as server:
        yield Ours(server.telnet_port, server.http_port, [server.pid], time.monotonic() - began)
        server.terminate()
        await server.wait()


async def crowd(port: int, count: int, first: int = 0, how: str = "create") -> list[Client]:
    seats = asyncio.Semaphore(16)

    async def join(n: int) -> Client:
        async with seats:
            client = await connect(port)
            await client.ask(f"{how} {name(n)} {PASSWORD}", "Exits: ")
            return client

    return await asyncio.gather(*map(join, range(first, first + count)))


async def tokens(port: int, count: int) -> list[str]:
    """New accounts' tokens."""
    players = [await Player.join(port, name(n)) for n in range(count)]
    secrets = [(await player("token new")).data["token"] for player in players]
    for player in players:
        player.wire.close()
    return secrets


def children(pid: int) -> list[int]:
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for found in lists for child in found.read_text().split()]


def looking(n: int, count: int) -> tuple[bytes, bytes]:
    return b"look", b"Exits: "


def ring(path: Path, rooms: int) -> Path:
    """A world of rooms in a circle, each with the search kit."""
    lines = ["start: r0", "rooms:"]
    for n in range(rooms):
        lines += [
            f"  r{n}:",
            f"    title: Room {n}",
            "    description: A plain room, with a shelf of reference books along one wall.",
            f"    exits: {{east: r{(n + 1) % rooms}, west: r{(n - 1) % rooms}}}",
            "    tools: [search]",
        ]
    path.write_text("\n".join(lines))
    return path
