"""A query's terms and quoted phrases."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from toolrooms.engine.tokens import Tokeniser, WordToken, chunks

_QUOTED = re.compile('["“”„«「]([^"“”„«»「」]*)["“”»」]')
_WORD_BREAK = re.compile("[—…、。，]")

Spelling = tuple[tuple[int, str], ...]
"""Terms, each with its distance from the first. A stop word leaves a gap."""
Phrase = tuple[Spelling, ...]
"""A phrase's spellings: as typed and, if it has hyphens, with those words joined."""


class ParsedQuery(NamedTuple):
    terms: Counter[str]
    phrases: list[Phrase]
    joined: set[str]
    """The terms that occur only as two hyphenated words joined into one."""


def parse(query: str, tokeniser: Tokeniser) -> ParsedQuery:
    phrases = (phrase(tokeniser.tokens(quoted)) for quoted in _QUOTED.findall(query))
    tokens = [token for token in tokeniser.tokens(query) if token.term]
    return ParsedQuery(
        Counter(token.term for token in tokens),
        list(dict.fromkeys(filter(None, phrases))),
        {t.term for t in tokens if t.joined} - {t.term for t in tokens if not t.joined},
    )


def each_word(query: str, tokeniser: Tokeniser) -> list[Phrase]:
    """Each word of a query as a phrase. `cease-fire` is one phrase with two spellings."""
    words = (
        phrase(tokeniser.tokens(piece))
        for chunk in chunks(query)
        for piece in _WORD_BREAK.split(chunk.decode())
    )
    return list(dict.fromkeys(filter(None, words)))


def phrase(tokens: Sequence[WordToken]) -> Phrase:
    joined, at = [], 0
    while at < len(tokens):
        pair = at + 1 < len(tokens) and tokens[at + 1].joined and not tokens[at].joined
        if not tokens[at].joined:
            joined.append(tokens[at + 1] if pair else tokens[at])
        at += 3 if pair else 1
    spellings = _spelling(token for token in tokens if not token.joined), _spelling(joined)
    return tuple(dict.fromkeys(filter(None, spellings)))


def _spelling(tokens: Iterable[WordToken]) -> Spelling:
    placed = [(place, token.term) for place, token in enumerate(tokens) if token.term]
    return tuple((place - placed[0][0], term) for place, term in placed)
