"""What `corpus list` tells of a corpus."""

from datetime import datetime
from typing import NamedTuple

from toolrooms.engine.corpus.directory import CorpusDirectory
from toolrooms.engine.failures import NotFound, Unreadable

_FACTS = (
    "documents",
    "versions",
    "undated",
    "source",
    "built",
    "span",
    "language",
    "first",
    "last",
)


class CorpusSummary(NamedTuple):
    name: str
    documents: int = 0
    versions: int = 0
    undated: int = 0
    source: str = ""
    built: str = ""
    span: str = ""
    """Its first and last day in words, if it has dates."""
    language: str = ""
    first: datetime | None = None
    last: datetime | None = None
    format: int = 0
    digest: str | None = None
    bytes: int = 0
    vectors: tuple[str, ...] = ()
    """The model of each set of vectors."""
    error: str = ""
    """Why it cannot be opened, in which case only its name is known."""


def summary_of(directory: CorpusDirectory, name: str) -> CorpusSummary:
    try:
        manifest, found, size = directory.describe(name)
    except (Unreadable, NotFound) as failure:
        return CorpusSummary(name, error=failure.message)
    return CorpusSummary(
        name,
        **{key: getattr(manifest.facts, key) for key in _FACTS},
        format=found,
        digest=manifest.facts.digest or None,
        bytes=size,
        vectors=tuple(vectors.label for vectors in manifest.vector_sets),
    )
