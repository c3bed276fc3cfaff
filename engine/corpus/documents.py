"""A document of a corpus: its id, its date, and the keys by which it is looked up."""

import re
import unicodedata
from datetime import UTC, date, datetime, time, timedelta
from hashlib import sha256
from typing import NamedTuple
from urllib.parse import unquote

from toolrooms.engine.bounds import iso
from toolrooms.engine.text import clean

MAX_ID_CHARS = 500
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_ADDRESS = re.compile(r"(?:https?://)?(?:www\.)?([^/?#]*)([^#]*)", re.IGNORECASE)


class Document(NamedTuple):
    docid: str
    text: str
    title: str = ""
    url: str = ""
    line: int = 0
    """Its line in the input, if it had one."""
    date: datetime | None = None
    """The moment from which it is visible. Documents that share an id are its versions."""
    skip_repeat: bool = False
    """Whether to drop it silently if the previous version has the same text or date."""

    @property
    def searched(self) -> str:
        """The text that is indexed. A wiki's redirect has none."""
        is_redirect = self.text.startswith("#REDIRECT ") and "\n" not in self.text
        return "" if is_redirect else f"{self.title} {self.text}"

    @property
    def checksum(self) -> int:
        return hashed(f"{self.docid}\0{self.title}\0{self.url}\0{self.text}")

    @property
    def text_key(self) -> int:
        """A hash of the fields that its embedding depends on."""
        return hashed(f"{self.docid}\0{self.title}\0{self.text}")


def checked_id(text: str) -> str:
    text = text.strip()
    if not 0 < len(text) <= MAX_ID_CHARS:
        raise ValueError(f"an id needs 1 to {MAX_ID_CHARS} characters")
    if clean(text) != text or "\n" in text or "\t" in text:
        raise ValueError(f"the id {text[:60]!a} holds a control character")
    return text


def day_end(day: date) -> datetime:
    """The date of a document of which only the day is known."""
    return datetime.combine(day, time.max, UTC)


def show_date(moment: datetime) -> str:
    """The day alone where only that is known, else the exact time."""
    return str(moment.date()) if moment.time() == time.max else iso(moment)


def to_stored(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def from_stored(microseconds: int | None) -> datetime | None:
    return None if microseconds is None else _EPOCH + microseconds * _MICROSECOND


def url_key(url: str) -> int | None:
    """A hash of an address that ignores its scheme, www, fragment and last slash."""
    if not url or not (found := _ADDRESS.match(url.strip())):
        return None
    return hashed(found[1].lower() + unquote(found[2]).rstrip("/"))


def title_key(title: str) -> int | None:
    """A hash of a title that ignores case, and treats underscores as blanks."""
    words = unicodedata.normalize("NFC", title).casefold().replace("_", " ").split()
    return hashed(" ".join(words)) if words else None


def hashed(text: str) -> int:
    return int.from_bytes(sha256(text.encode(errors="replace")).digest()[:8], signed=True)
