"""The time to the `ready` line, in turns with another installation, such as the last release.

uv run python -m bench.start OTHER/.venv/bin/toolrooms
"""

import asyncio
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from bench.load import cpu_seconds
from bench.ours import NOWHERE, ours
from tests.support.process import TOOLROOMS

ROUNDS = 11


async def main(scratch: Path, programs: list[str]) -> None:
    async def start(n: int) -> tuple[float, float]:
        async with ours(scratch / str(n), NOWHERE, command=(programs[n], "serve")) as server:
            return server.start_seconds, cpu_seconds(server.pids)

    # The first round makes the stores and the bytecode.
    rounds = [[await start(n) for n in range(len(programs))] for _ in range(ROUNDS + 1)][1:]
    for n, program in enumerate(programs):
        clock, cpu = (median(one[n][k] for one in rounds) for k in (0, 1))
        by_clock, by_cpu = (median(one[0][k] / one[n][k] for one in rounds) for k in (0, 1))
        ratios = f"; ours takes {by_clock:.2f} times that, {by_cpu:.2f} by CPU" if n else ""
        print(f"{program}: ready in {clock:.2f} s, with {cpu:.2f} s of CPU{ratios}")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        asyncio.run(main(Path(folder), [TOOLROOMS, *sys.argv[1:]]))
