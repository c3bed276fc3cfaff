"""`site:`, `-site:`, `+word` and `-word`: which versions a query admits. They change no score."""

import re
from collections.abc import Iterable

import numpy as np

from toolrooms.engine.corpus.search.phrases import holding_all
from toolrooms.engine.corpus.search.query import phrase
from toolrooms.engine.corpus.search.results import Filters
from toolrooms.engine.corpus.search.visibility import Mask
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.inverting import site_term
from toolrooms.engine.failures import TooLarge
from toolrooms.engine.hosts import host_name
from toolrooms.engine.words import has_phrase

MAX_READ = 100_000
"""The most texts that are read to check a phrase with a stop word, which is not indexed."""


def admitted(index: Index, filters: Filters, among: Mask) -> Mask:
    if filters.domains:
        among = among & _on_sites(index, filters.domains, len(among))
    if filters.exclude:
        among = among & ~_on_sites(index, filters.exclude, len(among))
    # All that the index can decide comes first, so that fewer texts are read.
    phrases = (phrase(index.tokeniser.tokens(words)) for words in filters.required)
    among = holding_all(index, filter(None, phrases), among)
    for words in filters.required:
        among = _as_written(index, words, among)
    for words in filters.forbidden:
        if tokens := index.tokeniser.tokens(words):
            likely = holding_all(index, filter(None, [phrase(tokens)]), among)
            among = among & ~_as_written(index, words, likely)
    return among


def _on_sites(index: Index, sites: Iterable[str], reach: int) -> Mask:
    names = {name for site in sites for name in (site, host_name(site))}
    found = np.zeros(reach, bool)
    for _, postings in index.postings([site_term(name) for name in names], reach):
        found[postings.holders()] = True
    return found


def _as_written(index: Index, words: str, likely: Mask) -> Mask:
    """Narrow `likely` to texts with the phrase's stop words too, as in "not guilty"."""
    tokens = [token for token in index.tokeniser.tokens(words) if not token.joined]
    if not (stop_words := [token.word for token in tokens if not token.term]):
        return likely
    numbers = np.flatnonzero(likely)
    if len(numbers) > MAX_READ:
        raise TooLarge(
            f'"{words[:60]}" has a stop word, so it is checked by reading, and over {MAX_READ:,} '
            "documents may hold it. Add a +word, site: or after:."
        )
    letters = r"\W+".join(re.escape(token.word) for token in tokens)
    exactly = re.compile(rf"\b{letters}\b")
    held = np.zeros(len(likely), bool)
    for number, document in index.each_document(numbers):
        text = document.searched.lower()
        held[number] = all(word in text for word in stop_words) and (
            bool(exactly.search(text)) or has_phrase(words, text)
        )
    return held
