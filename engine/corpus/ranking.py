"""Exact BM25, the exact vector scan, and their fusion. Equal scores keep the input's order."""

from collections.abc import Sequence
from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from engine.corpus.analysis import Phrase, Question
from engine.corpus.catalog import VectorSet
from engine.corpus.index import Index, Numbers
from engine.search.fusion import RANK_OFFSET

FUSED_DEPTH = 1000
Scores = NDArray[np.float64]


class Ranked(NamedTuple):
    numbers: Numbers
    scores: Scores
    total: int
    """How many documents have a place, those past the depth asked for included."""


def bm25(
    index: Index, question: Question, k1: float, b: float, depth: int
) -> tuple[Ranked, dict[str, float]]:
    """The best documents by Lucene's formula, and the idf of each query term that occurs."""
    count, norms = len(index.lengths), index.norms(k1, b)
    scores = np.zeros(count)
    idf: dict[str, float] = {}
    quoted = {stem for phrase in question.phrases for _, stem in phrase}
    holders: dict[str, Numbers] = {}
    for stem, numbers, gains in index.postings(list(question.terms)):
        idf[stem] = log(1 + (count - len(numbers) + 0.5) / (len(numbers) + 0.5))
        divisors = norms.take(numbers)
        divisors += gains
        gains /= divisors
        gains *= question.terms[stem] * idf[stem]
        np.add.at(scores, numbers, gains)
        if stem in quoted:
            holders[stem] = numbers
    for phrase in question.phrases:
        if all(stem in holders for _, stem in phrase):
            # The most that its words can score, so no scattering of them outranks the phrase.
            scores[_holding(index, phrase, holders)] += sum(idf[stem] for _, stem in phrase)
    return _best(scores, depth), idf


def _holding(index: Index, phrase: Phrase, holders: dict[str, Numbers]) -> Numbers:
    stems = {stem for _, stem in phrase}
    among = np.bincount(np.concatenate([holders[s] for s in stems]), minlength=len(index.lengths))
    marked = among == len(stems)
    places = {stem: index.places(stem, marked) for stem in stems}
    starts = places[phrase[0][1]]
    for distance, stem in phrase[1:]:
        later = places[stem]
        nearest = later.take(np.searchsorted(later, starts + distance), mode="clip")
        starts = starts[nearest == starts + distance]
    return np.unique(starts >> 32)


def hybrid(
    index: Index,
    lexical: Numbers,
    vectors: VectorSet,
    query: Sequence[float],
    weight: float,
    depth: int,
) -> Ranked:
    """Weighted reciprocal-rank fusion of BM25's best documents with the nearest vectors."""
    towards = np.array(query[: vectors.dims], np.float32)
    towards /= np.linalg.norm(towards) or 1
    nearness = np.zeros(len(index.lengths))
    for numbers, matrix, sizes in index.matrices(vectors):
        # Cosine plus 2, which leaves 0 to mean that a document has no vector.
        nearness[numbers] = matrix.astype(np.float32, copy=False) @ towards / sizes + 2
    nearest = _best(nearness, FUSED_DEPTH).numbers
    shares = 1 / (RANK_OFFSET + np.arange(1, FUSED_DEPTH + 1))
    scores = np.zeros(len(nearness))
    # A document that has no vector yet counts its BM25 rank on both sides.
    scores[lexical] = shares[: len(lexical)] * np.where(nearness[lexical], 1 - weight, 1)
    scores[nearest] += shares[: len(nearest)] * weight
    return _best(scores, depth)


def _best(scores: Scores, depth: int) -> Ranked:
    # A sample's depth-th best score is a floor for the whole, which spares a full selection.
    sample = scores[::16]
    floor = np.sort(sample)[-depth] if len(sample) > depth else 0.0
    scored = scores > 0
    numbers = np.flatnonzero(scores >= floor if floor else scored)
    numbers = numbers[np.argsort(-scores[numbers], kind="stable")[:depth]]
    return Ranked(numbers, scores[numbers], int(np.count_nonzero(scored)))
