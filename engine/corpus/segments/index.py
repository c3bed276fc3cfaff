"""One open corpus. Its methods block, and any thread may call them."""

import threading
import weakref
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from toolrooms.engine.corpus.documents import Document, from_stored, to_stored
from toolrooms.engine.corpus.search import visibility
from toolrooms.engine.corpus.search.visibility import Numbers
from toolrooms.engine.corpus.segments.catalog import VectorSet, read_facts, read_vector_sets
from toolrooms.engine.corpus.segments.files import connect, format_of, reading
from toolrooms.engine.corpus.segments.postings import Postings, joined, row_items, unpack

CACHE_KIB = 16_384
_DOCUMENTS = "SELECT number, docid, text, title, url, date FROM documents JOIN texts USING (number)"
_Block = tuple[Numbers, NDArray[Any], NDArray[Any]]


class Index:
    def __init__(self, path: Path) -> None:
        self.path, self._lock, self._loading = path, threading.Lock(), threading.Lock()
        self._db = connect(path)
        # A search under way keeps reading the file that a rebuild has replaced.
        weakref.finalize(self, self._db.close)
        with reading(path):
            self._db.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
            self.format = format_of(self._db)
            self.size = path.stat().st_size
            self.facts = read_facts(self._db)
            self.vector_sets = read_vector_sets(self._db)
        self._matrices: dict[int, list[_Block]] = {}
        self._without_vector: dict[int, Numbers] = {}

    @cached_property
    def lengths(self) -> Numbers:
        rows = self._rows("SELECT lengths FROM lengths ORDER BY first")
        return np.frombuffer(b"".join(row[0] for row in rows), "<u4")

    @cached_property
    def timeline(self) -> visibility.Timeline:
        lengths = self.lengths
        if self.format == 1:
            return visibility.undated_timeline(lengths)
        with self._lock, reading(self.path):
            return visibility.read_timeline(self._db, lengths)

    @cached_property
    def digest(self) -> str:
        """Names the documents and their dates, whatever the order or steps of building."""
        if self.facts.digest:
            return self.facts.digest
        numbers = reversed(range(self.facts.versions))
        checksums = np.array([self.documents([n])[n].checksum for n in numbers])
        return visibility.digest(np.full(len(checksums), visibility.UNDATED), checksums)

    @cached_property
    def rough_lengths(self) -> tuple[NDArray[np.uint8], int]:
        """Each length rounded down to fit a byte, and the words that one unit stands for."""
        unit = max(1, int(self.lengths.mean()) // 32)
        return np.minimum(self.lengths // unit, 255).astype(np.uint8), unit

    def postings(self, terms: Sequence[str], reach: int) -> Iterator[tuple[str, Postings]]:
        """For each term that occurs, its postings among the numbers below `reach`."""
        sql = "SELECT term, first, numbers, counts FROM postings WHERE first < ? AND term IN ({})"
        for term, rows in groupby(self._rows_among(sql, terms, 16, reach), itemgetter(0)):
            yield term, joined(sorted(row[1:] for row in rows), reach)

    def places(self, term: str, among: Numbers) -> NDArray[np.int64]:
        """Each use of a term by documents that hold it, as `number << 32 | position`, in order."""
        sql = "SELECT first, numbers, counts, positions FROM postings WHERE term = ? AND first <= ?"
        found = []
        for *row, stored in sorted(self._rows(sql, term, int(among[-1]))):
            numbers, counts = row_items(*row)
            ends = np.cumsum(counts, dtype=np.intp)
            owners = among[
                among.searchsorted(numbers[0]) : among.searchsorted(numbers[-1], "right")
            ]
            at = numbers.searchsorted(owners)
            uses = counts[at].astype(np.intp)
            wanted = np.repeat(ends[at] - np.cumsum(uses), uses) + np.arange(uses.sum())
            positions = unpack(stored, int(ends[-1]))[wanted]
            found.append(np.repeat(owners.astype(np.int64) << 32, uses) | positions)
        return np.concatenate(found)

    def docids(self, numbers: Sequence[int]) -> dict[int, str]:
        sql = "SELECT number, docid FROM documents WHERE number IN ({})"
        return dict(self._rows_among(sql, numbers, 500))

    def documents(self, numbers: Sequence[int]) -> dict[int, Document]:
        rows = self._rows_among(f"{_DOCUMENTS} WHERE number IN ({{}})", numbers, 500)
        return {
            row[0]: Document(row[1], row[2], row[3], row[4], date=from_stored(row[5]))
            for row in rows
        }

    def find(self, docid: str, before: datetime | None = None) -> Document | None:
        """The version of a document that exists at a date, or now."""
        return self._newest("docid", docid.encode(errors="replace").decode(), before)

    def find_by(
        self, column: Literal["url_key", "title_key"], key: int | None, before: datetime | None
    ) -> Document | None:
        """The newest document with an address or title, in the version that exists at a date."""
        return self._newest(column, key, before) if key is not None and self.format > 1 else None

    def _newest(self, column: str, key: object, before: datetime | None) -> Document | None:
        dated = f"AND date <= {to_stored(before)}" if before else ""
        sql = f"""SELECT number FROM documents d WHERE {column} = ? {dated} AND NOT EXISTS (
                      SELECT 1 FROM documents WHERE docid = d.docid {dated}
                      AND date > coalesce(d.date, {visibility.UNDATED})
                  ) ORDER BY date DESC, docid LIMIT 1"""
        return next(iter(self.documents([n for (n,) in self._rows(sql, key)]).values()), None)

    def matrices(self, vectors: VectorSet) -> Sequence[_Block]:
        """A set's vectors in blocks of numbers, rows and row lengths, read once and kept."""
        with self._loading:
            if vectors.id not in self._matrices:
                self._matrices = {vectors.id: list(self._read_matrices(vectors))}
            return self._matrices[vectors.id]

    def without_vector(self, vectors: VectorSet) -> Numbers:
        """The versions that have words and no vector in a set."""
        sql = """SELECT number FROM documents d WHERE NOT blank
                 AND NOT EXISTS (SELECT 1 FROM vectors WHERE set_id = ? AND number = d.number)"""
        if vectors.id not in self._without_vector:
            rows = self._rows(sql, vectors.id) if vectors.missing else []
            self._without_vector[vectors.id] = np.array(rows, np.uint32).reshape(-1)
        return self._without_vector[vectors.id]

    def _read_matrices(self, vectors: VectorSet) -> Iterator[_Block]:
        sql = """SELECT number, vector FROM vectors WHERE set_id = ? AND number > ?
                 ORDER BY number LIMIT 1024"""
        last = -1
        while rows := self._rows(sql, vectors.id, last):
            numbers, blobs = zip(*rows, strict=True)
            matrix = np.frombuffer(b"".join(blobs), vectors.dtype).reshape(len(rows), vectors.dims)
            sizes = np.linalg.norm(matrix.astype(np.float32), axis=1)
            yield np.array(numbers, np.uint32), matrix, np.maximum(sizes, 1e-12)
            last = numbers[-1]

    def _rows_among(
        self, sql: str, keys: Sequence[object], at_once: int, *first: object
    ) -> Iterator[Any]:
        """Each statement locks and checks the file, which costs more than a row does."""
        for at in range(0, len(keys), at_once):
            some = keys[at : at + at_once]
            yield from self._rows(sql.format(",".join("?" * len(some))), *first, *some)

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock, reading(self.path):
            return self._db.execute(sql, values).fetchall()
