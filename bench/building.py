"""What a large world costs to read and to edit: `python bench/building.py [ROOMS...]`."""

import asyncio
import gc
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from toolrooms.cli.serve import SWITCH_SECONDS
from toolrooms.engine.garbage import GC_THRESHOLDS, collect_fully_on_growth
from toolrooms.engine.observability.logs import configure_logging
from toolrooms.engine.settings import Settings
from toolrooms.server import Server
from toolrooms.world.layout import Layout
from toolrooms.world.reply import Event
from toolrooms.world.session import Session

ROOM = """\
  r{n}:
    title: Room {n}
    description: One of many.
    exits: {{east: r{east}, west: r{west}}}
    items: {{lamp: Brass.}}
"""
WITH_TOOLS = ROOM + (
    "    tools: [search]\n    commands: {{twice: {{args: {{n: int}}, code: args.n * {n}}}}}\n"
)
LINES = {
    "describe": "build describe Coat {n} of paint.",
    "room": "build room new{n}",
    "link": "build link way{n} new{n}",
    "destroy": "build destroy new{n}",
    "script": "twice {n}",
}


class Silent(Session):
    door = "bench"

    def deliver(self, event: Event) -> None:
        pass


async def timed(server: Server, session: Session, line: str) -> tuple[float, float]:
    """Milliseconds for the command, and for the event loop's longest stall meanwhile."""
    began = last = time.perf_counter()
    command, stall = asyncio.create_task(server.dispatcher.run(session, line)), 0.0
    while not command.done():
        await asyncio.wait([command], timeout=0.001)
        now = time.perf_counter()
        stall, last = max(stall, now - last), now
    assert command.result().ok, command.result().text
    return (last - began) * 1000, stall * 1000


async def measure(rooms: int, folder: Path) -> None:
    text = "".join(
        (ROOM if n % 10 else WITH_TOOLS).format(n=n, east=(n + 1) % rooms, west=(n - 1) % rooms)
        for n in range(rooms)
    )
    file = folder / "world.yaml"
    file.write_text(f"start: r0\nrooms:\n{text}")
    settings = Settings(world=str(file), data=folder, rate_limits=False, log_level="warning")
    configure_logging(settings)
    began = time.perf_counter()
    async with Server(settings) as server:
        opened, layout = time.perf_counter(), server.world.layout
        Layout(layout.spec, layout.plugins)
        laying = time.perf_counter() - opened
        print(f"{rooms:,} rooms: opened in {opened - began:.2f} s; the layout alone {laying:.2f} s")
        collect_fully_on_growth(server.world.online)  # As in `toolrooms serve`.
        builder = Silent(await server.world.accounts.create("Builder", role="builder"))
        for name, line in LINES.items():
            runs = [await timed(server, builder, line.format(n=n)) for n in range(9)]
            took, stall = median(run[0] for run in runs), max(run[1] for run in runs)
            print(f"  {name:9} median {took:6.1f} ms, longest stall {stall:6.1f} ms")
        admin = Silent(await server.world.accounts.operator())
        took, stall = await timed(server, admin, "build reload")
        print(f"  reload    once {took:8.0f} ms, longest stall {stall:6.1f} ms")


if __name__ == "__main__":
    sys.setswitchinterval(SWITCH_SECONDS)
    gc.set_threshold(*GC_THRESHOLDS)
    for size in map(int, sys.argv[1:] or ["1000", "10000"]):
        with TemporaryDirectory() as scratch:
            asyncio.run(measure(size, Path(scratch)))
