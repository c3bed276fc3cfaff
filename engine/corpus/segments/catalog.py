"""A corpus's manifest: its size and origin, its sets of vectors, and the files that hold it all."""

import json
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, NamedTuple

from toolrooms.engine.corpus.documents import from_stored, to_stored

Format = Literal["int8", "f32"]


class Facts(NamedTuple):
    source: str
    built: str = ""
    documents: int = 0
    """How many ids there are."""
    blank: int = 0
    """How many versions have neither title nor text. They need no vector."""
    edition: str = ""
    """For a built-in corpus, a hash of the files that were indexed."""
    versions: int = 0
    undated: int = 0
    first: datetime | None = None
    last: datetime | None = None
    digest: str = ""
    """A hash of the documents and their dates, independent of how the corpus was built."""
    language: str = ""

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
    skipped: int = 0
    """How many of the missing versions have a later one with a vector. Their rank would show that
    they are revised later, so while there are any, a search as of a date does not use the set."""

    @property
    def dtype(self) -> str:
        return "i1" if self.format == "int8" else "<f4"

    @property
    def label(self) -> str:
        return label(self.model, self.revision)


Meaning = tuple[VectorSet, Sequence[float]]
"""The set to scan, and a query's vector."""


class Manifest(NamedTuple):
    """One state of a corpus. The files that it names never change."""

    facts: Facts
    segments: tuple[str, ...] = ()
    vector_sets: tuple[VectorSet, ...] = ()
    vector_files: tuple[tuple[int, str], ...] = ()
    """Pairs of a vector set's id and a file name."""
    former_digest: tuple[str, ...] = ()
    """After a migration: the documents' digest, and the one that formats 1 and 2 gave them."""

    @property
    def files(self) -> list[str]:
        return [*self.segments, *(name for _, name in self.vector_files)]

    def to_json(self) -> str:
        named = {
            "facts": self.facts._asdict(),
            "vector_sets": [s._asdict() for s in self.vector_sets],
        }
        return json.dumps(self._asdict() | named, default=to_stored)

    @classmethod
    def from_json(cls, text: str) -> "Manifest":
        stored = json.loads(text)
        dates = {name: from_stored(stored["facts"][name]) for name in ("first", "last")}
        return cls(
            Facts(**stored["facts"] | dates),
            tuple(stored["segments"]),
            tuple(VectorSet(**fields) for fields in stored["vector_sets"]),
            tuple(map(tuple, stored["vector_files"])),
            tuple(stored["former_digest"]),
        )


def label(model: str, revision: str) -> str:
    return f"{model}@{revision}" if revision else model


def set_for(sets: Sequence[VectorSet], model: str, revisions: Sequence[str]) -> VectorSet | None:
    """A model's set, under the first of these revisions that has one."""
    return next((s for r in revisions for s in sets if (s.model, s.revision) == (model, r)), None)
