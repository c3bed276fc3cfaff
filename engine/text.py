"""Text from outside: decoding files and pages, and removing what could drive a terminal."""

import json
import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from io import BufferedReader, TextIOWrapper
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
_SECRETS = re.compile(
    r'(?<=\S[?#])[^\s"?#=]*=[^\s"]*|(?<=\S\?)[^\s"]+|(?<=\S;)\w+=[^\s"]*|(?<=://)[^\s/]+(?=@)'
    r"|(?<=tr_)[0-9a-f]{32,}"
)
_CONTROL = f"{_SEQUENCE}|{_UNSAFE}"  # Slow to compile, and seldom needed.
_PLAIN = bytes(range(32, 127)) + b"\n\t"


def clean(text: str) -> str:
    """Remove escape sequences, control and bidi characters; keep newlines and tabs."""
    if len(text) > 1000 and text.isascii() and not text.encode().translate(None, _PLAIN):
        return text
    # Nothing unsafe is printable, and this test is far quicker than the pattern.
    return text if text.replace("\n", " ").isprintable() else re.sub(_CONTROL, "", text)


def one_line(text: str) -> str:
    return " ".join(clean(text).split())


Clean = Annotated[str, AfterValidator(clean)]
OneLine = Annotated[str, AfterValidator(one_line)]


def without_secrets(text: str) -> str:
    """Text to record, less our tokens and the parts of an address in which keys travel."""
    suspect = "?" in text or "/" in text or "tr_" in text
    return _SECRETS.sub("…", text[:4000]) if suspect else text


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def web_text(body: bytes, content_type: str = "") -> str:
    """A body from the web, decoded as a browser would."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(content_type, body)[1]


def saved_text(data: bytes) -> str:
    """A file as an editor saved it: UTF-8, UTF-16, UTF-32 or Windows-1252."""
    from charset_normalizer import from_bytes

    # The first of these that decodes it wins. Asked to score them as prose, or to choose among the
    # forms of Unicode, the library takes some valid UTF-8 for UTF-16.
    codecs = [json.detect_encoding(data).removesuffix("-sig"), "cp1252", "latin_1"]
    return str(
        from_bytes(data, steps=1, chunk_size=0, cp_isolation=codecs, preemptive_behaviour=False)[0]
    )


def saved_lines(stream: BufferedReader, limit: int = -1) -> Iterator[tuple[str, bool]]:
    """Each line, in parts of at most `limit` characters, and whether it was Unicode.

    A file may be joined from several, so a line that does not fit the rest is read by itself.
    Raises UnicodeError for UTF-16 or UTF-32 that is damaged.
    """
    codec = json.detect_encoding(stream.peek(4))
    text = TextIOWrapper(stream, codec, "surrogateescape" if "utf-8" in codec else "strict")
    while line := text.readline(limit):
        fits = line.isascii() or not re.search("[\udc80-\udcff]", line)
        yield line if fits else saved_text(line.encode(errors="surrogateescape")), fits


def duration(seconds: float) -> str:
    """A wait in round words, never shorter than the truth."""
    if seconds < 90:
        return f"{ceil(seconds)} s"
    return f"{ceil(seconds / 60)} min" if seconds < 5400 else f"{ceil(seconds / 3600)} h"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a leading blank; or nothing."""
    near = get_close_matches(word[:64].lower(), list(choices), n=1, cutoff=0.6)
    return f" Did you mean {near[0]}?" if near else ""
