"""A request that an MCP server is working on: its deadline, its progress and its questions."""

import asyncio
import contextvars
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Any

from toolrooms.connectors.mcp.elicitation import DECLINED, ask_person
from toolrooms.engine.failures import TimedOut, adjusted
from toolrooms.engine.scope import current
from toolrooms.engine.text import duration, one_line, shorten
from toolrooms.world.session import Session

MAX_SECONDS = 3600.0
"""However much progress it reports."""
ANSWER_SECONDS = 300.0
FREE_REPORTS = 20
"""After so many, one report of progress a second is shown."""

_ASKER: contextvars.ContextVar["Pending | None"] = contextvars.ContextVar("asker", default=None)


class Pending:
    def __init__(self, connector: str, seconds: float, person: Session | None = None) -> None:
        """Make it in the caller's task. `person` is whom the server may ask."""
        self.connector, self.seconds, self._person = connector, seconds, person
        self.answered = False
        self.ended = asyncio.Event()
        self._scope, self._context = current(), contextvars.copy_context()
        self._now = asyncio.get_running_loop().time
        self._began, self._reports = self._now(), 0
        self._timeout: asyncio.Timeout | None = None
        self._asking = asyncio.Lock()

    @asynccontextmanager
    async def timed(self) -> AsyncIterator[None]:
        try:
            async with asyncio.timeout(self.seconds) as self._timeout:
                yield
            self.answered = True
        except TimeoutError:
            if self._now() - self._began >= MAX_SECONDS:
                raise TimedOut(f"not finished within {duration(MAX_SECONDS)}") from None
            raise TimedOut(f"no answer within {self.seconds:g} s") from None
        finally:
            self._timeout = None
            self.ended.set()

    def progressed(self, done: float, total: float | None, message: str) -> None:
        if self._timeout is None or self._asking.locked():
            return
        self._allow(self.seconds)
        if self._reports < FREE_REPORTS + self._now() - self._began:
            self._reports += 1
            count = f"{done:g} of {total:g}" if total else f"{done:g}"
            said = shorten(one_line(message[:2000]), 200)
            self._scope.progress(f"{self.connector}: {f'{said} ({count})' if said else count}")

    async def elicit(self, question: dict[str, Any]) -> dict[str, Any]:
        if not (self._person and self._person.attended):
            return self.decline(question, "only a person at a keyboard is asked")
        async with self._asking:
            self._allow(ANSWER_SECONDS + self.seconds)
            asking = asyncio.create_task(
                ask_person(self._person, self.connector, question), context=self._context.copy()
            )
            ended = asyncio.create_task(self.ended.wait())
            # Show no progress messages while the person is being asked.
            report, self._scope.on_progress = self._scope.on_progress, None
            try:
                await asyncio.wait(
                    [asking, ended], timeout=ANSWER_SECONDS, return_when=asyncio.FIRST_COMPLETED
                )
                return asking.result() if asking.done() else {"action": "cancel"}
            finally:
                asking.cancel()
                ended.cancel()
                self._scope.on_progress = report
                self._allow(self.seconds)

    def decline(self, question: dict[str, Any], why: str) -> dict[str, Any]:
        asked = shorten(one_line(question["message"]), 200)
        message = f'{self.connector} asked "{asked}", which was declined: {why}.'
        self._scope.note(adjusted(self.connector, message))
        return DECLINED

    def _allow(self, seconds: float) -> None:
        if self._timeout and not self._timeout.expired():
            self._timeout.reschedule(min(self._now() + seconds, self._began + MAX_SECONDS))


class PendingCalls:
    """One connection's requests, among which a server's question must find its caller."""

    def __init__(self) -> None:
        self._open: set[Pending] = set()
        self._changed = asyncio.Event()
        self._unplaced = 0

    @asynccontextmanager
    async def holding(self, pending: Pending) -> AsyncIterator[None]:
        self._open.add(pending)
        token = _ASKER.set(pending)
        try:
            async with pending.timed():
                yield
        finally:
            _ASKER.reset(token)
            self._open.discard(pending)
            self._changed.set()

    async def elicit(self, question: dict[str, Any]) -> dict[str, Any]:
        asker = _ASKER.get() or await self._only_possible()
        return await asker.elicit(question) if asker and asker in self._open else DECLINED

    async def _only_possible(self) -> Pending | None:
        """Over stdio and SSE a question names no request, and the wrong person must not get it.

        Its own request cannot be answered before it is, so it is the one left when all others are.
        """
        possible = set(self._open)
        if len(possible) > 1 and self._unplaced:  # Each would wait for the other.
            return None
        self._unplaced += 1
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(min((p.seconds for p in possible), default=0) / 2):
                    while len(possible & self._open) > 1:
                        self._changed.clear()
                        await self._changed.wait()
        finally:
            self._unplaced -= 1
        left = [pending for pending in possible if not pending.answered]
        return left[0] if len(left) == 1 else None
