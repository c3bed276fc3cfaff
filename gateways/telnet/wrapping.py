"""Fitting text and table rows to a terminal's width."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from wcwidth import wcwidth

from toolrooms.world.view import GAP

MIN_WRAPPED_COLUMN = 30
_HANG = 4
_WORD, _SPACES = re.compile(r"[^ ]*"), re.compile(r" *")
_MARGIN = re.compile(r" *(?:(?:[-*•]|\d{1,4}\.) +)?")
_REMEMBERED_WIDTHS = 32768


def wrap(text: str, width: int, hang: int = 0) -> list[str]:
    """Break at spaces. An address stays whole, so that it can be clicked.

    Further rows begin under the text's first word, past any list mark, and `hang` more.
    """
    cells = _cells(text)
    if cells[-1] <= width:
        return [text]
    text = text.rstrip(" ")
    margin = _MARGIN.match(text).end()  # type: ignore[union-attr]
    indent = " " * min(margin + hang, width // 2)
    done: list[str] = []
    start = word_end = 0
    while start < len(text):
        lead = indent if done else ""
        end = max(bisect_right(cells, cells[start] + width - len(lead)) - 1, start + 1)
        if end < len(text):
            first = max(start, margin)
            if (space := text.rfind(" ", first, end + 1)) > start:
                end = space
            elif first >= word_end:  # A very long word, or a script without spaces, begins here.
                word_end = _WORD.match(text, first).end()  # type: ignore[union-attr]
                if text.find("://", first, word_end) >= 0:
                    end = word_end
        done.append(lead + text[start:end].rstrip(" "))
        start = _SPACES.match(text, end).end()  # type: ignore[union-attr]
    return done or [""]


def fit(cells: Sequence[str], widths: Sequence[int], labelled: str, width: int) -> list[str]:
    """A table's widest column wraps in its place, or else gets rows of its own.

    If even the other columns do not fit, the row is shown as `labelled`.
    """
    cells, widths = list(cells), list(widths)
    widest = widths.index(max(widths))
    others = sum(widths) - widths[widest] + len(GAP) * (len(widths) - 1)
    if width - others >= min(widths[widest], MIN_WRAPPED_COLUMN):
        widths[widest] = min(widths[widest], width - others)
        cells[widest], *further = wrap(cells[widest], max(widths[widest], 1))
        margin = " " * (sum(widths[:widest]) + len(GAP) * widest)
        return [_aligned(cells, widths), *(margin + part for part in further)]
    if others + (_HANG if widest == 0 else 0) - len(GAP) > width:
        return wrap(labelled, width, _HANG // 2) if labelled else []
    if widest == len(cells) - 1 and _cells(whole := _aligned(cells, widths))[-1] <= width:
        return [whole]
    long, _ = cells.pop(widest), widths.pop(widest)
    short, margin = _aligned(cells, widths), " " * _HANG
    rows = [short, *wrap(margin + long, width)] if widest else [*wrap(long, width), margin + short]
    return [part for part in rows if part.strip()]


def _aligned(cells: Sequence[str], widths: Sequence[int]) -> str:
    padded = (c + " " * (width - _cells(c)[-1]) for c, width in zip(cells, widths, strict=True))
    return GAP.join(padded).rstrip()


def _cells(text: str) -> Sequence[int]:
    """How many cells of the screen come before each character, and last how many in all."""
    if text.isascii():
        return range(len(text) + 1)
    return list(accumulate(text.translate(_CELLS).encode(), initial=0))


class _Cells(dict[int, int]):
    """How many cells each character takes, as a table for `str.translate`."""

    def __missing__(self, code: int) -> int:
        if len(self) >= _REMEMBERED_WIDTHS:
            self.clear()
        # The selector that makes a narrow symbol an emoji also makes it wide.
        cells = self[code] = 1 if code == 0xFE0F else max(wcwidth(chr(code)), 0)
        return cells


_CELLS = _Cells()
