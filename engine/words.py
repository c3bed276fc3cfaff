"""Matching a query against text, allowing for case, accents, stems and unspaced scripts."""

import re
import unicodedata
from functools import lru_cache

import Stemmer

_FILLER = (
    "a an and are as at be but by did do does for from had has have how if in into is it its of "
    "on or such that the their then there these they this to was were what when where which who "
    "why will with"
)
STOP_WORDS = frozenset(_FILLER.split())
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# Left to be compiled on first use: ranges so wide are slow to compile.
_TOKEN = f"([{_UNSPACED}]+)|((?:(?![{_UNSPACED}])[\\w\u0900-\u0dff])+)"
_LONE_HAN = "(?<![\u3400-\u9fff])[\u3400-\u9fff](?![\u3400-\u9fff])"
_ACCENT = "[\u0300-\u036f]"
_OPERATOR = r"(?<!\S)(?:-\w\S*|(?:site|filetype|lang|after|before):\S+)"
_SENTENCE = r"(?<=[.!?。])\s+|\n+"
_WRAPPED = (
    r"""["]([^"]+)"|'(.+)'|[“„]([^“”]+)[”“]|‘(.+)’|«(.+)»|`([^`]+)`|<(.+)>"""
    r"|\[\[([^\]|]+)(?:\|[^\]]*)?\]\]|\[[^\]]*\]\((\S+)\)"
)


def normalise(query: str) -> str:
    """The form under which two spellings of one query share a cache entry."""
    return " ".join(unicodedata.normalize("NFKC", query).casefold().split())


def words(text: str) -> list[str]:
    """The words of a query as typed, without stop words unless it has nothing else."""
    found = [match[0] for match in re.finditer(_TOKEN, text)]
    return [word for word in found if word.lower() not in STOP_WORDS] or found


@lru_cache(maxsize=20_000)
def _stem(word: str) -> str:
    # A stemmer is not thread-safe, and is cheap to make.
    return str(Stemmer.Stemmer("english", 0).stemWord(word))


def _fold(text: str) -> str:
    bare = re.sub(_ACCENT, "", unicodedata.normalize("NFKD", text.casefold()))
    return unicodedata.normalize("NFC", bare)


def terms(text: str) -> set[str]:
    """Stems, and character pairs for scripts written without spaces."""
    found: set[str] = set()
    for run, word in re.findall(_TOKEN, _fold(text)):
        if word:
            found.add(_stem(word))
        else:
            found.update(run, (run[i : i + 2] for i in range(len(run) - 1)))
    return found


def query_terms(query: str) -> set[str]:
    return terms(" ".join(words(query)))


def coverage(query: str, text: str) -> float:
    """The share of the query's words that the text holds."""
    wanted = query_terms(query)
    return len(wanted & terms(text)) / len(wanted) if wanted else 0.0


def mentions(query: str, text: str) -> bool:
    """Whether any word of the query is in the text, in some form. True if it has no words."""
    typed = words(_fold(re.sub(_OPERATOR, " ", query)))
    folded = _fold(text)
    if not typed or any(piece in folded for word in typed for piece in _pieces(word)):
        return True
    return not terms(text).isdisjoint(_stem(word) for word in typed)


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


def best_sentence(query: str, text: str) -> str:
    wanted = query_terms(query)
    sentences = [s for s in re.split(_SENTENCE, text) if len(s) > 30] or [text]
    return max(sentences, key=lambda sentence: len(wanted & terms(sentence)))


def unwrapped(typed: str) -> str:
    """A title or address without the quotes, brackets or link markup in which it was pasted."""
    text = typed.strip()
    while found := re.fullmatch(_WRAPPED, text):
        text = next(filter(None, found.groups())).strip()
    return text
