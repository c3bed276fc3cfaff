"""Giving a corpus vectors, from an embedder or from a file of floats."""

import asyncio
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toolrooms.engine.clock import Clock
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments import files
from toolrooms.engine.corpus.segments.arrays import Array
from toolrooms.engine.corpus.segments.catalog import Format, Manifest, VectorSet, set_for
from toolrooms.engine.corpus.segments.commit import commit
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.vectors.embedders import Embedder, Vectors
from toolrooms.engine.corpus.vectors.id_list import listed_versions
from toolrooms.engine.corpus.vectors.keeping import vector_files_without
from toolrooms.engine.corpus.vectors.vector_file import ROWS_AT_ONCE, Rows, write_vectors
from toolrooms.engine.failures import Failure, Outage, Rejected, SetupError, Skipped, Throttled
from toolrooms.engine.upstream.retries import retry

BATCH = 32
MAX_CHARS = 8000
SHORT_CHARS = 1000
"""A text this short is not refused for its length."""
COMMIT_SECONDS = 5
RETRIES = 4
RETRY_WITHIN_SECONDS = 300


class Shape(NamedTuple):
    """How to store a set. What is None stays as stored, or takes its default."""

    format: Format | None = None
    dims: int | None = None
    max_chars: int | None = None
    query_prefix: str | None = None
    replace: bool = False


async def embed_missing(
    path: Path, embedder: Embedder | None, report: Reporter, *, only_skipped: bool = False
) -> int:
    """After a change: complete the set that searches use, and return how many it lacked.

    The change is stored already, so a fault is only a warning.
    """
    sets = await asyncio.to_thread(incomplete_sets, path)
    lacking = [vectors for vectors in sets if vectors.skipped or not only_skipped]
    try:
        if embedder and any(vectors.model == embedder.model for vectors in lacking):
            await embedder.prepare()
            if set_for(lacking, embedder.model, embedder.revisions):
                return await embed(path, embedder, Shape(), report, RETRIES, only_skipped)
    except (Failure, SetupError) as error:
        report.warn(f"Some documents have no vector yet, and are found by their words. {error}")
        return 0
    if lacking and not embedder and not only_skipped:
        report.warn(
            f"Documents with no vector yet: {lacking[0].missing:,}. "
            f"Set TOOLROOMS_EMBEDDER, then run: toolrooms corpus embed {path.stem}"
        )
    return 0


def incomplete_sets(path: Path) -> list[VectorSet]:
    """Those that lack a vector for some version. The corpus need not exist."""
    sets = files.read_manifest(path)[0].vector_sets if path.exists() else ()
    return [vectors for vectors in sets if vectors.missing]


async def embed(
    path: Path,
    embedder: Embedder,
    shape: Shape,
    report: Reporter,
    retries: int = 0,
    only_skipped: bool = False,
) -> int:
    """Embed the versions that have no vector, and return how many. A fault keeps what is done."""
    await embedder.prepare(download=True)
    model, revisions = embedder.model, embedder.revisions
    with files.writing(path):
        index = await asyncio.to_thread(Index.latest, path)
        stored = _continued(index, model, revisions, shape)
        chars = stored.max_chars if stored else shape.max_chars or MAX_CHARS
        if only_skipped and stored:
            lacking = await asyncio.to_thread(index.skipped_by, stored)
        else:
            lacking = await asyncio.to_thread(index.without_vector, stored)
        waiting, saved = list[Rows](), time.monotonic()
        try:
            for done in range(0, len(lacking), BATCH):
                report.progress("Embedding", done, len(lacking))
                numbers = lacking[done : done + BATCH]
                docids, texts = zip(*_texts(index, numbers, chars), strict=True)
                try:
                    matrix = np.array(await _fitted(embedder, texts, retries), np.float32)
                except Failure as failure:
                    batch = f" at documents {docids[0]} to {docids[-1]}"
                    where = batch if isinstance(failure, Rejected) else ""
                    failure.message = (
                        f"Embedding stopped{where}: {failure.message.rstrip('.')}. "
                        f"{done:,} of {len(lacking):,} are stored; run the command again to go on."
                    )
                    raise
                # With --replace, the old set goes only once the embedder has answered.
                stored = stored or _new_set(index, model, revisions[0], matrix.shape[1], shape)
                waiting.append((numbers, _as_stored(stored, matrix)))
                if time.monotonic() - saved > COMMIT_SECONDS:
                    blocks, waiting = waiting, []
                    index, saved = await _save_in_thread(index, stored, blocks), time.monotonic()
        finally:
            if stored and (waiting or shape.query_prefix is not None):
                await _save_in_thread(index, stored, waiting)
    return len(lacking)


