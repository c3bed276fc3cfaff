"""JSON files of one record, as news-please saves each article, or of a list of records."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.inputs.fields import field_key
from toolrooms.engine.corpus.inputs.jsonl import DECODER
from toolrooms.engine.corpus.inputs.reading import InputRecord, LeftOut, Reading, failing, whole
from toolrooms.engine.corpus.inputs.records import document
from toolrooms.engine.corpus.inputs.streams import MAX_LINE_CHARS, BadFile, whole_lines

_KEY = re.compile(r'"([^"\\\n]{1,100})"\s*:')
_NEXT = re.compile(r"[^\s,]")


def entries(reading: Reading) -> Iterator[InputRecord]:
    piece = reading.piece
    if not piece.files:
        yield from _records(_text(reading), piece.name, reading)
    for name in piece.files:
        path, place = piece.path / name, str(Path(piece.name, name))
        try:
            text = _text(replace(reading, piece=whole(path, place)))
        except (OSError, BadFile) as error:
            yield failing(place, ValueError(getattr(error, "strerror", "") or error))
            continue
        if _names_text(text, reading):
            yield from _records(text, place, reading)
        else:
            yield InputRecord(place, partial(_skipped, place, reading))


def _text(reading: Reading) -> str:
    parts, size = [], 0
    for line in whole_lines(reading):
        parts.append(line)
        if (size := size + len(line)) > MAX_LINE_CHARS:
            advice = "jq -c '.[]' turns an array into lines"
            raise BadFile(f"it is over {MAX_LINE_CHARS:,} characters; {advice}")
    return "".join(parts)


def _names_text(text: str, reading: Reading) -> bool:
    """Whether the JSON has a text field. It is not parsed, so this works on damaged files."""
    wanted = {field_key(name.rpartition(".")[2]) for name in reading.options.fields["text"]}
    return any(field_key(key[1]) in wanted for key in _KEY.finditer(text))


def _skipped(place: str, reading: Reading) -> Document:
    advice = "--field text=NAME names one"
    reading.tally.warn("no article", f"Skipped {place}: it has no text field. {advice}.")
    raise LeftOut("JSON files with no text field")


def _records(text: str, name: str, reading: Reading) -> Iterator[InputRecord]:
    def read(value: Any, line: int) -> Document:
        if not isinstance(value, dict):
            raise ValueError("not a JSON object")
        return document(value, line, replace(reading, piece=reading.piece._replace(name=name)))

    try:
        for line, value in _values(text):
            yield InputRecord(f"{name}, line {line}", partial(read, value, line))
    except json.JSONDecodeError as error:
        why = f"not whole JSON ({error.msg}: column {error.colno})"
        yield failing(f"{name}, line {error.lineno}", ValueError(why))
    except RecursionError:
        yield failing(name, ValueError("nested too deeply"))


def _values(text: str) -> Iterator[tuple[int, Any]]:
    """Yield each top-level value, or item of a top-level list, with its line number."""
    line, counted, end, listed = 1, 0, 0, False
    while found := _NEXT.search(text, end):
        if found[0] == ("]" if listed else "["):
            listed, end = not listed, found.end()
            continue
        line += text.count("\n", counted, counted := found.start())
        value, end = DECODER.raw_decode(text, counted)
        yield line, value
    if listed:
        raise json.JSONDecodeError("The list never ends", text, len(text))
