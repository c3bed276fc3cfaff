"""A corpus on disk: its manifest `NAME.db`, and the files in `NAME.segments` that this names.

A writer makes new files and then replaces the manifest, which is the only step that readers see.
The manifest is an SQLite file as formats 1 and 2 were, so that each release can name the format.
"""

import fcntl
import os
import re
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from uuid import uuid4

from toolrooms.engine.corpus.documents import from_stored
from toolrooms.engine.corpus.segments.catalog import Facts, Manifest, VectorSet
from toolrooms.engine.failures import SetupError, Unreadable, Usage
from toolrooms.engine.storage.disk import replacing, sync, try_lock
from toolrooms.engine.text import shorten

FORMAT = 3
APPLICATION_ID = 0x54524F43
NAME = re.compile(r"\w[\w.-]{0,59}")
_FILE = re.compile(r"[0-9a-f]{32}\.(segment|vectors)")
_SCHEMA = f"""
PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF;
PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {FORMAT};
CREATE TABLE manifest (json TEXT);
"""


def corpus_path(folder: Path, name: str) -> Path:
    if not NAME.fullmatch(name):
        raise Usage(
            f"{shorten(name, 70)!r} is no corpus name: use up to 60 letters, digits, _, - and "
            "dots, beginning with a letter or digit."
        )
    return folder / f"{name}.db"


def segments_folder(path: Path) -> Path:
    return path.resolve().with_suffix(".segments")


def new_file(path: Path, suffix: str) -> Path:
    """A fresh path for a file of the corpus. The caller must hold `writing`."""
    (folder := segments_folder(path)).mkdir(exist_ok=True)
    return folder / f"{uuid4().hex}.{suffix}"


@contextmanager
def connected(path: Path) -> Iterator[tuple[sqlite3.Connection, int]]:
    """`NAME.db` and its format, if this release knows that. Otherwise raises Unreadable."""
    with reading(path):
        # A killed `embed` of format 2 left this journal. SQLite needs write access to roll back.
        if _journal(path).exists():
            with closing(_connect(path, "rw")) as db:
                db.execute("PRAGMA user_version")
        with closing(_connect(path, "ro")) as db:
            if db.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
                raise Unreadable(f"{path.name} is not a Toolrooms corpus")
            if (found := db.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise Unreadable(
                    f"{path.name} has format {found}, and this release reads up to {FORMAT}: "
                    "upgrade Toolrooms"
                )
            yield db, found


def read_manifest(path: Path) -> tuple[Manifest, int]:
    """A corpus's manifest and format. In formats 1 and 2 the manifest names no files."""
    with connected(path) as (db, found):
        if found == FORMAT:
            return Manifest.from_json(*db.execute("SELECT json FROM manifest").fetchone()), found
        row = db.execute("SELECT * FROM facts").fetchone()
        facts = Facts(*row)._replace(versions=row[2], undated=row[2])
        if found == 2:
            facts = Facts(*row)._replace(first=from_stored(row[7]), last=from_stored(row[8]))
        sets = tuple(VectorSet(*row) for row in db.execute("SELECT * FROM vector_sets ORDER BY id"))
        return Manifest(facts, vector_sets=sets), found


def write_manifest(path: Path, manifest: Manifest) -> None:
    """Sync the named files, then replace the manifest. The caller must hold `writing`."""
    folder = segments_folder(path)
    for lasting in (*(folder / name for name in manifest.files), folder, folder.parent):
        sync(lasting)
    with replacing(path.resolve()) as side:
        with closing(_connect(side, "rwc")) as db, db:
            db.executescript(_SCHEMA)
            db.execute("INSERT INTO manifest VALUES (?)", [manifest.to_json()])
        # SQLite would apply the old file's journal to the new file.
        _journal(path).unlink(missing_ok=True)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.OperationalError as error:
        raise Unreadable(f"{path.name} cannot be read: {error}") from None
    except (sqlite3.DatabaseError, ValueError, LookupError, TypeError) as error:
        raise Unreadable(f"{path.name} is damaged ({error}): build it again") from error


@contextmanager
def writing(path: Path, on_wait: Callable[[str], None] | None = None) -> Iterator[None]:
    """Take a corpus's write lock. Disk errors inside the block become a SetupError.

    So does another writer, unless `on_wait` is given: then it is told, and the lock is waited for.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with _locked(path.resolve(), on_wait):
            sweep(path)
            try:
                yield
            finally:
                sweep(path)
    except (OSError, sqlite3.Error) as error:
        raise SetupError(f"Cannot write {path}: {error}") from None


@contextmanager
def holding(path: Path, manifest: Manifest) -> Iterator[None]:
    """Keep writers from deleting a manifest's files. Raises FileNotFoundError if it is too late."""
    with ExitStack() as locks:
        for name in manifest.files:
            file = segments_folder(path) / name
            fcntl.flock(locks.enter_context(file.open("rb")), fcntl.LOCK_SH)
            file.stat()
        yield
    with suppress(SetupError, Unreadable):  # Then the next writer deletes them.
        if not set(manifest.files) <= set(read_manifest(path)[0].files):
            with writing(path):
                pass


def sweep(path: Path) -> int:
    """Delete the files that the manifest does not name. Returns how many are still in use."""
    folder, held = segments_folder(path), 0
    # If the manifest is unreadable, delete nothing: any file may be in use.
    with suppress(OSError, Unreadable):
        named = read_manifest(path)[0].files if path.exists() else []
        for file in list(folder.iterdir()):
            if _FILE.fullmatch(file.name) and file.name not in named:
                with file.open("rb") as opened:
                    if try_lock(opened):
                        file.unlink()
                    else:
                        held += 1
        folder.rmdir()  # It goes only if it is empty.
    return held


@contextmanager
def scratch_folder(path: Path) -> Iterator[Path]:
    """A temporary folder beside a corpus, since /tmp may be in memory.

    The caller must hold `writing`.
    """
    (root := _scratch(path)).mkdir(exist_ok=True)
    (folder := root / uuid4().hex).mkdir()
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def _locked(path: Path, on_wait: Callable[[str], None] | None) -> Iterator[None]:
    lock = path.with_name(f".{path.stem}.lock")
    while True:
        with lock.open("a") as held:
            if not try_lock(held):
                busy = f"Another command is writing the corpus {path.stem}."
                if on_wait is None:
                    raise SetupError(busy)
                on_wait(f"{busy} Waiting for it.")
                fcntl.flock(held, fcntl.LOCK_EX)
            # A writer that has just finished takes its lock file away.
            if lock.exists() and os.path.samestat(os.fstat(held.fileno()), lock.stat()):
                try:
                    yield
                    return
                finally:
                    shutil.rmtree(_scratch(path), ignore_errors=True)
                    lock.unlink(missing_ok=True)


def _scratch(path: Path) -> Path:
    return path.resolve().with_name(f".{path.resolve().stem}.scratch")


def _journal(path: Path) -> Path:
    return Path(f"{path.resolve()}-journal")


def _connect(path: Path, mode: str) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode={mode}", uri=True, timeout=30)
