"""Cutting a text into passages and weighing them against a query. Each is a slice of the text."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from math import log

SHORTEST = 40
# A newline ends a sentence unless the text is hard-wrapped and goes on in lower case.
_BREAK = r"(?<=[.!?])\s+|(?<=[.!?][\"”’)])\s+|(?<=[。！？])\s*|\n(?![a-z])\s*"


def spans(text: str, size: int) -> Iterator[tuple[int, int]]:
    """Runs of whole sentences within a paragraph."""
    start = end = 0
    for begins, ends in _sentences(text, size):
        new_paragraph = "\n" in text[end:begins] and end - start >= SHORTEST
        if end > start and (ends - start > size or new_paragraph):
            yield start, end
            start = begins
        end = ends
    if text[start:end].strip():
        yield start, end


def rarities(wanted: set[str], passages: Sequence[set[str]]) -> dict[str, float]:
    """What each term is worth: the more, the fewer passages hold it."""
    spread = Counter(term for held in passages for term in held & wanted)
    return {term: log(1 + len(passages) / (spread[term] or 1)) for term in sorted(wanted)}


def worth(held: set[str], rarity: dict[str, float]) -> float:
    return sum(value for term, value in rarity.items() if term in held)


def _sentences(text: str, size: int) -> Iterator[tuple[int, int]]:
    start = 0
    for end, following in [*(gap.span() for gap in re.finditer(_BREAK, text)), (len(text), 0)]:
        while end - start > size:
            cut = text.rfind(" ", start + size // 2, start + size)
            cut = cut if cut > 0 else start + size
            yield start, cut
            start = cut
        if end > start:
            yield start, end
        start = following
