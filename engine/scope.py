"""The context of a call: who asks, under which time bound, and who pays.

The dispatcher opens a scope for each command. The cache and the HTTP client read it, so a verb
cannot forget the bound or the rate limit. A library caller may use `within` or nothing.
"""

from collections.abc import Awaitable, Callable, Collection, Coroutine, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from datetime import datetime
from math import inf
from typing import TYPE_CHECKING, Any

from toolrooms.engine.bounds import earliest, show
from toolrooms.engine.clock import Clock
from toolrooms.engine.effects import Action, Effect
from toolrooms.engine.failures import TimeLocked, Trouble

if TYPE_CHECKING:
    from toolrooms.engine.storage.cache import Cache


@dataclass(slots=True)
class Tally:
    """One command's cache hits, requests and spending so far."""

    hits: int = 0
    misses: int = 0
    expires: float = inf
    """When the first of the cache entries that it used expires."""
    oldest: float = inf
    """When the oldest cache entry that it used was stored."""
    give_back: Callable[[], None] | None = None
    """Refunds the query that `reserve` counted against the entity's rate limit."""
    charged: bool = False
    """Whether any request was sent. If none was, the query is refunded."""
    dollars: float = 0.0
    services: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Scope:
    entity: str = ""
    asker: str = ""
    """For a resident's call: who asked. Its cost counts against their daily cap too."""
    bound: datetime | None = None
    locked: bool = False
    """Whether the bound comes from a time lock, which the caller cannot lift."""
    sealed: bool = False
    """Set in a sealed run, whose replies must not reveal today's state of any source."""
    date_strict: bool = False
    """Set while a provider that declares a date rule is asked: its requests count as dated."""
    engines: tuple[str, ...] = ()
    """The only engines that the room asks; empty if it asks any."""
    cache: "Cache | None" = None
    fresh: bool = False
    """Set by `fresh:true`: every source is asked again, and its answer replaces the cached one."""
    lane: str = ""
    """Part of the cache key. Calls in different lanes share no cached or in-flight answer."""
    admit: Callable[[], Callable[[], None]] | None = None
    """Counts one query against the rate limit and returns a refund function, or raises."""
    default_rate: bool = False
    """Whether the room uses the default rate limit, from which local services are exempt."""
    permit: Callable[[str, Effect], None] = lambda what, effect: None
    """Raises Denied unless the caller may use a tool or send a request with that effect."""
    hold: Callable[[Action, Effect], Awaitable[None]] | None = None
    """Raises HeldForApproval if such a call, with these arguments, must wait for a person."""
    complete_by: float | None = None
    """For a `complete:true` command, the monotonic time until which it waits for sources."""
    optional: bool = False
    """Set when a fallback source exists, so no place is reserved in a busy source's queue."""
    carry_on: Callable[[Coroutine[Any, Any, Any]], object] | None = None
    """Finishes a slow source call in the background, after the reply has been sent without it."""
    on_progress: Callable[[str], None] | None = None
    trouble: list[Trouble] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)

    def reserve(self) -> None:
        """Count this command against the rate limit, to be refunded if it sends no request."""
        if self.admit and not self.tally.give_back:
            self.tally.give_back = self.admit()

    def charge(self) -> None:
        """Count this command against the rate limit, once however many requests it makes."""
        self.reserve()
        self.tally.charged = True

    async def hold_if_needed(self, action: Action, effect: Effect) -> None:
        if self.hold:
            await self.hold(action, effect)

    def wait_left(self, clock: Clock) -> float:
        """Seconds that a `complete:true` command may still wait; 0 for any other command."""
        return 0.0 if self.complete_by is None else max(0.0, self.complete_by - clock.monotonic())

    def note(self, *trouble: Trouble) -> None:
        self.trouble.extend(item for item in trouble if item not in self.trouble)
        if self.sealed:  # Sort, so that a replay does not depend on which source was quicker.
            self.trouble.sort(key=lambda item: (item.source, item.message))

    def cover(self, sources: Collection[str]) -> None:
        """Mark these sources' failures as leaving no gap, since another source answered instead."""
        self.trouble[:] = [
            item.model_copy(update={"gap": False}) if item.source in sources else item
            for item in self.trouble
        ]

    def progress(self, message: str) -> None:
        if self.on_progress:
            self.on_progress(message)


SCOPE: ContextVar[Scope | None] = ContextVar("scope", default=None)


def current() -> Scope:
    return SCOPE.get() or Scope()


def refuse_if_bound(what: str) -> None:
    """Raise TimeLocked if a time bound is set. For sources that can show only the present."""
    if bound := current().bound:
        raise TimeLocked(f"{what} shows today, so it cannot be used as of {show(bound)}.")


@contextmanager
def within(bound: datetime | None = None, **changes: Any) -> Iterator[Scope]:
    """Enter a copy of the current scope with these changes. The bound can only get earlier."""
    outer = current()
    inner = replace(outer, bound=earliest(outer.bound, bound), **changes)
    token = SCOPE.set(inner)
    try:
        yield inner
    finally:
        SCOPE.reset(token)
