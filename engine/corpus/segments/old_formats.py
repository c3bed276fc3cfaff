"""Reading the documents and vectors of formats 1 and 2, which were one SQLite file each."""

import sqlite3
from collections.abc import Iterator
from hashlib import sha256

import numpy as np

from toolrooms.engine.corpus.documents import Document, from_stored
from toolrooms.engine.corpus.segments.arrays import Array
from toolrooms.engine.corpus.segments.catalog import VectorSet
from toolrooms.engine.corpus.segments.segment import UNDATED


def old_documents(db: sqlite3.Connection, found: int) -> Iterator[tuple[int, Document]]:
    """Yield each document with its number, in the order of input. Format 1 had no dates."""
    rows = db.execute(
        f"""SELECT number, docid, text, title, url, {"date" if found > 1 else "NULL"}
            FROM documents JOIN texts USING (number) ORDER BY number"""
    )
    for number, docid, text, title, url, date in rows:
        yield number, Document(docid, text, title, url, date=from_stored(date))


def old_vectors(db: sqlite3.Connection, vectors: VectorSet) -> Iterator[tuple[Array, Array]]:
    """Blocks of numbers and their rows."""
    sql = "SELECT number, vector FROM vectors WHERE set_id = ? ORDER BY number"
    cursor = db.execute(sql, [vectors.id])
    while rows := cursor.fetchmany(4096):
        numbers, blobs = zip(*rows, strict=True)
        matrix = np.frombuffer(b"".join(blobs), vectors.dtype).reshape(len(rows), vectors.dims)
        yield np.array(numbers), matrix


def format_1_digest(db: sqlite3.Connection) -> str:
    """Compute a format 1 corpus's digest, which that format did not store."""
    checksums = np.array([document.checksum for _, document in old_documents(db, 1)], "<i8")
    dates = np.full(len(checksums), UNDATED, "<i8")
    return sha256(dates.tobytes() + checksums[::-1].tobytes()).hexdigest()
