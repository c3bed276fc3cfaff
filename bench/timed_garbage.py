"""The `toolrooms` command, noting each garbage collection in the file that is named first.

A line has its generation, and its milliseconds by the clock and of CPU. SIGUSR1 forces a full one.
"""

import gc
import signal
import sys
from time import perf_counter, thread_time

from toolrooms.cli.main import main

if __name__ == "__main__":
    with open(sys.argv.pop(1), "a", buffering=1) as pauses:
        began = [0.0, 0.0]

        def note(phase: str, info: dict[str, int]) -> None:
            now = perf_counter() * 1000, thread_time() * 1000
            if phase == "stop" and not pauses.closed:
                pauses.write(f"{info['generation']} {now[0] - began[0]} {now[1] - began[1]}\n")
            began[:] = now

        gc.callbacks.append(note)
        signal.signal(signal.SIGUSR1, lambda *_: gc.collect())
        main()