async def _save_in_thread(index: Index, into: VectorSet, blocks: list[Rows]) -> Index:
    saving = asyncio.create_task(asyncio.to_thread(_save, index, index.manifest, into, blocks))
    try:
        return await asyncio.shield(saving)
    finally:
        await asyncio.wait([saving])  # Even if cancelled, hold the write lock until it is done.


def _texts(index: Index, numbers: Array, chars: int) -> Iterator[tuple[str, str]]:
    for _, found in sorted(index.documents(numbers).items()):
        yield found.docid, f"{found.title} {found.text[:chars]}".strip()[:chars] or found.docid


async def _fitted(embedder: Embedder, texts: Sequence[str], retries: int) -> Vectors:
    """A long text that is refused is cut by half, since it may have too many tokens.

    One such text would otherwise keep every later document from its vector.
    """
    try:
        return await _with_retries(embedder, texts, retries)
    except Rejected:
        if max(map(len, texts)) <= SHORT_CHARS:
            raise
    parts = texts if len(texts) > 1 else [texts[0][: len(texts[0]) // 2]]
    return [(await _fitted(embedder, [text], retries))[0] for text in parts]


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
    with files.writing(path):
        index = Index.latest(path)
        numbers, lines, count = listed_versions(index, docids, report)
        rows = _rows(floats, count, source_dims)
        stored = _continued(index, model, [revision], shape)
        stored = stored or _new_set(index, model, revision, source_dims, shape)

        def blocks() -> Iterator[Rows]:
            for at in range(0, len(numbers), ROWS_AT_ONCE):
                report.progress("Importing", at, len(numbers))
                matrix = np.array(rows[some := lines[at : at + ROWS_AT_ONCE]])
                if not (finite := np.isfinite(matrix).all(axis=1)).all():
                    bad = some[finite.argmin()] + 1
                    raise SetupError(f"{floats}: vector {bad} holds NaN or infinity.")
                yield numbers[at : at + ROWS_AT_ONCE], _as_stored(stored, matrix)

        others = vector_files_without(index, [stored], numbers)
        _save(index, index.manifest._replace(vector_files=others), stored, blocks())
    return count


def _rows(floats: Path, count: int, dims: int) -> Array:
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
    index: Index, model: str, revisions: Sequence[str], shape: Shape
) -> VectorSet | None:
    """The stored set that this run adds to, if there is one."""
    stored = None if shape.replace else set_for(index.vector_sets, model, revisions)
    if stored is None:
        return None
    for name in ("format", "dims", "max_chars"):
        if getattr(shape, name) not in (None, getattr(stored, name)):
            raise SetupError(
                f"The vectors of {stored.label} were made with --{name.replace('_', '-')} "
                f"{getattr(stored, name)}. Add --replace to make them again."
            )
    return (
        stored if shape.query_prefix is None else stored._replace(query_prefix=shape.query_prefix)
    )


def _new_set(index: Index, model: str, revision: str, source_dims: int, shape: Shape) -> VectorSet:
    if shape.dims and shape.dims > source_dims:
        raise SetupError(f"--dims is {shape.dims}, but {model} has only {source_dims} dimensions.")
    return VectorSet(
        max((vectors.id for vectors in index.vector_sets), default=0) + 1,
        model,
        revision,
        shape.format or "int8",
        shape.dims or source_dims,
        source_dims,
        shape.max_chars or MAX_CHARS,
        shape.query_prefix or "",
    )


def _as_stored(into: VectorSet, matrix: Array) -> Array:
    if matrix.shape[1] != into.source_dims:
        raise SetupError(
            f"The stored vectors of {into.label} came from {into.source_dims} dimensions, and "
            f"these have {matrix.shape[1]}. Add --replace to make them again."
        )
    # The scan takes cosines, so a row's scale need not be kept.
    matrix = matrix[:, : into.dims]
    matrix = matrix / np.maximum(np.abs(matrix).max(axis=1, keepdims=True), 1e-30)
    rows: Array = np.rint(matrix * 127) if into.format == "int8" else matrix
    return rows.astype(into.dtype)


def _save(index: Index, manifest: Manifest, into: VectorSet, blocks: Iterable[Rows]) -> Index:
    """Commit the set with these further vectors. It replaces any other of the model's revision."""
    others = [
        s for s in manifest.vector_sets if (s.model, s.revision) != (into.model, into.revision)
    ]
    sets = tuple(sorted([*others, into]))
    names = [entry for entry in manifest.vector_files if entry[0] in {s.id for s in sets}]
    if blocks:
        write_vectors(file := files.new_file(index.path, "vectors"), blocks)
        names.append((into.id, file.name))
    manifest = manifest._replace(vector_sets=sets, vector_files=tuple(names))
    saved = commit(index.path, manifest, Reporter())
    files.sweep(index.path)
    return saved
