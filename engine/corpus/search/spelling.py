"""For a word that matches nothing, a near one that a visible document holds."""

from collections.abc import Iterator
from itertools import islice

import numpy as np
from rapidfuzz.distance.OSA import normalized_similarity as likeness

from toolrooms.engine.corpus.search.ranking import Ranker
from toolrooms.engine.corpus.search.visibility import Visible
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.segment import letter_sets
from toolrooms.engine.tokens import UNSPACED, WordToken

MAX_WORDS = 5
"""The most words of one query that get a suggestion."""
MIN_LETTERS = 4
LIKENESS = 0.75
"""The least likeness for a suggestion: one error in four letters. A swap counts as one."""
_STEM_LIKENESS = 0.65  # Lower, since a misspelt word may lose another ending.
_STEMS_TRIED = 3


def suggestions(index: Index, ranker: Ranker, visible: Visible, text: str) -> dict[str, str]:
    unknown = dict.fromkeys(
        token
        for token in index.tokeniser.tokens(text)
        if token.term and token.term not in ranker.idf and not token.joined
        if len(token.word) >= MIN_LETTERS
        and token.word.isalpha()
        and not UNSPACED.match(token.word)
    )
    near = {t.word: _nearest(index, ranker, visible, t) for t in islice(unknown, MAX_WORDS)}
    return {word: other for word, other in near.items() if other}


def _nearest(index: Index, ranker: Ranker, visible: Visible, typed: WordToken) -> str:
    """The indexed word nearest to a typed one, or "". Ties go to the commoner word."""
    stems = set(_with_like_letters(index, typed.term))
    close = [stem for stem in stems if likeness(typed.term, stem) >= _STEM_LIKENESS]
    held = [
        (likeness(typed.term, stem), count, stem, postings)
        for stem, postings in index.postings(close, visible.reach)
        if (count := postings.among(visible.mask))
    ]
    words = []
    for _, count, stem, postings in sorted(held, key=lambda one: one[:3])[-_STEMS_TRIED:]:
        # The index has only stems, so the word is taken from the newest document that holds it.
        numbers = postings.holders()
        numbers = numbers if visible.mask is None else numbers[visible.mask.take(numbers)]
        (newest,) = ranker.best(numbers, index.dates.take(numbers), 1).numbers.tolist()
        pieces = set(index.documents([newest])[newest].searched.lower().split())
        likely = " ".join(p for p in pieces if stem[:2] in p or not p.isascii() or not p.isalpha())
        forms = {token.word for token in index.tokeniser.tokens(likely) if token.term == stem}
        words += [(likeness(typed.word, form), count, form) for form in forms]
    nearness, _, word = max(words, default=(0, 0, ""))
    return word if nearness >= LIKENESS else ""


def _with_like_letters(index: Index, stem: str) -> Iterator[str]:
    """Quickly list candidate terms, of any date, with about the stem's length and letters."""
    typed = np.frombuffer(stem.encode(), np.uint8)
    letters, slack = letter_sets(typed, np.array([0, len(typed)]))[0], 2 * len(typed) // len(stem)
    for segment in index.segments:
        bounds, spellings = segment["spelled"], segment["spellings"].data
        rows = np.flatnonzero(np.bitwise_count(segment.letter_sets ^ letters) <= 2)
        rows = rows[abs(bounds[rows + 1] - bounds[rows] - len(typed)) <= slack]
        for start, end in zip(bounds[rows].tolist(), bounds[rows + 1].tolist(), strict=True):
            if (term := str(spellings[start:end], "utf-8")).isalpha():
                yield term
