"""Vectors cost time or money, so they outlast a rebuild, a migration and others' removal."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np

from toolrooms.engine.corpus.documents import to_stored
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments import files
from toolrooms.engine.corpus.segments.arrays import Array, matching, mixed
from toolrooms.engine.corpus.segments.catalog import Manifest, VectorSet
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.old_formats import old_documents, old_vectors
from toolrooms.engine.corpus.segments.segment import UNDATED
from toolrooms.engine.corpus.vectors.vector_file import VectorFile, copied_rows, write_vectors

_Sets = list[tuple[VectorSet, list[VectorFile]]]


def keep_vectors(old: Path, new: Index) -> Manifest:
    """The new manifest, with the old corpus's vector for each unchanged id, title and text."""
    manifest, found = files.read_manifest(old)
    if not manifest.vector_sets:
        return new.manifest
    if found < files.FORMAT:
        with files.scratch_folder(new.path) as scratch:
            return _keep(new, *_of_old_format(old, manifest.vector_sets, scratch))
    was = Index(old, manifest)
    sets = [(vectors, was.vector_files(vectors)) for vectors in was.vector_sets]
    return _keep(new, was.column("text_keys"), was.dates, sets)


def vector_files_without(
    index: Index, sets: Sequence[VectorSet], numbers: Array
) -> tuple[tuple[int, str], ...]:
    """The manifest's vector files, once those of some sets are rewritten without some versions."""
    names = [entry for entry in index.manifest.vector_files if entry[0] not in {s.id for s in sets}]
    for vectors in sets:
        for file in index.vector_files(vectors):
            rest = file.numbers[~np.isin(file.numbers, numbers)]
            if len(rest) == len(file.numbers):
                names.append((vectors.id, file.path.name))
            elif len(rest):
                path = files.new_file(index.path, "vectors")
                write_vectors(path, copied_rows([file], rest, rest))
                names.append((vectors.id, path.name))
    return tuple(names)


def warn_of_skipped(path: Path, report: Reporter) -> None:
    for vectors in files.read_manifest(path)[0].vector_sets:
        if vectors.skipped:
            report.warn(
                f"Earlier versions with no vector of {vectors.label}: {vectors.skipped:,}. Until "
                "they have theirs, a search as of a date ranks by words alone. Import them as "
                f"ID<tab>DATE, or run: toolrooms corpus embed {path.stem}"
            )


def _keep(new: Index, text_keys: Array, dates: Array, sets: _Sets) -> Manifest:
    kept, names, wanted = [], [], new.column("text_keys")
    for vectors, held in sets:
        embedded = np.concatenate([np.zeros(0, np.uint32), *(file.numbers for file in held)])
        sources = np.full(new.count, -1)
        # A version with the same text will do, and one with the same date too is better.
        for ours, theirs in (
            (wanted, text_keys),
            (mixed(wanted, new.dates), mixed(text_keys, dates)),
        ):
            order = embedded[np.lexsort((dates[embedded], theirs[embedded]))]
            found, at = matching(ours, theirs[order])
            sources[found] = order[at]
        if len(numbers := np.flatnonzero(sources >= 0)):
            path = files.new_file(new.path, "vectors")
            write_vectors(path, copied_rows(held, sources[numbers], numbers))
            kept.append(vectors)
            names.append((vectors.id, path.name))
    return new.manifest._replace(vector_sets=tuple(kept), vector_files=tuple(names))


def _of_old_format(
    old: Path, sets: Sequence[VectorSet], scratch: Path
) -> tuple[Array, Array, _Sets]:
    held: _Sets = []
    with files.connected(old) as (db, found):
        (count,) = db.execute("SELECT max(number) + 1 FROM documents").fetchone()
        text_keys, dates = np.zeros((2, count), np.int64)
        for number, document in old_documents(db, found):
            text_keys[number] = document.text_key
            dates[number] = to_stored(document.date) if document.date else UNDATED
        for vectors in sets:
            if first := next(blocks := old_vectors(db, vectors), None):
                write_vectors(path := scratch / str(vectors.id), chain([first], blocks))
                held.append((vectors, [VectorFile(path)]))
    return text_keys, dates, held
