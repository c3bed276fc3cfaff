"""Near-copies of a story, folded into the first of them in a ranking."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.search.ranking import Ranked
from toolrooms.engine.corpus.segments.arrays import Array, Numbers
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.search.fusion import identity

ALIKE_BYTES = 23
"""Of a sketch's 32. Two such sketches differ in 9 at most, so they share one of ten bands of 3."""
MIN_TERMS = 8
"""A shorter text says too little to be a copy, unless it has the same address."""
_BANDS = 10
_BAND_MARKS = np.arange(_BANDS) << 24
_BYTE_PLACES = np.array([1, 1 << 8, 1 << 16])
_COMPARED_IN_BAND = 8
_FIGURE = re.compile(r"\d+(?:[., ]\d+)*")
_CONTEXT_CHARS = 16


class Stories(NamedTuple):
    ranked: Ranked
    """Without the copies, which its total still counts."""
    copies: list[int]
    """How many each stands for."""


class _Particulars(NamedTuple):
    """What tells two texts apart although their sketches are alike."""

    address: str
    short: bool
    figures: dict[str, list[str]]
    """By the characters on both sides of them."""

    def agree(self, other: "_Particulars") -> bool:
        if (self.short or other.short) and not (self.address and self.address == other.address):
            return False
        # A daily report, or a correction, differs from the last only in its figures.
        return all(other.figures.get(place, ours) == ours for place, ours in self.figures.items())


def stories(index: Index, rank: Callable[[int], Ranked], wanted: int) -> Stories:
    """At least `wanted`, if there are so many. `rank` gives the first so many documents."""
    depth, read = 2 * wanted + 12, dict[int, _Particulars]()
    while True:
        ranked = rank(depth)
        firsts = _first_copies(index, ranked.numbers, read)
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


def _first_copies(index: Index, numbers: Numbers, read: dict[int, _Particulars]) -> Array:
    """For each place in a ranking, that of the first document that it is a copy of, or its own."""
    firsts = np.arange(len(numbers))
    if len(numbers) < 2:
        return firsts
    sketches = index.sketches(numbers)
    bands = sketches[:, : 3 * _BANDS].reshape(-1, _BANDS, 3) @ _BYTE_PLACES + _BAND_MARKS
    ordered = np.sort(bands, axis=None)
    if not len(shared := ordered[1:][ordered[1:] == ordered[:-1]]):
        return firsts
    suspects = np.flatnonzero(
        (shared.take(shared.searchsorted(bands), mode="clip") == bands).any(1)
    )

    def particulars(place: int) -> _Particulars:
        if (number := int(numbers[place])) not in read:
            read[number] = _particulars(index.documents([number])[number], index.lengths[number])
        return read[number]

    in_band: dict[int, list[int]] = defaultdict(list)
    for place, keys in zip(suspects.tolist(), bands[suspects].tolist(), strict=True):
        for earlier in sorted({at for key in keys for at in in_band[key][-_COMPARED_IN_BAND:]}):
            alike = np.count_nonzero(sketches[earlier] == sketches[place]) >= ALIKE_BYTES
            if alike and particulars(earlier).agree(particulars(place)):
                firsts[place] = earlier
                break
        else:
            for key in keys:
                in_band[key].append(place)
    return firsts


def _particulars(document: Document, terms: int) -> _Particulars:
    text, figures = " ".join(document.text.lower().split()), defaultdict(list)
    for figure in _FIGURE.finditer(text, _CONTEXT_CHARS):
        start, end = figure.span()
        # A figure at either end is more likely an outlet's own line than part of the story.
        if end + _CONTEXT_CHARS <= len(text):
            around = text[start - _CONTEXT_CHARS : start] + text[end : end + _CONTEXT_CHARS]
            figures[_FIGURE.sub("0", around)].append(re.sub("[, ]", "", figure[0]))
    return _Particulars(document.url and identity(document.url), terms < MIN_TERMS, dict(figures))
