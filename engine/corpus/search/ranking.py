"""Exact BM25, and its fusion with the nearest vectors, over the versions visible on a date."""

from collections.abc import Sequence
from functools import cached_property
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from toolrooms.engine.corpus.search import phrases
from toolrooms.engine.corpus.search.nearest import cosines
from toolrooms.engine.corpus.search.query import ParsedQuery, Phrase
from toolrooms.engine.corpus.search.visibility import Mask, Visible
from toolrooms.engine.corpus.segments.arrays import Numbers, matching
from toolrooms.engine.corpus.segments.catalog import VectorSet
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.postings import Postings
from toolrooms.engine.corpus.segments.segment import UNDATED
from toolrooms.engine.corpus.segments.vocabulary import pair_term
from toolrooms.engine.search.fusion import RANK_OFFSET

FUSED_DEPTH = 1000
_SAMPLE = 61
"""Every so many documents, one is sampled to estimate the score of the last hit."""
_STEPS = 32
"""When choosing candidates, a term's weight is rounded up to a multiple of 1 / _STEPS."""
_ROUNDING = 0.999
"""A margin for rounding errors when choosing the candidates to score exactly."""

Scores = NDArray[np.float64]


class Ranked(NamedTuple):
    numbers: Numbers
    scores: Scores
    total: int
    """How many documents match, including those beyond the depth that was asked for."""


