"""How fast a service may be asked, and how fast it has lately been."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf

from toolrooms.engine.clock import Clock
from toolrooms.engine.upstream.service import Service

_MEAN_OF = 50
_STALL = 8
"""Times the median."""


class _Mean:
    """Of the recent values. A stall counts for only so much, or one would put everyone off."""

    def __init__(self) -> None:
        self.value = 0.0
        self._recent: deque[float] = deque(maxlen=_MEAN_OF)

    def add(self, latest: float) -> None:
        self._recent.append(latest)
        most = _STALL * sorted(self._recent)[(len(self._recent) - 1) // 2]
        self.value = sum(min(value, most) for value in self._recent) / len(self._recent)


class Pace:
    def __init__(self, service: Service, clock: Clock) -> None:
        self.service, self._now = service, clock.monotonic
        self.in_flight = 0
        self.latency = _Mean()
        self._sent = deque([-inf] * service.calls, maxlen=service.calls)
        self._job_sizes: dict[int, _Mean] = {}

    def wait(self, requests: float, after: float = 0.0) -> float:
        """Seconds until so many more requests have been allowed, with none before `after`."""
        rounds, slot = divmod(max(0, round(requests) - 1), len(self._sent))
        free_in = self._sent[slot] + self.service.seconds - self._now()
        return max(after, free_in) + rounds * self.service.seconds

    @contextmanager
    def request(self) -> Iterator[Callable[[], None]]:
        """It counts from now, and then from each call of what this yields.

        A slow connection or a busy machine delays one request, and so brings it nearer the next.
        """
        began = counted = self._now()

        def sent() -> None:
            nonlocal counted
            with suppress(ValueError):
                self._sent.remove(counted)
            counted = self._now()
            self._sent.append(counted)

        self._sent.append(counted)
        self.in_flight += 1
        try:
            yield sent
        finally:
            self.in_flight -= 1
            self.latency.add(self._now() - began)

    def job_size(self, follow_ups: int) -> float:
        """How many requests are really sent by a job that declares so many follow-ups."""
        usual = self._job_sizes.get(follow_ups)
        return usual.value if usual else 1 + follow_ups

    def job_ended(self, follow_ups: int, sent: int) -> None:
        self._job_sizes.setdefault(follow_ups, _Mean()).add(sent)
