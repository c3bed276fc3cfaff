"""Warning of an unused field that holds dates, since it may be the text's real date."""

import re
import shlex
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any

from toolrooms.engine.corpus.inputs.dates import read_date
from toolrooms.engine.corpus.inputs.fields import field_key, keys_for
from toolrooms.engine.corpus.inputs.reading import Reading
from toolrooms.engine.text import one_line, shorten

SAMPLE = 20
"""In this many records of each shape every field is checked; later, only date-like names."""
_MAX_SHAPES = 100
_NAMES = {
    "modified": re.compile("modif|updat|edited|revis|chang"),
    "captured": re.compile("crawl|download|captur|fetch|scrap|retriev|archiv|access|seen"),
    "published": re.compile("dat[eu]|time|publi|creat|posted|issued|day|when|_(?:at|on|ts)$|^ts$"),
}
_WRITTEN = re.compile(r"\d{1,4}([-/.])\d\d?\1\d{2,4}(?:[T ]\d\d?:.*)?")


def name_unused_dates(record: Mapping[str, Any], reading: Reading) -> None:
    shape, shapes = tuple(record), reading.shapes
    unused, suspects = _unused(shape, reading.options.names)
    if not unused:
        return
    if shapes[shape] < SAMPLE and len(shapes) < _MAX_SHAPES:
        shapes[shape] += 1
        suspects = unused
    for name, value in _values(record, suspects):
        kind = f"unused {name}"
        if kind in reading.tally.warnings or not _is_date(name, value):
            continue
        if field_key(name) not in map(field_key, reading.options.mapped):
            reading.tally.warn(
                kind,
                f'{reading.piece.name}: "{shorten(one_line(name), 80)}" looks like a date and is '
                f"not used. To use it, add {_flags(name, shape, reading)}",
            )


@lru_cache(256)
def _unused(
    shape: tuple[str, ...], names: tuple[tuple[str, ...], ...]
) -> tuple[list[str], list[str]]:
    """The keys that no field takes, and those of them that are named like dates."""
    used = set(chain(*keys_for(shape, names)))
    unused = [key for key in shape if key not in used]
    return unused, list(filter(_field_like, unused))


def _field_like(name: str) -> str:
    return next((ours for ours, words in _NAMES.items() if words.search(field_key(name))), "")


def _values(record: Mapping[str, Any], keys: list[str]) -> Iterator[tuple[str, Any]]:
    for key in keys:
        if isinstance(value := record[key], dict):
            yield from ((f"{key}.{inner}", each) for inner, each in value.items())
        elif value:
            yield key, value


def _is_date(name: str, value: Any) -> bool:
    if not 8 <= len(text := str(value)) <= 40:
        return False
    if text.replace(".", "", 1).isdecimal() and not _field_like(name):  # An id or a measure.
        return False
    try:
        return read_date(value) is not None
    except ValueError:  # --date-format may yet read it.
        return bool(_WRITTEN.fullmatch(text) and _field_like(name))


def _flags(name: str, shape: tuple[str, ...], reading: Reading) -> str:
    """The `--field` flags that add a field. They repeat those in use, as they replace them."""
    ours = _field_like(name) or "published"
    (kept,) = keys_for(shape, (reading.options.fields[ours],))
    return " ".join(f"--field {shlex.quote(one_line(f'{ours}={key}'))}" for key in [*kept, name])
