"""Lines to bytes for a terminal: cleaned, wrapped and coloured."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from toolrooms.engine.text import clean
from toolrooms.gateways.telnet.markdown import rendered
from toolrooms.gateways.telnet.wrapping import fit, wrap
from toolrooms.world.view import Aligned, Line, PageText

_COLOURS = {"title": "\x1b[1;36m", "dim": "\x1b[2m", "warn": "\x1b[33m"}
_RESET = "\x1b[0m"
_CACHED_CHARS = 2000


class Style(NamedTuple):
    width: int = 0
    """0 leaves wrapping to the terminal."""
    colour: bool = False
    screenreader: bool = False


def paint(lines: Sequence[Line], style: Style) -> bytes:
    if len(lines) == 1 and type(lines[0]) is Line and lines[0][1:] == ("plain", None):
        return paint_text(lines[0].text, style)
    return b"".join(
        [(_remembered if _worth_remembering(line) else _paint)(line, style) for line in lines]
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
    return [
        Line(row, part.tone)
        for line in lines
        for part in _parts(line, style)
        for row in _rows(part, style)
    ]


def _paint(line: Line, style: Style) -> bytes:
    painted = []
    for part in _parts(line, style):
        colour = _COLOURS.get(part.tone, "") if style.colour else ""
        end = f"{_RESET}\r\n" if colour else "\r\n"
        painted += [f"{colour}{row}{end}" for row in _rows(part, style)]
    return "".join(painted).encode()


_remembered = lru_cache(maxsize=2048)(_paint)


def _worth_remembering(line: Line) -> bool:
    """Two lines of a richer kind can be equal as tuples, and yet be drawn differently."""
    return type(line) is Line and len(line.text) <= _CACHED_CHARS


def _parts(line: Line, style: Style) -> Iterable[Line]:
    if isinstance(line, PageText):
        return rendered(_printable(line.text), underline=not (style.colour or style.screenreader))
    return (line,)


def _rows(line: Line, style: Style) -> list[str]:
    text = line.text
    if style.screenreader and line.spoken is not None:
        if not line.spoken:
            return []
        text = line.spoken
    if style.width and isinstance(line, Aligned):
        cells = [_one_row(cell) for cell in line.cells]
        return fit(cells, line.widths, _one_row(line.spoken or ""), style.width)
    parts = _printable(text).split("\n")
    if not style.width or line.tone == "verbatim":
        return parts
    # What is indented within a text is an example, which must not look like two when it wraps.
    hang = 2 if parts[1:] else 0
    return [
        row for part in parts for row in wrap(part, style.width, hang if part[:1] == " " else 0)
    ]


def _printable(text: str) -> str:
    return clean(text).replace("\u2028", "\n").replace("\u2029", "\n").expandtabs(4)


def _one_row(text: str) -> str:
    return _printable(text).replace("\n", " ")
