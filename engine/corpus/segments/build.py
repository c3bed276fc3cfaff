"""Making a corpus file from parts, or adding parts to one: all of them or none."""

import shutil
import sqlite3
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolrooms.engine.bounds import iso
from toolrooms.engine.corpus.documents import Document, from_stored, show_date
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.search.visibility import UNDATED, write_timeline
from toolrooms.engine.corpus.segments import files, merging
from toolrooms.engine.corpus.segments.catalog import read_facts
from toolrooms.engine.corpus.segments.parts import write_part
from toolrooms.engine.failures import SetupError, Unreadable

MAX_VERSIONS = 100_000_000  # The dates are one value, and SQLite's largest is a gigabyte.

_COPY_DOCUMENTS = """
INSERT INTO documents SELECT number + ?, docid, line, blank, date, skip_repeat, checksum, url_key,
title_key FROM part.documents
"""
_COPY_TEXTS = """
INSERT INTO texts SELECT number + :first, title, url, text FROM part.texts t
WHERE EXISTS (SELECT 1 FROM main.documents d WHERE d.number = t.number + :first)
"""
_VERSIONS = """
SELECT docid, date, number, checksum, skip_repeat FROM documents ORDER BY docid, date, number
"""
_KEEP_VECTORS = """
INSERT INTO vector_sets SELECT * FROM old.vector_sets;
INSERT OR IGNORE INTO vectors
SELECT v.set_id, now.number, v.vector FROM old.vectors v
CROSS JOIN old.documents was ON was.number = v.number
CROSS JOIN main.documents now ON now.docid = was.docid {same_checksum}
CROSS JOIN old.texts a ON a.number = was.number
CROSS JOIN main.texts b ON b.number = now.number
WHERE a.title = b.title AND a.text = b.text;
DELETE FROM vector_sets WHERE id NOT IN (SELECT set_id FROM main.vectors);
"""


class Built(NamedTuple):
    """What one build or addition brought."""

    documents: int
    """New ids."""
    versions: int
    blank: int
    undated: int
    repeats: int
    vectors_kept: int = 0


class _Part(NamedTuple):
    path: Path
    first: int
    source: str


def build(path: Path, documents: Iterable[Document], source: str, edition: str = "") -> None:
    """Build in this process alone, replacing any corpus that is there."""
    with files.writing(path), files.scratch_folder(path) as scratch:
        write_part(scratch / "all", documents, source)
        assemble(path, [scratch / "all"], Reporter(), label=source, edition=edition)


def assemble(
    path: Path,
    parts: Sequence[Path],
    report: Reporter,
    *,
    label: str,
    append: bool = False,
    edition: str = "",
) -> Built:
    """Hold `writing`. Raises SetupError, and leaves any old corpus whole, unless all succeeds."""
    if append:
        with closing(files.connect(path)) as old, files.reading(path):
            label = read_facts(old).source
            if files.format_of(old) < files.FORMAT:
                return _upgrade(old, path, parts, report, label)
    with files.side_file(path) as side:
        if append:  # To a copy, so that no search waits for the writer.
            shutil.copyfile(path, side)
        with files.open_side(side) as db:
            if not append:
                db.executescript(files.SCHEMA)
            built = _add(db, parts, report, label, edition)
            if path.exists() and not append:
                return built._replace(vectors_kept=_keep_vectors(db, path, report))
            return built


def _upgrade(
    old: sqlite3.Connection, path: Path, parts: Sequence[Path], report: Reporter, label: str
) -> Built:
    """Format 1 cut words differently, so its texts are indexed again."""
    report.warn(f"{path.name} has format 1, so its documents are indexed again, this once.")
    texts = (
        "SELECT docid, text, title, url FROM documents JOIN texts USING (number) ORDER BY number"
    )
    with files.scratch_folder(path) as scratch:
        held = write_part(
            scratch / "old", (Document(*row) for row in old.execute(texts)), path.name
        )
        built = assemble(path, [scratch / "old", *parts], report, label=label)
        blank = built.blank - read_facts(old).blank
    return built._replace(
        documents=built.documents - held,
        versions=built.versions - held,
        undated=built.undated - held,
        blank=blank,
    )


