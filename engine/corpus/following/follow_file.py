"""`NAME.follow`: what a corpus follows, what has been seen, and captures not yet indexed."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import datetime
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from toolrooms.engine.bounds import from_unix
from toolrooms.engine.corpus.following.listings import ListedAddress
from toolrooms.engine.corpus.segments.files import NAME, corpus_path
from toolrooms.engine.failures import SetupError

FORMAT = 1
APPLICATION_ID = 0x54524F46
SUFFIX = ".follow"
MAX_FOLLOWED = 10_000

# Times are Unix seconds. A followed address has a row in `addresses` too, with a depth of 0.
# `due` is when an address is next read; NULL is not until its listing gives it another stamp.
# A page whose `digest` is NULL was removed from the corpus, and is not captured again.
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS sources (
    url TEXT PRIMARY KEY, kind TEXT DEFAULT '', checked REAL, answered REAL,
    failures INTEGER DEFAULT 0, unread INTEGER DEFAULT 0, error TEXT DEFAULT ''
);
CREATE TABLE IF NOT EXISTS addresses (
    source TEXT, url TEXT, depth INTEGER DEFAULT 0, is_listing INTEGER DEFAULT 0,
    stamp TEXT DEFAULT '', time REAL DEFAULT 0, due REAL DEFAULT 0, tries INTEGER DEFAULT 0,
    etag TEXT DEFAULT '', modified TEXT DEFAULT '', changed REAL, PRIMARY KEY (source, url)
);
CREATE INDEX IF NOT EXISTS waiting ON addresses (source, due) WHERE due IS NOT NULL;
CREATE TABLE IF NOT EXISTS pages (url TEXT PRIMARY KEY, digest BLOB) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS captures (
    number INTEGER PRIMARY KEY, url TEXT, title TEXT, text TEXT, captured TEXT
);
CREATE TABLE IF NOT EXISTS indexing (fault TEXT, has_corpus INTEGER);
INSERT INTO indexing SELECT '', 0 WHERE NOT EXISTS (SELECT 1 FROM indexing);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
COMMIT;
"""
_ADDRESSES = """
SELECT source, url, depth, is_listing, stamp, tries, etag, modified, changed FROM addresses
"""
_LIST = """
INSERT INTO addresses (source, depth, url, stamp, time, is_listing) VALUES (?, ?, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET stamp = excluded.stamp, time = excluded.time, due = 0, tries = 0
WHERE depth > 0 AND stamp != excluded.stamp
"""


class Followed(NamedTuple):
    """An address that a corpus follows, and how reading it has gone."""

    url: str
    kind: str
    """`feed`, `sitemap` or `page`; empty until it has been read."""
    checked: datetime | None
    answered: datetime | None
    failures: int
    """Updates in a row in which it could not be read."""
    unread: int
    """How many of its pages in a row could not be captured."""
    error: str


class KnownAddress(NamedTuple):
    source: str
    url: str
    depth: int
    """How many listings lie between it and what is followed."""
    is_listing: bool
    stamp: str
    tries: int
    etag: str
    modified: str
    changed: float | None
    """When its content was last seen to change."""


class PageCapture(NamedTuple):
    url: str
    title: str
    text: str
    captured: str


