"""The long version of the crash test: `uv run python -m bench.crashes [ROUNDS] [SEED]`."""

import asyncio
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.crashes import crash
from tests.support.recording_crashes import crash_recording

if __name__ == "__main__":
    rounds, seed = [*map(int, sys.argv[1:]), *(200, 0)[len(sys.argv) - 1 :]]
    with TemporaryDirectory() as scratch:
        writes = asyncio.run(crash(Path(scratch), rounds, seed))
        answers = asyncio.run(crash_recording(Path(scratch), rounds, seed))
    print(f"{rounds} kills, {writes:,} acknowledged writes: none lost, no item doubled or lost")
    print(f"{rounds} kills while recording, {answers:,} answers used: all replayed")
