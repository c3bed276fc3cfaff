"""Which versions exist on a date, with the statistics of those alone.

Every version has a rank: the undated come first, then the rest from the oldest. A date is thus a
rank, and a version exists from its own rank until that of the next version of its id. Among equal
scores the higher rank wins, so equal dates are ranked by falling id, and the undated against the
order of input.
"""

import sqlite3
from datetime import datetime
from hashlib import sha256
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolrooms.engine.corpus.documents import to_stored

UNDATED = -(2**62)
NEVER = 2**32 - 1
"""The rank of a number that no version has, and the end of a version that nothing follows."""

Numbers = NDArray[np.uint32]


class Visible(NamedTuple):
    """The corpus as it stood."""

    documents: int
    words: int
    reach: int
    """Every visible number is below this."""
    mask: NDArray[np.bool_] | None
    """Which of the numbers below `reach` are visible. None means all."""


class Timeline:
    def __init__(self, ranks: Numbers, ends: Numbers, dates: NDArray[np.int64], lengths: Numbers):
        """`dates` is by rank, and the others are by number."""
        self.ranks, self._ends, self._dates = ranks, ends, dates
        self._undated = int(np.searchsorted(dates, UNDATED, "right"))
        current = (ranks != NEVER) & (ends == NEVER)
        count, words = int(np.count_nonzero(current)), int(lengths.sum(where=current))
        self._now = Visible(count, words, len(ranks), None if current.all() else current)

        # What each rank changes, summed up to it: place n stands for the first n ranks.
        dated = np.flatnonzero((ranks >= self._undated) & (ranks != NEVER))
        replaced = dated[ends[dated] != NEVER]
        self._versioned = bool(len(replaced))
        self._documents, self._reach = np.zeros((2, len(dates) + 1), np.int32)
        self._words = np.zeros(len(dates) + 1, np.int64)
        begin, end = ranks[dated] + 1, ends[replaced] + 1
        self._documents[begin], self._words[begin], self._reach[begin] = (
            1,
            lengths[dated],
            dated + 1,
        )
        self._documents[end] -= 1
        self._words[end] -= lengths[replaced]
        np.add.accumulate(self._documents, out=self._documents)
        np.add.accumulate(self._words, out=self._words)
        np.maximum.accumulate(self._reach, out=self._reach)

    def as_of(self, bound: datetime | None) -> Visible:
        if bound is None:
            return self._now
        rank = int(np.searchsorted(self._dates, to_stored(bound), "right"))
        documents, reach, mask = int(self._documents[rank]), int(self._reach[rank]), None
        if documents < reach:
            mask = self.ranks[:reach] < rank
            if self._undated:
                mask &= self.ranks[:reach] >= self._undated
            if self._versioned:
                mask &= self._ends[:reach] >= rank
        return Visible(documents, int(self._words[rank]), reach, mask)

    def since(self, after: datetime, visible: Visible) -> NDArray[np.bool_]:
        """The mask of the visible versions that are dated `after` or later."""
        mask = self.ranks[: visible.reach] >= int(np.searchsorted(self._dates, to_stored(after)))
        return mask if visible.mask is None else mask & visible.mask


def read_timeline(db: sqlite3.Connection, lengths: Numbers) -> Timeline:
    stored = dict(db.execute("SELECT name, items FROM timeline"))
    ranks, ends = (np.frombuffer(stored[name], "<u4") for name in ("ranks", "ends"))
    return Timeline(ranks, ends, np.frombuffer(stored["dates"], "<i8"), lengths)


def undated_timeline(lengths: Numbers) -> Timeline:
    count = len(lengths)
    ranks = np.arange(count, dtype=np.uint32)[::-1].copy()
    return Timeline(ranks, np.full(count, NEVER, np.uint32), np.full(count, UNDATED), lengths)


def write_timeline(db: sqlite3.Connection, versions: NDArray[np.int64], count: int) -> str:
    """Store the ranks of `count` numbers, and return the content's digest.

    `versions` has rows of number, date, checksum and whether the row before has the same id, in
    order of id and then date.
    """
    numbers, dates, checksums, follows = versions.T
    order = np.lexsort((-np.where(dates == UNDATED, numbers, np.arange(len(numbers))), dates))
    ranks, ends = np.full((2, count), NEVER, "<u4")
    ranks[numbers[order]] = np.arange(len(order))
    later = np.flatnonzero(follows)
    ends[numbers[later - 1]] = ranks[numbers[later]]
    arrays = {"ranks": ranks, "ends": ends, "dates": dates[order].astype("<i8")}
    rows = ((name, items.tobytes()) for name, items in arrays.items())
    db.executemany("INSERT OR REPLACE INTO timeline VALUES (?, ?)", rows)
    return digest(dates[order], checksums[order])


def digest(dates: NDArray[np.int64], checksums: NDArray[np.int64]) -> str:
    """Of every version in order of rank, so not of how or when the corpus was put together."""
    return sha256(dates.astype("<i8").tobytes() + checksums.astype("<i8").tobytes()).hexdigest()
