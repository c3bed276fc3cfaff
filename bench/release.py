"""Start-up, `look` and `say`, in turns with another installation, such as the last release.

uv run python -m bench.release OURS/bin/toolrooms OTHER/bin/toolrooms

Install both alike: libraries look through every installed package as they load.
"""

import asyncio
import sys
import time
from contextlib import AsyncExitStack
from itertools import cycle, islice, permutations
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.load import Load, connect, cpu_seconds, in_turns, ratio, saying
from bench.ours import NOWHERE, crowd, looking, ours

STARTS, ROUNDS, PAIRS = 100, 21, 6


async def starts(scratch: Path, programs: list[str]) -> None:
    async def start(n: int) -> dict[str, float]:
        async with ours(scratch / str(n), NOWHERE, command=(programs[n], "serve")) as server:
            ready, cpu, began = server.start_seconds, cpu_seconds(server.pids), time.monotonic()
            client = await connect(server.port)
            await client.ask("", "Name: ")
            client.transport.close()
            prompt = ready + time.monotonic() - began
        return {"the ready line": ready, "its CPU": cpu, "the first telnet prompt": prompt}

    # The first round makes the stores and the bytecode.
    orders = islice(cycle(permutations(range(len(programs)))), STARTS + 1)
    rounds = [{n: await start(n) for n in order} for order in orders][1:]
    for n, program in enumerate(programs):
        print(program)
        for what in rounds[0][0]:
            seconds = median(one[n][what] for one in rounds)
            share = median(one[0][what] / one[n][what] for one in rounds)
            print(f"  {what}: {seconds:.2f} s" + (f"; ours takes {share:.2f} of it" if n else ""))


async def commands(scratch: Path, programs: list[str]) -> None:
    """With several pairs of servers, since one process may be a little quicker than its twin."""
    rounds = []
    for pair in range(PAIRS):
        async with AsyncExitStack() as servers:
            loads = {}
            for whose, program in zip(("our", "their"), programs, strict=True):
                running = ours(scratch / f"{whose}{pair}", NOWHERE, command=(program, "serve"))
                server = await servers.enter_async_context(running)
                clients = await crowd(server.port, 50)
                loads[f"{whose} look"] = Load(clients, looking, server.pids)
                loads[f"{whose} say"] = Load(clients, saying, server.pids)
            rounds += await in_turns(loads, ROUNDS, 0.2, rest=0.02)
    for verb in ("look", "say"):
        ratio(f"{verb}, our rate in theirs", rounds, "per_second", f"our {verb}", f"their {verb}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for part in (starts, commands):
            asyncio.run(part(Path(folder), sys.argv[1:3]))
