"""Choosing the passages that best answer a question. Each is a slice of its source's text."""

from collections.abc import Iterator
from typing import NamedTuple

from toolrooms.engine.reading.passages import rarities, spans, worth
from toolrooms.engine.research.citations import TAG
from toolrooms.engine.research.evidence import Evidence, Source
from toolrooms.engine.words import query_terms, terms

PER_SOURCE = 3


class Pick(NamedTuple):
    source: int
    """Its index in the evidence."""
    text: str
    score: float


def choose(evidence: Evidence) -> list[Pick]:
    quoting = evidence.quoting
    pieces = [
        (n, text, terms(text))
        for n, source in enumerate(evidence.sources)
        for text in split(source.text, quoting.passage_chars)
    ]
    weights = [_weight(evidence, n, source) for n, source in enumerate(evidence.sources)]
    question = query_terms(evidence.question)
    best = [0.0] * len(pieces)
    # Each thing looked for has its own scale, so that a follow-up's answer can get in.
    for wanted in (question, *map(query_terms, evidence.follow_ups)):
        rarity = rarities(wanted, [held for _, _, held in pieces])
        scores = [
            weights[n] * min(1, len(text) / 80) * worth(held, rarity) for n, text, held in pieces
        ]
        top = max(scores, default=0.0)
        for i, (_, _, held) in enumerate(pieces):
            if scores[i] and (wanted is question or 2 * len(wanted & held) >= len(wanted)):
                best[i] = max(best[i], scores[i] / top)

    picks: list[Pick] = []
    taken: list[set[str]] = []
    allowance = max(PER_SOURCE, quoting.passages // max(len(evidence.sources), 1))
    for i in sorted(range(len(pieces)), key=lambda i: -best[i]):
        n, text, held = pieces[i]
        if not best[i] or best[i] < quoting.floor or len(picks) == quoting.passages:
            break
        if sum(pick.source == n for pick in picks) < allowance and held not in taken:
            picks.append(Pick(n, text, round(best[i], 3)))
            taken.append(held)
    return picks


def _weight(evidence: Evidence, rank: int, source: Source) -> float:
    """Sources are in the order of their search rank. A live question also prefers recent ones."""
    weight = 0.7 + 0.3 / (1 + rank / 3)
    if evidence.cutoff is None and source.dated:
        age = max((evidence.made - source.dated).days, 0)
        weight *= 1 + 0.5 * 0.5 ** (age / evidence.quoting.half_life_days)
    return float(weight)


def split(text: str, size: int) -> Iterator[str]:
    """Runs of whole sentences within a paragraph. None holds anything that looks like our tags."""
    for part in TAG.split(text):
        yield from (part[start:end].strip() for start, end in spans(part, size))
