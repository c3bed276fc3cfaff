"""Opening a corpus of any format. One of format 1 or 2 is indexed again first."""

from itertools import count, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments import files
from toolrooms.engine.corpus.segments.build import with_parts
from toolrooms.engine.corpus.segments.catalog import Manifest
from toolrooms.engine.corpus.segments.commit import commit
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.old_formats import format_1_digest, old_documents
from toolrooms.engine.corpus.segments.parts import write_part
from toolrooms.engine.corpus.vectors.keeping import keep_vectors, warn_of_skipped
from toolrooms.engine.failures import SetupError, Unreadable

PART_DOCUMENTS = 50_000


def open_index(path: Path, report: Reporter) -> Index:
    """Open a corpus, migrating it if need be: in a temporary copy if it is read-only."""
    if (found := files.read_manifest(path)[1]) == files.FORMAT:
        return Index.latest(path)
    try:
        with files.writing(path, report.warn):
            return migrated(path, report)
    except SetupError as error:
        report.warn(f"{error}. It keeps format {found}, so each process must index it again.")
    try:
        with (
            TemporaryDirectory(prefix="toolrooms-corpora-") as folder,
            files.writing(copy := Path(folder, path.name)),
        ):
            return _migrate(path, copy, report)
    except (SetupError, OSError) as error:
        raise Unreadable(f"{path.name} has format {found}, and was not migrated: {error}") from None


def migrated(path: Path, report: Reporter) -> Index:
    """Open a corpus, migrating it in place if need be. The caller must hold `writing`."""
    if (found := files.read_manifest(path)[1]) == files.FORMAT:
        return Index.latest(path)
    report.warn(f"{path.name} has format {found}, so it is indexed again, this once.")
    return _migrate(path, path, report)


def _migrate(old: Path, new: Path, report: Reporter) -> Index:
    """The old file is replaced only by the last step, when all else is on disk."""
    facts = files.read_manifest(old)[0].facts
    with files.scratch_folder(new) as scratch:
        parts, done = [], 0
        with files.connected(old) as (db, found):
            digest = facts.digest or format_1_digest(db)
            documents = (document for _, document in old_documents(db, found))
            for part in (scratch / str(n) for n in count()):
                report.progress("Migrating", done, facts.versions)
                if not (held := write_part(part, islice(documents, PART_DOCUMENTS), old.name)):
                    break
                parts.append(part)
                done += held
        if done != facts.versions:
            raise Unreadable(f"{old.name} is damaged (it lacks documents): build it again")
        manifest, _ = with_parts(Index(new, Manifest(facts)), parts, report)
    index = commit(new, keep_vectors(old, Index(new, manifest)), report, digest)
    warn_of_skipped(new, report)
    return index
