"""Writing several segments as one, in bounded memory, and choosing when to."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from toolrooms.engine.corpus.segments.arrays import Array, ArrayWriter, spans, sums
from toolrooms.engine.corpus.segments.postings import PostingsWriter, TermBlock, read_terms
from toolrooms.engine.corpus.segments.segment import (
    COLUMNS,
    KEYS,
    REMOVED,
    UNDATED,
    Segment,
    write_keys,
)
from toolrooms.engine.corpus.segments.texts import copy_texts

MAX_BYTES = 2**31
"""No merge makes a larger file, which bounds what one addition or removal may have to rewrite."""
FAN_IN = 4
POSITIONS_AT_ONCE = 2**21


class _Source(NamedTuple):
    segment: Segment
    kept: Array
    numbers: Array
    """The new number of each row."""
    whole: bool


def due(sizes: Sequence[int]) -> int:
    """The index of the first file to merge with all later ones, or `len(sizes)` for none.

    `sizes` is oldest first. A file is merged once the later ones outweigh it threefold. So files
    stay few, and a byte is rewritten only each time that the corpus grows fourfold.
    """
    later = sum(sizes)
    for at, size in enumerate(sizes):
        later -= size
        if later >= (FAN_IN - 1) * size and size + later <= MAX_BYTES:
            return at
    return len(sizes)


def merge(
    out: ArrayWriter,
    segments: Sequence[Segment],
    first: int,
    kept: Sequence[Array] | None = None,
    *,
    removed_ids: Array | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> None:
    """Write the rows that `kept` marks in each segment, or all, numbered from `first`.

    With `removed_ids` (hashes of ids), unmarked rows stay as empty gaps, so that no number changes.
    """
    keep_gaps, sources, count = removed_ids is not None, [], 0
    for at, segment in enumerate(segments):
        marks = kept[at] if kept else np.ones(segment.count, bool)
        rows = np.ones(segment.count, bool) if keep_gaps else marks
        numbers = (np.cumsum(rows) + (first + count - 1)).astype(np.uint32)
        sources.append(_Source(segment, marks, numbers, bool(marks.all())))
        count += int(rows.sum())
        _copy_columns(out, segment, marks, rows)
        copy_texts(out, segment, marks, keep_gaps)
        repeats = segment["repeats"]
        if removed_ids is not None:
            repeats = repeats[~np.isin(repeats[:, 0], removed_ids)]
        out.append("repeats", repeats)
        out.append("changes", segment["changes"])
        segment.forget_pages()
    for name in KEYS:
        keys, numbers_of_keys = [], []
        for segment, marks, numbers, _ in sources:
            held = segment[f"{name}_numbers"] - segment.first
            keys.append(segment[f"{name}_keys"][marks[held]])
            numbers_of_keys.append(numbers[held[marks[held]]])
        write_keys(out, name, np.concatenate(keys), np.concatenate(numbers_of_keys))
    postings = PostingsWriter(out, first, count)
    for share, pieces in _term_ranges(sources):
        progress(share)
        postings.add(_interleaved(pieces))
        for segment in segments:
            segment.forget_pages()


def _copy_columns(out: ArrayWriter, segment: Segment, kept: Array, rows: Array) -> None:
    for name in COLUMNS:
        items = segment[name][rows]
        items[~kept[rows]] = {"dates": UNDATED, "kinds": REMOVED}.get(name, 0)
        out.append(name, items)
    sizes = np.diff(segment["id_starts"])
    out.append("ids", segment["ids"][np.repeat(kept, sizes)])
    out.append_sizes("id_starts", (sizes * kept)[rows])


def _term_ranges(sources: Sequence[_Source]) -> Iterator[tuple[float, list[TermBlock]]]:
    """Yield the share done, and each source's terms, for equal ranges of term hashes.

    Hashes are spread evenly, so each range holds about as many postings.
    """
    steps = 1 + sum(len(source.segment["positions"]) for source in sources) // POSITIONS_AT_ONCE
    limits = np.array([2**64 * step // steps - 2**63 for step in range(steps)], np.int64)
    keys = [source.segment["term_keys"] for source in sources]
    ranges = [pairwise([*held.searchsorted(limits).tolist(), len(held)]) for held in keys]
    for step, each in enumerate(zip(*ranges, strict=True)):
        yield step / steps, [_terms(s, *its) for s, its in zip(sources, each, strict=True)]


def _terms(source: _Source, low: int, high: int) -> TermBlock:
    segment = source.segment
    terms = read_terms(segment, low, high)
    rows = np.subtract(terms.numbers, segment.first, dtype=np.intp)
    terms = terms._replace(numbers=source.numbers.take(rows))
    if source.whole:
        return terms
    kept, sizes = source.kept[rows], terms.counts.astype(np.intp) * segment["widths"][rows]
    holders = sums(kept, terms.posted)
    held = holders > 0
    return TermBlock(
        terms.keys[held],
        terms.spelled[held],
        holders[held],
        sums(sizes * kept, terms.posted)[held],
        terms.spellings[np.repeat(held, terms.spelled)],
        terms.numbers[kept],
        terms.counts[kept],
        terms.positions[np.repeat(kept, sizes)],
    )


def _interleaved(pieces: Sequence[TermBlock]) -> TermBlock:
    if len(pieces) == 1:
        return pieces[0]
    every = TermBlock(*map(np.concatenate, zip(*pieces, strict=True)))
    order = np.argsort(every.keys, kind="stable")  # So each term's numbers stay in order.
    keys, firsts, shares = np.unique(every.keys[order], return_index=True, return_counts=True)

    def stretches(sizes: Array, chosen: Array) -> Array:
        return spans((np.cumsum(sizes) - sizes)[chosen], sizes[chosen])

    postings = stretches(every.posted, order)
    return TermBlock(
        keys,
        every.spelled[order[firsts]],
        sums(every.posted[order], shares),
        sums(every.placed[order], shares),
        every.spellings.take(stretches(every.spelled, order[firsts])),
        every.numbers.take(postings),
        every.counts.take(postings),
        every.positions.take(stretches(every.placed, order)),
    )
