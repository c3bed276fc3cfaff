"""A part: some documents, analysed and inverted, in a file that waits to join a corpus.

Parts know nothing of each other, so any number of processes can write them side by side.
"""

import marshal
import sqlite3
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path

import numpy as np

from toolrooms.engine.corpus.documents import Document, title_key, to_stored, url_key
from toolrooms.engine.corpus.segments.analysis import chunks, term, words
from toolrooms.engine.corpus.segments.files import DOCUMENT_TABLES, open_side
from toolrooms.engine.corpus.segments.postings import narrowest
from toolrooms.engine.storage.disk import replacing

BATCH_CHARS = 2**20
RUN_WORDS = 3_000_000
MAX_SPELLINGS = 400_000
BLOCK_BYTES = 2**17

# A run is as many documents as are inverted at once. Its terms are stored in order, in blocks.
_SCHEMA = f"""{DOCUMENT_TABLES}
CREATE TABLE origin (source TEXT);
CREATE TABLE runs (first_block INTEGER, blocks INTEGER, count_bytes INTEGER, place_bytes INTEGER);
CREATE TABLE blocks (id INTEGER PRIMARY KEY, block BLOB);
"""


def write_part(
    path: Path, documents: Iterable[Document], source: str, run_words: int = RUN_WORDS
) -> int:
    """Returns how many documents it holds. The file appears only once it is whole."""
    count = 0
    with replacing(path) as side, open_side(side) as db:
        db.executescript(_SCHEMA)
        db.execute("INSERT INTO origin VALUES (?)", [source.encode(errors="replace").decode()])
        inverter = _Inverter(db, run_words)
        for batch in _batches(documents):
            _store(db, count, batch)
            for document in batch:
                inverter.add(document.searched)
            count += len(batch)
        inverter.end_run()
        db.commit()
    return count


def _batches(documents: Iterable[Document]) -> Iterator[list[Document]]:
    """One step for many documents, and then the next, keeps each in the processor's cache."""
    batch, chars = [], 0
    for document in documents:
        batch.append(document)
        chars += len(document.text) + 100
        if chars > BATCH_CHARS:
            yield batch
            batch, chars = [], 0
    yield batch


def _store(db: sqlite3.Connection, first: int, batch: list[Document]) -> None:
    rows, texts = [], []
    for number, document in enumerate(batch, first):
        docid, text, title, url, line, date, skip_repeat = document
        blank = not (title.strip() or text.strip())
        keys = (document.checksum, url_key(url), title_key(title))
        rows.append((number, docid, line, blank, date and to_stored(date), skip_repeat, *keys))
        texts.append((number, title, url, text))
    db.executemany("INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    db.executemany("INSERT INTO texts VALUES (?, ?, ?, ?)", texts)


class _Spellings(dict[bytes, bytes]):
    """Each chunk of text as the ids of its terms, at 4 bytes each. A stop word's id is 0."""

    def __init__(self) -> None:
        self.terms = {"": 0}

    def __missing__(self, chunk: bytes) -> bytes:
        found = [chunk.decode()] if chunk.isalnum() else words(chunk.decode())
        ids = (self.terms.setdefault(term.__wrapped__(word), len(self.terms)) for word in found)
        packed = b"".join([n.to_bytes(4, "little") for n in ids])
        if len(chunk) < 64:  # A longer one, such as a sentence in Chinese, will not come again.
            self[chunk] = packed
        return packed


class _Inverter:
    def __init__(self, db: sqlite3.Connection, run_words: int) -> None:
        self._db, self._run_words, self._spellings = db, run_words, _Spellings()
        self._texts: list[bytes] = []
        self._first = self._words = self._blocks = 0

    def add(self, text: str) -> None:
        packed = b"".join(map(self._spellings.__getitem__, chunks(text)))
        self._texts.append(packed)
        self._words += len(packed) // 4 + 10  # An empty document takes memory too.
        if len(self._spellings) + len(self._spellings.terms) > MAX_SPELLINGS:
            self.end_run()
            self._spellings = _Spellings()
        elif self._words > self._run_words:
            self.end_run()

    def end_run(self) -> None:
        if self._texts:
            self._invert()
            self._first += len(self._texts)
            self._texts, self._words = [], 0

    def _invert(self) -> None:
        ids = np.frombuffer(b"".join(self._texts), "<u4")
        sizes = np.array([len(text) // 4 for text in self._texts])
        used = np.flatnonzero(np.bincount(ids, minlength=1)[1:]) + 1
        spelled = list(self._spellings.terms)
        by_stem = sorted(used.tolist(), key=spelled.__getitem__)
        alphabetical = np.zeros(len(spelled), "<u4")
        alphabetical[by_stem] = np.arange(len(by_stem))

        # Sorting each word's term and place as one number is several times quicker than argsort.
        places = np.flatnonzero(ids)
        pairs = np.empty((len(places), 2), "<u4")
        pairs[:, 0], pairs[:, 1] = places, alphabetical[ids[places]]
        pairs.view("<u8").sort(axis=0)
        places, ids = pairs[:, 0], pairs[:, 1]
        owners = np.repeat(np.arange(len(sizes), dtype="<u4"), sizes)[places]
        positions = narrowest(places - (np.cumsum(sizes) - sizes).astype("<u4")[owners])
        lengths = np.bincount(owners, minlength=len(sizes)).astype("<u4")
        self._db.execute("INSERT INTO lengths VALUES (?, ?)", (self._first, lengths.tobytes()))

        changed = np.ones(len(ids), bool)
        changed[1:] = (ids[1:] != ids[:-1]) | (owners[1:] != owners[:-1])
        starts = np.flatnonzero(changed)
        numbers = owners[starts] + self._first
        counts = narrowest(np.diff(starts, append=len(ids)))
        every = np.arange(len(by_stem) + 1, dtype="<u4")
        posted, placed = np.searchsorted(ids[starts], every), np.searchsorted(ids, every)

        filled = (7 * placed + 100 * every.astype(int))[:-1] // BLOCK_BYTES
        cuts = [*np.flatnonzero(np.diff(filled, prepend=-1)).tolist(), len(by_stem)]
        run = (self._blocks, len(cuts) - 1, counts.itemsize, positions.itemsize)
        self._db.execute("INSERT INTO runs VALUES (?, ?, ?, ?)", run)
        for start, end in pairwise(cuts):
            block = (
                [spelled[n] for n in by_stem[start:end]],
                (posted[start : end + 1] - posted[start]).tolist(),
                (placed[start : end + 1] - placed[start]).tolist(),
                numbers[posted[start] : posted[end]].tobytes(),
                counts[posted[start] : posted[end]].tobytes(),
                positions[placed[start] : placed[end]].tobytes(),
            )
            self._db.execute(
                "INSERT INTO blocks VALUES (?, ?)", (self._blocks, marshal.dumps(block))
            )
            self._blocks += 1
