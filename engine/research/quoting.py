"""Choosing the passages that best answer a question. Each is a slice of its source's text."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from toolrooms.engine.reading.passages import rarities, spans, worth
from toolrooms.engine.research import format_1
from toolrooms.engine.research.citations import TAG
from toolrooms.engine.research.evidence import Evidence, Source
from toolrooms.engine.words import coverage, query_terms, terms

PER_SOURCE = 3
_MARKDOWN_LINE = re.compile(
    r"^ {0,3}(?:(?P<row>\|.*\|)(?P<rule>[ \t]*\n[ \t]*\|[ |:-]*-[ |:-]*$)?[ \t]*$"
    r"|#{1,6} .*|```.*|[=-]{3,}[ \t]*$|(?:[-*+]|>) +)",
    re.MULTILINE,
)


class Rules(NamedTuple):
    """How text is cut, matched and dated. Stored evidence keeps the rules of its format."""

    split: Callable[[str, int], Iterator[tuple[str, str]]]
    terms: Callable[[str], set[str]]
    query_terms: Callable[[str], set[str]]
    coverage: Callable[[str, str], float]
    boost: Callable[[Evidence, datetime], float]
    date_of: Callable[[Source], datetime | None]


def rules_of(evidence: Evidence) -> Rules:
    if evidence.format > 1:
        return Rules(split, terms, query_terms, coverage, _boost, attrgetter("text_dated"))
    old = format_1
    return Rules(
        old.split, old.terms, old.query_terms, old.coverage, old.boost, attrgetter("dated")
    )


class Pick(NamedTuple):
    source: int
    """Its index in the evidence."""
    text: str
    score: float
    columns: str
    """For a table's row, the row of its headings."""


def choose(evidence: Evidence) -> list[Pick]:
    quoting, rules = evidence.quoting, rules_of(evidence)
    cut = [
        (n, text, columns)
        for n, source in enumerate(evidence.sources)
        for part in TAG.split(source.text)  # So that none holds anything that looks like our tags.
        for text, columns in rules.split(part, quoting.passage_chars)
    ]
    pieces = [(n, text, rules.terms(f"{columns} {text}")) for n, text, columns in cut]
    boosts = [rules.boost(evidence, one.dated) if one.dated else 1 for one in evidence.sources]
    # Sources are in the order of their search rank.
    weights = [(0.7 + 0.3 / (1 + rank / 3)) * boost for rank, boost in enumerate(boosts)]
    question = rules.query_terms(evidence.question)
    best = [0.0] * len(pieces)
    # Scale scores for each query apart, so that a follow-up's answer can be chosen too.
    for wanted in (question, *map(rules.query_terms, evidence.follow_ups)):
        rarity = rarities(wanted, [held for _, _, held in pieces])
        scores = [
            weights[n] * min(1, len(text + columns) / 80) * worth(held, rarity)
            for (n, text, columns), (_, _, held) in zip(cut, pieces, strict=True)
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
        if not best[i] or len(picks) == quoting.passages:
            break
        # Age decides which passages get the places. It does not make one irrelevant.
        if best[i] < quoting.floor * (boosts[n] / max(boosts) if evidence.format > 1 else 1):
            continue
        if sum(pick.source == n for pick in picks) < allowance and held not in taken:
            picks.append(Pick(n, text, round(best[i], 3), cut[i][2]))
            taken.append(held)
    return picks


def _boost(evidence: Evidence, dated: datetime) -> float:
    """A source's weight for being recent: 2 at the cutoff, falling towards 1 with age."""
    age = max(((evidence.cutoff or evidence.made) - dated).days, 0)
    return float(1 + 0.5 ** (age / evidence.quoting.half_life_days))


def split(text: str, size: int) -> Iterator[tuple[str, str]]:
    """Runs of whole sentences within a paragraph, and each row of a table with its headings.

    Markdown's own headings, rules and bullets are in none of them.
    """

    def prose(part: str) -> Iterator[tuple[str, str]]:
        return ((part[start:end].strip(), "") for start, end in spans(part, size))

    at, columns = 0, ""
    for line in _MARKDOWN_LINE.finditer(text):
        if (before := text[at : line.start()]).strip():
            columns = ""
            yield from prose(before)
        if line["rule"]:
            columns = line["row"][:size]
        elif line["row"] and len(line["row"]) <= 2 * size:
            yield line["row"], columns
        elif line["row"]:
            yield from prose(line["row"])
        at = line.end()
    yield from prose(text[at:])
