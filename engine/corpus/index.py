"""One open corpus. Its methods block, and any thread may call them."""

import threading
import weakref
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from engine.corpus.catalog import VectorSet, read_facts, read_vector_sets
from engine.corpus.documents import Document
from engine.corpus.files import connect, reading
from engine.corpus.postings import unpack

CACHE_KIB = 16_384
Numbers = NDArray[np.intp]


class Index:
    def __init__(self, path: Path) -> None:
        self.path, self._lock, self._loading = path, threading.Lock(), threading.Lock()
        self._db = connect(path)
        # A search under way keeps reading the file that a rebuild has replaced.
        weakref.finalize(self, self._db.close)
        with reading(path):
            self._db.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
            self.facts = read_facts(self._db)
            self.vector_sets = read_vector_sets(self._db)
        rows = self._rows("SELECT lengths FROM lengths ORDER BY first")
        self.lengths = np.frombuffer(b"".join(row[0] for row in rows), "<u4")
        self._norms: tuple[float, float, NDArray[np.float64]] | None = None
        self._matrices: dict[int, list[tuple[Numbers, NDArray[Any], NDArray[Any]]]] = {}

    def norms(self, k1: float, b: float) -> NDArray[np.float64]:
        """The part of BM25's divisor that depends on each document's length."""
        known = self._norms
        if known is None or known[:2] != (k1, b):
            relative = self.lengths / (self.lengths.mean() or 1)
            known = self._norms = (k1, b, k1 * (1 - b + b * relative))
        return known[2]

    def postings(self, terms: Sequence[str]) -> Iterator[tuple[str, Numbers, NDArray[np.float64]]]:
        """For each term that occurs: the documents that hold it, and how often each does."""
        sql = "SELECT term, numbers, counts FROM postings WHERE term IN ({}) ORDER BY term, rowid"
        for term, group in groupby(self._rows_among(sql, terms, 16), itemgetter(0)):
            rows = list(group)
            numbers = [np.frombuffer(row[1], "<u4") for row in rows]
            counts = [unpack(row[2], len(row[1]) // 4) for row in rows]
            yield term, np.concatenate(numbers, dtype=np.intp), np.concatenate(counts, dtype=float)

    def places(self, term: str, among: NDArray[np.bool_]) -> NDArray[np.int64]:
        """Each use of a term in the marked documents, as `number << 32 | position`, in order."""
        sql = "SELECT numbers, counts, positions FROM postings WHERE term = ? ORDER BY rowid"
        found = []
        for numbers, counts, positions in self._rows(sql, term):
            owners = np.repeat(np.frombuffer(numbers, "<u4"), unpack(counts, len(numbers) // 4))
            kept = among[owners]
            found.append(owners[kept].astype(np.int64) << 32 | unpack(positions, len(owners))[kept])
        return np.concatenate(found)

    def docids(self, numbers: Sequence[int]) -> dict[int, str]:
        sql = "SELECT number, docid FROM documents WHERE number IN ({})"
        return dict(self._rows_among(sql, numbers, 500))

    def document(self, number: int) -> Document:
        return self._documents("number", number)[0]

    def find(self, docid: str) -> Document | None:
        return next(iter(self._documents("docid", docid.encode(errors="replace").decode())), None)

    def matrices(self, vectors: VectorSet) -> Sequence[tuple[Numbers, NDArray[Any], NDArray[Any]]]:
        """A set's vectors in blocks of numbers, rows and row lengths, read once and kept."""
        with self._loading:
            if vectors.id not in self._matrices:
                self._matrices = {vectors.id: list(self._read_matrices(vectors))}
            return self._matrices[vectors.id]

    def _read_matrices(
        self, vectors: VectorSet
    ) -> Iterator[tuple[Numbers, NDArray[Any], NDArray[Any]]]:
        sql = """SELECT number, vector FROM vectors WHERE set_id = ? AND number > ?
                 ORDER BY number LIMIT 1024"""
        last = -1
        while rows := self._rows(sql, vectors.id, last):
            numbers, blobs = zip(*rows, strict=True)
            matrix = np.frombuffer(b"".join(blobs), vectors.dtype).reshape(len(rows), vectors.dims)
            sizes = np.linalg.norm(matrix.astype(np.float32), axis=1)
            yield np.array(numbers, np.intp), matrix, np.maximum(sizes, 1e-12)
            last = numbers[-1]

    def _documents(self, key: str, value: object) -> list[Document]:
        sql = "SELECT docid, text, title, url FROM documents JOIN texts USING (number)"
        return [Document(*row) for row in self._rows(f"{sql} WHERE {key} = ?", value)]

    def _rows_among(self, sql: str, keys: Sequence[object], at_once: int) -> Iterator[Any]:
        """Each statement locks and checks the file, which costs more than a row does."""
        for at in range(0, len(keys), at_once):
            some = keys[at : at + at_once]
            yield from self._rows(sql.format(",".join("?" * len(some))), *some)

    def _rows(self, sql: str, *values: object) -> list[Any]:
        with self._lock, reading(self.path):
            return self._db.execute(sql, values).fetchall()
