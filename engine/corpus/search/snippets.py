"""The window of a document that best matches a query."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from toolrooms.engine.text import one_line
from toolrooms.engine.tokens import UNSPACED, Tokeniser, plain

WINDOW_CHARS = 300
_LEAD_CHARS = 40
_KEPT_PIECES = 100_000
_SPAN_CHARS = 230  # From the first match to the start of the last.


def best_window(text: str, weights: Mapping[str, float], tokeniser: Tokeniser) -> str:
    """The stretch whose distinct terms weigh most; of equals, the tightest, then the first."""
    text = plain(text)
    start = 0
    if len(text) > WINDOW_CHARS:
        first = _best_start(sorted(_matches(text, weights, tokeniser)), weights)
        if first > _LEAD_CHARS:
            start = text.find(" ", first - _LEAD_CHARS, first) + 1 or first - _LEAD_CHARS
    end = start + WINDOW_CHARS
    if end < len(text) and (blank := text.rfind(" ", end - 20, end)) > 0:
        end = blank
    window = one_line(" ".join(text[start:end].split()))  # A form feed parts words too.
    return ("…" if start else "") + window + ("…" if end < len(text) else "")


class _TermsOf(dict[str, list[str]]):
    """The terms of each piece of text between two blanks."""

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
    """Where each term occurs."""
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


def _best_start(matches: list[tuple[int, str]], weights: Mapping[str, float]) -> int:
    held = dict.fromkeys(weights, 0)
    best, start, weight, left = (0.0, 0), 0, 0.0, 0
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
            best, start = merit, matches[left][0]
    return start