class FollowFile:
    """One corpus's `NAME.follow` file. Each method is one transaction, and blocks."""

    def __init__(self, folder: Path, name: str, wait_seconds: float = 30) -> None:
        self.name, self._wait_seconds = name, wait_seconds
        self.corpus = corpus_path(folder.expanduser().absolute(), name)
        self.path = self.corpus.with_name(name + SUFFIX)

    def follow(self, urls: Sequence[str]) -> list[str]:
        """Start following addresses. Returns those that are new."""
        with self._transaction(create=True) as db:
            insert = "INSERT OR IGNORE INTO sources (url) VALUES (?)"
            new = [url for url in urls if db.execute(insert, [url]).rowcount]
            db.executemany(
                "INSERT INTO addresses (source, url) VALUES (?, ?)", zip(new, new, strict=True)
            )
            db.executemany("DELETE FROM pages WHERE url = ? AND digest IS NULL", zip(urls))
            if db.execute("SELECT count(*) FROM sources").fetchone()[0] > MAX_FOLLOWED:
                raise SetupError(f"A corpus follows at most {MAX_FOLLOWED:,} addresses.")
            return new

    def unfollow(self, urls: Sequence[str]) -> None:
        with self._transaction() as db:
            db.executemany("DELETE FROM sources WHERE url = ?", zip(urls))
            db.executemany("DELETE FROM addresses WHERE source = ?", zip(urls))

    def keep_out(self, docids: Sequence[str]) -> None:
        """Capture these removed pages no more, unless one is followed by its own address again."""
        if self.path.exists():
            with self._transaction() as db:
                db.executemany("REPLACE INTO pages VALUES (?, NULL)", zip(docids))
                db.executemany("DELETE FROM captures WHERE url = ?", zip(docids))

    def sources(self) -> list[Followed]:
        if not self.path.exists():
            return []
        with self._transaction() as db:
            rows = db.execute("SELECT * FROM sources ORDER BY rowid").fetchall()
        return [
            Followed(url, kind, from_unix(checked), from_unix(answered), *rest)
            for url, kind, checked, answered, *rest in rows
        ]

    def save_source(self, source: Followed) -> None:
        times = (when and when.timestamp() for when in (source.checked, source.answered))
        with self._transaction() as db:
            db.execute(
                "UPDATE sources SET kind = ?, checked = ?, answered = ?, failures = ?, unread = ?, "
                "error = ? WHERE url = ?",
                (source.kind, *times, source.failures, source.unread, source.error, source.url),
            )

    def own_address(self, source: str, now: float) -> KnownAddress | None:
        """The row of the followed address itself, or None while its site has asked us to wait."""
        with self._transaction() as db:
            query = f"{_ADDRESSES} WHERE source = ?1 AND url = ?1 AND due <= ?2"
            return next(map(KnownAddress._make, db.execute(query, (source, now))), None)

    def due(self, source: str, now: float, *, listings: bool, limit: int) -> list[KnownAddress]:
        """A source's addresses that are due: unread ones first, and among those the newest."""
        query = f"""{_ADDRESSES} WHERE source = ? AND due <= ? AND depth > 0 AND is_listing = ?
            ORDER BY due, time DESC, rowid LIMIT ?"""
        with self._transaction() as db:
            return list(map(KnownAddress._make, db.execute(query, (source, now, listings, limit))))

    def waiting(self, source: str) -> int:
        """How many of a source's new or changed addresses no update has read yet."""
        query = "SELECT count(*) FROM addresses WHERE source = ? AND due = 0 AND depth > 0"
        with self._transaction() as db:
            return int(db.execute(query, [source]).fetchone()[0])

    def is_new(self, capture: PageCapture) -> bool:
        """Whether a capture differs from the page's last one, and the page was not removed."""
        with self._transaction() as db:
            last = db.execute("SELECT digest FROM pages WHERE url = ?", [capture.url]).fetchone()
        return not last or last[0] not in (None, _digest(capture))

    def save_visit(
        self,
        address: KnownAddress,
        due: float | None,
        listed: Sequence[ListedAddress] = (),
        capture: PageCapture | None = None,
    ) -> None:
        """Save what a visit found with its validators, so that a crash loses both or neither."""
        with self._transaction() as db:
            still_followed = db.execute(
                "UPDATE addresses SET due = :due, tries = :tries, etag = :etag, "
                "changed = :changed, modified = :modified, is_listing = :is_listing "
                "WHERE source = :source AND url = :url",
                address._asdict() | {"due": due},
            ).rowcount
            if still_followed:
                db.executemany(_LIST, ((address.source, address.depth + 1, *one) for one in listed))
            if capture:
                db.execute("REPLACE INTO pages VALUES (?, ?)", (capture.url, _digest(capture)))
                db.execute("INSERT INTO captures VALUES (NULL, ?, ?, ?, ?)", capture)

    def captures(self) -> Iterator[PageCapture]:
        with self._transaction() as db:
            rows = db.execute("SELECT url, title, text, captured FROM captures ORDER BY number")
            yield from map(PageCapture._make, rows)

    def has_captures(self) -> bool:
        with self._transaction() as db:
            return bool(db.execute("SELECT 1 FROM captures").fetchone())

    def indexed(self) -> None:
        with self._transaction() as db:
            db.execute("DELETE FROM captures")
            db.execute("UPDATE indexing SET fault = '', has_corpus = 1")

    def indexing_fault(self) -> str:
        with self._transaction() as db:
            return str(db.execute("SELECT fault FROM indexing").fetchone()[0])

    def save_indexing_fault(self, fault: str) -> None:
        with self._transaction() as db:
            db.execute("UPDATE indexing SET fault = ?", [fault])

    def forget_if_deleted(self) -> None:
        """If the corpus has been deleted, forget what was seen, so that all is captured again."""
        with self._transaction() as db:
            if (
                db.execute("SELECT has_corpus FROM indexing").fetchone()[0]
                and not self.corpus.exists()
            ):
                db.execute("DELETE FROM pages WHERE digest IS NOT NULL")
                db.execute("DELETE FROM addresses WHERE depth > 0")
                db.execute("UPDATE addresses SET etag = '', modified = ''")
                db.execute("UPDATE indexing SET has_corpus = 0")

    @contextmanager
    def _transaction(self, create: bool = False) -> Iterator[sqlite3.Connection]:
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            uri = f"{self.path.as_uri()}?mode={'rwc' if create else 'rw'}"
            with closing(sqlite3.connect(uri, self._wait_seconds, uri=True)) as db:
                self._check_format(db)
                db.execute("PRAGMA secure_delete = ON")  # So that a takedown leaves no text here.
                with db:
                    yield db
        except (sqlite3.Error, OSError) as error:
            raise SetupError(f"Cannot use {self.path.name}: {error}.") from error

    def _check_format(self, db: sqlite3.Connection) -> None:
        query = "SELECT * FROM pragma_application_id, pragma_user_version, pragma_page_count"
        application, found, pages = db.execute(query).fetchone()
        if not pages:
            db.executescript(_SCHEMA)
        elif application != APPLICATION_ID:
            raise SetupError(f"{self.path.name} is not Toolrooms' list of followed addresses.")
        elif found > FORMAT:
            raise SetupError(
                f"{self.path.name} has format {found}, and this release reads up to {FORMAT}: "
                "upgrade Toolrooms."
            )


def followers(folder: Path) -> list[str]:
    """The names of the corpora in a folder that follow something, or once did."""
    names = (path.stem for path in folder.expanduser().glob(f"*{SUFFIX}"))
    return sorted(filter(NAME.fullmatch, names))


def _digest(capture: PageCapture) -> bytes:
    return sha256(f"{capture.title}\0{capture.text}".encode(errors="replace")).digest()[:16]
