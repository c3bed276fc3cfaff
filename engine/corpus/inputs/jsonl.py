"""JSON Lines."""

import json
from collections.abc import Iterator
from functools import partial
from typing import Any

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.inputs.reading import InputRecord, Reading, failing
from toolrooms.engine.corpus.inputs.records import document
from toolrooms.engine.corpus.inputs.streams import MAX_LINE_CHARS, lines

# Numbers keep their spelling, so a long id loses no digits. pandas writes NaN for "none".
decoder = partial(
    json.JSONDecoder, parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)
DECODER = decoder()


def entries(reading: Reading) -> Iterator[InputRecord]:
    for number, line in lines(reading):
        place = f"{reading.piece.name}, line {number}"
        if line is None:
            yield failing(place, ValueError(f"over {MAX_LINE_CHARS:,} characters"))
        elif line := line.strip().strip("\x1a"):
            yield InputRecord(place, partial(_document, line, number, reading))


def record_of(line: str, using: json.JSONDecoder = DECODER) -> dict[str, Any]:
    if not line.startswith("{"):
        advice = "; jq -c '.[]' turns an array into lines" if line.startswith("[") else ""
        raise ValueError(f"not a JSON object{advice}")
    try:
        record: dict[str, Any] = using.decode(line)
    except json.JSONDecodeError as error:
        raise ValueError(f"not one whole JSON object ({error.msg}: column {error.colno})") from None
    except RecursionError:
        raise ValueError("nested too deeply") from None
    return record


def _document(line: str, number: int, reading: Reading) -> Document:
    return document(record_of(line), number, reading)
