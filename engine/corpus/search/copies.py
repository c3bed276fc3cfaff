"""Folding near-copies of a story into whichever of them ranks highest."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.search.ranking import Ranked
from toolrooms.engine.corpus.segments.arrays import Array, Numbers
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.search.fusion import identity
from toolrooms.engine.tokens import UNSPACED, chunks

ALIKE_BYTES = 17
"""Texts are compared only if their 32-byte sketches agree in this many bytes.

Two such sketches always agree in at least one of their 16 two-byte bands.
"""
MIN_SHARED = 0.6
"""The share of their three-word runs that two texts must have in common."""
MIN_UNEDITED = 0.9
"""The share of a copy's runs that must match, from its first match to its last.

The ends are left out because outlets add lines there.
"""
MIN_WORDS = 10
"""A shorter text says too little to be a copy, unless it has the same address."""
_BAND_MARKS = np.arange(16) << 16
_COMPARED_IN_BAND = 8
_TEXTS_KEPT = 64
_FIGURE = re.compile(r"\d+(?:[., ]\d+)*")
_CONTEXT_CHARS = 16


class Stories(NamedTuple):
    ranked: Ranked
    """The ranking without the copies. Its `total` still counts them."""
    copies: list[int]
    """For each ranked document, how many copies were folded into it."""


class _Text:
    """The parts of a document that are compared to find its copies."""

    def __init__(self, document: Document) -> None:
        text = document.text or document.title
        if not text.isascii():  # A script without blanks is compared by its characters.
            text = UNSPACED.sub(lambda run: " ".join(run[0]), text)
        words = b" ".join([*chunks(text), b""]).replace(b", ", b" ").replace(b". ", b" ").split()
        self.short, self.url = len(words) < MIN_WORDS, document.url
        self.runs = list(zip(words, words[1:], words[2:], strict=False)) or [
            (b" ".join(words), b"", b"")
        ]
        self.distinct = set(self.runs)
        self._text = document.text

    @cached_property
    def figures(self) -> dict[str, list[str]]:
        """The numbers in the text, keyed by the characters around each.

        Numbers at either end are left out, as an outlet probably added them.
        """
        text, figures = " ".join(self._text.lower().split()), defaultdict(list)
        for figure in _FIGURE.finditer(text, _CONTEXT_CHARS):
            start, end = figure.span()
            if end + _CONTEXT_CHARS <= len(text):
                around = text[start - _CONTEXT_CHARS : start] + text[end : end + _CONTEXT_CHARS]
                figures[_FIGURE.sub("0", around)].append(re.sub("[, ]", "", figure[0]))
        return figures

    def is_copy_of(self, first: "_Text") -> bool:
        if (self.short or first.short) and not (
            self.url and identity(self.url) == identity(first.url)
        ):
            return False
        if self.runs == first.runs:
            return True
        shared = len(self.distinct & first.distinct)
        if shared < MIN_SHARED * (len(self.distinct) + len(first.distinct) - shared):
            return False
        places = [at for at, run in enumerate(self.runs) if run in first.distinct]
        if len(places) < MIN_UNEDITED * (places[-1] - places[0] + 1):
            return False
        # A daily report, or a correction, differs from the last only in its figures.
        return all(first.figures.get(place, ours) == ours for place, ours in self.figures.items())


def stories(index: Index, rank: Callable[[int], Ranked], wanted: int) -> Stories:
    """Rank deep enough to find `wanted` distinct stories. `rank(n)` gives the top n."""
    depth = 2 * wanted + 12
    while True:
        ranked = rank(depth)
        firsts = _first_copies(index, ranked.numbers)
        kept = np.flatnonzero(firsts == np.arange(len(firsts)))
        # Copies rank close together, so all are counted once a long stretch has none.
        settled = (
            len(kept) >= wanted and firsts[depth * 2 // 3 :].min(initial=depth) > kept[wanted - 1]
        )
        if settled or len(firsts) < depth:
            copies = np.bincount(firsts).take(kept) - 1
            folded = Ranked(ranked.numbers.take(kept), ranked.scores.take(kept), ranked.total)
            return Stories(folded, copies.tolist())
        depth *= 4


def _first_copies(index: Index, numbers: Numbers) -> Array:
    """For each rank, the rank of the first document that it copies, or else its own."""
    firsts = np.arange(len(numbers))
    if len(numbers) < 2:
        return firsts
    sketches = index.sketches(numbers)
    bands = sketches.view("<u2") + _BAND_MARKS
    ordered = np.sort(bands, axis=None)
    if not len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        return firsts
    suspects = np.flatnonzero(
        (shared.take(shared.searchsorted(bands), mode="clip") == bands).any(1)
    )

    @lru_cache(_TEXTS_KEPT)
    def text(place: int) -> _Text:
        return _Text(*index.documents(numbers[place : place + 1]).values())

    in_band: dict[int, list[int]] = defaultdict(list)
    for place, keys in zip(suspects.tolist(), bands[suspects].tolist(), strict=True):
        for earlier in sorted({at for key in keys for at in in_band[key][-_COMPARED_IN_BAND:]}):
            alike = np.count_nonzero(sketches[earlier] == sketches[place]) >= ALIKE_BYTES
            if alike and text(place).is_copy_of(text(earlier)):
                firsts[place] = earlier
                break
        else:
            for key in keys:
                in_band[key].append(place)
    return firsts
