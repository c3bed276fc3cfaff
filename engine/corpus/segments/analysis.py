"""Text to index terms. Stored corpora depend on it, so a change here is a new file format."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import Stemmer

from toolrooms.engine.text import clean

MAX_WORD_CHARS = 100
_LUCENE = (
    "a an and are as at be but by for if in into is it no not of on or such that the their then "
    "there these they this to was will with"
)
STOP_WORDS = frozenset(_LUCENE.split())
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: blanks do not mark their words.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
    "\U00020000-\U000323af]+"
)
# Accents, Hebrew and Arabic vowel points, soft hyphens, joiners and variation selectors.
_SILENT = re.compile("[\u0300-\u036f\u0591-\u05bd\u064b-\u0652\xad\u200c\u200d\ufe00-\ufe0f]")
_STROKED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_POSSESSIVE = re.compile(r"['’](?<=\w.)[sS]\b")
# C++ and C#. Format 1 took their signs for punctuation.
_SIGNED = re.compile(r"(?<!\w)([A-Za-z](?:\+\+|#(?![^\W\d])))")
# Lower case, and a blank for each ASCII character that parts words whatever stands beside it.
_ASCII_BREAKS = bytes(
    code if code > 127 or chr(code).isalnum() or chr(code) in "'_+#" else 32 for code in range(256)
).lower()
_QUOTED = re.compile('["“”„«「]([^"“”„«»「」]*)["“”»」]')


class _Folds(dict[int, str]):
    """A table for `str.translate`, filled as characters are met."""

    def __missing__(self, code: int) -> str:
        if unicodedata.category(chr(code))[0] in "LMN" or _SILENT.match(chr(code)):
            bare = unicodedata.normalize("NFKD", chr(code)).casefold().translate(_STROKED)
            bare = unicodedata.normalize("NFC", _SILENT.sub("", bare))
        else:
            bare = " "
        self[code] = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in bare)
        return self[code]


FOLDS = _Folds()


def plain(text: str) -> str:
    """Composed (NFC), and without colour codes, whose tails would stick to the next word."""
    return unicodedata.normalize("NFC", clean(text) if "\x1b" in text else text)


def fold(text: str, signs: bool = True) -> str:
    """Plain text in lower case without accents, and with a blank for all that is not a word."""
    text = _POSSESSIVE.sub("  ", text)
    if not (signs and ("++" in text or "#" in text)):
        return text.translate(FOLDS)
    first, *rest = _SIGNED.split(text)
    folded = [first.translate(FOLDS)]
    for word, after in zip(rest[::2], rest[1::2], strict=True):
        folded += word.lower(), " ", after.translate(FOLDS).removeprefix(" ")
    return "".join(folded)


def chunks(text: str) -> list[bytes]:
    """A quick first cut, in UTF-8: the `words` of each chunk in turn are those of the text."""
    return (clean(text) if "\x1b" in text else text).encode().translate(_ASCII_BREAKS).split()


def words(text: str, signs: bool = True) -> list[str]:
    """Folded words in order. An unspaced script gives each character and each pair."""
    folded = fold(plain(text), signs)
    return (folded if folded.isascii() else UNSPACED.sub(_spread, folded)).split()


def _spread(run: re.Match[str]) -> str:
    text = run[0]
    return "".join(f" {text[i]} {text[i : i + 2]}" for i in range(len(text) - 1)) + f" {text[-1]} "


@lru_cache(maxsize=50_000)
def term(word: str) -> str:
    """A folded word's stem, or nothing for a stop word."""
    if word in STOP_WORDS:
        return ""
    # A stemmer is not thread-safe, and is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word[:MAX_WORD_CHARS]))


Phrase = tuple[tuple[int, str], ...]
"""Terms, each with its distance from the first. A stop word leaves a gap."""


class ParsedQuery(NamedTuple):
    terms: Counter[str]
    phrases: list[Phrase]


def parse(query: str, signs: bool = True) -> ParsedQuery:
    phrases = []
    for quoted in _QUOTED.findall(query):
        stems = map(term, words(quoted, signs))
        if placed := [(place, stem) for place, stem in enumerate(stems) if stem]:
            phrases.append(tuple((place - placed[0][0], stem) for place, stem in placed))
    terms = Counter(filter(None, map(term, words(query, signs))))
    return ParsedQuery(terms, list(dict.fromkeys(phrases)))
