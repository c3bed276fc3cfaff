"""Taking documents out of a corpus, so that no file of it holds their text, words or vectors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from toolrooms.engine.corpus.documents import hashed
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments import files
from toolrooms.engine.corpus.segments.arrays import Array, array_file
from toolrooms.engine.corpus.segments.commit import commit
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.merging import merge
from toolrooms.engine.corpus.segments.segment import Segment
from toolrooms.engine.corpus.vectors.keeping import vector_files_without
from toolrooms.engine.failures import NotFound
from toolrooms.engine.text import shorten


def remove(path: Path, docids: Sequence[str], report: Reporter) -> int:
    """Remove every version of each id, or of none if one is unknown. Returns how many versions."""
    with files.writing(path, report.warn):
        index = Index.latest(path)
        keys = np.array([hashed(docid) for docid in docids], np.int64)
        found, numbers = index.with_keys("id", keys)
        if unknown := [docids[at] for at in np.flatnonzero(~np.isin(keys, found)).tolist()]:
            listed = shorten(", ".join(unknown), 400)
            raise NotFound(f"The corpus {path.stem} has no document {listed}. Nothing was removed.")
        kept = np.ones(index.count, bool)
        kept[numbers] = False
        manifest = index.manifest._replace(
            segments=tuple(_without(path, segment, kept, keys) for segment in index.segments),
            vector_files=vector_files_without(index, index.vector_sets, numbers),
        )
        removed = index.facts.versions - commit(path, manifest, report).facts.versions
        if files.sweep(path):
            report.warn("A running backtest still reads the old files. They go when it ends.")
    return removed


def _without(path: Path, segment: Segment, kept: Array, keys: Array) -> str:
    kept = kept[segment.first : segment.first + segment.count]
    if kept.all() and not np.isin(segment["repeats"][:, 0], keys).any():
        return segment.path.name
    with array_file(file := files.new_file(path, "segment"), first=segment.first) as out:
        merge(out, [segment], segment.first, [kept], removed_ids=keys)
    return file.name
