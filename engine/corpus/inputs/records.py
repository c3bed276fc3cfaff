"""A record of JSON Lines, CSV or Parquet as a document."""

import re
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from typing import Any

from toolrooms.engine.corpus.documents import Document, checked_id
from toolrooms.engine.corpus.inputs.dates import read_date
from toolrooms.engine.corpus.inputs.fields import field_key, keys_for, no_text
from toolrooms.engine.corpus.inputs.reading import Reading
from toolrooms.engine.corpus.inputs.streams import MAX_LINE_CHARS
from toolrooms.engine.corpus.inputs.unused_dates import name_unused_dates
from toolrooms.engine.text import one_line

_SURROGATE = re.compile("[\ud800-\udfff]")
_ZONELESS = ("date_publish", "date_modify")
"""Fields that news-please writes in local time, with the zone dropped."""


def document(record: Mapping[str, Any], line: int, reading: Reading) -> Document:
    for name in reading.options.mapped:
        record = _with_mapped(record, name, line, reading)
    ids, texts, titles, urls, dates = keys_for(tuple(record), reading.options.names)
    if not texts:
        raise ValueError(no_text(record, reading.options))
    text, title, url = (
        text_of(record, texts),
        text_of(record, titles),
        text_of(record, urls).strip(),
    )
    if len(text) > MAX_LINE_CHARS:
        raise ValueError(f"over {MAX_LINE_CHARS:,} characters")
    reading.check_site(url)
    name_unused_dates(record, reading)
    given = text_of(record, ids).strip()
    docid = checked_id(given) if given else address_id(url) if url else digest(f"{title}\n{text}")
    return Document(docid, text, title, url, line, _date(record, dates, line, reading), not given)


def address_id(url: str) -> str:
    try:
        return checked_id(url)
    except ValueError:
        return digest(url)


def digest(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:20]


def text_of(record: Mapping[str, Any], keys: list[str]) -> str:
    """The first of the values that is not empty."""
    for key in keys:
        value = record[key]
        if value and isinstance(value, str):
            return value if value.isascii() else _SURROGATE.sub("\ufffd", value)
        if value and key == keys[0]:
            raise ValueError(f'"{key}" must be a string or a number')
    return ""


def _with_mapped(
    record: Mapping[str, Any], name: str, line: int, reading: Reading
) -> Mapping[str, Any]:
    """The record with a field such as `meta.date` brought to its top level."""
    if keys_for(tuple(record), ((name,),))[0]:
        return record
    value: Any = record
    for step in name.split("."):
        (keys,) = keys_for(tuple(value) if isinstance(value, dict) else (), ((step,),))
        if not keys:
            reading.tally.warn(name, f"{reading.piece.name}, line {line}: no field {name}.")
            return record
        value = value[keys[0]]
    return {**record, name: value}


def _date(
    record: Mapping[str, Any], keys: list[str], line: int, reading: Reading
) -> datetime | None:
    """The latest of its dates."""
    latest = None
    # Read dates without a zone last: they need no safety margin if another date is certain.
    certain = False
    for name in sorted(keys, key=_is_zoneless) if keys[1:] else keys:
        local = _is_zoneless(name)
        try:
            date = read_date(record[name], reading.options.date_format, local and not certain)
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
        certain = certain or bool(date and not local)
        if date and (latest is None or date > latest):
            latest = date
    return latest


@lru_cache(256)
def _is_zoneless(name: str) -> bool:
    return field_key(name) in _ZONELESS
