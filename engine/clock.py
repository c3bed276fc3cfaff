"""The time, behind one object so that a test can move it."""

import asyncio
import time
from datetime import UTC, datetime


class Clock:
    def time(self) -> float:
        return time.time()

    def monotonic(self) -> float:
        """For intervals: setting the date does not move it."""
        return time.monotonic()

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.time(), UTC)

    async def sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)
