"""The titles that a wiki page had before it was renamed.

A dump files all of a page's history under its latest title, which can tell of later events. But a
move leaves a revision with unchanged text, whose comment links the old title and then the new.
"""

import re
from bisect import bisect_right
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

_TWO_LINKS = re.compile(r"[^\[]*\[\[:?([^\[\]|]+)[^\[\]]*\]\][^\[]*\[\[:?([^\[\]|]+)")
UNKNOWN_TITLE = ""
"""The new title of what may be a move, if its comment is hidden. Its old one is a stand-in."""


class PageMove(NamedTuple):
    saved: datetime
    old: str
    new: str


def possible_move(saved: datetime, comment: str | None) -> PageMove | None:
    """Read a move from an unchanged revision's comment. Only its two links are looked at."""
    if not (found := _TWO_LINKS.match(comment or "")):
        return None
    old, new = (title.replace("_", " ").strip() for title in found.groups())
    return PageMove(saved, old, new) if old and old != new else None


def real_moves(title: str, possible: Sequence[PageMove]) -> list[PageMove]:
    """The moves that lead to the latest title, in order. The rest matched by chance."""
    moves = []
    for move in reversed(possible):
        if move.new in (title, UNKNOWN_TITLE) and move.old != title:
            moves.append(move._replace(new=title))
            title = move.old
    return moves[::-1]


def title_at(when: datetime, moves: Sequence[PageMove], latest_title: str) -> str:
    following = bisect_right(moves, when, key=lambda move: move.saved)
    return moves[following].old if following < len(moves) else latest_title
