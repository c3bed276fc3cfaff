"""The frozen rules by which format 1 evidence was split and matched, kept for its replays."""

import re
import unicodedata
from collections.abc import Iterator
from datetime import datetime

import Stemmer

from toolrooms.engine.reading.passages import spans
from toolrooms.engine.research.evidence import Evidence
from toolrooms.engine.words import STOP_WORDS

_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"
# Left to be compiled on first use: ranges so wide are slow to compile.
_TOKEN = f"([{_UNSPACED}]+)|((?:(?![{_UNSPACED}])[\\w\u0900-\u0dff])+)"
_BREAK = r"(?<=[.!?])\s+|(?<=[.!?][\"”’)])\s+|(?<=[。！？])\s*|\n(?![a-z])\s*"


def boost(evidence: Evidence, dated: datetime) -> float:
    age = max((evidence.made - dated).days, 0)
    return 1 if evidence.cutoff else 1 + 0.5 * 0.5 ** (age / evidence.quoting.half_life_days)


def split(text: str, size: int) -> Iterator[tuple[str, str]]:
    return ((text[start:end].strip(), "") for start, end in spans(text, size, _BREAK))


def terms(text: str) -> set[str]:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    tokens = re.findall(_TOKEN, unicodedata.normalize("NFC", bare))
    found = set(Stemmer.Stemmer("english", 0).stemWords([word for _, word in tokens if word]))
    for run, _ in tokens:
        found.update(run, (run[i : i + 2] for i in range(len(run) - 1)))
    return found


def query_terms(query: str) -> set[str]:
    typed = [match[0] for match in re.finditer(_TOKEN, query)]
    return terms(" ".join([word for word in typed if word.lower() not in STOP_WORDS] or typed))


def coverage(query: str, text: str) -> float:
    wanted = query_terms(query)
    return len(wanted & terms(text)) / len(wanted) if wanted else 0.0
