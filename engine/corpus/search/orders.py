"""The orders that look at dates: newest first, oldest first, and relevance blended with age."""

import numpy as np

from toolrooms.engine.corpus.search.ranking import Ranked, Ranker, Scores
from toolrooms.engine.corpus.segments.arrays import Array, Numbers
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.segment import UNDATED
from toolrooms.engine.search.fusion import RECENT_RANK_OFFSET, STALE, freshness_after

FIRST_PAGE = 10
GOOD_SHARE = 2 / 3
"""A good match scores at least this share of the best score."""
_DAY = 86_400e6
_ROUNDING = 0.999


def good_matches(ranker: Ranker, first_page: Numbers, with_all_words: Array) -> Numbers:
    """The versions on the first page by relevance, with every word, or scoring near the best."""
    near, _ = ranker.scoring(GOOD_SHARE * ranker.bm25(1).scores.max(initial=0))
    good = with_all_words.copy()
    good[near] = good[first_page] = True
    return np.flatnonzero(good).astype(np.uint32)


def by_date(index: Index, ranker: Ranker, numbers: Numbers, oldest: bool, depth: int) -> Ranked:
    """Sort by date, and by score within a date. Undated versions always come last."""
    total, dates = len(numbers), index.dates.take(numbers)
    keys = np.where(dates == UNDATED, UNDATED, -dates) if oldest else dates
    if total > depth:
        kept = keys >= np.partition(keys, -depth)[-depth]
        numbers, keys = numbers[kept], keys[kept]
    scores = ranker.scores(numbers)
    order = np.lexsort((scores, keys))
    steps = (np.diff(keys[order]) != 0) | (np.diff(scores[order]) != 0)
    merits = np.zeros(len(numbers))
    merits[order[1:]] = np.cumsum(steps)
    first = ranker.best(numbers, merits, depth).numbers
    return Ranked(first, scores.take(numbers.searchsorted(first)), total)


def recent(index: Index, ranker: Ranker, now: int, depth: int) -> Ranked:
    """BM25 times the root of freshness: a new hit with half the score ties with a very old one."""
    plain = ranker.bm25(depth)
    if not plain.total:
        return plain
    # Whatever scores less than this cannot overtake the plain ranking's last, however new it is.
    least = (plain.scores * np.sqrt(_freshness(index, plain.numbers, now))).min()
    numbers, scores = ranker.scoring(max(least, plain.scores[-1] * STALE**0.5) * _ROUNDING)
    blended = scores * np.sqrt(_freshness(index, numbers, now))
    return ranker.best(numbers, blended, depth)._replace(total=plain.total)


def recent_of_fused(index: Index, ranker: Ranker, fused: Ranked, now: int, depth: int) -> Ranked:
    """Blend a hybrid ranking with freshness by rank, as fused scores have no useful scale."""
    ranks = np.arange(len(fused.numbers)) + RECENT_RANK_OFFSET
    return ranker.best(fused.numbers, _freshness(index, fused.numbers, now) / ranks, depth)


def _freshness(index: Index, numbers: Numbers, now: int) -> Scores:
    return freshness_after((now - index.dates.take(numbers)) / _DAY)
