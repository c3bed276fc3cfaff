"""Judging a line against the captured text of the sources that it cites."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel

from toolrooms.engine.research.evidence import Source
from toolrooms.engine.research.figures import figures
from toolrooms.engine.research.publishers import on
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.words import coverage

MIN_SHARED_WORDS = 0.6
TAG = re.compile(
    r"[\[［【]\s*(?:(?:un)?verified|unreachable|uncited|authoritative|background)\b[^\]］】\n]{0,200}[\]］】]",
    re.IGNORECASE,
)
URL = re.compile(r"(?:https?|corpus)://[^\s<>\"\]]*[^\s<>\"\]).,;:!?]", re.IGNORECASE)
_MARKER = re.compile(r"\[(\d{1,3}(?:\s*,\s*\d{1,3})*)\]")
_QUOTE = re.compile(r'["“«]([^"“”«»]+)["”»]')
_LOOKALIKES = str.maketrans("‘’“”–—−", "''\"\"---")
_figures_in = lru_cache(maxsize=32)(figures)

Tag = Literal["verified", "unverified", "unreachable", "uncited"]


class Checked(BaseModel, frozen=True):
    text: str
    tag: Tag
    sources: tuple[int, ...] = ()
    """The numbers, from 1, of the captured sources that it cites."""
    missing: tuple[str, ...] = ()
    authoritative: bool = False

    def labels(self) -> str:
        detail = f": {', '.join(self.missing)} not found" if self.missing else ""
        return f"[{self.tag}{detail}]" + (" [authoritative]" if self.authoritative else "")

    def __str__(self) -> str:
        return f"{self.labels()} {self.text} {self.markers()}".rstrip()

    def markers(self) -> str:
        return "".join(f"[{n}]" for n in self.sources)


def untagged(text: str) -> str:
    """Remove any tags such as [verified] that a page or a model wrote: only we assign them."""
    text = one_line(text)
    while (shorter := one_line(TAG.sub("", text))) != text:
        text = shorter
    return text


def check_line(
    line: str,
    sources: Sequence[Source],
    authorities: Sequence[str] = (),
    coverage: Callable[[str, str], float] = coverage,
) -> Checked:
    """A line cites with `[n]`, counting sources from 1, or with a source's URL."""
    cited = [int(n) for marker in _MARKER.findall(line) for n in marker.split(",")]
    by_url = {url: n for n, s in enumerate(sources, 1) for url in (s.asked_url, s.url)}
    cited += [by_url.get(url, 0) for url in URL.findall(line)]
    claim = re.sub(r"\(\s*\)|\[\s*\]", "", _MARKER.sub("", URL.sub("", line)))
    claim = re.sub(r" ([.,;])(?!\d)", r"\1", untagged(claim))
    opened = tuple(dict.fromkeys(n for n in cited if 1 <= n <= len(sources)))
    if not opened:
        return Checked(text=claim, tag="unreachable" if cited else "uncited")
    missing = _missing(claim, [sources[n - 1].text for n in opened], coverage)
    official = all(any(on(sources[n - 1].url, name) for name in authorities) for n in opened)
    return Checked(
        text=claim,
        tag="unverified" if missing else "verified",
        sources=opened,
        missing=missing,
        authoritative=official and set(cited) == set(opened) and not missing,
    )


def check_passage(
    text: str, shown: str, number: int, source: Source, authorities: Sequence[str]
) -> Checked:
    found = text in source.text
    return Checked(
        text=one_line(shown),
        tag="verified" if found else "unverified",
        sources=(number,),
        missing=() if found else ("the passage",),
        authoritative=found and any(on(source.url, name) for name in authorities),
    )


def _missing(
    claim: str, texts: list[str], coverage: Callable[[str, str], float]
) -> tuple[str, ...]:
    claimed, quotes = figures(claim), _QUOTE.findall(claim)
    if not (claimed or quotes):  # Nothing exact to look for, so ask at least for its words.
        return () if coverage(claim, "\n".join(texts)) >= MIN_SHARED_WORDS else ("its wording",)
    known = [figure for text in texts for figure in _figures_in(text)]
    missing = [figure.written for figure in claimed if not any(map(figure.equals, known))]
    folded = [fold(text) for text in texts] if quotes else []
    for quote in quotes:
        if not any(fold(quote).strip(" .,;") in text for text in folded):
            missing.append(f'"{shorten(quote, 60)}"')
    return tuple(dict.fromkeys(missing))


def fold(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().translate(_LOOKALIKES).split())
