"""Opening a file of questions or answers: CSV, JSON, JSON Lines or Parquet, however it is saved."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from toolrooms.agents.backtests.columns import columns_of, fields_named
from toolrooms.engine.corpus.inputs import parquet, tables
from toolrooms.engine.corpus.inputs.jsonl import decoder, record_of
from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.corpus.inputs.plan import file_or_pipe
from toolrooms.engine.corpus.inputs.reading import Reading
from toolrooms.engine.corpus.inputs.streams import BadFile, whole_lines
from toolrooms.engine.failures import SetupError
from toolrooms.engine.text import one_line, shorten
from toolrooms.engine.validation import explain

MAX_CHARS = 256_000_000
_JSON = re.compile(r"\s*(?:(?:#|//).*\s+)*+[{[]")
_JSON_ARRAY = re.compile(r"\s*\[")

M = TypeVar("M", bound=BaseModel)
PlacedRecord = tuple[str, Mapping[str, Any] | ValueError]
"""A place such as "line 3", and the record there or what is wrong with it."""


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Refuse a field that appears twice in one object, where `json` would keep the last."""
    if len(found := dict(pairs)) < len(pairs):
        columns_of(tuple(name for name, _ in pairs))
    return found


_DECODER = decoder(object_pairs_hook=_object)


class QuestionFile:
    """Made by `opened`. Its methods raise BadFile, which that turns into a SetupError."""

    def __init__(self, reading: Reading) -> None:
        self._reading = reading
        with reading.piece.path.open("rb") as file:
            self._is_parquet = file.read(4) == b"PAR1"

    def is_set(self, key: str) -> bool:
        """Whether it is a ForecastBench set with this key. Quotes within strings cannot match."""
        text = "" if self._is_parquet else self._text
        return (
            text.lstrip().startswith("{") and '"forecast_due_date"' in text and f'"{key}"' in text
        )

    def parsed(self, into: type[M]) -> M:
        try:
            return into.model_validate(json.loads(self._text))
        except ValidationError as invalid:
            raise BadFile(explain(invalid)) from None
        except (ValueError, RecursionError) as error:
            raise BadFile(f"it is not whole JSON ({error})") from None

    def records(self) -> Iterator[PlacedRecord]:
        if self._is_parquet:
            return _numbered("row", parquet.records(self._reading.piece))
        if _JSON_ARRAY.match(self._text):
            return _numbered("entry", self._json_array())
        if _JSON.match(self._text) or ".jsonl" in Path(self._reading.piece.name).suffixes:
            return self._json_lines()
        return self._table()

    def _table(self) -> Iterator[PlacedRecord]:
        for number, record in tables.records(self._reading, _header):
            yield f"line {number}", record

    @cached_property
    def _text(self) -> str:
        parts, size = [], 0
        for line in whole_lines(self._reading):
            if (size := size + len(line)) > MAX_CHARS:
                raise BadFile(f"it is over {MAX_CHARS:,} characters")
            parts.append(line)
        return "".join(parts)

    def _json_array(self) -> Iterator[Mapping[str, Any] | ValueError]:
        try:
            entries = _DECODER.decode(self._text)
        except (json.JSONDecodeError, RecursionError) as error:
            raise BadFile(f"it is not whole JSON ({error})") from None
        except ValueError as error:
            raise BadFile(str(error)) from None
        return (one if isinstance(one, dict) else ValueError("not an object") for one in entries)

    def _json_lines(self) -> Iterator[PlacedRecord]:
        for number, line in enumerate(self._text.split("\n"), 1):
            if (line := line.strip()) and not line.startswith(("#", "//")):
                try:
                    yield f"line {number}", record_of(line, _DECODER)
                except ValueError as error:
                    yield f"line {number}", error


def _header(lines: list[tables.Header]) -> tables.Header:
    """The header: of the lines with a question column, the first with the most known fields."""
    named = [line for line in lines if "question" in fields_named(line[2])]
    if not named:
        widest = max((names for number, _, names in lines if number < 5), key=len)
        found = shorten(one_line(", ".join(widest)), 200)
        raise BadFile(f'its header has no "question" or "title", only: {found or "nothing"}')
    header = max(named, key=lambda line: len(fields_named(line[2])))
    try:
        columns_of(tuple(header[2]))
    except ValueError as error:
        raise BadFile(str(error)) from None
    return header


def _numbered(unit: str, records: Iterator[Any]) -> Iterator[PlacedRecord]:
    return ((f"{unit} {number}", record) for number, record in enumerate(records, 1))


@contextmanager
def opened(path: Path, encoding: str = "") -> Iterator[QuestionFile]:
    """Raises SetupError."""
    try:
        with TemporaryDirectory(prefix="toolrooms-") as folder:
            piece = file_or_pipe(path, Path(folder))
            yield QuestionFile(Reading(piece, InputOptions(encoding=encoding)))
    except OSError as error:
        raise SetupError(f"Cannot read {path}: {error.strerror}.") from None
    except BadFile as error:
        raise SetupError(f"Cannot read {path}: {error}.") from None
