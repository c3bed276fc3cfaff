"""Whether a speech is meant for an agent, and whether its speaker has had enough answers."""

import re
from collections import Counter
from math import inf

from toolrooms.engine.clock import Clock
from toolrooms.world.state.entity import Entity

QUIET_SECONDS = 120
IN_A_ROW = {"agent": 5, "person": 20}


def addresses(message: str, name: str) -> bool:
    """Its name as a word, unless it is only talked about, as in "the Librarian"."""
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
        """Count one question. 0 is the last that is answered, and -1 the first that is not."""
        if self._last.get(speaker.id, -inf) < self._clock.monotonic() - QUIET_SECONDS:
            self._counts[speaker.id] = 0
        self._counts[speaker.id] += 1
        self.touch(speaker)
        return IN_A_ROW[speaker.kind] - self._counts[speaker.id]

    def touch(self, speaker: Entity) -> None:
        """A pause also runs from each answer, or a slow model would end every streak."""
        self._last[speaker.id] = self._clock.monotonic()
