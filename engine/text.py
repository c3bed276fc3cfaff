"""Text from outside: decoding saved files, and removing what could drive a terminal."""

import codecs
import re
from collections.abc import Iterable
from difflib import get_close_matches
from math import ceil
from typing import Annotated

from pydantic import AfterValidator

# Joiners (U+200C, U+200D) stay: Persian, Indic scripts and emoji need them.
_UNSAFE = (
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)
_SEQUENCE = (
    r"(?:\x1b\[|\x9b)[0-?]{0,64}[ -/]{0,8}[@-~]"
    r"|(?:\x1b[\]P^_X]|\x9d)[^\x07\x1b\x9c\n]{0,512}(?:\x07|\x1b\\|\x9c)"
)
_CONTROL = re.compile(f"{_SEQUENCE}|{_UNSAFE}")
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def clean(text: str) -> str:
    """Remove escape sequences, control and bidi characters; keep newlines and tabs."""
    return text if text.isascii() and text.isprintable() else _CONTROL.sub("", text)


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


Clean = Annotated[str, AfterValidator(clean)]
OneLine = Annotated[str, AfterValidator(one_line)]


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def bom_encoding(data: bytes) -> str | None:
    return next((name for bom, name in _BOMS if data.startswith(bom)), None)


def saved_encoding(data: bytes) -> str:
    """The encoding of a file as an editor saved it: by BOM, else UTF-16, UTF-8 or Windows-1252."""
    if encoding := bom_encoding(data):
        return encoding
    if len(data) > 1 and (data[0] == 0) != (data[1] == 0):
        return "utf-16-le" if data[0] else "utf-16-be"
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        return "cp1252"
    return "utf-8"


def duration(seconds: float) -> str:
    """A wait in round words, never shorter than the truth."""
    if seconds < 90:
        return f"{ceil(seconds)} s"
    return f"{ceil(seconds / 60)} min" if seconds < 5400 else f"{ceil(seconds / 3600)} h"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a leading blank; or nothing."""
    near = get_close_matches(word[:64].lower(), list(choices), n=1, cutoff=0.6)
    return f" Did you mean {near[0]}?" if near else ""
