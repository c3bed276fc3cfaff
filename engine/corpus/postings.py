"""A term's postings as they are stored, and how those of many parts are merged into rows."""

import heapq
import marshal
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.corpus.files import open_part
from engine.corpus.timeline import Numbers

BLOCK_BYTES = 2**17
ROW_DOCUMENTS = 2**15
DENSE_FROM = 7
"""A row is dense if one document in so many holds its term."""
PARTS_AT_ONCE = 128

_Entry = tuple[str, bytes, bytes, bytes]
"""A term with its document numbers, counts and positions."""
_Row = tuple[str, int, bytes, bytes, bytes]


class Postings(NamedTuple):
    numbers: Numbers | None
    """The documents that hold a term. None for a common one, whose counts are by number."""
    counts: NDArray[Any]

    def among(self, mask: NDArray[np.bool_] | None) -> int:
        """How many of the marked documents hold it."""
        if self.numbers is not None:
            marked = self.counts if mask is None else mask.take(self.numbers)
        else:
            marked = self.counts if mask is None else (self.counts > 0) & mask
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


def merge(
    db: sqlite3.Connection,
    parts: Sequence[tuple[Path, int]],
    progress: Callable[[str, int, int | None], None],
) -> None:
    """Store the postings of parts, each given with the number of its first document."""
    total = done = 0
    for path, _ in parts:
        with open_part(path) as part:
            total += int(part.execute("SELECT total(blocks) FROM runs").fetchone()[0])

    def advance() -> None:
        nonlocal done
        progress("Indexing", done := done + 1, total)

    for at in range(0, len(parts), PARTS_AT_ONCE):
        with ExitStack() as opened:
            runs = []
            for path, first in parts[at : at + PARTS_AT_ONCE]:
                part = opened.enter_context(open_part(path))
                runs += [(part, first, run) for run in part.execute("SELECT * FROM runs")]
            widths = [max((run[n] for *_, run in runs), default=1) for n in (2, 3)]
            entries = [chain.from_iterable(_blocks(*run, widths, advance)) for run in runs]
            db.executemany("INSERT INTO postings VALUES (?, ?, ?, ?, ?)", _rows(entries, widths))


def _blocks(
    part: sqlite3.Connection,
    first: int,
    run: tuple[int, int, int, int],
    widths: list[int],
    advance: Callable[[], None],
) -> Iterator[list[_Entry]]:
    """A run's entries, numbered from `first`, and with items as wide as the other runs' are."""
    start, blocks, count_bytes, place_bytes = run
    wide, wider = widths
    for block in range(start, start + blocks):
        (data,) = part.execute("SELECT block FROM blocks WHERE id = ?", [block]).fetchone()
        stems, posted, placed, numbers, counts, places = marshal.loads(data)
        numbers = (np.frombuffer(numbers, "<u4") + first).tobytes()
        counts = np.frombuffer(counts, f"<u{count_bytes}").astype(f"<u{wide}").tobytes()
        places = np.frombuffer(places, f"<u{place_bytes}").astype(f"<u{wider}").tobytes()
        advance()
        yield [
            (
                stem,
                numbers[4 * a : 4 * b],
                counts[wide * a : wide * b],
                places[wider * c : wider * d],
            )
            for stem, (a, b), (c, d) in zip(stems, pairwise(posted), pairwise(placed), strict=True)
        ]


def _rows(runs: Sequence[Iterator[_Entry]], widths: list[int]) -> Iterator[_Row]:
    # The merge is stable, so each term's documents stay in order.
    for _, entries in groupby(heapq.merge(*runs, key=itemgetter(0)), itemgetter(0)):
        held: list[_Entry] = []
        size = 0
        for entry in entries:
            if size > 4 * ROW_DOCUMENTS:
                yield _row(held, widths)
                held, size = [], 0
            held.append(entry)
            size += len(entry[1])
        yield _row(held, widths)


def _row(entries: list[_Entry], widths: list[int]) -> _Row:
    stems, *pieces = zip(*entries, strict=True)
    numbers, counts, places = map(b"".join, pieces)
    first = int.from_bytes(numbers[:4], "little")
    if len(numbers) > 1000:  # A shorter row would not repay the time.
        places = narrowest(np.frombuffer(places, f"<u{widths[1]}")).tobytes()
        uses = narrowest(np.frombuffer(counts, f"<u{widths[0]}"))
        holders = np.frombuffer(numbers, "<u4") - first
        if uses.itemsize == 1 and holders[-1] < DENSE_FROM * len(holders):
            dense = np.zeros(holders[-1] + 1, np.uint8)
            dense[holders] = uses
            numbers, uses = b"", dense
        counts = uses.tobytes()
    return stems[0], first, numbers, counts, places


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
