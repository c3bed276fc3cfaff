"""CSV, with commas, semicolons, tabs or bars, and perhaps a title above its header."""

import csv
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, islice

from toolrooms.engine.corpus.inputs.fields import field_key, keys_for, no_text
from toolrooms.engine.corpus.inputs.reading import InputRecord, LeftOut, Reading, failing
from toolrooms.engine.corpus.inputs.records import document
from toolrooms.engine.corpus.inputs.streams import MAX_LINE_CHARS, BadFile, whole_lines

HEADER_LINES = 30
_DELIMITERS = ",;\t|"
_TOTAL = re.compile(r"(?i)((grand|sub)[ -]?)?(totals?|sum|average|mean|count|summe|gesamt):?")
_FIGURE = re.compile(r"[\d\W]*")
_UNIT = re.compile(r"\W{0,3}|[(\[].{1,20}[)\]]")

Header = tuple[int, str, list[str]]
"""A line that may be the header: its number, a delimiter, and the names that it then has."""


def entries(reading: Reading) -> Iterator[InputRecord]:
    for row, (number, record) in enumerate(records(reading, partial(_header, reading))):
        place = f"{reading.piece.name}, line {number}"
        if isinstance(record, ValueError):
            yield failing(place, record)
        elif _is_total(record) or _has_no_content(record, reading, may_be_units=not row):
            yield failing(place, LeftOut("rows of totals, units or no text"))
        else:
            yield InputRecord(place, partial(document, record, number, reading))


def _is_total(record: dict[str, str]) -> bool:
    """A label such as "Total", and after it only figures."""
    label, *others = [cell for cell in record.values() if cell] or [""]
    return bool(_TOTAL.fullmatch(label)) and all(map(_FIGURE.fullmatch, others))


def _has_no_content(record: dict[str, str], reading: Reading, may_be_units: bool) -> bool:
    """Whether a row has no id, text, title or address. Units such as "(words)" may be ignored."""
    *fields, _dates = keys_for(tuple(record), reading.options.names)
    cells = [record[key] for key in chain(*fields)]
    return all(map(_UNIT.fullmatch, cells)) if may_be_units else not any(cells)


def records(
    reading: Reading, choose: Callable[[list[Header]], Header]
) -> Iterator[tuple[int, dict[str, str] | ValueError]]:
    """Yield each row's line number, with the row as a dict or else its error."""
    csv.field_size_limit(MAX_LINE_CHARS)
    source = whole_lines(reading)
    top = list(islice(source, HEADER_LINES))
    if not "".join(top).strip():
        return
    above, delimiter, header = choose(
        [
            (number, delimiter, row)
            for number, line in enumerate(top, 1)
            for delimiter in _DELIMITERS
            for row in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        ]
    )
    keys = list(map(field_key, header))
    rows = csv.reader(
        chain(top[above:], source), delimiter=delimiter, strict=True, skipinitialspace=True
    )
    while True:
        number = above + rows.line_num + 1
        try:
            row = next(rows)
        except StopIteration:
            return
        except csv.Error as error:
            yield number, ValueError(f"its quotation marks do not pair up ({error})")
            continue
        if any(map(str.strip, row)) and not _is_header(row, keys):
            yield number, _record(header, row)


def _header(reading: Reading, lines: list[Header]) -> Header:
    """The first line that names a text column."""
    wanted = set(map(field_key, reading.options.fields["text"]))
    readings = [(number, mark, list(map(field_key, row))) for number, mark, row in lines]
    found = next((each for each in readings if wanted & set(each[2])), None)
    if found is None:
        widest = max((names for number, _, names in readings if number < 5), key=len)
        raise BadFile(f"its header has {no_text(widest, reading.options)}")
    names = found[2]
    for name in reading.options.mapped:
        if field_key(name) not in names:
            raise BadFile(f"it has no column {name}, only {', '.join(names)[:200]}")
    for name in map(field_key, chain(*reading.options.fields.values())):
        if names.count(name) > 1:
            raise BadFile(f"it has two columns called {name}")
    return found


def _is_header(row: list[str], header: list[str]) -> bool:
    """Whether a row repeats the header, as happens in concatenated files."""
    return all(field_key(cell[:200]) == name for cell, name in zip(row, header, strict=False))


def _record(header: list[str], row: list[str]) -> dict[str, str] | ValueError:
    if any(map(str.strip, row[len(header) :])) or any(header[len(row) :]):
        return ValueError(f"{len(row)} cells, where the header has {len(header)}")
    return dict(zip(header, map(str.strip, row), strict=False))
