"""A credential: the account that a secret gives access to, and the limits on that access."""

import asyncio
from collections.abc import Callable
from contextvars import Context
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Literal, NamedTuple

from toolrooms.engine.bounds import earliest, show
from toolrooms.engine.clock import Clock
from toolrooms.engine.failures import Denied
from toolrooms.world.state.entity import Entity

Kind = Literal["token", "app", "ticket", "run"]
"""A program's token, an app connected by OAuth, a browser tab's ticket, or a run's token."""


class Limits(NamedTuple):
    room: str | None = None
    """The one room in which it works."""
    readonly: bool = False
    expires: datetime | None = None

    def within(self, outer: "Limits") -> bool:
        """Whether these allow nothing that the outer ones do not."""
        return (
            outer.room in (None, self.room)
            and self.readonly >= outer.readonly
            and earliest(self.expires, outer.expires) == self.expires
        )

    def in_words(self) -> str:
        parts = (
            self.room and f"room {self.room}",
            self.readonly and "read-only",
            self.expires and f"until {show(self.expires)}",
        )
        return ", ".join(part for part in parts if part)


NO_LIMITS = Limits()


class AppGrant(NamedTuple):
    """What OAuth adds to a credential. Each refresh replaces both of its tokens."""

    client: str
    audience: str
    """The path of the MCP endpoint that it was granted for."""
    scope: str = ""
    """The scope that the app asked for. We ignore it, but the app may repeat it on refresh."""
    access: str = ""
    """The SHA-256 of the current access token."""
    refresh: str = ""
    """The SHA-256 of the current refresh token."""
    renewed: float = 0


@dataclass(slots=True, eq=False)
class Credential:
    digest: str
    """The SHA-256 of its secret, which is not kept."""
    kind: Kind
    entity: Entity
    clock: Clock
    created: datetime
    label: str = ""
    limits: Limits = NO_LIMITS
    app: AppGrant | None = None
    revoked: bool = False
    _watchers: dict[object, tuple[Callable[[], object], asyncio.TimerHandle | None]] = field(
        default_factory=dict
    )

    @property
    def id(self) -> str:
        return self.digest[:8]

    @property
    def expired(self) -> bool:
        return self.limits.expires is not None and self.limits.expires <= self.clock.now()

    @property
    def holds(self) -> bool:
        return not (self.revoked or self.expired or self.entity.banned)

    def check(self) -> None:
        """Raises Denied if it has ended since the request that carried it came in."""
        if self.revoked or self.expired:
            raise Denied("The token has expired." if self.expired else "The token was revoked.")

    def watch(self, ended: Callable[[], object]) -> Callable[[], None]:
        """Call `ended` when it is revoked or expires. Returns a function that stops watching."""
        key, timer = object(), None
        if self.limits.expires:
            seconds = (self.limits.expires - self.clock.now()).total_seconds()
            loop = asyncio.get_running_loop()
            timer = loop.call_later(seconds, self._notify, key, context=Context())
        self._watchers[key] = ended, timer
        return partial(self._unwatch, key)

    def end(self) -> None:
        """It stops working now. `Credentials.revoke` also takes it out of the store."""
        self.revoked = True
        for key in tuple(self._watchers):
            self._notify(key)

    def _notify(self, key: object) -> None:
        if key in self._watchers:
            ended, _ = self._watchers[key]
            self._unwatch(key)
            ended()

    def _unwatch(self, key: object) -> None:
        _, timer = self._watchers.pop(key, (None, None))
        if timer:
            timer.cancel()
