"""A record of JSON Lines, CSV or Parquet as a document."""

import re
from collections.abc import Iterable, Mapping
from datetime import datetime
from hashlib import sha256
from typing import Any

from engine.corpus.documents import Document, checked_id
from engine.corpus.inputs.dates import read_date
from engine.corpus.inputs.options import Options
from engine.corpus.inputs.reading import Reading
from engine.corpus.inputs.streams import MAX_LINE_CHARS
from engine.text import one_line, shorten

_SURROGATE = re.compile("[\ud800-\udfff]")
_SEPARATOR = re.compile(r"[\s-]+")
_ABSENT = object()


def field_key(name: str) -> str:
    """`Published At` is `published_at`."""
    return _SEPARATOR.sub("_", name.strip().lower())


def document(record: Mapping[str, Any], line: int, reading: Reading) -> Document:
    fields = reading.options.fields
    text = text_of(record, fields["text"])
    if text is None:
        raise ValueError(no_text(record, reading.options))
    if len(text) > MAX_LINE_CHARS:
        raise ValueError(f"over {MAX_LINE_CHARS:,} characters")
    for name in reading.options.mapped:
        if _value(record, name) is _ABSENT:
            reading.tally.warn(name, f"{reading.piece.name}, line {line}: no field {name}.")
    title = text_of(record, fields["title"]) or ""
    url = (text_of(record, fields["url"]) or "").strip()
    reading.check_site(url)
    given = (text_of(record, fields["docid"]) or "").strip()
    docid = checked_id(given) if given else address_id(url) if url else digest(f"{title}\n{text}")
    date = _date(record, line, reading)
    return Document(docid, text, title, url, line, date, skip_repeat=not given)


def address_id(url: str) -> str:
    try:
        return checked_id(url)
    except ValueError:
        return digest(url)


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:20]


def no_text(names: Iterable[str], options: Options) -> str:
    first, *others = options.fields["text"]
    nor = f" (nor {', '.join(others)})" if others else ""
    found = shorten(one_line(", ".join(dict.fromkeys(map(field_key, names)))), 200)
    return f'no "{first}" field{nor}; name it with --field text=NAME, from: {found or "nothing"}'


def text_of(record: Mapping[str, Any], names: tuple[str, ...]) -> str | None:
    """The first of the fields that is not empty; None if the record has none of them."""
    found = None
    for name in names:
        if (value := _value(record, name)) is _ABSENT:
            continue
        if isinstance(value, str) and value:
            return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
        if value and found is None:
            raise ValueError(f'"{name}" must be a string or a number')
        found = ""
    return found


def _value(record: Mapping[str, Any], name: str) -> Any:
    if name in record:
        return record[name]
    if name.isidentifier() and name.islower():
        return _ABSENT
    if (key := field_key(name)) in record:
        return record[key]
    outer, dot, inner = name.partition(".")
    within = _value(record, outer) if dot else None
    return _value(within, inner) if isinstance(within, dict) else _ABSENT


def _date(record: Mapping[str, Any], line: int, reading: Reading) -> datetime | None:
    fields, latest = reading.options.fields, None
    for name in (*fields["published"], *fields["modified"], *fields["captured"]):
        if (value := _value(record, name)) is _ABSENT:
            continue
        try:
            date = read_date(value, reading.options.date_format)
        except ValueError as error:
            # The date that cannot be read may be the latest, so the others prove nothing.
            why = one_line(str(error)).partition(";")[0]
            reading.tally.unreadable_dates += 1
            reading.tally.warn(
                "date",
                f'{reading.piece.name}, line {line}: undated, since in "{name}" {why}. '
                "--date-format reads other forms, as in --date-format %d/%m/%Y.",
            )
            return None
        if date and (latest is None or date > latest):
            latest = date
    return latest
