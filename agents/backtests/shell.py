"""Running an agent's command in a process group that cannot outlive its item or the backtest."""

import asyncio
import os
import signal
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from tempfile import TemporaryFile

_PIPE_BYTES = 2**20
"""The most that a pipe holds."""
# Standard error arrives as the reading end of a pipe that only the backtest holds open. However
# the backtest dies, the watcher's `read` then returns, and it kills its own process group.
_WATCHED = """
exec 3<&2 2>&1
( (read _ <&3; kill -9 0) >/dev/null 2>&1 & )
exec /bin/sh -c "$0" 3<&-
"""


async def run_command(
    command: str, given: bytes, environment: Mapping[str, str], kept_bytes: int
) -> tuple[int, bytes]:
    """Run a command with `given` as its input. Returns its exit status and its output's tail."""
    loop, tail = asyncio.get_running_loop(), bytearray()
    with ExitStack() as held:
        stdin = held.enter_context(TemporaryFile())  # Not a pipe, since an agent need not read.
        stdin.write(given)
        stdin.seek(0)
        (output, stdout), (lifeline, our_end) = os.pipe(), os.pipe()
        for descriptor in (output, stdout, lifeline, our_end):
            held.callback(os.close, descriptor)

        def read() -> None:
            with suppress(BlockingIOError):
                tail[:] = (tail + os.read(output, _PIPE_BYTES))[-kept_bytes:]

        os.set_blocking(output, False)
        loop.add_reader(output, read)
        held.callback(loop.remove_reader, output)
        process = await asyncio.create_subprocess_exec(
            *("/bin/sh", "-c", _WATCHED, command),
            stdin=stdin,
            stdout=stdout,
            stderr=lifeline,
            env=environment,
            start_new_session=True,
        )
        try:
            status = await process.wait()
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
        read()
    return status, bytes(tail)
