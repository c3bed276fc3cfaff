"""Pieces of HTML that the report's sections share."""

from collections.abc import Iterable, Sequence
from html import escape

from toolrooms.engine.text import clean, shorten

SHOWN_CHARS = 3000
COLOURS = 6
"""How many classes `c0`, `c1`, ... the style sheet has."""
TYPE_NAMES = {"binary": "Yes or no", "choice": "Choice", "number": "Number", "text": "Text"}


def text(words: str, limit: int = SHOWN_CHARS) -> str:
    """Clean, shorten and escape text. All text from users, agents or sources must pass here."""
    return escape(shorten(clean(words), limit))


def colour(number: int) -> str:
    return f"c{number % COLOURS}"


def legend(names: Iterable[str]) -> str:
    keys = (
        f'<span class="key {colour(n)}">{text(name, 60)}</span>' for n, name in enumerate(names)
    )
    return " ".join(keys)


def table(headings: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    head = "".join(f"<th>{text(name)}</th>" for name in headings)
    body = ("".join(f"<td>{text(cell, 200)}</td>" for cell in line) for line in lines)
    return (
        f'<div class="table"><table><thead><tr>{head}</tr></thead>'
        f"{''.join(f'<tr>{cells}</tr>' for cells in body)}</table></div>"
    )
