"""What every reader is given, and what it gives back."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeVar

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.hosts import on_site
from toolrooms.engine.workers import Workers

MAX_WARNINGS = 20

T = TypeVar("T")


class Piece(NamedTuple):
    """As much of the input as one worker takes at a time."""

    kind: str
    path: Path
    name: str
    """The path as the user gave it."""
    start: int
    end: int
    """In bytes."""
    first_line: int = 1
    row_groups: tuple[int, ...] = ()
    files: tuple[str, ...] = ()
    """Where `path` is a folder, the paths in it."""


def whole(path: Path, name: str, kind: str = "") -> Piece:
    return Piece(kind, path.absolute(), name, 0, path.stat().st_size)


class InputRecord(NamedTuple):
    """A record that is found but not yet read, so that a resumed build passes it cheaply."""

    place: str
    read: Callable[[], Document]
    """Raises ValueError for bad input, or LeftOut."""


class CrawledPage(NamedTuple):
    """A page of a crawl, as a revisit record may refer to it; or such a record."""

    url: str
    date: int
    """The time of capture, in microseconds since 1970."""
    names: Sequence[str]
    """The record's id and its body's digest. A revisit gives those of its original."""
    is_revisit: bool = False
    refers_to: tuple[str, int] | None = None
    """The original's address and date, if a revisit gives them."""


class LeftOut(Exception):
    """A record is skipped on purpose. The message follows a count, as in "3 redirects"."""


def failing(place: str, error: Exception) -> InputRecord:
    def read() -> Document:
        raise error

    return InputRecord(place, read)


@dataclass
class InputCounts:
    left_out: Counter[str] = field(default_factory=Counter)
    unreadable_dates: int = 0
    cut_short: int = 0
    warnings: dict[str, str] = field(default_factory=dict)
    """The first warning of each kind."""

    def warn(self, kind: str, message: str) -> None:
        if len(self.warnings) < MAX_WARNINGS:
            self.warnings.setdefault(kind, message)

    def describe_left_out(self) -> str:
        counts = sorted((+self.left_out).items(), key=lambda pair: (-pair[1], pair[0]))
        return f"Left out: {', '.join(f'{n:,} {why}' for why, n in counts)}." if counts else ""

    def add(self, other: "InputCounts") -> None:
        self.left_out.update(other.left_out)
        self.unreadable_dates += other.unreadable_dates
        self.cut_short += other.cut_short
        for kind, message in other.warnings.items():
            self.warn(kind, message)


@dataclass
class Reading:
    piece: Piece
    options: InputOptions
    parsers: Workers | None = None
    runner: asyncio.Runner = field(default_factory=asyncio.Runner)
    """The event loop for awaiting `parsers`. It is kept, as making one per page is slow."""
    tally: InputCounts = field(default_factory=InputCounts)
    file: IO[bytes] | None = None
    """The piece's file while it is open, whose position shows progress."""
    shapes: Counter[tuple[str, ...]] = field(default_factory=Counter)
    """How many records with each set of fields were searched for unused dates."""
    captures: list[CrawledPage] = field(default_factory=list)
    """The pages captured since the last part was written."""

    def parse(self, parser: Callable[..., T], *args: Any) -> T:
        """Run a parser in a worker, so that a crash or hang loses one page. Raises Unreadable."""
        if not self.parsers:
            return parser(*args)
        return self.runner.get_loop().run_until_complete(self.parsers.run(parser, *args))

    def check_site(self, url: str) -> None:
        if self.options.sites and not on_site(url, self.options.sites):
            raise LeftOut("from other sites")

    def check_language(self, document: Document) -> None:
        if languages := self.options.languages:
            from py3langid import classify

            if classify(f"{document.title}\n{document.text[:4000]}")[0] not in languages:
                raise LeftOut("in other languages")


Reader = Callable[[Reading], Iterator[InputRecord]]
