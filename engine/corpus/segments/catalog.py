"""What a corpus says about itself: its size and origin, and the sets of vectors that it holds."""

import sqlite3
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from toolrooms.engine.corpus.documents import from_stored

Format = Literal["int8", "f32"]


class Facts(NamedTuple):
    source: str
    built: str
    documents: int
    """How many ids there are."""
    blank: int
    """How many versions have neither title nor text. They need no vector."""
    edition: str
    """For a built-in corpus: which state of its pages was indexed."""
    versions: int
    undated: int
    first: datetime | None
    last: datetime | None
    digest: str
    """Empty in format 1, for which `Index.digest` works it out."""

    @property
    def span(self) -> str:
        return f"{self.first.date()} to {self.last.date()}" if self.first and self.last else ""


class VectorSet(NamedTuple):
    id: int
    model: str
    revision: str
    format: Format
    dims: int
    source_dims: int
    """The length of the model's own vectors, of which the first `dims` are kept."""
    max_chars: int
    query_prefix: str
    vectors: int = 0
    missing: int = 0

    @property
    def dtype(self) -> str:
        return "i1" if self.format == "int8" else "<f4"

    @property
    def label(self) -> str:
        return label(self.model, self.revision)


Meaning = tuple[VectorSet, Sequence[float]]
"""The set to scan, and a query's vector."""


def label(model: str, revision: str) -> str:
    return f"{model}@{revision}" if revision else model


def read_facts(db: sqlite3.Connection) -> Facts:
    row = db.execute("SELECT * FROM facts").fetchone()
    return Facts(*row)._replace(first=from_stored(row[7]), last=from_stored(row[8]))


def read_vector_sets(db: sqlite3.Connection) -> list[VectorSet]:
    facts = read_facts(db)
    count = """SELECT count(*), total(NOT blank) FROM vectors JOIN documents USING (number)
               WHERE set_id = ?"""
    sets = []
    for row in db.execute("SELECT * FROM vector_sets ORDER BY id").fetchall():
        vectors, covered = db.execute(count, row[:1]).fetchone()
        missing = facts.versions - facts.blank - int(covered)
        sets.append(VectorSet(*row)._replace(vectors=vectors, missing=missing))
    return sets


def set_for(sets: Sequence[VectorSet], model: str, revisions: Sequence[str]) -> VectorSet | None:
    """A model's set, under the first of these revisions that has one."""
    return next((s for r in revisions for s in sets if (s.model, s.revision) == (model, r)), None)
