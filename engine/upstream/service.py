"""How an outside service must be treated: its pace, its waits and its retries."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Service:
    name: str
    calls: int = 10
    """At most this many requests in any `seconds`."""
    seconds: float = 1.0
    at_once: int = 8
    patience: float = 1.0
    """How long a command waits in the queue, unless it is `complete`, before it is given a time."""
    cooldown: float = 60.0
    """How long to stay away after being throttled, where the service does not say."""
    timeout: float | None = None
    """Time for one request, where the `upstream_seconds` setting does not suit."""
    built_in: bool = True
    """False for an address that the operator chose, which the mirror setting leaves alone."""
    timeless: bool = False
    """True if it reads nothing from the world, as a model does: no bound or rate limit applies."""
    advice: str = ""
    retries: int = 0
    """How often a request is sent again after a 5xx, a timeout or a lost connection."""
    pause: float = 0.5
    """Seconds before the first retry. Each further one waits twice as long."""
    throttled_by: tuple[int, ...] = (429,)
    """The statuses with which it says that it is asked too often."""
    source: str = ""
    """Whose rests and holds it shares, if it is one part of a source with a pace of its own."""

    @property
    def owner(self) -> str:
        return self.source or self.name
