"""Worker processes for parsing, so that no page can stall or crash the event loop.

Not `multiprocessing`: these can be killed one at a time, end when the server is killed, and
do not import the caller's main module again.
"""

import asyncio
import os
import pickle
import queue
import signal
import subprocess
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from engine.failures import Failure, Unreadable

JOB_SECONDS = 20.0
"""Of processor time, since a busy machine starves a worker. The clock allows three times that."""
_START = "import sys; sys.path.append(sys.argv[1]); from engine.workers import serve; serve()"

P = ParamSpec("P")
T = TypeVar("T")


class Workers:
    """Up to `count` processes, each started when first needed."""

    def __init__(self, count: int = 2, job_seconds: float = JOB_SECONDS) -> None:
        self._job_seconds = job_seconds
        self._threads = ThreadPoolExecutor(count, "worker")
        self._idle: queue.LifoQueue[subprocess.Popen[bytes]] = queue.LifoQueue()
        self._running: set[subprocess.Popen[bytes]] = set()

    async def run(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function in a worker. Any fault in it becomes a Failure."""
        loop = asyncio.get_running_loop()
        outcome: T = await loop.run_in_executor(self._threads, self._run, (job, args, kwargs))
        return outcome

    def _run(self, job: tuple[Any, ...]) -> Any:
        process = self._take()
        assert process.stdin and process.stdout
        timer = threading.Timer(3 * self._job_seconds, process.kill)
        timer.start()
        try:
            pickle.dump((self._job_seconds, *job), process.stdin)
            process.stdin.flush()
            outcome = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._end(process)
            raise Unreadable(f"its parser crashed or ran over {self._job_seconds:g} s") from None
        finally:
            timer.cancel()
        self._idle.put(process)
        if isinstance(outcome, Failure):
            raise outcome
        return outcome

    def _take(self) -> "subprocess.Popen[bytes]":
        with suppress(queue.Empty):
            while (process := self._idle.get_nowait()).poll() is not None:
                self._end(process)
            return process
        command = [sys.executable, "-P", "-c", _START, str(Path(__file__).parent.parent)]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._running.add(process)
        return process

    def _end(self, process: "subprocess.Popen[bytes]") -> None:
        self._running.discard(process)
        with suppress(OSError), process:
            process.kill()

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in list(self._running):
            self._end(process)


def serve() -> None:
    """The worker's side: answer jobs from stdin until it closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(5)  # Players' commands come before parsing.
    warnings.simplefilter("ignore")  # Parsers' warnings would land in the server's log.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # A library that prints must not corrupt the answers.
    with suppress(EOFError, BrokenPipeError):
        while True:
            seconds, job, args, kwargs = pickle.load(sys.stdin.buffer)
            signal.setitimer(signal.ITIMER_PROF, seconds)  # Its signal ends the process.
            try:
                outcome = job(*args, **kwargs)
            except Failure as failure:
                outcome = failure
            except Exception as error:
                outcome = Unreadable(f"it could not be parsed ({type(error).__name__})")
            pickle.dump(outcome, answers)
            answers.flush()
