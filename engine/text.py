"""Text from outside: decoding files and pages, and removing what could drive a terminal."""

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
_URL_SECRETS = re.compile(r'(?<=\S[?#])[^\s"?#=]*=[^\s"]*|(?<=\S\?)[^\s"]+|(?<=://)[^\s/]+(?=@)')
_CONTROL = re.compile(f"{_SEQUENCE}|{_UNSAFE}")
_PLAIN = bytes(range(32, 127)) + b"\n\t"
_SAVED_AS = ["utf_8", "cp1252", "utf_16", "utf_32", "utf_16_le", "utf_16_be"]


def clean(text: str) -> str:
    """Remove escape sequences, control and bidi characters; keep newlines and tabs."""
    if len(text) > 1000 and text.isascii() and not text.encode().translate(None, _PLAIN):
        return text
    # Nothing unsafe is printable, and this test is far quicker than the pattern.
    return text if text.replace("\n", " ").isprintable() else _CONTROL.sub("", text)


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


Clean = Annotated[str, AfterValidator(clean)]
OneLine = Annotated[str, AfterValidator(one_line)]


def without_url_secrets(text: str) -> str:
    """Text to record, less each address's query, fragment and user, where keys travel."""
    return _URL_SECRETS.sub("…", text[:4000]) if "?" in text or "/" in text else text


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def web_text(body: bytes, content_type: str = "") -> str:
    """A body from the web, decoded as a browser would."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(content_type, body)[1]


def saved_encoding(data: bytes) -> str:
    """The codec of a file as an editor saved it: UTF-8, Windows-1252, UTF-16 or UTF-32."""
    from charset_normalizer import from_bytes

    # Keys and code look like noise, and almost any bytes are some Chinese in UTF-16. So only what
    # is mostly unprintable is ruled out, and of the rest the commonest encoding is taken.
    fits = from_bytes(data, cp_isolation=_SAVED_AS, threshold=2.5, preemptive_behaviour=False)
    fit = min(fits, key=lambda fit: min(_SAVED_AS.index(fit.encoding), 2), default=None)
    return fit.encoding.replace("_", "-") if fit and fit.encoding != "utf_8" else "utf-8-sig"


def stream_encoding(head: bytes) -> str:
    """`saved_encoding`, from the first bytes of a stream. They may stop inside a character."""
    ends = range(len(head) // 4 * 4, 0, -4)
    whole = next((end for end in ends if head[end - 2 : end].isascii()), len(head))
    return saved_encoding(head if head[-2:].isascii() and b"\0" not in head else head[:whole])


def duration(seconds: float) -> str:
    """A wait in round words, never shorter than the truth."""
    if seconds < 90:
        return f"{ceil(seconds)} s"
    return f"{ceil(seconds / 60)} min" if seconds < 5400 else f"{ceil(seconds / 3600)} h"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a leading blank; or nothing."""
    near = get_close_matches(word[:64].lower(), list(choices), n=1, cutoff=0.6)
    return f" Did you mean {near[0]}?" if near else ""
