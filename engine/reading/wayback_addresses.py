"""The addresses of the Wayback Machine's captures."""

import re
from calendar import monthrange
from datetime import datetime
from typing import NamedTuple

from toolrooms.engine.bounds import read_time

SITE = "https://web.archive.org"
# The date may be short, absent, or followed by a mode such as `id_`.
_REPLAY_URL = r"(?i)(?:https?://)?web\.archive\.org/web/(?:(\d{0,14})[^/.]*(?<!:)/)?(.+)"


class Capture(NamedTuple):
    at: datetime
    original: str

    def url(self, mode: str = "") -> str:
        return f"{SITE}/web/{self.at:%Y%m%d%H%M%S}{mode}/{self.original}"


def original_url(url: str) -> str:
    """The page's own address, also from one of the archive's with a short date or none."""
    return found[2] if (found := re.fullmatch(_REPLAY_URL, url)) else url


def read_stamp(text: str) -> datetime | None:
    moment = read_time(f"{text[:8]}T{text[8:]}") if re.fullmatch(r"\d{14}", text) else None
    return moment if moment and moment.year > 1990 else None


def _filled(stamp: str) -> str:
    """A short stamp stands for the last second of its year, month, day, hour or minute."""
    if len(stamp) == 4:
        stamp += "12"
    if len(stamp) == 6 and "01" <= stamp[4:] <= "12":
        stamp += str(monthrange(int(stamp[:4]), int(stamp[4:]))[1])
    return stamp + "235959"[len(stamp) - 8 :] if len(stamp) >= 8 else stamp


def capture_at(url: str) -> Capture | None:
    found = re.fullmatch(_REPLAY_URL, url)
    at = read_stamp(_filled(found[1] or "")) if found else None
    return Capture(at, found[2]) if found and at else None
