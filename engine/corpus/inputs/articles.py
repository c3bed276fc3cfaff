"""JSON files that each hold one record, as news-please saves its articles."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.inputs.fields import field_key
from toolrooms.engine.corpus.inputs.jsonl import record_of
from toolrooms.engine.corpus.inputs.reading import InputRecord, LeftOut, Reading, whole
from toolrooms.engine.corpus.inputs.records import document
from toolrooms.engine.corpus.inputs.streams import MAX_LINE_CHARS, whole_lines

_KEY = re.compile(r'"([^"\\\n]{1,100})"\s*:')


def entries(reading: Reading) -> Iterator[InputRecord]:
    piece = reading.piece
    if not piece.files:
        yield InputRecord(piece.name, lambda: document(record_of(_text(reading)), 1, reading))
    for name in piece.files:
        place = str(Path(piece.name, name))
        yield InputRecord(place, partial(_in_folder, piece.path / name, place, reading))


def _in_folder(path: Path, place: str, folder: Reading) -> Document:
    try:
        reading = replace(folder, piece=whole(path, place))
        text = _text(reading)
    except OSError as error:
        raise ValueError(error.strerror) from None
    # Judged before parsing, so that a damaged article is a fault and a damaged manifest is not.
    wanted = {field_key(name.rpartition(".")[2]) for name in reading.options.fields["text"]}
    if wanted.isdisjoint(field_key(key[1]) for key in _KEY.finditer(text)):
        reading.tally.warn(
            "no article", f"Skipped {place}: it has no text field. --field text=NAME names one."
        )
        raise LeftOut("JSON files with no text field")
    return document(record_of(text), 1, reading)


def _text(reading: Reading) -> str:
    parts, size = [], 0
    for line in whole_lines(reading):
        parts.append(line)
        if (size := size + len(line)) > MAX_LINE_CHARS:
            raise ValueError(f"over {MAX_LINE_CHARS:,} characters; jq -c . turns JSON into lines")
    return "".join(parts).strip()
