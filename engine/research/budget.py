"""A budget of time, calls and spend. Running out ends the work early; it is not an error."""

import asyncio
from collections.abc import Awaitable, Callable
from math import inf
from typing import TypeVar

from toolrooms.engine.scope import current
from toolrooms.engine.settings import Settings

T = TypeVar("T")


class Budget:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._deadline = asyncio.get_running_loop().time() + settings.research_seconds
        if current().complete_by is not None:  # A `complete:true` command has its own deadline.
            self._deadline = inf
        self._calls = 0
        self._promised = 0.0
        self._tally = current().tally
        self._spent_before = self._tally.dollars
        self.ran_out = ""

    @property
    def dollars(self) -> float:
        return round(self._tally.dollars - self._spent_before, 6)

    @property
    def reported_dollars(self) -> float:
        """The cost to show. It is 0 in a sealed run, or a free replay would read differently."""
        return 0.0 if current().sealed else self.dollars

    async def spend(self, step: Callable[[], Awaitable[T]], estimate: float = 0.0) -> T | None:
        """One call, or None if it does not fit. `estimate` is its price, where that is known."""
        limits = self._settings
        if self._calls >= limits.research_calls:
            self.ran_out = self.ran_out or f"the budget of {limits.research_calls} calls ran out"
            return None
        if self.dollars + self._promised + estimate > limits.research_dollars:
            self.ran_out = self.ran_out or f"the budget of ${limits.research_dollars:g} ran out"
            return None
        self._calls += 1
        self._promised += estimate
        try:
            if asyncio.get_running_loop().time() >= self._deadline:
                raise TimeoutError
            async with asyncio.timeout_at(self._deadline):
                return await step()
        except TimeoutError:
            self.ran_out = self.ran_out or f"the budget of {limits.research_seconds:g} s ran out"
            return None
        finally:
            self._promised = max(0.0, round(self._promised - estimate, 9))
