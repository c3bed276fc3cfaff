"""A corpus on disk: its name, its tables, and how it is opened and replaced."""

import fcntl
import os
import re
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from toolrooms.engine.failures import SetupError, Unreadable, Usage
from toolrooms.engine.storage.disk import replacing
from toolrooms.engine.text import shorten

FORMAT = 2
APPLICATION_ID = 0x54524F43
NAME = re.compile(r"\w[\w.-]{0,59}")

# Each version of a document has a number, from 0 in the order of input. A repeat that was left
# out leaves a gap. Dates are microseconds since 1970. Arrays are little-endian: `numbers` and
# `lengths` have 4 bytes an item, and a row's `counts` and `positions` 1, 2 or 4. A dense row has no
# `numbers`: it has a one-byte count, which may be 0, for each number from `first` on.
DOCUMENT_TABLES = """
PRAGMA page_size = 16384;
CREATE TABLE documents (
    number INTEGER PRIMARY KEY, docid TEXT, line INTEGER, blank INTEGER, date INTEGER,
    skip_repeat INTEGER, checksum INTEGER, url_key INTEGER, title_key INTEGER
);
CREATE TABLE texts (number INTEGER PRIMARY KEY, title TEXT, url TEXT, text TEXT);
CREATE TABLE lengths (first INTEGER PRIMARY KEY, lengths BLOB);
"""
SCHEMA = f"""{DOCUMENT_TABLES}
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (
    source TEXT, built TEXT, documents INTEGER, blank INTEGER, edition TEXT,
    versions INTEGER, undated INTEGER, first INTEGER, last INTEGER, digest TEXT
);
CREATE TABLE timeline (name TEXT PRIMARY KEY, items BLOB);
CREATE TABLE postings (term TEXT, first INTEGER, numbers BLOB, counts BLOB, positions BLOB);
CREATE INDEX postings_by_term ON postings (term, first);
CREATE TABLE vector_sets (
    id INTEGER PRIMARY KEY, model TEXT, revision TEXT, format TEXT, dims INTEGER,
    source_dims INTEGER, max_chars INTEGER, query_prefix TEXT, UNIQUE (model, revision)
);
CREATE TABLE vectors (set_id INTEGER, number INTEGER, vector BLOB, UNIQUE (set_id, number));
"""
# Made once the rows are in, which is quicker than keeping them in order row by row.
DOCUMENT_INDEXES = """
CREATE INDEX IF NOT EXISTS versions ON documents (docid, date, number, checksum, skip_repeat);
CREATE INDEX IF NOT EXISTS urls ON documents (url_key) WHERE url_key IS NOT NULL;
CREATE INDEX IF NOT EXISTS titles ON documents (title_key) WHERE title_key IS NOT NULL;
"""
# These views live in memory, and show a file of format 1 as one of format 2 with no dates.
# `first` only has to order a term's rows and be no more than any number in its row.
_FORMAT_1_VIEWS = """
PRAGMA temp_store = MEMORY;
CREATE TEMP VIEW facts AS SELECT *, documents, documents, NULL, NULL, '' FROM main.facts;
CREATE TEMP VIEW documents AS
    SELECT *, NULL AS date, NULL AS url_key, NULL AS title_key FROM main.documents;
CREATE TEMP VIEW postings AS SELECT *, rowid - (1 << 62) AS first FROM main.postings;
"""


def corpus_path(folder: Path, name: str) -> Path:
    if not NAME.fullmatch(name):
        raise Usage(
            f"{shorten(name, 70)!r} is no corpus name: use up to 60 letters, digits, _, - and "
            "dots, beginning with a letter or digit."
        )
    return folder / f"{name}.db"


def connect(path: Path, mode: str = "ro") -> sqlite3.Connection:
    """Open a corpus whose format this release knows, or raise Unreadable."""
    with reading(path):
        if mode == "ro":
            _roll_back(path)
        db = sqlite3.connect(_uri(path, mode), uri=True, check_same_thread=False, timeout=30)
        try:
            if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise Unreadable(f"{path.name} is not a Toolrooms corpus")
            if (found := format_of(db)) > FORMAT:
                raise Unreadable(
                    f"{path.name} has format {found}, and this release reads up to {FORMAT}: "
                    "upgrade Toolrooms"
                )
            if found == 1:
                db.executescript(_FORMAT_1_VIEWS)
        except BaseException:
            db.close()
            raise
        return db


def format_of(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


@contextmanager
def attached(db: sqlite3.Connection, path: Path, name: str) -> Iterator[None]:
    """Read, as `name.TABLE`, a file that nobody is writing. Commits at the end."""
    db.execute(f"ATTACH ? AS {name}", [f"{_uri(path, 'ro')}&immutable=1"])
    yield
    db.commit()
    db.execute(f"DETACH {name}")


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise Unreadable(f"{path.name} cannot be read: {error}") from None
    except sqlite3.DatabaseError as error:
        raise Unreadable(f"{path.name} is damaged ({error}): build it again") from None


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Be a corpus's only writer. A fault of the disk becomes a SetupError."""
    lock = path.with_name(f".{path.stem}.lock")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with lock.open("a") as held:
            try:
                fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
                # A writer that has just finished takes its lock file away.
                if not os.path.samestat(os.fstat(held.fileno()), lock.stat()):
                    raise BlockingIOError
            except (BlockingIOError, FileNotFoundError):
                raise SetupError(f"Another command is writing the corpus {path.stem}.") from None
            try:
                yield
            finally:
                lock.unlink(missing_ok=True)
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"Cannot write {path}: {error}") from None


@contextmanager
def side_file(path: Path) -> Iterator[Path]:
    """A path to fill, which takes the corpus's place only if all goes well. Hold `writing`."""
    with replacing(path) as side:
        yield side
        if path.exists():
            _roll_back(path)
        _journal(path).unlink(missing_ok=True)  # It would be played into the new file.


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """An empty folder beside a corpus, since /tmp may be memory. Hold `writing`."""
    folder = path.with_name(f".{path.stem}.scratch")
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def open_side(side: Path) -> "closing[sqlite3.Connection]":
    """A side file is thrown away on any fault, so it needs no journal."""
    db = sqlite3.connect(_uri(side, "rwc"), uri=True)
    db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
    if format_of(db) == 1:
        db.executescript(_FORMAT_1_VIEWS)
    return closing(db)


def open_part(path: Path) -> "closing[sqlite3.Connection]":
    """Nothing writes to a finished part, so it is read with no locks and little cache."""
    db = sqlite3.connect(f"{_uri(path, 'ro')}&immutable=1", uri=True)
    db.execute("PRAGMA cache_size = 16")
    return closing(db)


def _roll_back(path: Path) -> None:
    """Undo the half-done commit of a killed `embed`, which a read-only connection cannot."""
    if _journal(path).exists():
        with closing(sqlite3.connect(_uri(path, "rw"), uri=True, timeout=30)) as db:
            db.execute("PRAGMA user_version")


def _journal(path: Path) -> Path:
    return path.with_name(f"{path.name}-journal")


def _uri(path: Path, mode: str) -> str:
    return f"{path.absolute().as_uri()}?mode={mode}"
