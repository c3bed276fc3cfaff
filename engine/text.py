"""Text from outside: decoding files and pages, and removing what could drive a terminal."""

import re
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from io import TextIOWrapper
from math import ceil
from typing import IO, Annotated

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
_SECRET_NAME = re.compile(
    r"pass(?:word|wd|phrase|code)|secret|credential|authorization|cookie|bearer"
    r"|(?:api|access|private|auth)[_-]?key|(?<!page)(?<!page_)(?<!next)(?<!next_)token(?!s)"
    r"|(?:^|[_-])(?:pass|pwd|pw|pin|otp|auth|jwt)(?:$|[_-])",
    re.IGNORECASE,
)
_NAMED_VALUE = re.compile(r'(?<![\w-])([\w-]+)\\?"?\s*[:=]\s*(?=\S)')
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
    """Text that is safe to log: our tokens, and URL queries and user info, are removed."""
    suspect = "?" in text or "/" in text or "tr_" in text
    return _SECRETS.sub("…", text[:4000]) if suspect else text


def is_secret_name(name: str) -> bool:
    """Whether an argument of this name is likely to hold a password, key or token."""
    return bool(_SECRET_NAME.search(name))


def up_to_a_secret(line: str) -> str:
    """Drop everything after the first name like `password:`, since the value's end is unknown."""
    for named in _NAMED_VALUE.finditer(line):
        if is_secret_name(named[1]):
            return f"{line[: named.end()]}…"
    return line


def shorten(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1].rstrip() + "…"


def web_text(body: bytes, content_type: str = "") -> str:
    """A body from the web, decoded as a browser would."""
    from w3lib.encoding import html_to_unicode

    return html_to_unicode(content_type, body)[1]


def encoding_of(data: bytes) -> str:
    """Detect a file's encoding from its first bytes. Plain ASCII is reported as UTF-8."""
    from chardet import EncodingEra, detect

    found = detect(data, encoding_era=EncodingEra.MODERN_WEB, max_bytes=len(data) or 1)["encoding"]
    return "utf-8" if found in (None, "ascii") else str(found)


def saved_text(data: bytes, encoding: str = "") -> str:
    """Decode a whole file, detecting its encoding unless one is given. Raises UnicodeError."""
    return data.decode(encoding or encoding_of(data))


def saved_lines(stream: IO[bytes], encoding: str, limit: int = -1, first: int = 1) -> Iterator[str]:
    """Each line, in parts of at most `limit` characters. `first` is the first line's number.

    Raises UnicodeError, which names the line, for a byte that does not fit the encoding.
    """
    text, number = TextIOWrapper(stream, encoding, "surrogateescape"), first
    try:
        while line := text.readline(limit):
            line.encode()  # It fails on an escaped byte.
            yield line
            number += line.endswith("\n")
    except UnicodeError:
        advice = "Name the file's encoding, as in --encoding windows-1252"
        raise UnicodeError(f"line {number} is not valid {encoding}. {advice}") from None


def counted(count: int, one: str, many: str = "") -> str:
    """A count with its noun: "1 call", "2 calls". Give `many` if adding an s is wrong."""
    return f"{count} {one if count == 1 else many or one + 's'}"


def duration(seconds: float) -> str:
    """A wait in seconds, minutes or hours, rounded up."""
    if seconds < 90:
        return f"{ceil(seconds)} s"
    return f"{ceil(seconds / 60)} min" if seconds < 5400 else f"{ceil(seconds / 3600)} h"


def suggestion(word: str, choices: Iterable[str]) -> str:
    """The phrase " Did you mean X?" for the closest choice, or "" if none is close."""
    near = get_close_matches(word[:64].lower(), list(choices), n=1, cutoff=0.6)
    return f" Did you mean {near[0]}?" if near else ""
