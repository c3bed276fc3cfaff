"""A hit's snippet: the whole sentences of its text that best match a query."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from toolrooms.engine.sentences import sentences
from toolrooms.engine.text import one_line
from toolrooms.engine.tokens import UNSPACED, Tokeniser, plain, tokeniser
from toolrooms.engine.words import query_terms

SNIPPET_CHARS = 300
LONGEST_SNIPPET = 450
"""A snippet may grow to this length to finish a sentence. A longer one is cut with an ellipsis."""
_FULL_CHARS = 340
_LEAD_CHARS = 40
_KEPT_PIECES = 100_000
_SPAN_CHARS = 230  # From the first match to the start of the last.


def snippet(text: str, weights: Mapping[str, float], tokeniser: Tokeniser) -> str:
    """The sentences around the passage whose distinct query terms weigh most.

    Ties go to the shortest passage, and then to the first.
    """
    text = plain(text).strip()
    if len(text) <= SNIPPET_CHARS:
        return _in_one_line(text)
    first, last = _best_stretch(sorted(_matches(text, weights, tokeniser)), weights)
    # Split only the nearby text. The partial sentences at its edges are too far out to be chosen.
    edge = max(first - 2 * LONGEST_SNIPPET, 0)
    near = text[edge : first + 2 * LONGEST_SNIPPET]
    spans = [(edge + start, edge + end) for start, end in sentences(near, len(near))]
    spans = spans or [(first, first)]
    at = next((n for n, span in enumerate(spans) if span[1] > first), len(spans) - 1)
    start, end = spans[at]
    if end - start > LONGEST_SNIPPET:
        return _part_of_sentence(text, start, end, first)
    for _, later in spans[at + 1 :]:
        wanted = end <= last or end - start < SNIPPET_CHARS // 2
        if later - start > (LONGEST_SNIPPET if wanted else _FULL_CHARS):
            break
        end = later
    start = min([start, *(earlier for earlier, _ in spans[:at] if end - earlier <= _FULL_CHARS)])
    return _in_one_line(text[start:end])


def snippet_for(query: str, text: str) -> str:
    """A snippet for text outside any corpus, where every query word has the same weight."""
    return snippet(text, dict.fromkeys(query_terms(query), 1.0), tokeniser())


def _part_of_sentence(text: str, begins: int, ends: int, first: int) -> str:
    start = begins
    if first - begins > _LEAD_CHARS:
        start = text.find(" ", first - _LEAD_CHARS, first) + 1 or first - _LEAD_CHARS
    end = min(start + SNIPPET_CHARS, ends)
    if end < ends and (blank := text.rfind(" ", end - _LEAD_CHARS, end)) > 0:
        end = blank
    part = _in_one_line(text[start:end])
    return ("…" if start > begins else "") + part + ("…" if end < ends else "")


def _in_one_line(text: str) -> str:
    return one_line(" ".join(text.split()))  # A form feed separates words too.


class _TermsOf(dict[str, list[str]]):
    """A cache of the terms in each space-separated piece of text."""

    def __init__(self, tokeniser: Tokeniser) -> None:
        self._tokeniser = tokeniser

    def __missing__(self, piece: str) -> list[str]:
        word = piece.rstrip(".,").lower()
        terms = (
            [self._tokeniser.term(word)]
            if word.isascii() and word.isalpha()
            else self._tokeniser.terms(piece)
        )
        if len(self) > _KEPT_PIECES:
            self.clear()
        if len(piece) < 64:
            self[piece] = terms
        return terms


_terms_of = lru_cache(maxsize=4)(_TermsOf)


def _matches(
    text: str, weights: Mapping[str, float], tokeniser: Tokeniser
) -> Iterator[tuple[int, str]]:
    """The offset and term of each occurrence of a query term."""
    if not text.isascii():
        for stem in filter(UNSPACED.match, weights):
            at = -1
            while (at := text.find(stem, at + 1)) >= 0:
                yield at, stem
        text = UNSPACED.sub(lambda run: " " * len(run[0]), text)
    terms_of, at = _terms_of(tokeniser), 0
    for piece in text.replace("\n", " ").split(" "):
        for stem in terms_of[piece]:
            if stem in weights:
                yield at, stem
        at += len(piece) + 1


def _best_stretch(matches: list[tuple[int, str]], weights: Mapping[str, float]) -> tuple[int, int]:
    """The offsets of the first and last match in the best-scoring window."""
    held = dict.fromkeys(weights, 0)
    best, stretch, weight, left = (0.0, 0), (0, 0), 0.0, 0
    for at, stem in matches:
        weight += 0 if held[stem] else weights[stem]
        held[stem] += 1
        while at - matches[left][0] > _SPAN_CHARS or held[matches[left][1]] > 1:
            dropped = matches[left][1]
            held[dropped] -= 1
            weight -= 0 if held[dropped] else weights[dropped]
            left += 1
        merit = (round(weight, 6), matches[left][0] - at)
        if merit > best:
            best, stretch = merit, (matches[left][0], at)
    return stretch
