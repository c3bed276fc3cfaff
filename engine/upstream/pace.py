"""A service's sliding-window rate limit, and its recent latency."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from math import inf

from toolrooms.engine.clock import Clock
from toolrooms.engine.upstream.service import Service

_MEAN_OF = 50
_STALL = 8
"""An outlier counts as at most this multiple of the median."""


class _Mean:
    """A mean of recent values, with outliers capped so that one stall does not skew estimates."""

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
        """Seconds until `requests` more have been allowed, if none is sent in the next `after`."""
        rounds, slot = divmod(max(0, round(requests) - 1), len(self._sent))
        free_in = self._sent[slot] + self.service.seconds - self._now()
        return max(after, free_in) + rounds * self.service.seconds

    @contextmanager
    def request(self) -> Iterator[Callable[[], None]]:
        """Count one request. Calling the yielded function moves its timestamp to that moment.

        Call it when the request is really sent: a slow connection would otherwise leave too short a
        gap before the next one.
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
        """The mean number of requests really sent by jobs that declare this many follow-ups."""
        usual = self._job_sizes.get(follow_ups)
        return usual.value if usual else 1 + follow_ups

    def job_ended(self, follow_ups: int, sent: int) -> None:
        self._job_sizes.setdefault(follow_ups, _Mean()).add(sent)
