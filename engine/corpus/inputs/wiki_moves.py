"""The titles that a wiki page had before it was renamed.

A dump files all of a page's history under its latest title, which can tell of later events. But a
move leaves a revision with unchanged text, whose comment links the old title and then the new.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

_TWO_LINKS = re.compile(r"[^\[]*\[\[:?([^\[\]|]+)[^\[\]]*\]\][^\[]*\[\[:?([^\[\]|]+)")


class PageMove(NamedTuple):
    place: int
    """Of its revision, among those that are kept."""
    old: str
    new: str


def possible_move(place: int, comment: str | None) -> PageMove | None:
    """For a revision with unchanged text. The words between the links differ by language."""
    if not (found := _TWO_LINKS.match(comment or "")):
        return None
    old, new = (title.replace("_", " ").strip() for title in found.groups())
    return PageMove(place, old, new) if old and old != new else None


def real_moves(title: str, possible: Sequence[PageMove]) -> list[PageMove]:
    """Those that lead to the latest title, in order. Other comments have two links by chance."""
    moves = []
    for move in reversed(possible):
        if move.new == title:
            moves.append(move)
            title = move.old
    return moves[::-1]
