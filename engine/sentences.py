"""Splitting text into sentences."""

import re
from collections.abc import Iterator

_ABBREVIATIONS = (
    "Mr Mrs Ms Dr Prof St Mt Gen Gov Sen Rep Rev Lt Col Sgt Capt No Nos Fig vs "
    "Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec"
)
_AFTER_ABBREVIATION = "".join(rf"(?<!\b{short}\.)" for short in _ABBREVIATIONS.split())
SENTENCE_BREAK = (
    # A full stop, but not after an initial as in "U.S.", nor before a word in lower case.
    rf"(?<=[.!?])(?=\s)(?<!\b[A-Z]\.){_AFTER_ABBREVIATION}\s++(?![a-z])"
    r"""|(?<=[.!?]["”’)])\s++(?![a-z])|(?<=[。！？])(?![」』”）])\s*"""
    # A line's end, unless the text is hard-wrapped: the line is long and stops mid-sentence.
    r"|\n(?=[^\S\n]*+(?:[\n|#>]|[-*+] |\d+\. ))\s*"
    r"|(?=\n)(?<![^\n]{50}[\w,])\n[^\S\n]*+(?![a-z])"
)


def sentences(text: str, longest: int, breaks: str = SENTENCE_BREAK) -> Iterator[tuple[int, int]]:
    """Each sentence's start and end offsets. One over `longest` characters is split at spaces."""
    start = 0
    for end, following in [*(gap.span() for gap in re.finditer(breaks, text)), (len(text), 0)]:
        while end - start > longest:
            cut = text.rfind(" ", start + longest // 2, start + longest)
            cut = cut if cut > 0 else start + longest
            yield start, cut
            start = cut
        if end > start:
            yield start, end
        start = following
