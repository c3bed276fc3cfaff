"""Merging the postings of many parts into a corpus's rows, in bounded memory."""

import heapq
import marshal
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain, groupby, pairwise
from operator import itemgetter
from pathlib import Path

import numpy as np

from toolrooms.engine.corpus.segments.files import open_part
from toolrooms.engine.corpus.segments.postings import narrowest

ROW_DOCUMENTS = 2**15
DENSE_FROM = 7
"""A row is dense if one document in so many holds its term."""
PARTS_AT_ONCE = 128

_Entry = tuple[str, bytes, bytes, bytes]
"""A term with its document numbers, counts and positions."""
_Row = tuple[str, int, bytes, bytes, bytes]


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
