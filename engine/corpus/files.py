"""A corpus on disk: its name, its tables, and how it is opened and replaced."""

import fcntl
import os
import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from engine.failures import SetupError, Unreadable, Usage
from engine.storage.disk import sync
from engine.text import shorten

FORMAT = 1
APPLICATION_ID = 0x54524F43
NAME = re.compile(r"\w[\w.-]{0,59}")

# Documents are numbered from 0. Arrays are little-endian and unsigned: `numbers` and `lengths`
# have 4 bytes an item, `counts` and `positions` the fewest of 1, 2 or 4 that hold the row.
SCHEMA = f"""
PRAGMA page_size = 16384;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (source TEXT, built TEXT, documents INTEGER, blank INTEGER, edition TEXT);
CREATE TABLE documents (
    number INTEGER PRIMARY KEY, docid TEXT UNIQUE, line INTEGER, blank INTEGER
);
CREATE TABLE texts (number INTEGER PRIMARY KEY, title TEXT, url TEXT, text TEXT);
CREATE TABLE lengths (first INTEGER PRIMARY KEY, lengths BLOB);
CREATE TABLE postings (term TEXT, numbers BLOB, counts BLOB, positions BLOB);
CREATE INDEX postings_by_term ON postings (term);
CREATE TABLE vector_sets (
    id INTEGER PRIMARY KEY, model TEXT, revision TEXT, format TEXT, dims INTEGER,
    source_dims INTEGER, max_chars INTEGER, query_prefix TEXT, UNIQUE (model, revision)
);
CREATE TABLE vectors (set_id INTEGER, number INTEGER, vector BLOB, UNIQUE (set_id, number));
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
            marks = [
                db.execute(f"PRAGMA {p}").fetchone()[0] for p in ("application_id", "user_version")
            ]
            if marks[0] != APPLICATION_ID:
                raise Unreadable(f"{path.name} is not a Toolrooms corpus")
            if marks[1] > FORMAT:
                raise Unreadable(
                    f"{path.name} has format {marks[1]}, and this release reads up to {FORMAT}: "
                    "upgrade Toolrooms"
                )
        except BaseException:
            db.close()
            raise
        return db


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
    side = path.with_name(f".{path.stem}.part")
    side.unlink(missing_ok=True)
    try:
        yield side
        sync(side)
        if path.exists():
            _roll_back(path)
        _journal(path).unlink(missing_ok=True)  # It would be played into the new file.
        side.replace(path)
        sync(path.parent)
    finally:
        side.unlink(missing_ok=True)


def open_side(side: Path) -> "closing[sqlite3.Connection]":
    """A side file is thrown away on any fault, so it needs no journal."""
    db = sqlite3.connect(_uri(side, "rwc"), uri=True)
    db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;")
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
