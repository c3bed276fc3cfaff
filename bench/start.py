"""The time to start, in turns with another installation, such as the last release.

uv run python -m bench.start OTHER/.venv/bin/toolrooms
"""

import asyncio
import sys
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.load import connect, cpu_seconds
from bench.ours import NOWHERE, ours
from tests.support.process import TOOLROOMS

ROUNDS = 11


async def main(scratch: Path, programs: list[str]) -> None:
    async def start(n: int) -> dict[str, float]:
        async with ours(scratch / str(n), NOWHERE, command=(programs[n], "serve")) as server:
            ready, cpu, began = server.start_seconds, cpu_seconds(server.pids), time.monotonic()
            client = await connect(server.port)
            await client.ask("", "Name: ")
            client.transport.close()
            prompt = ready + time.monotonic() - began
        return {"the ready line": ready, "its CPU": cpu, "the first telnet prompt": prompt}

    # The first round makes the stores and the bytecode.
    rounds = [[await start(n) for n in range(len(programs))] for _ in range(ROUNDS + 1)][1:]
    for n, program in enumerate(programs):
        print(program)
        for what in rounds[0][0]:
            seconds = median(one[n][what] for one in rounds)
            ratio = median(one[0][what] / one[n][what] for one in rounds)
            print(f"  {what}: {seconds:.2f} s" + (f"; ours takes {ratio:.2f} of it" if n else ""))


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder), [TOOLROOMS, *sys.argv[1:]]))
