"""A term's postings: the versions that hold it, how often and where.

A segment's terms are in the order of their hashes, `term_keys`. For each, `spelled`, `posted` and
`placed` say where its stretch begins in `spellings`, in `numbers` and `counts`, and in `positions`.
A count takes one byte, and those that need more are in `large_at` and `large_counts`. A common
term has a row of `dense` instead, with a count for every version, which is quicker to add up. Its
stretch of `numbers` has only the versions whose counts need more than a byte.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolrooms.engine.corpus.segments.arrays import Array, ArrayWriter, Numbers, matching, spans
from toolrooms.engine.corpus.segments.segment import Segment

DENSE_FROM = 12
"""A term is common if one version in so many holds it."""
DENSE_HOLDERS = 200
"""With fewer in a segment, a dense row would save no time."""
_BYTE = 255


class Postings(NamedTuple):
    numbers: Numbers | None
    """The versions that hold the term. None if it is common: `counts` then covers them all."""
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

    def listed(self, first: int) -> tuple[Numbers, Array]:
        """Numbers and counts, where a common term's counts begin at the number `first`."""
        if self.numbers is not None:
            return self.numbers, self.counts
        rows = np.flatnonzero(self.counts > 0)
        return (rows + first).astype(np.uint32), self.counts.take(rows)

    def look_up(self, numbers: Numbers) -> tuple[NDArray[np.intp], Array]:
        """Which of the sorted `numbers` hold the term: their indexes, and the term's counts."""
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
        """These postings with the counts in `uses` subtracted."""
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

    def postings(self, reach: int) -> Postings:
        """Those below a number. A common term's counts are by row of the segment."""
        segment, term, start, end = self
        numbers = segment["numbers"][start:end]
        if reach < segment.first + segment.count:
            numbers = numbers[: numbers.searchsorted(np.uint32(reach))]
        counts = _counts(segment, start, start + len(numbers))
        if (row := segment.dense_rows.get(term)) is None:
            return Postings(numbers, counts)
        dense = segment["dense"][row, : reach - segment.first]
        if counts.itemsize > 1:
            dense = dense.astype(counts.dtype)
            dense[numbers - segment.first] = counts
        return Postings(None, dense)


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
    pieces = [(stretch.segment.first, stretch.postings(reach)) for stretch in found]
    rows = [counts for _, (numbers, counts) in pieces if numbers is None]
    if rows and len(rows[0]) == reach:
        return pieces[0][1]
    # At least one in DENSE_FROM of a row's versions holds the term, which often spares counting.
    listed = sum([len(numbers) for _, (numbers, _) in pieces if numbers is not None])
    may_be_rare = listed * DENSE_FROM + sum(map(len, rows)) < reach
    if may_be_rare and (listed + sum(map(np.count_nonzero, rows))) * DENSE_FROM < reach:
        return Postings(*_concatenated([piece.listed(first) for first, piece in pieces]))
    dense = np.zeros(reach, np.result_type(*[piece.counts for _, piece in pieces]))
    for first, (numbers, counts) in pieces:
        if numbers is None:
            dense[first : first + len(counts)] = counts
        else:
            dense[numbers.astype(np.intp)] = counts
    return Postings(None, dense)


def _counts(segment: Segment, start: int, end: int) -> Array:
    counts, large = segment["counts"][start:end], segment["large_at"]
    low, high = large.searchsorted((start, end)) if len(large) else (0, 0)
    if low < high:
        exact = segment["large_counts"][low:high]
        counts = counts.astype(np.min_scalar_type(exact.max()))
        counts[large[low:high] - start] = exact
    return counts


