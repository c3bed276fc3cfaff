"""Plain counters that are always on. Exporting them is `metrics_export`'s job."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass

MAX_SERIES = 1000  # Players name their own macros, so the names have no other bound.
RECENT_COMMANDS = 1000
LAG_EVERY_SECONDS = 0.5
LAG_WINDOW_SECONDS = 60


class CommandCounts:
    def __init__(self) -> None:
        self.totals: dict[tuple[str, str], int] = {}
        """By verb and outcome."""
        self.recent_ns: deque[int] = deque(maxlen=RECENT_COMMANDS)
        self.on_command: Callable[[str, int], None] | None = None

    def add(self, verb: str, outcome: str, took_ns: int) -> None:
        try:
            self.totals[verb, outcome] += 1
        except KeyError:
            verb = verb if len(self.totals) < MAX_SERIES else "(other)"
            self.totals[verb, outcome] = self.totals.get((verb, outcome), 0) + 1
        self.recent_ns.append(took_ns)
        if self.on_command:
            self.on_command(verb, took_ns)

    def percentile_ms(self, share: float) -> float:
        ordered = sorted(self.recent_ns)
        return ordered[int(share * len(ordered))] / 1e6 if ordered else 0.0


@dataclass(slots=True)
class SpanCounts:
    """What became of spans on their way to a collector. No count has two threads writing it."""

    queued: int = 0
    overflowed: int = 0
    taken: int = 0
    exported: int = 0
    undelivered: int = 0

    @property
    def dropped(self) -> int:
        return self.overflowed + self.undelivered


class LoopLag:
    """How late a timer fires, which is how long the event loop kept everyone waiting."""

    def __init__(self) -> None:
        self._samples: deque[float] = deque(maxlen=int(LAG_WINDOW_SECONDS / LAG_EVERY_SECONDS))
        self._timer: asyncio.TimerHandle | None = None
        self.on_sample: Callable[[], None] | None = None

    @property
    def worst_seconds(self) -> float:
        return max(self._samples, default=0.0)

    def start(self) -> None:
        loop = asyncio.get_running_loop()
        due = loop.time() + LAG_EVERY_SECONDS
        self._timer = loop.call_at(due, self._sample, due, context=Context())

    def stop(self) -> None:
        if self._timer:
            self._timer.cancel()

    def _sample(self, due: float) -> None:
        self._samples.append(max(0.0, asyncio.get_running_loop().time() - due))
        self.start()
        if self.on_sample:
            self.on_sample()