class Ranker:
    """One query against a corpus as it stood on a date.

    Every statistic is of the visible versions alone. `shown` narrows those to the ones that may
    be hits, and changes no score.
    """

    def __init__(
        self,
        index: Index,
        question: ParsedQuery,
        k1: float,
        b: float,
        visible: Visible,
        shown: Mask | None,
    ) -> None:
        self._index, self._reach, self._shown = index, visible.reach, shown
        self._base = k1 * (1 - b)
        self._per_word = k1 * b * visible.documents / (visible.words or 1)
        self.idf: dict[str, float] = {}
        """The inverse document frequency of each query term that a visible document holds."""
        terms: dict[str, Postings] = {}
        for stem, postings in index.postings(sorted(question.terms), visible.reach):
            if held := postings.among(visible.mask):
                self.idf[stem] = log(1 + (visible.documents - held + 0.5) / (held + 0.5))
                terms[stem] = postings
        # Where a text has the query's hyphen too, the two words count, and not also their join.
        scored, pairs = dict(terms), {pair_term(s): s for s in question.joined if s in terms}
        for pair, postings in index.postings(list(pairs), visible.reach):
            scored[pairs[pair]] = terms[pairs[pair]].without(postings)
        self._terms = [(question.terms[s] * self.idf[s], scored[s]) for s in sorted(terms)]
        found = (self._phrase(phrase, terms) for phrase in question.phrases)
        self._phrases = [phrase for phrase in found if phrase]

    def bm25(self, depth: int) -> Ranked:
        """The best documents by Lucene's formula. Only those that could be among them are scored.

        A term gains `w * f / (f + norm)` for `f` uses, which is concave in `f`. So with `W` the
        sum of all `w`, and a document's ratio `sum(w * f) / norm`, its score is at most
        `W * ratio / (ratio + W)`. Ratios are compared in a few passes over whole numbers.
        """
        sums = self._sums
        total = int(np.count_nonzero(sums))
        sampled = np.flatnonzero(sums[::_SAMPLE] > 0) * _SAMPLE
        ratios = sums.take(sampled) / _STEPS / np.maximum(self._norms(sampled), 1e-6)
        guess = _kth_best(ratios, 8 + 4 * depth // _SAMPLE)
        numbers = self._from_ratio(sums, guess)
        scores = self.scores(numbers)
        floor = _kth_best(scores, depth) * _ROUNDING
        most = sum(weight for weight, _ in self._terms)
        if floor < most and (needed := most * floor / (most - floor)) < guess:
            numbers = self._from_ratio(sums, needed)
            scores = self.scores(numbers)
        return self.best(numbers, scores, depth)._replace(total=total)

    def scoring(self, least: float) -> tuple[Numbers, Scores]:
        """The shown documents that score `least` or more, by number, with their scores."""
        most = sum(weight for weight, _ in self._terms)
        floor = min(least, most) * _ROUNDING
        numbers = self._from_ratio(self._sums, most * floor / (most - floor) if floor else 0)
        scores = self.scores(numbers)
        return numbers[scores >= least], scores[scores >= least]

    def hybrid(
        self, vectors: VectorSet, query: Sequence[float], weight: float, depth: int
    ) -> tuple[Ranked | None, int]:
        """Weighted reciprocal-rank fusion of BM25's best documents with the nearest vectors.

        Also returns how many documents lack a vector. Where all do, there is no ranking.
        """
        lacking = self._index.without_vector(vectors)
        lacking = lacking[: lacking.searchsorted(np.uint32(self._reach))]
        missing = len(lacking) if self._shown is None else int(self._shown.take(lacking).sum())
        towards = np.array(query[: vectors.dims], np.float32)
        lexical = self.bm25(FUSED_DEPTH).numbers
        # The best by words get their exact cosines too, since the first hits are on both sides.
        near = cosines(
            self._index.vector_files(vectors), towards, self._reach, self._shown, lexical
        )
        if not len(near[0]):
            return None, missing
        nearest = self.best(*near, FUSED_DEPTH).numbers
        shares = 1 / (RANK_OFFSET + np.arange(1, FUSED_DEPTH + 1))
        # A document that has no vector yet counts its BM25 rank on both sides.
        sides = np.full(len(lexical), 1.0 - weight)
        sides[matching(lexical, lacking)[0]] = 1
        numbers, places = np.unique(np.concatenate([lexical, nearest]), return_inverse=True)
        gains = np.concatenate([shares[: len(lexical)] * sides, shares[: len(nearest)] * weight])
        scores = np.bincount(places, gains)
        return self.best(numbers[scores > 0], scores[scores > 0], depth), missing

    @cached_property
    def _sums(self) -> NDArray[Any]:
        """Each version's `sum(w * f)` times _STEPS, or 0 if it is not shown.

        It has the narrowest type that fits, for speed.
        """
        terms = [(int(weight * _STEPS) + 1, postings) for weight, postings in self._terms]
        highest = sum(steps * int(postings.counts.max(initial=0)) for steps, postings in terms)
        sums = np.zeros(self._reach, np.min_scalar_type(max([highest, *(s for s, _ in terms)])))
        for steps, (numbers, counts) in terms:
            weighted = np.multiply(counts, steps, dtype=sums.dtype, casting="unsafe")
            if numbers is None:
                sums += weighted
            else:
                np.add.at(sums, numbers.astype(np.intp), weighted)
        if self._shown is not None:
            sums *= self._shown.view(np.uint8)
        return sums

    def _from_ratio(self, sums: NDArray[Any], least: float) -> Numbers:
        """Candidates: versions whose ratio is about `least` or more, or that hold a phrase."""
        lengths, unit = self._index.rough_lengths
        slope = int(least * _STEPS * self._per_word * unit)
        start = int(least * _STEPS * self._base) or 1
        wide = np.min_scalar_type(start + 255 * slope)
        needed = np.multiply(lengths[: self._reach], slope, dtype=wide)
        needed += start
        marked = sums >= needed
        for _, numbers in self._phrases:
            marked[numbers] = True
        return np.flatnonzero(marked).astype(np.uint32)

    def _norms(self, numbers: NDArray[Any]) -> Scores:
        return self._index.lengths.take(numbers) * self._per_word + self._base

    def scores(self, numbers: Numbers) -> Scores:
        """Score versions, given in ascending order. No score depends on the others given."""
        norms = self._norms(numbers)
        scores = np.zeros(len(numbers))
        for weight, postings in self._terms:
            found, counts = postings.look_up(numbers)
            scores[found] += counts / (norms.take(found) + counts) * weight
        for weight, holders in self._phrases:
            if len(holders):
                scores[matching(numbers, holders)[0]] += weight
        return scores

    def _phrase(self, phrase: Phrase, terms: dict[str, Postings]) -> tuple[float, Numbers] | None:
        """A phrase's weight, and the shown documents that hold it."""
        spellings = [words for words in phrase if all(stem in terms for _, stem in words)]
        if not spellings:
            return None
        # The most that its words can score, so no scattering of them outranks the phrase.
        weight = max(sum(self.idf[stem] for _, stem in words) for words in spellings)
        found = [phrases.holders(self._index, words, terms, self._shown) for words in spellings]
        return weight, found[0] if len(found) == 1 else np.union1d(*found)

    def best(self, numbers: Numbers, scores: NDArray[Any], depth: int) -> Ranked:
        """The top `depth` by score. Ties go to the newer, then the lower id or input order."""
        total = len(numbers)
        if total > depth:
            kept = np.flatnonzero(scores >= np.partition(scores, -depth)[-depth])
            numbers, scores = numbers.take(kept), scores.take(kept)
        dates = self._index.dates.take(numbers)
        order = np.lexsort((numbers, -dates, -scores))
        numbers, scores, dates = numbers.take(order), scores.take(order), dates.take(order)
        same = (scores[1:] == scores[:-1]) & (dates[1:] == dates[:-1]) & (dates[1:] != UNDATED)
        if same[:depth].any():
            runs = np.concatenate([[0], np.cumsum(~same)])
            tied = np.flatnonzero((np.bincount(runs)[runs] > 1) & (runs <= runs[:depth][-1]))
            docids = self._index.docids(numbers[tied])
            keyed = zip(runs[tied].tolist(), numbers[tied].tolist(), strict=True)
            numbers[tied] = [n for *_, n in sorted((run, docids[n], n) for run, n in keyed)]
        return Ranked(numbers[:depth], scores[:depth], total)


def _kth_best(scores: NDArray[Any], k: int) -> float:
    return float(np.partition(scores, -k)[-k]) if len(scores) >= k else 0.0
