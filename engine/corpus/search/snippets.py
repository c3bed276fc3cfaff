"""The window of a document that best matches a query."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping
from itertools import accumulate

from toolrooms.engine.corpus.segments.analysis import FOLDS, UNSPACED, fold, plain, term
from toolrooms.engine.text import one_line

WINDOW_CHARS = 300
_LEAD_CHARS = 40
_SPAN_CHARS = 230  # From the first match to the start of the last.


def best_window(text: str, weights: Mapping[str, float], signs: bool = True) -> str:
    """The stretch whose distinct terms weigh most; of equals, the tightest, then the first."""
    text = plain(text)
    start = 0
    if len(text) > WINDOW_CHARS:
        folded = fold(text, signs)
        first = _best_start(sorted(_matches(f" {folded} ", weights)), weights)
        if len(folded) != len(text):
            first = bisect_right(list(accumulate(len(FOLDS[ord(c)]) for c in text)), first)
        if first > _LEAD_CHARS:
            start = text.find(" ", first - _LEAD_CHARS, first) + 1 or first - _LEAD_CHARS
    end = start + WINDOW_CHARS
    if end < len(text) and (blank := text.rfind(" ", end - 20, end)) > 0:
        end = blank
    window = one_line(" ".join(text[start:end].split()))  # A form feed parts words too.
    return ("…" if start else "") + window + ("…" if end < len(text) else "")


def _matches(padded: str, weights: Mapping[str, float]) -> Iterator[tuple[int, str]]:
    """Where each term occurs. Only words that begin like a term are stemmed."""
    spaced = padded if padded.isascii() else UNSPACED.sub(lambda run: " " * len(run[0]), padded)
    for stem in weights:
        if UNSPACED.match(stem):
            at = 0
            while (at := padded.find(stem, at + 1)) >= 0:
                yield at - 1, stem
            continue
        # The stemmer cuts, and rewrites only these last letters: skies, dying, possibility.
        beginning, at = " " + (stem.rstrip("eily") or stem[0]), -1
        while (at := spaced.find(beginning, at + 1)) >= 0:
            if term(spaced[at + 1 : spaced.find(" ", at + 1)]) == stem:
                yield at, stem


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
