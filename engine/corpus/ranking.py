"""Exact BM25, the exact vector scan, and their fusion, over the versions visible on a date."""

from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate
from math import log
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.corpus.analysis import Phrase, Question
from engine.corpus.catalog import VectorSet
from engine.corpus.index import Index
from engine.corpus.timeline import Numbers
from engine.search.fusion import RANK_OFFSET

FUSED_DEPTH = 1000
LONG_LIST = 2000
"""From this many documents, it pays to see whether a term's list can be passed over."""
_ROUNDING = 1 - 1e-9

Scores = NDArray[np.float64]


class Ranked(NamedTuple):
    numbers: Numbers
    scores: Scores
    total: int
    """How many documents have a place, those past the depth asked for included."""


class _Clause(NamedTuple):
    """A term or phrase of the query. Its numbers may include documents that are not shown."""

    weight: float
    """The most that it adds to a score."""
    numbers: Numbers
    counts: NDArray[Any] | None
    """None for a phrase, which adds its whole weight."""


class Ranker:
    """One query against a corpus as it stood at `before`.

    Every statistic is of the visible versions alone. `after` narrows what is shown, and changes
    no score.
    """

    def __init__(
        self,
        index: Index,
        question: Question,
        k1: float,
        b: float,
        before: datetime | None = None,
        after: datetime | None = None,
    ) -> None:
        self._index, visible = index, index.timeline.as_of(before)
        self._reach = visible.reach
        self._shown = index.timeline.since(after, visible) if after else visible.mask
        self._base = k1 * (1 - b)
        self._per_word = k1 * b * visible.documents / (visible.words or 1)
        self.idf: dict[str, float] = {}
        """Of each query term that a visible document holds."""
        terms: dict[str, _Clause] = {}
        for stem, numbers, counts in index.postings(sorted(question.terms), visible.reach):
            held = len(numbers)
            if visible.mask is not None:
                held = int(np.count_nonzero(visible.mask.take(numbers)))
            if held:
                self.idf[stem] = log(1 + (visible.documents - held + 0.5) / (held + 0.5))
                terms[stem] = _Clause(question.terms[stem] * self.idf[stem], numbers, counts)
        self._terms = list(terms.values())
        phrases = [
            # The most that its words can score, so no scattering of them outranks the phrase.
            _Clause(sum(self.idf[stem] for _, stem in phrase), self._holding(phrase, terms), None)
            for phrase in question.phrases
            if all(stem in terms for _, stem in phrase)
        ]
        # Gains are always added in this order, so a score is the same to the last bit however
        # it was reached.
        clauses = (clause for clause in phrases + self._terms if len(clause.numbers))
        self._clauses = sorted(clauses, key=lambda clause: -clause.weight)

    def bm25(self, depth: int) -> Ranked:
        """The best documents by Lucene's formula, found as MaxScore does.

        Clauses are scored in full from the weightiest, until the rest together could not lift a
        new document to a score that `depth` others have. They are then only looked up.
        """
        clauses = self._clauses
        rests = [*accumulate((clause.weight for clause in reversed(clauses)), initial=0.0)][::-1]
        sums, floor = np.zeros(self._reach), 0.0
        scored: list[Numbers] = []
        for clause, rest in zip(clauses, rests, strict=False):
            if scored and len(clause.numbers) > LONG_LIST and rest >= floor:
                floor = max(floor, self._floor(scored, sums, depth))
            if rest < floor:
                break
            numbers, counts = clause.numbers, clause.counts
            if self._shown is not None:
                kept = np.flatnonzero(self._shown.take(numbers))
                numbers, counts = numbers.take(kept), None if counts is None else counts.take(kept)
            np.add.at(sums, numbers, self._gains(clause.weight, numbers, counts))
            scored.append(numbers)

        numbers = _contenders(scored, sums, depth, floor, rests[len(scored)])
        scores = sums.take(numbers)
        for at in range(len(scored), len(clauses)):
            self._add(clauses[at], numbers, scores)
            floor = max(floor, _kth_best(scores, depth) * _ROUNDING)
            kept = np.flatnonzero(scores >= floor - rests[at + 1])
            numbers, scores = numbers.take(kept), scores.take(kept)
        return self._best(numbers, scores, depth)._replace(total=self._matching())

    def newest(self, depth: int) -> Ranked:
        """The latest of the documents that hold the most of the query's words and phrases."""
        held = np.zeros(self._reach, np.uint16)
        for clause in self._clauses:
            held[clause.numbers] += 1
        if self._shown is not None:
            held[~self._shown] = 0
        numbers = np.flatnonzero(held == held.max(initial=1)).astype(np.uint32)
        latest = self._best(numbers, self._index.timeline.ranks.take(numbers) + 1.0, depth)
        scores = np.zeros(len(latest.numbers))
        for clause in self._clauses:
            self._add(clause, latest.numbers, scores)
        return latest._replace(scores=scores)

    def hybrid(
        self, vectors: VectorSet, query: Sequence[float], weight: float, depth: int
    ) -> tuple[Ranked | None, int]:
        """Weighted reciprocal-rank fusion of BM25's best documents with the nearest vectors.

        Also returns how many documents lack a vector. Where all do, there is no ranking.
        """
        towards = np.array(query[: vectors.dims], np.float32)
        towards /= np.linalg.norm(towards) or 1
        nearness = np.zeros(len(self._index.lengths))
        for numbers, matrix, sizes in self._index.matrices(vectors):
            if numbers[0] < self._reach:
                # BLAS rounds a row by where it stands in the matrix, and einsum does not.
                products = np.einsum("ij,j->i", matrix.astype(np.float32, copy=False), towards)
                nearness[numbers] = products / sizes + 2  # This leaves 0 to mean no vector.
        nearness = nearness[: self._reach]
        shown = np.ones(self._reach, bool) if self._shown is None else self._shown
        lacking = self._index.without_vector(vectors)
        missing = int(np.count_nonzero(shown[lacking[lacking < self._reach]]))
        embedded = np.flatnonzero(shown & (nearness > 0)).astype(np.uint32)
        if not len(embedded):
            return None, missing
        nearest = self._best(embedded, nearness[embedded], FUSED_DEPTH).numbers
        lexical = self.bm25(FUSED_DEPTH).numbers
        shares = 1 / (RANK_OFFSET + np.arange(1, FUSED_DEPTH + 1))
        scores = np.zeros(self._reach)
        # A document that has no vector yet counts its BM25 rank on both sides.
        scores[lexical] = shares[: len(lexical)] * np.where(nearness[lexical], 1 - weight, 1)
        scores[nearest] += shares[: len(nearest)] * weight
        placed = np.flatnonzero(scores).astype(np.uint32)
        return self._best(placed, scores[placed], depth), missing

    def _gains(self, weight: float, numbers: Numbers, counts: NDArray[Any] | None) -> Scores:
        if counts is None:
            return np.full(len(numbers), weight)
        gains = self._index.lengths.take(numbers) * self._per_word
        gains += self._base
        gains += counts
        np.divide(counts, gains, out=gains)
        gains *= weight
        return gains

    def _add(self, clause: _Clause, numbers: Numbers, scores: Scores) -> None:
        """Add a clause's gains to the scores of some documents."""
        places = clause.numbers.searchsorted(numbers)
        found = np.flatnonzero(clause.numbers.take(places, mode="clip") == numbers)
        counts = None if clause.counts is None else clause.counts.take(places.take(found))
        scores[found] += self._gains(clause.weight, numbers.take(found), counts)

    def _floor(self, scored: list[Numbers], sums: Scores, depth: int) -> float:
        """A score that `depth` documents reach: the leaders so far are scored in full."""
        leaders = _contenders(scored, sums, 8 * depth, 0, 0)
        if len(leaders) < depth:
            return 0
        scores = sums.take(leaders)
        for clause in self._clauses[len(scored) : len(scored) + 8]:
            self._add(clause, leaders, scores)
        return _kth_best(scores, depth) * _ROUNDING

    def _matching(self) -> int:
        matches = np.zeros(self._reach, bool)
        for clause in self._terms:
            matches[clause.numbers.astype(np.intp)] = True
        if self._shown is not None:
            matches &= self._shown
        return int(np.count_nonzero(matches))

    def _holding(self, phrase: Phrase, terms: dict[str, _Clause]) -> Numbers:
        rarest, *others = sorted({s for _, s in phrase}, key=lambda s: len(terms[s].numbers))
        among = terms[rarest].numbers
        if self._shown is not None:
            among = among[self._shown.take(among)]
        for stem in others:
            among = among[_within(among, terms[stem].numbers)]
        if len(phrase) == 1 or not len(among):
            return among
        places = {stem: self._index.places(stem, among) for stem in (rarest, *others)}
        starts = places[phrase[0][1]]
        for distance, stem in phrase[1:]:
            starts = starts[_within(starts + distance, places[stem])]
        return _distinct((starts >> 32).astype(np.uint32))

    def _best(self, numbers: Numbers, scores: Scores, depth: int) -> Ranked:
        kept = np.flatnonzero(scores >= _kth_best(scores, depth))
        ranks = self._index.timeline.ranks.take(numbers.take(kept))
        kept = kept[np.lexsort((ranks, scores.take(kept)))[::-1][:depth]]
        return Ranked(numbers.take(kept), scores.take(kept), len(numbers))


def _contenders(
    scored: list[Numbers], sums: Scores, depth: int, floor: float, rest: float
) -> Numbers:
    """The scored documents that `rest` more could lift to `floor`, and into the best `depth`."""
    if not scored:
        return np.zeros(0, np.uint32)
    each = [sums.take(numbers) for numbers in scored]
    # Within one list no document comes twice, so each list's own best give a floor too.
    floor = max(floor, max(_kth_best(scores, depth) for scores in each[:4]) * _ROUNDING)
    kept = [numbers[scores >= floor - rest] for numbers, scores in zip(scored, each, strict=True)]
    return kept[0] if len(kept) == 1 else _distinct(np.sort(np.concatenate(kept)))


def _kth_best(scores: Scores, k: int) -> float:
    return float(np.partition(scores, -k)[-k]) if len(scores) >= k else 0.0


def _within(items: NDArray[Any], ordered: NDArray[Any]) -> NDArray[np.bool_]:
    found: NDArray[np.bool_] = ordered.take(ordered.searchsorted(items), mode="clip") == items
    return found


def _distinct(ordered: Numbers) -> Numbers:
    new = np.ones(len(ordered), bool)
    new[1:] = ordered[1:] != ordered[:-1]
    return ordered[new]
