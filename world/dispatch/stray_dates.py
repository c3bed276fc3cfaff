"""Detecting a mistyped date bound, so that a search is never silently left unbounded."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime
from difflib import get_close_matches
from typing import NamedTuple

from toolrooms.engine.bounds import Now, parse_instant, show
from toolrooms.engine.failures import Usage

_BOUND_WORDS = (
    "before asof asat until till upto priorto cutoff date enddate end maxdate todate dateto "
    "to through at on vintage"
)
_LIKE_AN_OPTION = (
    r"(?i)(?<!\S)(?:[-–—]{1,2}(?P<flag>[a-z][\w-]*)(?:\s*[=:]\s*|\s+)"
    r"|(?P<name>as of|[a-z][\w-]*)\s*(?:<=|[=:<])\s*)"
)
_PROSE = r"(?i)(?<!\S)(?:as[ _-]?of|as at|before|until|till|up to|prior to|no later than)\s+"
_QUOTED = r'(?<![^\s(])["“][^"“”]*["”]'
_YEAR = r"\d{4}"
_MOST_WORDS = 3
_MOST_ATTEMPTS = 20


class Attempt(NamedTuple):
    typed: str
    option: str
    moment: datetime
    plain: bool
    """Whether it is almost certainly meant as a bound, and not as words to search for."""


def refuse_attempts(
    text: str, options: Collection[str], bound: str, now: Now, bounded: bool
) -> None:
    """Raise Usage if unquoted words look like a bound. `bounded`: a real one was given too."""
    for attempt in _attempts(re.sub(_QUOTED, '""', text), options, bound, now, prose=not bounded):
        if attempt.plain:
            raise Usage(
                f"{attempt.typed} sets no date. Write {attempt.option}:{show(attempt.moment)}, "
                "or put -- before words that are only text."
            )


def warn_of_attempts(text: str, bound: str, now: Now) -> str | None:
    """A warning if free text looks like a bound earlier than `now`, the bound in force."""
    for attempt in _attempts(text, (), bound, now, prose=True):
        if attempt.moment < now():
            return (
                f'"{attempt.typed}" was read as text, so later things may be shown. '
                f"To bound the answer, give {bound}:{show(attempt.moment)}."
            )
    return None


def _attempts(
    text: str, options: Collection[str], bound: str, now: Now, prose: bool
) -> Iterator[Attempt]:
    for found, _ in zip(re.finditer(_LIKE_AN_OPTION, text), range(_MOST_ATTEMPTS), strict=False):
        name = re.sub("[ _-]", "", (found["flag"] or found["name"]).lower())
        option = name if name in options else bound if _means_bound(name) else None
        if option and (date := _date_at(text, found.end(), now)):
            yield Attempt(found[0] + date[0], option, date[1], plain=True)
    for found, _ in zip(
        re.finditer(_PROSE, text), range(_MOST_ATTEMPTS if prose else 0), strict=False
    ):
        if (date := _date_at(text, found.end(), now)) and date[1] < now():
            # "Life before 1950" and "will it open before 1 May 2020?" are also things to ask.
            ends = not text[found.end() + len(date[0]) :].strip()
            as_of = found[0].lower().startswith("as")
            plain = not re.fullmatch(_YEAR, date[0]) and (as_of or ends)
            yield Attempt(found[0] + date[0], bound, date[1], plain)


def _means_bound(name: str) -> bool:
    return (
        name in _BOUND_WORDS.split()
        or any(word in name for word in ("before", "asof", "until", "cutoff"))
        or bool(get_close_matches(name[:20], ("before", "asof"), cutoff=0.75))
    )


def _date_at(text: str, at: int, now: Now) -> tuple[str, datetime] | None:
    """The longest run of words there that is a date."""
    words = list(re.finditer(r"\S+", text[at : at + 60]))[:_MOST_WORDS]
    for word in reversed(words):
        typed = text[at : at + word.end()].rstrip("?.,;!)")
        try:
            return typed, parse_instant(typed.strip("\"'“”"), now)
        except ValueError:
            continue
    return None
