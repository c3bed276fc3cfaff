"""The language of a corpus, which chooses its stemmer and how its numbers are read."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.failures import SetupError
from toolrooms.engine.tokens import ENGLISH, LANGUAGES

SAMPLE = 200
_SAMPLE_CHARS = 1000
_ENOUGH_WORDS = 6
_MAJORITY = 2 / 3
_ONLY_ENGLISH = {"the", "and", "that", "with"}


def checked_language(code: str) -> str:
    """Check a language code. "" means detect the language, and `none` means no stemmer."""
    if code.lower() not in {"", "none", *LANGUAGES}:
        known = ", ".join(sorted(LANGUAGES))
        raise SetupError(f"There is no stemmer for the language {code!r}. Use none, or: {known}.")
    return code.lower()


def detect(documents: Sequence[Document]) -> str:
    """The language of two thirds of the documents, if it has a stemmer, or else English."""
    texts = [f"{d.title}\n{d.text[:_SAMPLE_CHARS]}" for d in documents[:SAMPLE] if d.text.strip()]
    # This spares most corpora the time that the model takes to load.
    doubtful = [text for text in texts if _may_be_foreign(text)]
    if len(doubtful) < _MAJORITY * len(texts) or not texts:
        return ENGLISH
    judged = [_identifier().classify(text) for text in doubtful]
    votes = Counter(language for language, confidence in judged if confidence > 0.5)
    winners = (code for code, count in votes.items() if count >= _MAJORITY * len(texts))
    return next((code for code in winners if code in LANGUAGES), ENGLISH)


def _may_be_foreign(text: str) -> bool:
    words = text.lower().split()
    return _ONLY_ENGLISH.isdisjoint(words) and (
        len(set(words)) >= _ENOUGH_WORDS or not text.isascii()
    )


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
