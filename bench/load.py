"""A closed-loop telnet load: each connection keeps one command in flight. Loopback only."""

import asyncio
import gc
import os
import random
import resource
import sys
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple, cast

PASSWORD = "Bench-pass-7391"
_SCRATCH = memoryview(bytearray(1 << 18))

Script = Callable[[int, int], tuple[bytes, bytes]]
"""From a connection's number and its count so far: the line to send, and how its reply ends."""


class Outcome(NamedTuple):
    per_second: float
    cpu_ms: float
    """The server's CPU time for one command."""
    p50_ms: float
    p99_ms: float
    worst_ms: float
    client_cpu: float
    """The generator's share of a core. Near 1, it was the limit and not the server."""


class Client(asyncio.BufferedProtocol):
    def __init__(self) -> None:
        self._seen = self._wanted = b""
        self._then: Callable[[], None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def get_buffer(self, sizehint: int) -> memoryview:
        return _SCRATCH

    def buffer_updated(self, nbytes: int) -> None:
        self._seen = self._seen[-200:] + _SCRATCH[:nbytes].tobytes()
        if self._then and self._wanted in self._seen:
            then, self._then = self._then, None
            then()

    def send(self, line: bytes, until: bytes, then: Callable[[], None]) -> None:
        self._seen, self._wanted, self._then = b"", until, then
        self.transport.write(line + b"\r\n")

    async def ask(self, line: str, until: str) -> None:
        done = asyncio.Event()
        self.send(line.encode(), until.encode(), done.set)
        try:
            await asyncio.wait_for(done.wait(), 120)
        except TimeoutError:
            raise TimeoutError(f"no {until!r} after {line!r}; saw {self._seen[-300:]!r}") from None


async def connect(port: int) -> Client:
    return (await asyncio.get_running_loop().create_connection(Client, "127.0.0.1", port))[1]


def name(n: int) -> str:
    """Letters only, which every server accepts."""
    return "Bot" + "".join(chr(97 + n // 26**place % 26) for place in (2, 1, 0))


def cpu_seconds(pids: Sequence[int]) -> float:
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(stat[11]) + int(stat[12]) for stat in stats) / os.sysconf("SC_CLK_TCK")


def megabytes(pids: Sequence[int]) -> float:
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20


async def drive(
    clients: Sequence[Client], script: Script, pids: Sequence[int], seconds: float, every: float = 0
) -> Outcome:
    """With `every`, commands keep to a schedule, and a late start counts as waiting."""
    loop, waits = asyncio.get_running_loop(), list[float]()
    finished, running = asyncio.Event(), len(clients)
    cpu, own, began = cpu_seconds(pids), time.process_time(), loop.time()

    def start(n: int, count: int, due: float) -> None:
        nonlocal running
        if due >= began + seconds:
            running -= 1
            if not running:
                finished.set()
            return

        def answered() -> None:
            now = loop.time()
            waits.append(now - due)
            if every:
                loop.call_at(due + every, start, n, count + 1, due + every)
            else:
                start(n, count + 1, now)

        clients[n].send(*script(n, count), answered)

    gc.freeze()  # A pause of the generator's own would be counted against the server.
    spread = random.Random(0)
    for n in range(len(clients)):
        due = began + spread.uniform(0, every)
        loop.call_at(due, start, n, 0, due)
    await asyncio.wait_for(finished.wait(), seconds + 120)
    took = seconds if every else loop.time() - began
    waits.sort()
    return Outcome(
        len(waits) / took,
        (cpu_seconds(pids) - cpu) * 1000 / len(waits),
        waits[len(waits) // 2] * 1000,
        waits[len(waits) * 99 // 100] * 1000,
        waits[-1] * 1000,
        (time.process_time() - own) / took,
    )


def row(label: str, outcome: Outcome) -> None:
    print(
        f"{label:22} {outcome.per_second:8,.0f}/s  {outcome.cpu_ms:7.3f} ms CPU each  "
        f"p99 {outcome.p99_ms:7.1f} ms  (generator {outcome.client_cpu:.0%} of a core)",
        flush=True,
    )


class Load(NamedTuple):
    clients: Sequence[Client]
    script: Script
    pids: Sequence[int]


Round = dict[str, Outcome]


async def in_turns(
    loads: Mapping[str, Load], rounds: int, seconds: float, rest: float = 0
) -> list[Round]:
    """Short turns, so that the machine's changes of speed fall on all alike. Prints the medians."""
    done: list[Round] = [{} for _ in range(rounds + 1)]
    for one in done:
        for label, load in loads.items():
            one[label] = await drive(*load, seconds)
            await asyncio.sleep(rest)
    del done[0]  # It loads libraries.
    for label in loads:
        row(label, Outcome(*map(median, zip(*(one[label] for one in done), strict=True))))
    return done


def ratio(label: str, rounds: Sequence[Round], measure: str, top: str, bottom: str) -> None:
    each = [getattr(one[top], measure) / getattr(one[bottom], measure) for one in rounds]
    print(f"{label}: {median(each):.2f} ({min(each):.2f} to {max(each):.2f})", flush=True)


def run_parts(*parts: Callable[[Path], Awaitable[None]]) -> None:
    """Those named on the command line, or all. Each gets a folder of its own."""
    names = [part.__name__ for part in parts]
    if not set(sys.argv[1:]) <= set(names):
        sys.exit(f"The parts are: {', '.join(names)}.")
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 16384), hard))

    async def run() -> None:
        for part in parts:
            if part.__name__ in (sys.argv[1:] or names):
                with TemporaryDirectory() as scratch:
                    await part(Path(scratch))

    asyncio.run(run())


def saying(n: int, count: int) -> tuple[bytes, bytes]:
    """Both servers echo the words to their speaker, and nobody else says these."""
    words = b"w%dx%dz" % (n, count)
    return b"say " + words, words
