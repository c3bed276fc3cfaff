"""Stands between Toolrooms and a stdio server: `supervisor.py PARENT_PID MAX_BYTES COMMAND...`.

The SDK stops a server when asked to, but cannot if Toolrooms is killed, and it reads lines of any
length. So this script leads the server's process group, ends the group when either side is gone,
and passes on only lines that fit, the long ones packed.
It runs with no packages: import only the standard library.
"""

import os
import runpy
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from typing import IO


def end(reason: str = "") -> None:
    with suppress(OSError):
        os.write(2, f"{reason}\n".encode(errors="replace"))
    os.killpg(os.getpid(), signal.SIGKILL)


def relay(lines: IO[bytes], limit: int) -> None:
    packing = runpy.run_path(os.path.join(os.path.dirname(__file__), "packing.py"))
    with suppress(OSError):
        while line := lines.readline(limit + 1):
            if len(line) > limit:
                end(f"its answer is over {limit // 2**20} MiB")
            # A stray print() is no message, and belongs with the server's other chatter.
            out = sys.stdout.buffer if line.lstrip().startswith(b"{") else sys.stderr.buffer
            if len(line) > packing["LARGE_BYTES"]:
                line = packing["packed"](line.rstrip()) + b"\n"
            out.write(line)
            out.flush()


def supervise(parent: int, limit: int, command: list[str]) -> None:
    try:
        server = subprocess.Popen(command, stdout=subprocess.PIPE)
    except OSError as error:
        end(f"{command[0]} cannot be started: {error.strerror}")
        return
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # The server gets it too, and decides.
    relaying = threading.Thread(target=relay, args=(server.stdout, limit), daemon=True)
    relaying.start()
    while os.getppid() == parent and server.poll() is None and relaying.is_alive():
        relaying.join(0.25)
    relaying.join(0.25)  # Its last answer may still be in the pipe,
    with suppress(subprocess.TimeoutExpired):
        server.wait(0.5)  # and it may be tidying up.
    end()


if __name__ == "__main__":
    supervise(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3:])
