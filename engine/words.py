"""Matching a query against text, with the tokeniser that corpora use."""

import re
import unicodedata
from collections.abc import Collection
from functools import lru_cache

from toolrooms.engine.tokens import UNSPACED, WordToken, chunks, tokeniser, unspaced_runs

_FILLER = (
    "a an and are as at be but by did do does for from had has have how if in into is it its of "
    "on or such that the their then there these they this to was were what when where which who "
    "why will with"
)
STOP_WORDS = frozenset(_FILLER.split())
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# Left to be compiled on first use: ranges so wide are slow to compile.
_WORD = (
    r"\d+(?:[.,]\d+)+|(?:[^\W\d_]\.){2,}"
    f"|[{_UNSPACED}]+|(?:(?![{_UNSPACED}])[\\w\u0900-\u0dff])+"
)
_LONE_HAN = "(?<![\u3400-\u9fff])[\u3400-\u9fff](?![\u3400-\u9fff])"
_ACCENT = "[\u0300-\u036f]"
_OPERATOR = r"(?<!\S)(?:filetype|lang|after|before):\S+"
_CACHED_CHUNK_BYTES = 64
_WRAPPED = (
    r"""["]([^"]+)"|'(.+)'|[“„]([^“”]+)[”“]|‘(.+)’|«(.+)»|`([^`]+)`|<(.+)>"""
    r"|\[\[([^\]|]+)(?:\|[^\]]*)?\]\]|\[[^\]]*\]\((\S+)\)"
)


def normalise(query: str) -> str:
    """The form under which two spellings of one query share a cache entry."""
    return " ".join(unicodedata.normalize("NFKC", query).casefold().split())


def words(text: str) -> list[str]:
    """The words of a query as typed, without stop words unless it has nothing else."""
    found = re.findall(_WORD, text)
    return [word for word in found if word.lower() not in STOP_WORDS] or found


def _fold(text: str) -> str:
    if text.isascii():
        return text.lower()
    bare = re.sub(_ACCENT, "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare)


def _chunk_terms(chunk: bytes) -> list[str]:
    return [token.term or token.word for token in tokeniser().chunk_tokens(chunk)]


_cached_terms = lru_cache(maxsize=50_000)(_chunk_terms)


def terms(text: str) -> set[str]:
    """Stems, figures, stop words, and the joined forms of hyphenated words."""
    found: set[str] = set()
    for chunk in set(chunks(text)):
        found.update((_cached_terms if len(chunk) < _CACHED_CHUNK_BYTES else _chunk_terms)(chunk))
    return found


@lru_cache(maxsize=256)
def _wanted(query: str) -> frozenset[frozenset[str]]:
    """For each significant query word, the terms that match it: `cease` or `ceasefire`."""
    tokens = tokeniser().tokens(query)
    typed = [at for at, token in enumerate(tokens) if not token.joined]
    return frozenset(
        frozenset(
            token.term or token.word
            for token in tokens[max(at - 1, 0) : at + 2]
            if token.joined or token is tokens[at]
        )
        for at in [at for at in typed if tokens[at].word not in STOP_WORDS] or typed
    )


def query_terms(query: str) -> set[str]:
    """The query's terms, without stop words unless it has nothing else."""
    return set().union(*_wanted(query))


def share_held(query: str, held: Collection[str]) -> float:
    """The share of the query's words that are among the `terms` of a text."""
    wanted = _wanted(query)
    return sum(any(term in held for term in word) for word in wanted) / max(len(wanted), 1)


def coverage(query: str, text: str) -> float:
    """The share of the query's words that the text holds."""
    return share_held(query, terms(text))


class Searchable:
    """A text that has been cut into words, so that it can be searched again and again."""

    __slots__ = ("_folded", "_terms", "_text")

    def __init__(self, text: str) -> None:
        self._text = text
        # Unspaced scripts are slow to cut, and their terms can be found in them as they stand.
        runs = [] if text.isascii() else unspaced_runs(text)
        held = [*terms(UNSPACED.sub(" ", text) if runs else text), *runs]
        self._terms = f" {' '.join(held)} "  # A string takes far less memory than a set.
        self._folded = _fold(text)

    def has_all(self, query: str) -> bool:
        """Whether it has each word of the query, or a longer word that begins with it."""
        return all(map(self._has, query.split()))

    def _has(self, word: str) -> bool:
        if len(word) > 2 * len(self._text) + 20:  # Too long to be in it, and slow to cut up.
            return False
        beginning, parts = _sought(word)
        if not parts:  # Only punctuation.
            return word in self._text
        if all(any(map(self._terms.__contains__, forms)) for forms in parts):
            return True
        # The plain test is far quicker than the pattern, and rules out most texts.
        may_begin = beginning and beginning in self._folded
        return bool(may_begin and re.search(rf"(?<![^\W_]){re.escape(beginning)}", self._folded))


@lru_cache(maxsize=256)
def _sought(word: str) -> tuple[str, list[list[str]]]:
    """What a `Searchable` is searched for: the word as a beginning, and each part's terms."""
    beginning = _fold(word) if word.isalpha() and len(word) >= 3 else ""
    return beginning, [
        [term if UNSPACED.match(term) else f" {term} " for term in forms] for forms in _wanted(word)
    ]


_searchable = lru_cache(maxsize=2000)(Searchable)


def has_all(query: str, text: str) -> bool:
    """For short texts that many queries meet, such as a verb's help."""
    return _searchable(text).has_all(query)


def has_phrase(phrase: str, text: str) -> bool:
    """Whether the text has these words in a row, in any form."""
    if coverage(phrase, text) < 1:
        return False
    written = _spellings(tokeniser().tokens(text))
    return any(one in other for one in _spellings(tokeniser().tokens(phrase)) for other in written)


def _spellings(tokens: list[WordToken]) -> tuple[str, str]:
    """The terms as one string, twice: with hyphenated words split, and with them joined."""
    parts = {at + step for at, token in enumerate(tokens) if token.joined for step in (-1, 1)}
    apart = (token.term or token.word for token in tokens if not token.joined)
    joined = (token.term or token.word for at, token in enumerate(tokens) if at not in parts)
    return f" {' '.join(apart)} ", f" {' '.join(joined)} "


def mentions(query: str, text: str) -> bool:
    """Whether any word of the query is in the text, in some form. True if it has no words."""
    query = re.sub(_OPERATOR, " ", query)
    typed, folded = words(_fold(query)), _fold(text)
    if not typed or any(piece in folded for word in typed for piece in _pieces(word)):
        return True
    return coverage(re.sub(f"[{_UNSPACED}]+", " ", query), text) > 0


def _pieces(word: str) -> list[str]:
    """Parts of a word that identify it wherever they occur, as in a compound or an inflection."""
    if re.match(f"[{_UNSPACED}]", word):
        pairs = [word[i : i + 2] for i in range(len(word) - 1)]
        # One character says little, unless it stands alone between Japanese particles.
        return pairs + re.findall(_LONE_HAN, word) or [word]
    if re.match("[\uac00-\ud7a3]", word):  # Korean joins particles to the word.
        return [word[: max(1, min(2, len(word) - 1))]]
    if word.isascii():
        return [word[: max(5, len(word) - 2)]] if len(word) >= 5 else []
    # Only English has a stemmer here.
    return [word[: max(3, len(word) - 2)]] if len(word) >= 3 else []


def unwrapped(typed: str) -> str:
    """A title or address without the quotes, brackets or link markup in which it was pasted."""
    text = typed.strip()
    while found := re.fullmatch(_WRAPPED, text):
        text = next(filter(None, found.groups())).strip()
    return text
