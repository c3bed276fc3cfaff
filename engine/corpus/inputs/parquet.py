"""Parquet, a few rows at a time. A row's number stands for its line."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from typing import Any

from toolrooms.engine.corpus.inputs.fields import field_key, no_text
from toolrooms.engine.corpus.inputs.reading import InputRecord, Piece, Reading
from toolrooms.engine.corpus.inputs.records import document
from toolrooms.engine.corpus.inputs.streams import BadFile
from toolrooms.engine.corpus.inputs.unused_dates import SAMPLE, name_unused_dates
from toolrooms.engine.extras import require_extra


def split(piece: Piece, piece_bytes: int) -> list[Piece]:
    """Split a file by row groups. A piece's `start` and `end` serve only to show progress."""
    with _opened(piece) as file:
        groups = [file.metadata.row_group(n) for n in range(file.num_row_groups)]
    runs: list[list[int]] = []
    size = piece_bytes
    for number, group in enumerate(groups):
        if size >= piece_bytes:
            runs.append([])
            size = 0
        runs[-1].append(number)
        size += group.total_byte_size
    return [
        piece._replace(
            row_groups=tuple(run),
            first_line=1 + sum(group.num_rows for group in groups[: run[0]]),
            end=piece.end // len(runs),
        )
        for run in runs
    ]


def entries(reading: Reading) -> Iterator[InputRecord]:
    piece, options = reading.piece, reading.options
    with _opened(piece) as file:
        columns = {field_key(name): name for name in file.schema_arrow.names}

        def column(name: str) -> str | None:
            return columns.get(field_key(name)) or columns.get(field_key(name.partition(".")[0]))

        if not any(map(column, options.fields["text"])):
            raise BadFile(f"it has {no_text(columns, options)}")
        for name in options.mapped:
            if not column(name):
                raise BadFile(f"it has no column {name}, only {', '.join(columns)[:200]}")
        used = sorted(set(filter(None, map(column, chain(*options.fields.values())))))
        if piece.first_line == 1:
            _name_unused_dates(file, reading)
        keys = list(map(field_key, used))
        batches = file.iter_batches(256, piece.row_groups or None, used, use_threads=False)
        rows = (zip(*(_values(batch[name]) for name in used), strict=True) for batch in batches)
        for number, row in enumerate(chain.from_iterable(rows), piece.first_line):
            record = dict(zip(keys, row, strict=True))
            yield InputRecord(
                f"{piece.name}, row {number}", partial(document, record, number, reading)
            )


def records(piece: Piece) -> Iterator[dict[str, Any]]:
    """Every row, with all its columns."""
    with _opened(piece) as file:
        for batch in file.iter_batches(256, use_threads=False):
            yield from _rows(batch)


def _rows(batch: Any) -> Iterator[dict[str, Any]]:
    from pyarrow import ArrowException

    columns = {}
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        columns[name] = [None] * len(column)
        with suppress(ArrowException, ValueError, OverflowError):  # Such as a picture's bytes.
            columns[name] = _values(column)
    return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def _name_unused_dates(file: Any, reading: Reading) -> None:
    """Warn of unused columns that hold dates, judging by their first rows."""
    for batch in islice(file.iter_batches(SAMPLE, use_threads=False), 1):
        for row in _rows(batch):
            name_unused_dates(row, reading)


def _values(column: Any) -> list[Any]:
    """Numbers, times and bytes as text, which is how the other formats give them."""
    import pyarrow

    if pyarrow.types.is_timestamp(column.type):
        unit = pyarrow.timestamp("us", column.type.tz)
        column = column.cast(unit, safe=False)
    elif not pyarrow.types.is_nested(column.type):
        column = column.cast(pyarrow.large_string())
    return list(column.to_pylist())


@contextmanager
def _opened(piece: Piece) -> Iterator[Any]:
    require_extra("parquet", f"Reading {piece.name}")
    from pyarrow import ArrowException
    from pyarrow.parquet import ParquetFile

    try:
        with ParquetFile(piece.path, buffer_size=2**20, pre_buffer=False) as file:
            yield file
    except (ArrowException, OSError, OverflowError) as error:
        raise BadFile(str(error)) from None
