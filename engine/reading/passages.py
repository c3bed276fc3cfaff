"""Cutting a text into passages and weighing them against a query. Each is a slice of the text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from math import log

from toolrooms.engine.sentences import SENTENCE_BREAK, sentences

SHORTEST = 40


def spans(text: str, size: int, breaks: str = SENTENCE_BREAK) -> Iterator[tuple[int, int]]:
    """Runs of whole sentences within a paragraph."""
    start = end = 0
    for begins, ends in sentences(text, size, breaks):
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