def _add(
    db: sqlite3.Connection, paths: Sequence[Path], report: Reporter, label: str, edition: str
) -> Built:
    (start,) = db.execute("SELECT coalesce(sum(length(lengths)), 0) / 4 FROM lengths").fetchone()
    parts, count = [], start
    for path in paths:
        with files.attached(db, path, "part"):
            parts.append(_Part(path, count, *db.execute("SELECT * FROM part.origin").fetchone()))
            db.execute("INSERT INTO lengths SELECT first + ?, lengths FROM part.lengths", [count])
            count += db.execute(_COPY_DOCUMENTS, [count]).rowcount
    if count > MAX_VERSIONS:
        raise SetupError(f"A corpus holds at most {MAX_VERSIONS:,} documents and versions.")
    db.executescript(files.DOCUMENT_INDEXES)
    versions, repeats = _sort_versions(db, start, parts, report)
    report.check()
    if count == start:
        sources = {part.source for part in parts}
        raise SetupError(
            f"{sources.pop() if len(sources) == 1 else 'The input'} holds no documents."
        )

    for done, part in enumerate(parts):
        report.progress("Storing", done, len(parts))
        with files.attached(db, part.path, "part"):
            db.execute(_COPY_TEXTS, {"first": part.first})
    merging.merge(db, [(part.path, part.first) for part in parts], report.progress)
    digest = write_timeline(db, versions, count)

    counted = "SELECT documents, versions, blank, undated FROM facts"
    before = db.execute(counted).fetchone() or (0, 0, 0, 0)
    db.execute("DELETE FROM facts")
    db.execute(
        """INSERT INTO facts SELECT ?, ?, ?, sum(blank), ?, count(*), count(*) - count(date),
           min(date), max(date), ? FROM documents""",
        (label, iso(datetime.now(UTC)), int((versions[:, 3] == 0).sum()), edition, digest),
    )
    db.commit()
    added = (now - was for now, was in zip(db.execute(counted).fetchone(), before, strict=True))
    return Built._make([*added, repeats, 0])


def _sort_versions(
    db: sqlite3.Connection, start: int, parts: Sequence[_Part], report: Reporter
) -> tuple[NDArray[np.int64], int]:
    """Remove repeats and duplicates. Returns the rows for `write_timeline`, and the repeats."""
    kept, dropped, repeats = array("q"), array("q"), 0
    last_id, last_date, last_number, last_checksum = None, None, 0, 0
    for docid, date, number, checksum, skip_repeat in db.execute(_VERSIONS):
        if docid == last_id and number >= start:
            same_text, same_date = checksum == last_checksum, date == last_date
            # An undated version is never visible, so a dated one does not repeat it.
            says_the_same = same_text and last_date is not None
            if (same_date or says_the_same) if skip_repeat else (same_date and says_the_same):
                repeats += 1
                dropped.append(number)
                continue
            if same_date:
                report.problem(*_duplicate(db, parts, docid, date, number, last_number))
                dropped.append(number)
                continue
        kept.extend((number, UNDATED if date is None else date, checksum, docid == last_id))
        last_id, last_date, last_number, last_checksum = docid, date, number, checksum
    db.executemany("DELETE FROM documents WHERE number = ?", ([number] for number in dropped))
    return np.frombuffer(kept, np.int64).reshape(-1, 4), repeats


def _duplicate(
    db: sqlite3.Connection,
    parts: Sequence[_Part],
    docid: str,
    date: int | None,
    number: int,
    first: int,
) -> tuple[str, str]:
    def place(number: int) -> str:
        source = parts[bisect_right(parts, number, key=lambda part: part.first) - 1].source
        (line,) = db.execute("SELECT line FROM documents WHERE number = ?", [number]).fetchone()
        return f"{source}, line {line}" if line else source

    here, message = place(number), f"duplicate id {docid}"
    if moment := from_stored(date):
        message += f" with the same date ({show_date(moment)}) and another text"
    if first < parts[0].first:
        return here, f"{message}, already in the corpus"
    source, _, line = place(first).rpartition(", line ")
    same_file = source and here.startswith(f"{source}, line ")
    return here, f"{message}, first " + (f"on line {line}" if same_file else f"in {place(first)}")


def _keep_vectors(db: sqlite3.Connection, old: Path, report: Reporter) -> int:
    """Vectors cost time or money, so those of unchanged documents go into the new file."""
    try:
        with closing(files.connect(old)) as was:
            # This spares comparing each version of an id with all the others.
            same = "AND (was.date IS NULL OR now.checksum = was.checksum)"
            script = _KEEP_VECTORS.format(same_checksum=same if files.format_of(was) > 1 else "")
        with files.attached(db, old, "old"):
            db.executescript(script)
    except sqlite3.OperationalError:
        raise  # A full disk, not a damaged file.
    except (Unreadable, sqlite3.DatabaseError) as error:
        report.warn(f"No vectors were kept from the old file: {error}.")
        db.executescript("DELETE FROM main.vectors; DELETE FROM main.vector_sets;")
    return int(db.execute("SELECT count(*) FROM main.vectors").fetchone()[0])
