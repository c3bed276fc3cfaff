"""Deciding whether a message addresses an agent, and limiting how many in a row it answers."""

import re
from collections import Counter
from math import inf

from toolrooms.engine.clock import Clock
from toolrooms.world.state.entity import Entity

QUIET_SECONDS = 120
IN_A_ROW = {"agent": 5, "person": 20}


def addresses(message: str, name: str) -> bool:
    """Whether the name is used as a word, and not merely mentioned, as in "the Librarian"."""
    pattern = rf"(?<![\w/.-])(?<!\bthe )(?<!\ba ){re.escape(name)}(?![\w/'’-])"
    return re.search(pattern, message, re.IGNORECASE) is not None


class Streaks:
    """Counts each speaker's questions since their last pause.

    A program that answers every answer never pauses, so it runs out and the exchange ends.
    """

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._counts: Counter[str] = Counter()
        self._last: dict[str, float] = {}

    def left(self, speaker: Entity) -> int:
        """Count one question, and return how many more are allowed. Below 0, refuse this one."""
        if self._last.get(speaker.id, -inf) < self._clock.monotonic() - QUIET_SECONDS:
            self._counts[speaker.id] = 0
        self._counts[speaker.id] += 1
        self.touch(speaker)
        return IN_A_ROW[speaker.kind] - self._counts[speaker.id]

    def touch(self, speaker: Entity) -> None:
        """Restart the pause timer. Answers do this too, or a slow model would end every streak."""
        self._last[speaker.id] = self._clock.monotonic()
