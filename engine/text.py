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


def saved_encoding(data: bytes) -> str:
    """The codec of a file as an editor saved it: UTF-8, UTF-16, UTF-32 or Windows-1252."""
    from charset_normalizer import from_bytes

    # It cannot tell unmarked UTF-16 from Windows-1252, so json names the one Unicode candidate.
    # No sample is scored as prose, since keys and code look like noise. What decodes, fits.
    codecs = [json.detect_encoding(data).removesuffix("-sig"), "cp1252"]
    best = from_bytes(
        data, steps=1, chunk_size=0, cp_isolation=codecs, preemptive_behaviour=False
    ).best()
    return best.encoding.replace("utf_8", "utf_8_sig") if best else "cp1252"


def saved_lines(stream: BufferedReader, limit: int = -1) -> Iterator[tuple[str, str]]:
    """Each line, in parts of at most `limit` characters, with its codec. Raises UnicodeError."""
    codec = saved_encoding(stream.peek(4)[:4])
    if codec.startswith(("utf_16", "utf_32")):
        text = TextIOWrapper(stream, codec)
        while line := text.readline(limit):
            yield line, codec
        return
    # Such a file may be joined from several, so it is only split here, and each line is decoded.
    text = TextIOWrapper(stream, "utf-8", "surrogateescape")
    while line := text.readline(limit):
        if line.isascii():
            yield line, "ascii"
        else:
            data = line.encode(errors="surrogateescape")
            codec = saved_encoding(data)
            yield data.decode(codec, errors="replace"), codec


def duration(seconds: float) -> str:
    """A wait in round words, never shorter than the truth."""
    if seconds < 90:
        return f"{ceil(seconds)} s"
    return f"{ceil(seconds / 60)} min" if seconds < 5400 else f"{ceil(seconds / 3600)} h"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, with a leading blank; or nothing."""
    near = get_close_matches(word[:64].lower(), list(choices), n=1, cutoff=0.6)
    return f" Did you mean {near[0]}?" if near else ""
