"""A term's postings: the documents that hold it and how often, as rows and as arrays."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolrooms.engine.corpus.search.visibility import Numbers


class Postings(NamedTuple):
    numbers: Numbers | None
    """The documents that hold a term. None for a common one, whose counts are by number."""
    counts: NDArray[Any]

    def among(self, mask: NDArray[np.bool_] | None) -> int:
        """How many of the marked documents hold it."""
        if self.numbers is not None:
            marked = self.counts if mask is None else mask.take(self.numbers)
        else:
            marked = self.counts if mask is None else self.counts * mask.view(np.uint8)
        return int(np.count_nonzero(marked))

    def holders(self) -> Numbers:
        if self.numbers is not None:
            return self.numbers
        return np.flatnonzero(self.counts > 0).astype(np.uint32)

    def look_up(self, numbers: Numbers) -> tuple[NDArray[np.intp], NDArray[Any]]:
        """The places, among some numbers in order, of those that hold it, and their counts."""
        if self.numbers is None:
            counts = self.counts.take(numbers)
            found = np.flatnonzero(counts > 0)
            return found, counts.take(found)
        if len(numbers) <= len(self.numbers):
            found, own = matching(numbers, self.numbers)
        else:
            own, found = matching(self.numbers, numbers)
        return found, self.counts.take(own)


def matching(few: NDArray[Any], many: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Where two arrays in order have the same items: the places in each."""
    places = many.searchsorted(few)
    found = np.flatnonzero(many.take(places, mode="clip") == few)
    return found, places.take(found)


def row_items(first: int, numbers: bytes, counts: bytes) -> tuple[Numbers, NDArray[Any]]:
    """The documents in a row, and how often each holds its term."""
    if numbers:
        return np.frombuffer(numbers, "<u4"), unpack(counts, len(numbers) // 4)
    dense = np.frombuffer(counts, np.uint8)
    holders = np.flatnonzero(dense > 0)
    return (holders + first).astype(np.uint32), dense.take(holders)


def joined(rows: Sequence[tuple[int, bytes, bytes]], reach: int) -> Postings:
    """A term's rows of `first`, `numbers` and `counts`, in order, cut off at the number `reach`."""
    listed = [row_items(*row) for row in rows if row[1]]
    numbers = np.concatenate([np.zeros(0, np.uint32), *(items[0] for items in listed)])
    counts = np.concatenate([np.zeros(0, np.uint8), *(items[1] for items in listed)])
    end = numbers.searchsorted(np.uint32(reach))
    if len(listed) == len(rows):
        return Postings(numbers[:end], counts[:end])
    dense = np.zeros(reach, counts.dtype)
    dense[numbers[:end]] = counts[:end]
    for first, _, data in (row for row in rows if not row[1]):
        dense[first : first + len(data)] = np.frombuffer(data, np.uint8)[: reach - first]
    return Postings(None, dense)


def narrowest(items: NDArray[Any]) -> NDArray[Any]:
    top = items.max(initial=0)
    return items.astype("<u1" if top < 2**8 else "<u2" if top < 2**16 else "<u4", copy=False)


def unpack(data: bytes, items: int) -> NDArray[Any]:
    return np.frombuffer(data, f"<u{len(data) // items}")
