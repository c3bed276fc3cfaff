"""Worker processes for parsing, so that no page can stall or crash the event loop.

Not `multiprocessing`: these can be killed one at a time, end when the server is killed, and
do not import the caller's main module again.
"""

import asyncio
import os
import pickle
import signal
import socket
import subprocess
import sys
import warnings
from collections import Counter, deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import Any, ParamSpec, TypeVar

from toolrooms.engine.failures import Failure, Skipped, UnreadableContent
from toolrooms.engine.scope import current

JOB_SECONDS = 20.0
"""A job's limit in CPU time, which a busy machine does not use up. Wall time may be 3 times it."""
SLOW_SECONDS = 1.0
SPARE_PROCESSES = 6
_SIZE_BYTES = 8
_QUICK_BYTES = 100_000
_START = """
import sys
sys.path.append(sys.argv[1])
from toolrooms.engine.workers import serve
serve()
"""

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(eq=False, slots=True)
class _Job:
    owner: str
    seconds: float
    work: tuple[Any, ...]
    outcome: asyncio.Future[Any] = field(default_factory=asyncio.Future)
    slow: bool = False


class _Process:
    """One worker process. Starting it and ending it are blocking calls."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        command = [sys.executable, "-P", "-c", _START, str(Path(__file__).parents[2])]
        with theirs:
            self.child = subprocess.Popen(command, stdin=theirs.fileno(), stdout=2)

    async def answer(self, job: _Job) -> Any:
        question = pickle.dumps((job.seconds, *job.work))
        await asyncio.get_running_loop().sock_sendall(self._socket, question)
        answer = await self._receive(int.from_bytes(await self._receive(_SIZE_BYTES)))
        # In a thread, the event loop can run between one model and the next.
        if len(answer) > _QUICK_BYTES:
            return await asyncio.to_thread(pickle.loads, answer)
        return pickle.loads(answer)

    def end(self) -> None:
        self.child.kill()
        self.child.wait()
        self._socket.close()

    async def _receive(self, size: int) -> bytearray:
        loop, data = asyncio.get_running_loop(), bytearray(size)
        unfilled = memoryview(data)
        while unfilled:
            if not (count := await loop.sock_recv_into(self._socket, unfilled)):
                raise EOFError
            unfilled = unfilled[count:]
        return data


class Workers:
    """Runs `count` jobs at a time, round-robin by entity. Processes start on demand.

    A job that takes over `slow_seconds` frees its slot, and finishes as a spare process.
    """

    def __init__(
        self, count: int = 2, job_seconds: float = JOB_SECONDS, slow_seconds: float = SLOW_SECONDS
    ) -> None:
        self._count, self._job_seconds, self._slow_seconds = count, job_seconds, slow_seconds
        self._waiting: dict[str, deque[_Job]] = {}
        self._active: dict[_Job, asyncio.Task[None]] = {}
        self._idle: list[_Process] = []

    async def run(self, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Call a module-level function in a worker. Any fault in it becomes a Failure."""
        return await self.run_within(self._job_seconds, job, *args, **kwargs)

    async def run_within(
        self, seconds: float, job: Callable[P, T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Like `run`, for a job that deserves less processor time."""
        queued = _Job(current().entity, seconds, (job, args, kwargs))
        self._waiting.setdefault(queued.owner, deque()).append(queued)
        self._advance()
        outcome: T | Exception = await queued.outcome
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    def close(self) -> None:
        for job in chain(self._active, *self._waiting.values()):
            job.outcome.cancel()
        for task in self._active.values():
            task.cancel()
        while self._idle:
            self._idle.pop().end()

    def _advance(self) -> None:
        while (owner := self._next_owner()) is not None:
            jobs = self._waiting.pop(owner)
            job = jobs.popleft()
            if jobs:
                self._waiting[owner] = jobs  # Now behind everyone else.
            if not job.outcome.cancelled():
                # Use a separate task: cancelling the caller would otherwise kill the process.
                self._active[job] = asyncio.create_task(self._work(job), context=Context())

    def _next_owner(self) -> str | None:
        quick = sum(not job.slow for job in self._active)
        if quick >= self._count or len(self._active) >= self._count + SPARE_PROCESSES:
            return None
        held = Counter(job.owner for job in self._active)
        slow = {job.owner for job in self._active if job.slow}
        # An entity that already has a slow job may not start another in a spare process.
        crowded = len(self._active) >= self._count
        ready = (owner for owner in self._waiting if not (crowded and owner in slow))
        # At least one of the first len(held) + 1 has no running job, so look no further.
        return min(islice(ready, len(held) + 1), key=held.__getitem__, default=None)

    async def _work(self, job: _Job) -> None:
        timer = asyncio.get_running_loop().call_later(self._slow_seconds, self._set_aside, job)
        try:
            outcome = await self._answer(job)
        except TimeoutError:
            outcome = Skipped("the server is too busy to parse it", retry_after=job.seconds)
        except (ConnectionError, EOFError):
            outcome = UnreadableContent(f"its parser crashed or ran over {job.seconds:g} s")
        except Exception as error:
            outcome = error
        finally:
            timer.cancel()
            del self._active[job]
            self._advance()
        if not job.outcome.cancelled():
            job.outcome.set_result(outcome)

    def _set_aside(self, job: _Job) -> None:
        job.slow = True
        self._advance()

    async def _answer(self, job: _Job) -> Any:
        while self._idle and self._idle[-1].child.poll() is not None:
            self._idle.pop().end()
        process = self._idle.pop() if self._idle else await asyncio.to_thread(_Process)
        try:
            async with asyncio.timeout(3 * self._job_seconds):
                outcome = await process.answer(job)
        except BaseException:
            process.end()
            raise
        if len(self._idle) < self._count:
            self._idle.append(process)
        else:
            await asyncio.to_thread(process.end)
        return outcome


def serve() -> None:
    """The worker's side: answer jobs from the socket that is its stdin, until that closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(5)  # Players' commands come before parsing.
    warnings.simplefilter("ignore")  # Parsers' warnings would land in the server's log.
    with socket.socket(fileno=os.dup(0)) as server, suppress(EOFError, ConnectionError):
        while True:
            seconds, job, args, kwargs = pickle.load(sys.stdin.buffer)
            signal.setitimer(signal.ITIMER_PROF, seconds)  # Its signal ends the process.
            try:
                outcome = job(*args, **kwargs)
            except Failure as failure:
                outcome = failure
            except Exception as error:
                outcome = UnreadableContent(f"it could not be parsed ({type(error).__name__})")
            answer = pickle.dumps(outcome)
            server.sendall(len(answer).to_bytes(_SIZE_BYTES) + answer)