def read_places(stretch: Stretch, among: Numbers) -> NDArray[np.int64]:
    """Each use of a term by some versions, as `number << 32 | position`, in order."""
    segment, term = stretch.segment, stretch.term
    low, high = among.searchsorted(np.array([segment.first, segment.first + segment.count], "u4"))
    if low == high:
        return np.zeros(0, np.int64)
    among = among[low:high]
    numbers, counts = stretch.postings(int(among[-1]) + 1)
    if numbers is None:
        among = among[counts.take(among - segment.first) > 0]
        at, widths = (among - segment.first).astype(np.intp), segment["widths"][: len(counts)]
    else:
        found, at = matching(among, numbers)
        among, widths = among[found], segment["widths"].take(numbers - segment.first)
    if not len(among):
        return np.zeros(0, np.int64)
    sizes = np.multiply(counts, widths, dtype=np.uint32)[: at[-1] + 1]
    between = np.add.reduceat(sizes, np.append(0, at[:-1] + 1), dtype=np.uint32)
    ends = np.cumsum(between, dtype=np.intp) + segment["placed"][term]
    uses = counts[at].astype(np.intp)
    width = np.repeat(widths[at], uses)
    offsets = np.repeat(ends, uses) + spans(-uses, uses) * width
    places = np.repeat(among.astype(np.int64) << 32, uses)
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


def read_terms(segment: Segment, low: int, high: int) -> TermBlock:
    """A range of a segment's terms, with the common ones listed like the rest."""
    spelled, posted, placed = (segment[n][low : high + 1] for n in ("spelled", "posted", "placed"))
    sizes, done, common = np.diff(posted), posted[0], segment["dense_terms"]
    pieces: list[tuple[Numbers, Array]] = []
    for term in common[(common >= low) & (common < high)].tolist():
        start, end = posted[term - low : term - low + 2]
        whole = Stretch(segment, term, start, end).postings(segment.first + segment.count)
        pieces += _listed(segment, done, start), whole.listed(segment.first)
        sizes[term - low], done = len(pieces[-1][0]), end
    numbers, counts = _concatenated([*pieces, _listed(segment, done, posted[-1])])
    return TermBlock(
        segment["term_keys"][low:high],
        np.diff(spelled),
        sizes,
        np.diff(placed),
        segment["spellings"][spelled[0] : spelled[-1]],
        numbers,
        counts,
        segment["positions"][placed[0] : placed[-1]],
    )


def _listed(segment: Segment, start: int, end: int) -> tuple[Numbers, Array]:
    return segment["numbers"][start:end], _counts(segment, start, end)


class PostingsWriter:
    """Writes postings. Call `add` at least once, with terms in the order of their hashes."""

    def __init__(self, out: ArrayWriter, first: int, count: int) -> None:
        self._out, self._first, self._count = out, first, count
        self._terms = self._postings = 0
        out.append("dense", np.zeros((0, count), np.uint8))

    def add(self, terms: TermBlock) -> None:
        out, counts = self._out, np.minimum(terms.counts, _BYTE).astype(np.uint8)
        out.append("term_keys", terms.keys)
        out.append_sizes("spelled", terms.spelled)
        out.append_sizes("placed", terms.placed)
        out.append("spellings", terms.spellings)
        out.append("positions", terms.positions)

        common = np.flatnonzero(terms.posted >= max(self._count / DENSE_FROM, DENSE_HOLDERS))
        out.append("dense_terms", common + self._terms)
        ends, posted = np.cumsum(terms.posted), terms.posted.copy()
        is_large, listed = terms.counts > _BYTE, np.ones(len(counts), bool)
        for term in common:
            own = slice(ends[term] - posted[term], ends[term])
            row = np.zeros(self._count, np.uint8)
            row[np.subtract(terms.numbers[own], self._first, dtype=np.intp)] = counts[own]
            out.append("dense", row[None])
            listed[own], posted[term] = is_large[own], np.count_nonzero(is_large[own])

        out.append_sizes("posted", posted)
        out.append("numbers", terms.numbers[listed].astype(np.uint32, copy=False))
        out.append("counts", counts[listed])
        out.append("large_at", np.flatnonzero(is_large[listed]) + self._postings)
        out.append("large_counts", terms.counts[is_large].astype(np.uint32))
        self._terms += len(terms.keys)
        self._postings += int(posted.sum())


def _concatenated(lists: Sequence[tuple[Numbers, Array]]) -> tuple[Numbers, Array]:
    if len(lists) == 1:
        return lists[0]
    numbers, counts = zip(*lists, strict=True)
    return np.concatenate(numbers), np.concatenate(counts)
