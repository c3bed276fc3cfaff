"""The arguments that `Corpus` takes, and their checks."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime
from typing import TypedDict, get_args

from toolrooms.engine.bounds import parse_instant, show
from toolrooms.engine.corpus.search.results import SearchRequest
from toolrooms.engine.failures import Usage
from toolrooms.engine.search_providers.provider import Sort

MAX_HITS = 10_000
DateLike = str | date | datetime | None


class InputFlags(TypedDict, total=False):
    """The flags that `corpus build` and `corpus add` share."""

    skip_bad: bool
    fields: Mapping[str, str | Sequence[str]]
    date_format: str
    sites: str | Sequence[str]
    languages: str | Sequence[str]
    every: str
    encoding: str
    workers: int | None
    scheduler: str


class SearchFlags(TypedDict, total=False):
    before: DateLike
    """Search the corpus as it stood then. A bare day means its start, in UTC."""
    after: DateLike
    k: int
    offset: int
    sort: Sort
    bm25: bool
    """Leave the vectors unused."""
    snippets: bool
    """Without them no text is read, and a match has only its id and score."""
    operators: bool
    """False reads `site:`, `+word` and `-word` as plain text."""
    fold: bool
    """False lists each near-copy as a match of its own."""


def search_request(
    before: DateLike = None,
    after: DateLike = None,
    k: int = 10,
    offset: int = 0,
    sort: Sort = "relevance",
    bm25: bool = False,
    snippets: bool = True,
    operators: bool = True,
    fold: bool = True,
) -> tuple[SearchRequest, bool]:
    end, start = date_range(before, after)
    if not (1 <= k <= MAX_HITS and offset >= 0):
        raise Usage(f"k must be from 1 to {MAX_HITS:,}, and offset 0 or more.")
    if sort not in get_args(Sort):
        raise Usage(f"sort must be relevance, date, oldest or recent, not {sort!r}.")
    page = range(offset, offset + k)
    return SearchRequest("", page, end, start, sort, not bm25, snippets, fold=fold), operators


def date_range(before: DateLike, after: DateLike) -> tuple[datetime | None, datetime | None]:
    end, start = instant_of("before", before), instant_of("after", after)
    if end and start and start > end:
        raise Usage(f"after ({show(start)}) is later than before ({show(end)}).")
    return end, start


def instant_of(name: str, value: DateLike) -> datetime | None:
    try:
        return None if value is None else parse_instant(value)
    except ValueError as error:
        raise Usage(f"{name}: {error}") from None


def as_list(value: str | Sequence[str]) -> Sequence[str]:
    return [value] if isinstance(value, str) else value
