"""A timeline: how many documents hold some words in each day, week or month.

A search sees one version of each document. This counts every version up to the bound, so that a
revision does not move a story's first mention. A document counts once in a period.
"""

from datetime import date

import numpy as np

from toolrooms.engine.corpus.documents import to_stored
from toolrooms.engine.corpus.search.filters import admitted
from toolrooms.engine.corpus.search.mentions import (
    MAX_PERIODS,
    Mention,
    Mentions,
    Peak,
    Period,
    PeriodLength,
    TimelineRequest,
)
from toolrooms.engine.corpus.search.phrases import holding_all
from toolrooms.engine.corpus.search.query import each_word, parse
from toolrooms.engine.corpus.search.ranking import Ranker
from toolrooms.engine.corpus.search.results import Weights, address
from toolrooms.engine.corpus.search.spelling import suggestions
from toolrooms.engine.corpus.segments.arrays import Array, Numbers, mixed
from toolrooms.engine.corpus.segments.files import reading
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.segment import NEVER, UNDATED
from toolrooms.engine.failures import TooLarge, Usage
from toolrooms.engine.hosts import outlet_of
from toolrooms.engine.snippets import snippet

MAX_PEAKS = 3
_DAY = 86_400_000_000
_MOST_DAYS: dict[PeriodLength, int] = {"day": 45, "week": 400}
_FIRST_MONDAY = 4  # In days from 1 January 1970.


def count_mentions(index: Index, name: str, request: TimelineRequest, weights: Weights) -> Mentions:
    words = each_word(request.text, index.tokeniser)
    if not (words or request.filters.domains or request.filters.required):
        raise Usage("The query has only stop words or punctuation, which are not indexed.")
    start = to_stored(request.after) if request.after else UNDATED + 1
    end = to_stored(request.before) if request.before else NEVER - 1
    with reading(index.path):
        visible = index.timeline.as_of(request.before)
        question = parse(request.text, index.tokeniser)
        ranker = Ranker(index, question, weights.k1, weights.b, visible, visible.mask)
        held = np.flatnonzero(holding_all(index, words, np.ones(visible.reach, bool)))
        dates = index.dates.take(held)
        held = held[(dates >= start) & (dates <= end) & (index.ends.take(held) > dates)]
        if any(request.filters):
            among = np.zeros(visible.reach, bool)
            among[held] = True
            held = np.flatnonzero(admitted(index, request.filters, among))
        if not len(held):
            near = suggestions(index, ranker, visible, request.text)
            return Mentions(by=request.by or "day", suggestions=near)
        numbers, dates = held.astype(np.uint32), index.dates.take(held)
        every = index.sorted_dates
        every = every[every.searchsorted(start) : every.searchsorted(end, "right")]
        by, edges = _periods(request.by, every[0] if request.after else dates.min(), every[-1])
        places = edges.searchsorted(dates, "right") - 1
        counts, total = _counts(index, numbers, places, len(edges) - 1, end)
        documents = np.diff(every.searchsorted(edges)) - _revised_within(index, edges, start, end)
        starts: list[date] = (edges[:-1] // _DAY).astype("datetime64[D]").tolist()
        periods = [
            Period(start=day, count=count, documents=of, share=count / of if of else None)
            for day, count, of in zip(starts, counts.tolist(), documents.tolist(), strict=True)
        ]

        read: dict[int, Mention] = {}

        def best(some: Numbers) -> Mention:
            (number,) = ranker.best(some, ranker.scores(some), 1).numbers.tolist()
            if number not in read:
                read[number] = _mention(index, name, number, ranker.idf, end)
            return read[number]

        return Mentions(
            by=by,
            total=total,
            periods=periods,
            first=best(numbers[dates == dates.min()]),
            latest=best(numbers[dates == dates.max()]),
            peaks=[
                Peak(**dict(periods[n]), best=best(numbers[places == n])) for n in _peaks(counts)
            ],
        )


def _periods(by: PeriodLength | None, first: int, last: int) -> tuple[PeriodLength, Array]:
    """The periods' length, and their edges: each one's start, then the last one's end."""
    first, last = int(first) // _DAY, int(last) // _DAY
    by = by or next((name for name, most in _MOST_DAYS.items() if last - first < most), "month")
    if by == "month":
        months = np.array([first, last], "datetime64[D]").astype("datetime64[M]")
        days = np.arange(months[0], months[1] + 2).astype("datetime64[D]").astype(np.int64)
    elif by == "week":
        days = np.arange(first - (first - _FIRST_MONDAY) % 7, last + 8, 7)
    else:
        days = np.arange(first, last + 2)
    if len(days) - 1 > MAX_PERIODS:
        raise TooLarge(
            f"That is {len(days) - 1:,} {by}s, and a timeline has at most {MAX_PERIODS:,}. "
            "Count by a longer period, or from a later date."
        )
    return by, days * _DAY


def _counts(
    index: Index, numbers: Numbers, places: Array, size: int, end: int
) -> tuple[Array, int]:
    """Count the distinct documents among some versions: in each period, and in all."""
    if not (index.ends.take(numbers) <= end).any():
        return np.bincount(places, minlength=size), len(numbers)
    ids = index.id_keys.take(numbers)
    _, once = np.unique(mixed(ids, places), return_index=True)
    return np.bincount(places[once], minlength=size), len(np.unique(ids))


def _revised_within(index: Index, edges: Array, start: int, end: int) -> Array:
    """For each period, how many versions were replaced within that same period."""
    dates, ends = index.revisions
    counted = (dates >= max(start, edges[0])) & (ends <= end)
    places = edges.searchsorted(dates[counted], "right") - 1
    return np.bincount(places[ends[counted] < edges[places + 1]], minlength=len(edges) - 1)


def _peaks(counts: Array) -> list[int]:
    """The highest periods that stand above their neighbours and are not below the average."""
    around = np.pad(counts, 1)
    tops = np.flatnonzero(
        (counts > around[:-2]) & (counts >= around[2:]) & (counts >= counts.mean())
    )
    return sorted(tops[np.argsort(-counts[tops], kind="stable")[:MAX_PEAKS]].tolist())


def _mention(index: Index, name: str, number: int, idf: dict[str, float], end: int) -> Mention:
    found = index.documents([number])[number]
    assert found.date
    return Mention(
        docid=found.docid,
        title=found.title.strip() or found.docid,
        url=address(name, found.docid),
        outlet=outlet_of(found.url),
        date=found.date,
        snippet=snippet(found.text, idf, index.tokeniser),
        revised=bool(index.ends[number] <= end),
    )
