"""Which versions hold a word, or some words in a row."""

from collections.abc import Iterable, Mapping
from itertools import pairwise

import numpy as np

from toolrooms.engine.corpus.search.query import Phrase, Spelling
from toolrooms.engine.corpus.search.visibility import Mask
from toolrooms.engine.corpus.segments.arrays import Numbers, matching
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.postings import Postings
from toolrooms.engine.corpus.segments.vocabulary import pair_term


def holding_all(index: Index, phrases: Iterable[Phrase], among: Mask) -> Mask:
    """Narrow `among` to the versions that hold every phrase, in any of its spellings."""
    for phrase in phrases:
        stems = sorted({stem for words in phrase for _, stem in words})
        terms = dict(index.postings(stems, len(among)))
        held = np.zeros(len(among), bool)
        for words in phrase:
            if not all(stem in terms for _, stem in words):
                continue
            if len(words) == 1 and (common := terms[words[0][1]]).numbers is None:
                held |= (common.counts > 0) & among
            else:
                held[holders(index, words, terms, among)] = True
        among = held
        if not among.any():
            break
    return among


def holders(
    index: Index, words: Spelling, terms: Mapping[str, Postings], shown: Mask | None
) -> Numbers:
    """The shown versions that hold one spelling of a phrase, given its terms' postings."""
    rarest, *others = sorted({s for _, s in words}, key=lambda s: len(terms[s].counts))
    among = terms[rarest].holders()
    if shown is not None:
        among = among[shown.take(among)]
    for stem in others:
        among = among[terms[stem].look_up(among)[0]]
    if len(words) == 1 or not len(among):
        return among
    places = {stem: index.places(stem, among) for stem in (rarest, *others)}
    pairs = {stem: index.places(pair_term(stem), among) for stem in places}
    reached = places[words[0][1]]
    for (before, last), (distance, stem) in pairwise(words):
        # Where the text hyphenates this word, it takes two positions.
        if len(pairs[last]):
            reached = np.union1d(reached, reached[matching(reached, pairs[last])[0]] + 1)
        reached = reached + (distance - before)
        reached = reached[matching(reached, places[stem])[0]]
    owners = reached >> 32
    return owners[np.diff(owners, prepend=-1) > 0].astype(np.uint32)
