"""What travels with a call: who asks, under which time bound, and at whose cost.

The dispatcher opens a scope for each command. The cache and the HTTP client read it, so a
verb cannot forget the bound or the rate limit. A library caller may use `within` or nothing.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import inf
from typing import TYPE_CHECKING, Any

from engine.bounds import earliest
from engine.failures import Trouble

if TYPE_CHECKING:
    from engine.storage.cache import Cache


@dataclass(slots=True)
class Tally:
    """What one command has drawn on so far."""

    hits: int = 0
    misses: int = 0
    expires: float = inf
    """When the first of the cache entries that it used runs out."""
    charged: bool = False
    dollars: float = 0.0
    services: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Scope:
    entity: str = ""
    bound: datetime | None = None
    locked: bool = False
    """Whether a time lock, and not only a typed option, stands behind the bound."""
    engines: tuple[str, ...] = ()
    """What the room searches when no engine is named; empty for the usual choice."""
    cache: "Cache | None" = None
    lane: str = ""
    """Calls in different lanes share no cache entry and no request in flight."""
    admit: Callable[[], None] | None = None
    """Takes the entity's turn at the upstream, or raises RateLimited."""
    on_progress: Callable[[str], None] | None = None
    trouble: list[Trouble] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)

    def charge(self) -> None:
        """Count this command against the rate limit, once however many requests it makes."""
        if self.admit and not self.tally.charged:
            self.admit()
            self.tally.charged = True

    def note(self, *trouble: Trouble) -> None:
        self.trouble.extend(item for item in trouble if item not in self.trouble)

    def progress(self, message: str) -> None:
        if self.on_progress:
            self.on_progress(message)


SCOPE: ContextVar[Scope | None] = ContextVar("scope", default=None)


def current() -> Scope:
    return SCOPE.get() or Scope()


@contextmanager
def within(bound: datetime | None = None, **changes: Any) -> Iterator[Scope]:
    """A scope like the present one. Its bound can only be the same or earlier."""
    outer = current()
    inner = replace(outer, bound=earliest(outer.bound, bound), **changes)
    token = SCOPE.set(inner)
    try:
        yield inner
    finally:
        SCOPE.reset(token)
