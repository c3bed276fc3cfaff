"""The rate limit, timeouts and retries that apply to an outside service."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    calls: int = 10
    """At most this many requests in any `seconds`."""
    seconds: float = 1.0
    at_once: int = 8
    patience: float = 1.0
    """Seconds that a command waits in the queue before it is told when to come back."""
    cooldown: float = 60.0
    """Seconds to wait after being throttled, if the service sends no Retry-After."""
    timeout: float | None = None
    """Time for one request, where the `upstream_seconds` setting does not suit."""
    built_in: bool = True
    """False if the operator chose the address, which `upstream_base` then does not redirect."""
    timeless: bool = False
    """True for a service with no dated content, such as a model.

    Bounds and query limits skip it.
    """
    advice: str = ""
    retries: int = 0
    """How often a request is sent again after a 5xx, a timeout or a lost connection."""
    pause: float = 0.5
    """Seconds before the first retry. Each further one waits twice as long."""
    throttled_by: tuple[int, ...] = (429,)
    """The HTTP statuses that mean "too many requests" at this service."""
    source: str = ""
    """The source whose holds it shares, if it is a separately paced part of that source."""

    @property
    def owner(self) -> str:
        return self.source or self.name
