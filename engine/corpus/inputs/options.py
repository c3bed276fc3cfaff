"""What the user asks of a build's readers, checked before any file is read."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

from toolrooms.engine.failures import SetupError
from toolrooms.engine.hosts import host_of

FIELDS = {
    "docid": ("docid", "_id", "id", "doc_id"),
    "text": ("text", "contents", "content", "body", "maintext", "plain_text"),
    "title": ("title",),
    "url": ("url", "requested_url"),
    "published": (
        *("published", "date", "published_at", "published_date", "publish_date"),
        *("date_publish", "date_published", "publication_date"),
    ),
    "modified": (
        *("modified", "modified_at", "date_modify", "date_modified", "last_modified"),
        "updated_at",
    ),
    "captured": (
        *("captured", "captured_at", "date_download", "download_date", "warc_date"),
        *("crawl_date", "crawled_at"),
    ),
}
"""Each field of a document, with the names that it may have in a record."""
_SPANS = {"hour": 3600, "day": 86400, "week": 7 * 86400, "month": 30 * 86400, "year": 365 * 86400}


@dataclass(frozen=True)
class InputOptions:
    fields: dict[str, tuple[str, ...]] = field(default_factory=FIELDS.copy)
    date_format: str = ""
    sites: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    every: int = 1
    """Of a wiki page's revisions, one is kept for each period of this many seconds."""
    encoding: str = ""
    """The encoding of every text file. If empty, each file's is detected."""

    @cached_property
    def names(self) -> tuple[tuple[str, ...], ...]:
        """The possible field names for the id, the text, the title, the address and the dates."""
        *others, published, modified, captured = (self.fields[ours] for ours in FIELDS)
        return (*others, published + modified + captured)

    @cached_property
    def mapped(self) -> list[str]:
        """The names that `--field` gave."""
        given = (names for ours, names in self.fields.items() if names != FIELDS[ours])
        return list(chain(*given))


def parse_options(
    fields: Sequence[str],
    date_format: str,
    sites: Sequence[str],
    languages: Sequence[str],
    every: str,
    encoding: str = "",
) -> InputOptions:
    check_date_format(date_format)
    given: dict[str, tuple[str, ...]] = {}
    for ours, theirs in map(_mapping, fields):
        given[ours] = (*given.get(ours, ()), theirs)
    return InputOptions(
        FIELDS | given,
        date_format,
        tuple(map(_site, _listed(sites))),
        tuple(map(_language, _listed(languages))),
        _seconds(every) if every else 1,
        encoding,
    )


def check_date_format(layout: str) -> None:
    if layout and not ("%d" in layout and re.search("%[yY]", layout)):
        raise SetupError("--date-format needs a day, a month and a year, as in '%d/%m/%Y %H:%M'.")


def _listed(values: Sequence[str]) -> list[str]:
    return [word for value in values for word in value.lower().replace(",", " ").split()]


def _mapping(text: str) -> tuple[str, str]:
    left, _, theirs = (part.strip() for part in text.partition("="))
    ours = next((name for name, names in FIELDS.items() if left.lower() in names), None)
    if not (ours and theirs):
        raise SetupError(
            f"--field {text}: write one of {', '.join(FIELDS)}, then = and its name in your "
            "records, as in --field text=story."
        )
    return ours, theirs


def _site(text: str) -> str:
    with suppress(UnicodeError):
        if host := host_of(text):
            return host.removeprefix("*.").removeprefix("www.").encode("idna").decode()
    raise SetupError(f"--site {text}: give a site's name, such as example.org.")


def _language(code: str) -> str:
    from py3langid import rank

    if code not in (known := sorted(dict(rank("a")))):
        raise SetupError(f"--lang {code}: the languages known are {' '.join(known)}.")
    return code


def _seconds(text: str) -> int:
    if found := re.fullmatch(r"([1-9]\d{0,4})? ?([a-z]+?)s?", text.strip().lower()):
        for name, seconds in _SPANS.items():
            if found[2] in (name, name[0].replace("m", "mo")):
                return int(found[1] or 1) * seconds
    raise SetupError(f"--every {text}: give day, week, month or year, or a span as in 12h or 10d.")
