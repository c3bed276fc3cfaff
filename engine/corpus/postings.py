"""Inverting documents in bounded memory: sorted runs go to a scratch file and are merged."""

import heapq
import marshal
import os
import sqlite3
from array import array
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from engine.corpus.analysis import term, words

RUN_WORDS = 1_000_000
RUN_SPELLINGS = 200_000
ROW_BYTES = 2**20
_BLOCK_BYTES = 2**15

_Entry = tuple[str, bytes, bytes, bytes]
"""A term with its document numbers, counts and positions, all at 4 bytes an item."""


class _Spellings(dict[str, int]):
    """Each word's term as a small number. Stop words are 0."""

    def __init__(self) -> None:
        self.terms = {"": 0}

    def __missing__(self, word: str) -> int:
        self[word] = self.terms.setdefault(term.__wrapped__(word), len(self.terms))
        return self[word]


class Inverter:
    def __init__(self, db: sqlite3.Connection, scratch: IO[bytes]) -> None:
        self._db, self._scratch = db, scratch
        self._runs: list[tuple[int, int]] = []
        self._first = self._entries = 0
        self._begin_run()

    def _begin_run(self) -> None:
        self._spellings, self._words, self._sizes = _Spellings(), array("I"), array("I")

    def add(self, text: str) -> None:
        found = words(text)
        self._words.extend(map(self._spellings.__getitem__, found))
        self._sizes.append(len(found))
        if len(self._words) + len(self._sizes) > RUN_WORDS or len(self._spellings) > RUN_SPELLINGS:
            self._end_run()

    def finish(self, progress: Callable[[str, int, int | None], None]) -> None:
        self._end_run()
        self._scratch.flush()
        self._db.executemany("INSERT INTO postings VALUES (?, ?, ?, ?)", self._rows(progress))

    def _end_run(self) -> None:
        if not self._sizes:
            return
        start, size = self._scratch.tell(), 0
        block: list[_Entry] = []
        for entry in self._invert():
            block.append(entry)
            self._entries += 1
            size += 3 * len(entry[3]) + 200
            if size > _BLOCK_BYTES:
                self._spill(block)
                block, size = [], 0
        self._spill(block)
        self._runs.append((start, self._scratch.tell()))
        self._first += len(self._sizes)
        self._begin_run()

    def _invert(self) -> Iterator[_Entry]:
        ids, sizes = np.asarray(self._words), np.asarray(self._sizes)
        owners = np.repeat(np.arange(len(sizes), dtype=np.uint32), sizes)
        order = np.argsort(ids, kind="stable")[np.count_nonzero(ids == 0) :]
        ids, owners = ids[order], owners[order]
        positions = (order - (np.cumsum(sizes, dtype=np.int64) - sizes)[owners]).astype("<u4")
        lengths = np.bincount(owners, minlength=len(sizes)).astype("<u4")
        self._db.execute("INSERT INTO lengths VALUES (?, ?)", (self._first, lengths.tobytes()))

        changed = np.ones(len(ids), bool)
        changed[1:] = (ids[1:] != ids[:-1]) | (owners[1:] != owners[:-1])
        starts = np.flatnonzero(changed)
        numbers = (owners[starts] + self._first).astype("<u4").tobytes()
        counts = np.diff(starts, append=len(ids)).astype("<u4").tobytes()
        every = np.arange(len(self._spellings.terms) + 1)
        posted = (4 * np.searchsorted(ids[starts], every)).tolist()
        placed, places = (4 * np.searchsorted(ids, every)).tolist(), positions.tobytes()
        for stem, n in sorted(self._spellings.terms.items())[1:]:
            own = slice(posted[n], posted[n + 1])
            yield stem, numbers[own], counts[own], places[placed[n] : placed[n + 1]]

    def _spill(self, block: list[_Entry]) -> None:
        data = marshal.dumps(block)
        self._scratch.write(len(data).to_bytes(4) + data)

    def _read_run(self, at: int, end: int) -> Iterator[_Entry]:
        while at < end:
            size = int.from_bytes(os.pread(self._scratch.fileno(), 4, at))
            yield from marshal.loads(os.pread(self._scratch.fileno(), size, at + 4))
            at += 4 + size

    def _rows(self, progress: Callable[[str, int, int | None], None]) -> Iterator[_Entry]:
        # The merge is stable, so each term's documents stay in order.
        merged = heapq.merge(*(self._read_run(*run) for run in self._runs), key=itemgetter(0))
        done = 0
        for _, entries in groupby(merged, itemgetter(0)):
            held: list[_Entry] = []
            size = 0
            for entry in entries:
                if size > ROW_BYTES:
                    yield _row(held)
                    held, size = [], 0
                held.append(entry)
                size += len(entry[3])
                if (done := done + 1) % 4096 == 0:
                    progress("Indexing", done, self._entries)
            yield _row(held)


def _row(entries: list[_Entry]) -> _Entry:
    stems, numbers, counts, positions = zip(*entries, strict=True)
    return stems[0], b"".join(numbers), _narrow(b"".join(counts)), _narrow(b"".join(positions))


def _narrow(data: bytes) -> bytes:
    items = np.frombuffer(data, "<u4")
    top = items.max()
    return items.astype("<u1" if top < 2**8 else "<u2" if top < 2**16 else "<u4").tobytes()


def unpack(data: bytes, items: int) -> NDArray[Any]:
    return np.frombuffer(data, f"<u{len(data) // items}")
