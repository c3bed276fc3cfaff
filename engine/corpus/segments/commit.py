"""The last step of every change to a corpus: merge what is due, count, and replace the manifest."""

from pathlib import Path

import numpy as np

from toolrooms.engine.corpus.documents import from_stored
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments import digests, files, merging
from toolrooms.engine.corpus.segments.arrays import array_file
from toolrooms.engine.corpus.segments.catalog import Facts, Manifest, VectorSet
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.segment import BLANK, NEVER, UNDATED
from toolrooms.engine.corpus.vectors.vector_file import merged_rows, write_vectors


def commit(path: Path, manifest: Manifest, report: Reporter, digest_was: str = "") -> Index:
    """Make `manifest` the corpus's current state. The caller must hold `files.writing`.

    `digest_was` is the digest that an older format gave these same documents.
    """
    index = Index(path, manifest)
    try:
        index = _merged_segments(index, report)
        for vectors in index.vector_sets:
            index = _merged_vectors(index, vectors)
    except OSError as error:
        report.warn(f"Merging is left to the next change of {path.stem}: {error.strerror}.")
    facts = _counted(index)
    former = (facts.digest, digest_was) if digest_was else manifest.former_digest
    if former and former[0] == facts.digest:
        facts = facts._replace(digest=former[1])
    sets = tuple(_counted_vectors(index, vectors) for vectors in index.vector_sets)
    manifest = index.manifest._replace(facts=facts, vector_sets=sets, former_digest=former)
    files.write_manifest(path, manifest)
    return Index(path, manifest)


def _merged_segments(index: Index, report: Reporter) -> Index:
    at = merging.due([segment.size for segment in index.segments])
    if not (due := index.segments[at:]):
        return index

    def progress(share: float) -> None:
        report.progress("Merging", int(100 * share), 100)

    with array_file(file := files.new_file(index.path, "segment"), first=due[0].first) as out:
        merging.merge(out, due, due[0].first, progress=progress)
    names = (*index.manifest.segments[:at], file.name)
    return Index(index.path, index.manifest._replace(segments=names))


def _merged_vectors(index: Index, vectors: VectorSet) -> Index:
    held = index.vector_files(vectors)
    if not (due := held[merging.due([file.size for file in held]) :]):
        return index
    write_vectors(file := files.new_file(index.path, "vectors"), merged_rows(due))
    gone = {old.path.name for old in due}
    names = (*(f for f in index.manifest.vector_files if f[1] not in gone), (vectors.id, file.name))
    return Index(index.path, index.manifest._replace(vector_files=names))


def _counted(index: Index) -> Facts:
    known = index.ends > index.dates
    dated = index.dates[known & (index.dates > UNDATED)]
    rows = digests.row_hashes(index.dates, index.column("checksums"), known)
    return index.facts._replace(
        documents=int(np.count_nonzero(index.ends == NEVER)),
        blank=int(np.count_nonzero(known & (index.column("kinds") == BLANK))),
        versions=int(np.count_nonzero(known)),
        undated=int(np.count_nonzero(known)) - len(dated),
        first=from_stored(int(dated.min())) if len(dated) else None,
        last=from_stored(int(dated.max())) if len(dated) else None,
        digest=digests.documents_digest(rows, known),
    )


def _counted_vectors(index: Index, vectors: VectorSet) -> VectorSet:
    held = sum(len(file.numbers) for file in index.vector_files(vectors))
    missing, skipped = index.without_vector(vectors), index.skipped_by(vectors)
    return vectors._replace(vectors=held, missing=len(missing), skipped=len(skipped))
