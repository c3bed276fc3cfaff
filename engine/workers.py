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
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from threading import Event
from typing import Any, ParamSpec, TypeVar

from engine.failures import Failure, Unreadable
from engine.scope import current

JOB_SECONDS = 20.0
"""Of processor time, since a busy machine starves a worker. The clock allows three times that."""
SLOW_SECONDS = 1.0
SPARE_PROCESSES = 6
_START = "import sys; sys.path.append(sys.argv[1]); from engine.workers import serve; serve()"

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(eq=False, slots=True)
class _Job:
    owner: str
    seconds: float
    work: tuple[Any, ...]
    outcome: "Future[Any]" = field(default_factory=Future)
    slow: bool = False


class Workers:
    """`count` jobs at a time, taking entities in turn. A process is started when first needed.

    A job that runs on gives up its place, and finishes in a spare process.
    """

    def __init__(
        self, count: int = 2, job_seconds: float = JOB_SECONDS, slow_seconds: float = SLOW_SECONDS
    ) -> None:
        self._count, self._job_seconds, self._slow_seconds = count, job_seconds, slow_seconds
        self._lock = threading.RLock()
        self._waiting: dict[str, deque[_Job]] = {}
        self._active: set[_Job] = set()
        self._idle: queue.LifoQueue[subprocess.Popen[bytes]] = queue.LifoQueue()
        self._running: set[subprocess.Popen[bytes]] = set()

    async def run(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function in a worker. Any fault in it becomes a Failure."""
        return await self.run_within(self._job_seconds, job, *args, **kwargs)

    async def run_within(
        self, seconds: float, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `run`, for a job that deserves less processor time."""
        queued = _Job(current().entity, seconds, (job, args, kwargs))
        with self._lock:
            self._waiting.setdefault(queued.owner, deque()).append(queued)
            self._advance()
        outcome: T = await asyncio.wrap_future(queued.outcome)
        return outcome

    def _advance(self) -> None:
        while (owner := self._next_owner()) is not None:
            jobs = self._waiting.pop(owner)
            job = jobs.popleft()
            if jobs:
                self._waiting[owner] = jobs  # Now behind everyone else.
            if job.outcome.set_running_or_notify_cancel():
                self._active.add(job)
                threading.Thread(target=self._work, args=(job,), name="worker", daemon=True).start()

    def _next_owner(self) -> str | None:
        quick = sum(not job.slow for job in self._active)
        if quick >= self._count or len(self._active) >= self._count + SPARE_PROCESSES:
            return None
        held = Counter(job.owner for job in self._active)
        slow = {job.owner for job in self._active if job.slow}
        # Whoever has a slow job starts no other in a spare process.
        crowded = len(self._active) >= self._count
        ready = (owner for owner in self._waiting if not (crowded and owner in slow))
        # Among so many, one holds no place, so the rest of a long queue need not be looked at.
        return min(islice(ready, len(held) + 1), key=held.__getitem__, default=None)

    def _work(self, job: _Job) -> None:
        try:
            job.outcome.set_result(self._run(job))
        except Exception as error:
            job.outcome.set_exception(error)
        with self._lock:
            self._active.remove(job)
            self._advance()

    def _set_aside(self, job: _Job, process: "subprocess.Popen[bytes]", done: Event) -> None:
        """Watches one job: it is set aside when slow, and ended when it has had its time."""
        if done.wait(self._slow_seconds):
            return
        with self._lock:
            job.slow = True
            self._advance()
        if not done.wait(3 * self._job_seconds):
            process.kill()

    def _run(self, job: _Job) -> Any:
        process, done = self._take(), Event()
        assert process.stdin and process.stdout
        threading.Thread(target=self._set_aside, args=(job, process, done), daemon=True).start()
        try:
            pickle.dump((job.seconds, *job.work), process.stdin)
            process.stdin.flush()
            outcome = pickle.load(process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self._end(process)
            raise Unreadable(f"its parser crashed or ran over {job.seconds:g} s") from None
        finally:
            done.set()
        if self._idle.qsize() < self._count:
            self._idle.put(process)
        else:
            self._end(process)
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
        with self._lock:
            for job in chain(*self._waiting.values()):
                job.outcome.cancel()
            self._waiting.clear()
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
