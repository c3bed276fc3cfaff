"""Which versions exist on a date, with the statistics of those alone.

A version exists from its own date until its end, the date of the next version of its id.
"""

from datetime import datetime
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolrooms.engine.corpus.documents import to_stored
from toolrooms.engine.corpus.segments.arrays import Array, Numbers
from toolrooms.engine.corpus.segments.segment import NEVER, UNDATED

Mask = NDArray[np.bool_]
_BLOCK = 1024


class Visible(NamedTuple):
    """The corpus as it stood."""

    documents: int
    words: int
    reach: int
    """Every visible number is below this."""
    mask: Mask | None
    """Which of the numbers below `reach` are visible. None means all."""


class Timeline:
    """Finds the versions visible on a date. It needs no sort, so it is quick to rebuild."""

    def __init__(self, dates: Array, ends: Array, lengths: Numbers) -> None:
        self._dates, self._ends, self._lengths = dates, ends, lengths
        # Input comes roughly in order of date, so most blocks lie wholly on one side of a bound.
        blocks = np.arange(0, len(dates), _BLOCK)
        self._latest_so_far = np.maximum.accumulate(np.maximum.reduceat(dates, blocks))
        self._earliest_to_come = np.minimum.accumulate(np.minimum.reduceat(dates, blocks)[::-1])[
            ::-1
        ]
        self._words_before = np.cumsum([0, *np.add.reduceat(lengths, blocks, dtype=np.int64)])
        # An undated version is given the earliest possible end, which hides it under any bound.
        self._ending = np.flatnonzero((ends < NEVER) | (dates == UNDATED))
        self._ending_at = np.where(dates[self._ending] == UNDATED, UNDATED, ends[self._ending])

    @cached_property
    def _now(self) -> Visible:
        current = self._ends == NEVER
        count, words = int(np.count_nonzero(current)), int(self._lengths.sum(where=current))
        return Visible(count, words, len(current), None if count == len(current) else current)

    def as_of(self, bound: datetime | None) -> Visible:
        if bound is None:
            return self._now
        moment = to_stored(bound)
        blocks = int(self._latest_so_far.searchsorted(moment, "right"))
        settled = min(blocks * _BLOCK, len(self._dates))
        end = int(self._earliest_to_come.searchsorted(moment, "right")) * _BLOCK
        begun = self._dates[settled:end] <= moment
        begun = begun[: len(begun) - int(begun[::-1].argmax())] if len(begun) else begun
        reach = settled + len(begun)
        over = self._ending[self._ending_at <= moment]
        documents = settled + int(np.count_nonzero(begun)) - len(over)
        words = self._words_before[blocks] + (self._lengths[settled:reach] * begun).sum(dtype="i8")
        mask = None
        if documents < reach:
            mask = np.concatenate([np.ones(settled, bool), begun])
            mask[over] = False
        return Visible(documents, int(words) - int(self._lengths.take(over).sum()), reach, mask)

    def since(self, after: datetime, visible: Visible) -> Mask:
        """The mask of the visible versions that are dated `after` or later."""
        mask: Mask = self._dates[: visible.reach] >= to_stored(after)
        return mask if visible.mask is None else mask & visible.mask

    def exist(self, numbers: Array, bound: datetime | None) -> Mask:
        """Which of some versions exist on a date, or now."""
        dates, ends = self._dates[numbers], self._ends[numbers]
        if bound is None:
            return np.asarray(ends == NEVER)
        moment = to_stored(bound)
        return np.asarray((dates > UNDATED) & (dates <= moment) & (ends > moment))
