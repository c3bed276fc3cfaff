"""Text to terms, so that words, numbers and initials match however people write them.

Stored corpora depend on these rules: a change here is a new corpus format.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import Stemmer

from toolrooms.engine.text import clean

ENGLISH = "en"
_STEMMED = (
    "ar ca cs da de el en eo es et eu fa fi fr ga hi hu hy id it lt ne nl no pl pt ro ru sr st sv "
    "ta tr yi"
)
LANGUAGES = frozenset(_STEMMED.split())
"""The ISO 639-1 codes of the languages that have a Snowball stemmer."""
_DECIMAL_POINT = {"ar", "en", "fa", "ga", "hi", "ne", "st", "ta", "yi"}
MAX_WORD_CHARS = 100
_LUCENE = (
    "a an and are as at be but by for if in into is it no not of on or such that the their then "
    "there these they this to was will with"
)
STOP_WORDS = frozenset(_LUCENE.split())
"""Used for English only. Other languages keep all their words."""
# Thai, Lao, Myanmar, Khmer, kana, Han and Hangul: blanks do not mark their words.
UNSPACED = re.compile(
    "[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7a3"
    "\U00020000-\U000323af]+"
)
# Hebrew and Arabic vowel points, soft hyphens, joiners and variation selectors.
_SILENT = re.compile("[\u0591-\u05bd\u064b-\u0652\xad\u200c\u200d\ufe00-\ufe0f]")
_ACCENTS = re.compile("[\u0300-\u036f]")
_STROKED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_POSSESSIVE = re.compile(r"['’](?<=[\w.].)[sS]\b")
# A byte table that lower-cases, and turns each ASCII character that always separates words into a
# space.
_ASCII_BREAKS = bytes(
    code if code > 127 or chr(code).isalnum() or chr(code) in "'+#.,&-" else 32
    for code in range(256)
).lower()
_WORD = re.compile(
    r"""(?P<figure> \d++ (?:[.,_]\d++)+ | (?<![^ &+-]) \.\d++ (?![.,]\d) )
      | (?P<initials> (?<![^ ]\.) (?:[^\W\d_]\.){1,9} [^\W\d_] (?![^ .,_&+\#-]) )
      | [a-z] (?: \+\+ | \#(?![^\W\d]) )  # C++ and C#
      | (?: [^\d .,_&+\#-]++ | \d++ (?![.,_]\d) )++""",
    re.VERBOSE,
)
# Thousands, in threes or as India writes them, and then any decimals.
_GROUPED = r"([1-9]\d{{0,2}}(?:[{0}_]\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}})(?:[{1}](\d+))?"
_POINT_GROUPED = re.compile(_GROUPED.format(",", "."))
_COMMA_GROUPED = re.compile(_GROUPED.format(".", ","))


class WordToken(NamedTuple):
    term: str
    """A stem, or nothing for a stop word."""
    word: str
    """The word as written, in lower case."""
    joined: bool = False
    """True for the extra token that joins a hyphenated pair: `ceasefire` for `cease-fire`."""


class _Characters(dict[int, str]):
    """A table for `str.translate`, filled as characters are met. `_` is a no-break space."""

    def __missing__(self, code: int) -> str:
        if _SILENT.match(chr(code)):
            self[code] = ""
        elif unicodedata.category(chr(code))[0] in "LMN":
            lower = unicodedata.normalize("NFKC", chr(code)).casefold()
            self[code] = "".join(c if unicodedata.category(c)[0] in "LMN" else " " for c in lower)
        else:
            self[code] = " "
        return self[code]


_CHARACTERS = _Characters(
    str.maketrans("+#.,&-\u2010\u2011\xa0\u2009\u202fİ", "+#.,&---___i")  # type: ignore[arg-type]
)


def plain(text: str) -> str:
    """The text in NFC, without ANSI colour codes, whose last letters would join the next word."""
    return unicodedata.normalize("NFC", clean(text) if "\x1b" in text else text)


def unspaced_runs(text: str) -> list[str]:
    """The stretches in unspaced scripts, whose terms are their characters and pairs of them."""
    return UNSPACED.findall(unicodedata.normalize("NFC", plain(text).translate(_CHARACTERS)))


def chunks(text: str) -> list[bytes]:
    """A quick first split, as UTF-8. Each chunk can be tokenised without its neighbours."""
    return blank_separated(text).split()


def blank_separated(text: str) -> bytes:
    """A text's chunks, with blanks between them. No chunk has a control character of ASCII."""
    text = clean(text) if "\x1b" in text else text
    return text.encode(errors="replace").translate(_ASCII_BREAKS)


class Tokeniser:
    """For one language, by its ISO 639-1 code. Any thread may use it."""

    def __init__(self, language: str = ENGLISH) -> None:
        self.language = language
        self._decimal_comma = language in LANGUAGES - _DECIMAL_POINT
        self.term = lru_cache(maxsize=50_000)(self._term)

    def tokens(self, text: str) -> list[WordToken]:
        return [token for chunk in chunks(text) for token in self.chunk_tokens(chunk)]

    def terms(self, text: str) -> list[str]:
        """In order, with joined forms and without stop words."""
        return [token.term for token in self.tokens(text) if token.term]

    def chunk_tokens(self, chunk: bytes) -> list[WordToken]:
        """A chunk's tokens. A script without spaces gives each character and each bigram."""
        if (bare := chunk.rstrip(b".,")).isalnum():
            return [WordToken(self.term(word := bare.decode()), word)]
        text = _POSSESSIVE.sub(" ", plain(chunk.decode())).translate(_CHARACTERS)
        if not text.isascii():
            text = UNSPACED.sub(_spread, unicodedata.normalize("NFC", text))
        tokens: list[WordToken] = []
        end = 0
        for found in _WORD.finditer(text):
            words = list(self._words(found))
            if tokens and text[end : found.start()] in ("-", "&"):
                left, right = tokens[-1].word, words[0]
                if not (left[-1].isdigit() and right[0].isdigit()):  # A range, score or date.
                    tokens.append(WordToken(self.term(left + right), left + right, joined=True))
            tokens += (WordToken(self.term(word), word) for word in words)
            end = found.end()
        return tokens

    def _words(self, found: re.Match[str]) -> Iterator[str]:
        if found["figure"]:
            yield from self._figures(found[0])
        else:
            yield found[0].replace(".", "")

    def _figures(self, digits: str) -> Iterator[str]:
        """A number with a point for its decimals and nothing between its thousands."""
        grouped = _COMMA_GROUPED if self._decimal_comma else _POINT_GROUPED
        if found := grouped.fullmatch(digits):
            yield re.sub(r"\D", "", found[1]) + (f".{found[2]}" if found[2] else "")
        elif "_" in digits:
            for piece in digits.split("_"):
                yield from self._figures(piece)
        elif self._decimal_comma and re.fullmatch(r"\d+,\d+", digits):
            yield digits.replace(",", ".")
        else:
            for piece in digits.split(","):  # A list. With several points, a date or a version.
                yield from piece.split(".") if piece.count(".") > 1 else [_with_zero(piece)]

    def _term(self, word: str) -> str:
        word = word[:MAX_WORD_CHARS]
        if self.language == ENGLISH:
            word = _unaccented(word)
            return "" if word in STOP_WORDS else _stem(word, ENGLISH)
        # Stem first: other languages' stemmers need the accents to recognise endings.
        return _unaccented(_stem(word, self.language) if self.language in LANGUAGES else word)


@lru_cache
def tokeniser(language: str = ENGLISH) -> Tokeniser:
    """The shared tokeniser for a language, which caches its stems."""
    return Tokeniser(language)


def _stem(word: str, language: str) -> str:
    # A stemmer is not thread-safe, and is cheap to make.
    return str(Stemmer.Stemmer(language, 0).stemWord(word)) or word


def _with_zero(figure: str) -> str:
    return f"0{figure}" if figure.startswith(".") else figure


def _unaccented(word: str) -> str:
    if word.isascii():
        return word
    bare = _ACCENTS.sub("", unicodedata.normalize("NFD", word)).translate(_STROKED)
    return unicodedata.normalize("NFC", bare)


def _spread(run: re.Match[str]) -> str:
    text = run[0]
    return "".join(f" {text[i]} {text[i : i + 2]}" for i in range(len(text) - 1)) + f" {text[-1]} "
