"""Writing vectors into a corpus file, from an embedder or from a file of floats."""

import shutil
import sqlite3
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolrooms.engine.clock import Clock
from toolrooms.engine.corpus.inputs.lists import read_lines
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments.catalog import (
    Format,
    VectorSet,
    read_facts,
    read_vector_sets,
    set_for,
)
from toolrooms.engine.corpus.segments.files import connect, open_side, side_file, writing
from toolrooms.engine.corpus.vectors.embedders import Embedder, Vectors
from toolrooms.engine.failures import Failure, Outage, Rejected, SetupError, Skipped, Throttled
from toolrooms.engine.upstream.retries import retry

BATCH = 32
MAX_CHARS = 8000
RETRY_WITHIN_SECONDS = 300

_WITHOUT_VECTOR = """
SELECT number, docid, substr(title, 1, :chars), substr(text, 1, :chars)
FROM documents JOIN texts USING (number)
WHERE number > :after AND NOT blank
AND NOT EXISTS (SELECT 1 FROM vectors v WHERE set_id = :set AND v.number = documents.number)
ORDER BY number LIMIT :batch
"""


class Shape(NamedTuple):
    """How to store a set. What is None stays as stored, or takes its default."""

    format: Format | None = None
    dims: int | None = None
    max_chars: int | None = None
    query_prefix: str | None = None
    replace: bool = False


async def embed(
    path: Path, embedder: Embedder, shape: Shape, report: Reporter, retries: int = 0
) -> int:
    """Embed the documents that have no vector, a batch to a commit. Returns how many."""
    await embedder.prepare(download=True)
    model, revisions = embedder.model, embedder.revisions
    with writing(path), closing(connect(path, "rw")) as db:
        with db:
            stored = _continued(db, model, revisions, shape)
        facts, done, after = read_facts(db), 0, -1
        total = stored.missing if stored else facts.versions - facts.blank
        chars = stored.max_chars if stored else shape.max_chars or MAX_CHARS
        while True:
            report.progress("Embedding", done, total)
            which = {"set": stored and stored.id, "after": after, "chars": chars, "batch": BATCH}
            if not (rows := db.execute(_WITHOUT_VECTOR, which).fetchall()):
                return done
            texts = [f"{title} {text}".strip()[:chars] or docid for _, docid, title, text in rows]
            try:
                matrix = np.array(await _with_retries(embedder, texts, retries), np.float32)
            except Failure as failure:
                batch = f" at documents {rows[0][1]} to {rows[-1][1]}"
                where = batch if isinstance(failure, Rejected) else ""
                failure.message = (
                    f"Embedding stopped{where}: {failure.message.rstrip('.')}. "
                    f"{done:,} of {total:,} are stored; run the command again to go on."
                )
                raise
            with db:  # With --replace, the old set goes only once the embedder has answered.
                stored = stored or _new_set(db, model, revisions[0], matrix.shape[1], shape)
                _store(db, stored, [row[0] for row in rows], matrix)
            done, after = done + len(rows), rows[-1][0]


async def _with_retries(embedder: Embedder, texts: Sequence[str], retries: int) -> Vectors:
    return await retry(
        Clock(),
        lambda: embedder.embed(texts),
        times=retries,
        pause=1,
        worth=lambda failure: isinstance(failure, Throttled | Skipped | Outage),
        seconds=RETRY_WITHIN_SECONDS,
    )


def import_vectors(
    path: Path,
    floats: Path,
    docids: Path,
    model: str,
    revision: str,
    source_dims: int,
    shape: Shape,
    report: Reporter,
) -> int:
    """Store rows of little-endian float32, one for each line of `docids`: all of them or none."""
    with writing(path), side_file(path) as side:
        connect(path).close()
        shutil.copyfile(path, side)
        with open_side(side) as db:
            numbers = _numbers(db, docids, report)
            rows = _rows(floats, len(numbers), source_dims)
            stored = _continued(db, model, [revision], shape)
            stored = stored or _new_set(db, model, revision, source_dims, shape)
            for at in range(0, len(numbers), 1024):
                report.progress("Importing", at, len(numbers))
                matrix = np.array(rows[at : at + 1024])
                if not (finite := np.isfinite(matrix).all(axis=1)).all():
                    raise SetupError(
                        f"{floats}: vector {at + finite.argmin() + 1} holds NaN or infinity."
                    )
                _store(db, stored, numbers[at : at + 1024], matrix)
            db.commit()
    return len(numbers)


