"""A mixed load for ten minutes, watching memory, tasks and file handles.

    uv run python -m bench.soak [MINUTES]

The server runs in this process, so that its tasks can be counted; the load is counted with it.
"""

import asyncio
import ctypes
import gc
import os
import random
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from bench.http_requests import post
from bench.load import connect, megabytes
from tests.support.clients import Player
from tests.support.game import Game
from tests.support.services import GDELT, HN, article, hn, nothing_found
from tests.support.upstream import RESET, Upstream
from toolrooms.engine.clock import Clock
from toolrooms.engine.observability.logs import configure_logging

PLAYERS = 20
PLAY = {
    "crossroads": ["look", "say hello {n}", "who", "map", "describe {n}", "trace last", "nonsense"],
    "research-lab": [
        "find tides {few}",
        "find tides {n} engine:hn,gdelt",
        "markets {few}",
        "read 1",
    ],
    "web-desk": ["web_read {site}/page/{n}", "web_read {site}/gone", "find x"],
    "workshop": ["count", "roll 2", "note {n}"],
    "switchboard": ["spell {n}"],
    "stacks": ["web search engines:corpus:manual time lock {n}"],
}


class _Mallinfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def memory() -> str:
    """glibc keeps much of what is freed, so the resident size alone cannot show a leak."""
    mallinfo = ctypes.CDLL("libc.so.6").mallinfo2
    mallinfo.restype = _Mallinfo
    _, _, _, _, mapped, _, _, used, free, _ = mallinfo().counts
    return (
        f"{megabytes([os.getpid()]):.0f} MB resident, "
        f"malloc {(used + mapped) / 2**20:.1f} MB in use and {free / 2**20:.1f} free, "
        f"{sys.getallocatedblocks():,} Python blocks"
    )


async def visit(game: Game, name: str, chance: random.Random, outcomes: Counter[str]) -> None:
    """Log in, use two rooms and HTTP, and leave."""
    player = await Player.join(game.server.telnet_port, name, "connect")
    for room in chance.sample(list(PLAY), 2):
        await player(f"goto {room}")
        for _ in range(20):
            fill = {
                "n": chance.randrange(10**6),
                "few": chance.randrange(20),
                "site": game.upstream.base,
            }
            outcomes[(await player(chance.choice(PLAY[room]).format(**fill))).code or "ok"] += 1
            await asyncio.sleep(0.2)
    token = (await player("token new soak")).data["token"]
    client = await connect(game.server.http_port)
    await client.ask(
        *(
            part.decode()
            for part in post(game.server.http_port, "/v1/command", token, {"line": "look"})
        )
    )
    client.transport.close()
    await player("token revoke soak")
    player.wire.close()


async def main(scratch: Path, minutes: int) -> None:
    async with Upstream() as upstream:
        nothing_found(upstream)
        upstream.on(HN, hn(("tides", "2024-01-01"), url=f"{upstream.base}/page/hit"))
        upstream.on(GDELT, RESET)
        upstream.on("page", article("The tide came in. " * 200))
        game = Game(scratch, upstream, None)
        game.clock = Clock()
        allow = f"127.0.0.1:{upstream.port}"
        await game.start(
            "showcase", fetch_allow=allow, cache_bytes=2**18, log_level="error", corpus_dir=scratch
        )
        configure_logging(game.settings)
        names, chance, outcomes = (
            [f"P{n}" for n in range(PLAYERS)],
            random.Random(0),
            Counter[str](),
        )
        for name in names:
            (await game.join(name)).wire.close()
        for minute in range(1, minutes + 1):
            until = time.monotonic() + 55
            while time.monotonic() < until:
                await asyncio.gather(*(visit(game, name, chance, outcomes) for name in names))
                upstream.requests.clear()
            await asyncio.sleep(1)
            gc.collect()
            handles = len(os.listdir("/proc/self/fd"))
            print(
                f"minute {minute:2}: {memory()}, "
                f"{len(asyncio.all_tasks())} tasks, {handles} file handles, "
                f"{outcomes.total():,} commands",
                flush=True,
            )
        await game.stop()
    print(dict(outcomes))
    sys.exit("Some commands broke the server." if outcomes["internal"] else 0)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder), int(sys.argv[1]) if sys.argv[1:] else 10))
