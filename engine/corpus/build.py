"""Building a corpus file from a stream of documents."""

import sqlite3
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryFile
from typing import NamedTuple

from engine.corpus.documents import Document
from engine.corpus.files import SCHEMA, connect, open_side, side_file, writing
from engine.corpus.lines import Report
from engine.corpus.postings import Inverter
from engine.failures import SetupError, Unreadable

_KEEP_VECTORS = """
INSERT INTO vector_sets SELECT * FROM old.vector_sets;
INSERT INTO vectors
SELECT v.set_id, now.number, v.vector FROM old.vectors v
CROSS JOIN old.documents was ON was.number = v.number
CROSS JOIN main.documents now ON now.docid = was.docid
CROSS JOIN old.texts a ON a.number = was.number
CROSS JOIN main.texts b ON b.number = now.number
WHERE a.title = b.title AND a.text = b.text;
DELETE FROM vector_sets WHERE id NOT IN (SELECT set_id FROM main.vectors);
"""


class Built(NamedTuple):
    documents: int
    blank: int
    vectors_kept: int


def build(
    path: Path,
    documents: Iterable[Document],
    report: Report,
    *,
    source: str,
    label: str = "",
    replace: bool = False,
    edition: str = "",
) -> Built:
    """Raises SetupError, and leaves any old corpus as it was, unless every step succeeds."""
    with writing(path):
        if path.exists() and not replace:
            raise SetupError(f"The corpus {path.stem} exists. Add --replace to build it again.")
        with side_file(path) as side, open_side(side) as db:
            db.executescript(SCHEMA)
            count, blank = _index(db, documents, report, source, path.parent)
            built = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
            facts = (label or source, built, count, blank, edition)
            db.execute("INSERT INTO facts VALUES (?, ?, ?, ?, ?)", facts)
            db.commit()
            return Built(count, blank, _keep_vectors(db, path, report) if path.exists() else 0)


def _index(
    db: sqlite3.Connection, documents: Iterable[Document], report: Report, source: str, folder: Path
) -> tuple[int, int]:
    count = blanks = 0
    with TemporaryFile(dir=folder) as scratch:  # Not in /tmp, which may be memory.
        inverter = Inverter(db, scratch)
        for docid, text, title, url, line in documents:
            blank = not (text.strip() or title.strip())
            try:
                db.execute("INSERT INTO documents VALUES (?, ?, ?, ?)", (count, docid, line, blank))
            except sqlite3.IntegrityError:
                (first,) = db.execute(
                    "SELECT line FROM documents WHERE docid = ?", [docid]
                ).fetchone()
                message = f"duplicate id {docid}" + f", first on line {first}" * bool(first)
                report.problem(f"{source}, line {line}" if line else source, message)
                continue
            count, blanks = count + 1, blanks + blank
            if not report.problems:  # After one, reading goes on only to find the others.
                db.execute("INSERT INTO texts VALUES (?, ?, ?, ?)", (count - 1, title, url, text))
                inverter.add(f"{title} {text}")
        report.check()
        if not count:
            raise SetupError(f"{source} holds no documents.")
        inverter.finish(report.progress)
    return count, blanks


def _keep_vectors(db: sqlite3.Connection, old: Path, report: Report) -> int:
    """Vectors cost time or money, so those of unchanged documents go into the new file."""
    try:
        connect(old).close()
        db.execute("ATTACH ? AS old", [f"{old.absolute().as_uri()}?mode=ro"])
        db.executescript(_KEEP_VECTORS)
    except sqlite3.OperationalError:
        raise  # A full disk, not a damaged file.
    except (Unreadable, sqlite3.DatabaseError) as error:
        report.warn(f"No vectors were kept from the old file: {error}.")
        db.executescript("DELETE FROM main.vectors; DELETE FROM main.vector_sets;")
    return int(db.execute("SELECT count(*) FROM main.vectors").fetchone()[0])