def _numbers(db: sqlite3.Connection, docids: Path, report: Reporter) -> list[int]:
    lines: dict[int, int] = {}
    newest = "SELECT number FROM documents WHERE docid = ? ORDER BY date DESC LIMIT 1"
    for line, docid in read_lines(docids, report):
        row = db.execute(newest, [docid]).fetchone()
        if row is None:
            report.problem(f"{docids}, line {line}", f"the corpus has no document {docid[:80]}")
        elif (first := lines.setdefault(row[0], line)) != line:
            report.problem(f"{docids}, line {line}", f"duplicate id {docid}, first on line {first}")
    report.check()
    if not lines:
        raise SetupError(f"{docids} holds no ids.")
    return list(lines)


def _rows(floats: Path, count: int, dims: int) -> NDArray[Any]:
    try:
        if (size := floats.stat().st_size) != count * dims * 4:
            raise SetupError(
                f"{floats} has {size:,} bytes, but {count:,} ids of {dims} raw float32 values "
                f"need {count * dims * 4:,}. Check --source-dims."
            )
        return np.memmap(floats, "<f4", "r", shape=(count, dims))
    except OSError as error:
        raise SetupError(f"Cannot read {floats}: {error.strerror}") from None


def _continued(
    db: sqlite3.Connection, model: str, revisions: Sequence[str], shape: Shape
) -> VectorSet | None:
    """The stored set that this run adds to, if there is one."""
    stored = None if shape.replace else set_for(read_vector_sets(db), model, revisions)
    if stored is None:
        return None
    for name in ("format", "dims", "max_chars"):
        if getattr(shape, name) not in (None, getattr(stored, name)):
            raise SetupError(
                f"The vectors of {stored.label} were made with --{name.replace('_', '-')} "
                f"{getattr(stored, name)}. Add --replace to make them again."
            )
    if shape.query_prefix is not None:
        change = "UPDATE vector_sets SET query_prefix = ? WHERE id = ?"
        db.execute(change, (shape.query_prefix, stored.id))
    return stored


def _new_set(
    db: sqlite3.Connection, model: str, revision: str, source_dims: int, shape: Shape
) -> VectorSet:
    if shape.dims and shape.dims > source_dims:
        raise SetupError(f"--dims is {shape.dims}, but {model} has only {source_dims} dimensions.")
    # An id is never used twice, so a search under way cannot mix two sets.
    (last,) = db.execute("SELECT max(id) FROM vector_sets").fetchone()
    if old := set_for(read_vector_sets(db), model, [revision]):
        db.execute("DELETE FROM vectors WHERE set_id = ?", [old.id])
        db.execute("DELETE FROM vector_sets WHERE id = ?", [old.id])
    made = VectorSet(
        (last or 0) + 1,
        model,
        revision,
        shape.format or "int8",
        shape.dims or source_dims,
        source_dims,
        shape.max_chars or MAX_CHARS,
        shape.query_prefix or "",
    )
    db.execute("INSERT INTO vector_sets VALUES (?, ?, ?, ?, ?, ?, ?, ?)", made[:8])
    return made


def _store(
    db: sqlite3.Connection, into: VectorSet, numbers: Sequence[int], matrix: NDArray[Any]
) -> None:
    if matrix.shape[1] != into.source_dims:
        raise SetupError(
            f"The stored vectors of {into.label} came from {into.source_dims} dimensions, and "
            f"these have {matrix.shape[1]}. Add --replace to make them again."
        )
    # The scan takes cosines, so a row's scale need not be kept.
    matrix = matrix[:, : into.dims]
    matrix = matrix / np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-30)
    rows = (np.rint(matrix * 127) if into.format == "int8" else matrix).astype(into.dtype)
    db.executemany(
        "INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)",
        ((into.id, number, row.tobytes()) for number, row in zip(numbers, rows, strict=True)),
    )
