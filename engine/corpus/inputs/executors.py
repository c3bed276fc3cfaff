"""Where jobs run: in this process, in local processes, or on a Dask cluster."""

import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection

from toolrooms.engine.extras import require_extra
from toolrooms.engine.failures import SetupError

CONNECT_SECONDS = 10
YOUNG_OBJECTS = 100_000
"""A job holds thousands of documents, which frequent garbage collection would scan in vain."""


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def this_process() -> Iterator[Executor]:
    """Run jobs in a thread, for input so small that starting a process would take longer."""
    executor = ThreadPoolExecutor(1)
    try:
        yield executor
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def processes(count: int) -> Iterator[Executor]:
    from loky.backend import get_context

    # Unlike "spawn", this does not run the caller's script again in each process.
    context = get_context("loky")
    watched, held = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(count, context, _start_process, (watched,))
    with closing(watched), executor, closing(held):
        yield executor
        executor.shutdown()  # With no job left, each process has time to end its parser.


def _start_process(pipe: Connection) -> None:
    gc.set_threshold(YOUNG_OBJECTS)
    _end_with_command(pipe)


def _end_with_command(pipe: Connection) -> None:
    """Make a worker exit when `pipe` closes, which it does however the command ends."""

    def watch() -> None:
        with suppress(EOFError):
            pipe.recv()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@contextmanager
def cluster(address: str, warn: Callable[[str], None]) -> Iterator[Executor]:
    require_extra("cluster", "--scheduler")
    from distributed import Client

    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SetupError(f"No Dask scheduler answers at {address}: {error}") from None
    with client:
        if not client.nthreads():
            warn(f"The scheduler has no workers yet. Start some: dask worker {address}")
        yield client.get_executor(pure=False)
