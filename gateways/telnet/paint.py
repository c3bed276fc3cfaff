"""Lines to bytes for a terminal: cleaned, wrapped and coloured."""

import json
import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from typing import Any, NamedTuple

from wcwidth import wcwidth

from engine.text import clean
from world.view import Line

_COLOURS = {"title": "\x1b[1;36m", "dim": "\x1b[2m", "warn": "\x1b[33m"}
_RESET = "\x1b[0m"
_WORD, _SPACES = re.compile(r"[^ ]*"), re.compile(r" *")
_CACHED_CHARS = 2000
_REMEMBERED_WIDTHS = 32768


class Style(NamedTuple):
    width: int = 0
    """0 leaves wrapping to the terminal."""
    colour: bool = False
    screenreader: bool = False


def json_line(value: dict[str, Any]) -> bytes:
    return json.dumps(value).encode() + b"\r\n"  # ASCII only, so nothing in it ends the line.


def paint(lines: Sequence[Line], style: Style) -> bytes:
    if len(lines) == 1 and lines[0].tone == "plain" and lines[0].spoken is None:
        return paint_text(lines[0].text, style)
    return b"".join(
        [(_paint if len(line.text) > _CACHED_CHARS else _remembered)(line, style) for line in lines]
    )


def paint_text(text: str, style: Style) -> bytes:
    """One plain line, such as a speech, which is seldom seen twice."""
    if text.isascii() and text.isprintable() and not 0 < style.width < len(text):
        return text.encode() + b"\r\n"
    return _paint(Line(text), style)


def first_screen(lines: Sequence[Line], style: Style, height: int) -> tuple[bytes, Sequence[Line]]:
    """What fits a screen of that height, and the rows that are left for `more`. 0 fits all."""
    if height and len(screen := rows(lines, style)) > height:
        held = screen[height - 2 :]
        note = Line(f"{len(held)} more lines. Next: more", "dim")
        return paint([*screen[: height - 2], note], style), held
    return paint(lines, style), ()


def rows(lines: Sequence[Line], style: Style) -> list[Line]:
    """The same lines, each now one row of the screen."""
    return [Line(row, line.tone) for line in lines for row in _rows(line, style)]


def _paint(line: Line, style: Style) -> bytes:
    colour = _COLOURS.get(line.tone, "") if style.colour else ""
    end = f"{_RESET}\r\n" if colour else "\r\n"
    return "".join([f"{colour}{row}{end}" for row in _rows(line, style)]).encode()


_remembered = lru_cache(maxsize=2048)(_paint)


def _rows(line: Line, style: Style) -> list[str]:
    text = line.text
    if style.screenreader and line.spoken is not None:
        if not line.spoken:
            return []
        text = line.spoken
    text = clean(text).replace("\u2028", "\n").replace("\u2029", "\n").expandtabs(4)
    if not style.width or line.tone == "verbatim":
        return text.split("\n")
    return [row for part in text.split("\n") for row in wrap(part, style.width)]


def wrap(text: str, width: int) -> list[str]:
    """Break at spaces, keeping the indent. An address stays whole, so that it can be clicked."""
    if text.isascii():
        cells: Sequence[int] = range(len(text) + 1)
    else:
        cells = list(
            accumulate(text.translate(_CELLS).encode(), initial=0)
        )  # Before each character.
    if cells[-1] <= width:
        return [text]
    margin, text = len(text) - len(text.lstrip(" ")), text.rstrip(" ")
    indent = " " * min(margin, width // 2)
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


class _Cells(dict[int, int]):
    """How many cells each character takes, as a table for `str.translate`."""

    def __missing__(self, code: int) -> int:
        if len(self) >= _REMEMBERED_WIDTHS:
            self.clear()
        # The selector that makes a narrow symbol an emoji also makes it wide.
        cells = self[code] = 1 if code == 0xFE0F else max(wcwidth(chr(code)), 0)
        return cells


_CELLS = _Cells()
