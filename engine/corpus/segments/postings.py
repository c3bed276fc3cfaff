"""A term's postings: the versions that hold it, how often and where.

A segment's terms are in the order of their hashes, `term_keys`. For each, `spelled`, `posted` and
`placed` say where its stretch begins in `spellings`, in `numbers` and `counts`, and in `positions`.
A count takes one byte, and those that need more are in `large_at` and `large_counts`. A common
term also has a row of `dense`, with a count for every version, which is quicker to add up.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolrooms.engine.corpus.segments.arrays import Array, ArrayWriter, Numbers, matching, spans
from toolrooms.engine.corpus.segments.segment import Segment

DENSE_FROM = 12
"""A term is common if one version in so many holds it."""
_BYTE = 255


class Postings(NamedTuple):
    numbers: Numbers | None
    """The documents that hold a term. None for a common one, whose counts are by number."""
    counts: Array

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

    def look_up(self, numbers: Numbers) -> tuple[NDArray[np.intp], Array]:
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

    def without(self, uses: "Postings") -> "Postings":
        """Less some of its own uses."""
        numbers = self.holders()
        counts = self.look_up(numbers)[1]
        found, fewer = uses.look_up(numbers)
        counts[found] -= fewer
        return Postings(numbers[counts > 0], counts[counts > 0])


class Stretch(NamedTuple):
    """One term in one segment."""

    segment: Segment
    term: int
    start: int
    end: int


def stretches(segments: Sequence[Segment], keys: Array) -> list[list[Stretch]]:
    """For each term's hash, where the segments have it."""
    found: list[list[Stretch]] = [[] for _ in keys]
    for segment in segments:
        asked, terms = matching(keys, segment["term_keys"])
        for key, term in zip(asked.tolist(), terms.tolist(), strict=True):
            found[key].append(Stretch(segment, term, *segment["posted"][term : term + 2].tolist()))
    return found


def joined(found: Sequence[Stretch], reach: int) -> Postings:
    """A term's postings below the number `reach`, from segments that begin below it."""
    *whole, last = found
    below = last.segment["numbers"][last.start : last.end].searchsorted(np.uint32(reach))
    found = [*whole, last._replace(end=last.start + int(below))]
    numbers = [segment["numbers"][start:end] for segment, _, start, end in found]
    counts = [read_counts(segment, start, end) for segment, _, start, end in found]
    if sum(map(len, numbers)) * DENSE_FROM < reach:
        return Postings(_concatenated(numbers), _concatenated(counts))
    dense = np.zeros(reach, np.result_type(*counts))
    for (segment, term, _, _), holders, uses in zip(found, numbers, counts, strict=True):
        row = segment["dense_terms"].searchsorted(term)
        if row < len(segment["dense"]) and segment["dense_terms"][row] == term:
            stored = segment["dense"][row, : reach - segment.first]
            dense[segment.first : segment.first + len(stored)] = stored
            if uses.itemsize > 1:
                dense[holders[uses > _BYTE]] = uses[uses > _BYTE]
        else:
            dense[holders.astype(np.intp)] = uses
    return Postings(None, dense)


def read_counts(segment: Segment, start: int, end: int) -> Array:
    counts, large = segment["counts"][start:end], segment["large_at"]
    low, high = large.searchsorted((start, end)) if len(large) else (0, 0)
    if low < high:
        exact = segment["large_counts"][low:high]
        counts = counts.astype(np.min_scalar_type(exact.max()))
        counts[large[low:high] - start] = exact
    return counts


def read_places(stretch: Stretch, among: Numbers) -> NDArray[np.int64]:
    """Each use of a term by some versions, as `number << 32 | position`, in order."""
    segment, term, start, end = stretch
    numbers = segment["numbers"][start:end]
    low, high = among.searchsorted(np.array([segment.first, segment.first + segment.count], "u4"))
    at = matching(among[low:high], numbers)[1]
    numbers = numbers[: at.max(initial=-1) + 1]
    counts = read_counts(segment, start, start + len(numbers))
    widths = segment["widths"].take(numbers - segment.first)
    ends = np.cumsum(np.multiply(counts, widths, dtype=np.uint32), dtype=np.intp)
    uses = counts[at].astype(np.intp)
    width = np.repeat(widths[at], uses)
    offsets = np.repeat(ends[at], uses) + spans(-uses, uses) * width + segment["placed"][term]
    places = np.repeat(numbers[at].astype(np.int64) << 32, uses)
    for byte in range(width.max(initial=0)):
        stored = segment["positions"].take(offsets + byte, mode="clip") * (width > byte)
        places |= stored.astype(np.int64) << 8 * byte
    return places


class TermBlock(NamedTuple):
    """Some terms in order, with their postings one after another."""

    keys: Array
    spelled: Array
    """For each term, the size of its stretch of `spellings`. Likewise the next two."""
    posted: Array
    placed: Array
    spellings: Array
    numbers: Array
    counts: Array
    positions: Array


class PostingsWriter:
    """Give it terms in order, at least once."""

    def __init__(self, out: ArrayWriter, first: int, count: int) -> None:
        self._out, self._first, self._count = out, first, count
        self._terms = self._postings = 0
        out.append("dense", np.zeros((0, count), np.uint8))

    def add(self, terms: TermBlock) -> None:
        out, counts = self._out, np.minimum(terms.counts, _BYTE).astype(np.uint8)
        out.append("term_keys", terms.keys)
        out.append_sizes("spelled", terms.spelled)
        out.append_sizes("posted", terms.posted)
        out.append_sizes("placed", terms.placed)
        out.append("spellings", terms.spellings)
        out.append("numbers", terms.numbers.astype(np.uint32, copy=False))
        out.append("counts", counts)
        out.append("positions", terms.positions)
        large = np.flatnonzero(terms.counts > _BYTE)
        out.append("large_at", large + self._postings)
        out.append("large_counts", terms.counts[large].astype(np.uint32))

        # In a small segment, a dense row would save no time.
        common = np.flatnonzero(terms.posted >= max(self._count / DENSE_FROM, 200))
        out.append("dense_terms", common + self._terms)
        for end, size in zip(np.cumsum(terms.posted)[common], terms.posted[common], strict=True):
            row = np.zeros((1, self._count), np.uint8)
            row[0, terms.numbers[end - size : end] - self._first] = counts[end - size : end]
            out.append("dense", row)
        self._terms += len(terms.keys)
        self._postings += len(counts)


def _concatenated(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)
