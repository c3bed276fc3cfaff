"""The file that says which versions each imported vector is of: `ID`, or `ID<tab>DATE`, a line."""

from bisect import bisect_right
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toolrooms.engine.corpus.documents import hashed, to_stored
from toolrooms.engine.corpus.inputs.dates import read_date
from toolrooms.engine.corpus.inputs.lists import read_lines
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments.arrays import Array
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.failures import SetupError


class ListedVersions(NamedTuple):
    numbers: Array
    """Of the versions, in order."""
    rows: Array
    """For each of them, which of the listed vectors it takes."""
    listed: int
    """How many vectors are listed."""


def listed_versions(index: Index, path: Path, report: Reporter) -> ListedVersions:
    """A bare id stands for the newest version, so no later text ranks an earlier one."""
    lines = [(line, *text.partition("\t")[::2]) for line, text in read_lines(path, report)]
    keys = [hashed(docid.strip()) for _, docid, _ in lines]
    histories = _histories(index, np.unique(np.array(keys, np.int64)))
    dated: dict[int, int] = {}
    bare: dict[int, int] = {}
    first_lines: dict[tuple[int, str], int] = {}
    for row, (key, (line, docid, date)) in enumerate(zip(keys, lines, strict=True)):
        try:
            if (first := first_lines.setdefault((key, date), line)) != line:
                raise ValueError(f"duplicate id {docid}, first on line {first}")
            if not (history := histories.get(key)):
                raise ValueError(f"the corpus has no document {docid[:80]}")
            if date.strip():
                dated.setdefault(_version(history, docid[:80], date.strip()), row)
            else:
                bare[history[-1][1]] = row
        except ValueError as error:
            report.problem(f"{path}, line {line}", str(error))
    report.check()
    if not lines:
        raise SetupError(f"{path} holds no ids.")
    numbers, rows = np.array(sorted((bare | dated).items())).T
    return ListedVersions(numbers, rows, len(lines))


def _histories(index: Index, keys: Array) -> dict[int, list[tuple[int, int]]]:
    """For each id's hash, the dates and numbers of its versions in order."""
    found, numbers = index.with_keys("id", keys)
    rows = np.column_stack([found, index.dates[numbers], numbers])
    rows = rows[index.ends[numbers] > index.dates[numbers]]
    histories: dict[int, list[tuple[int, int]]] = {}
    for key, date, number in rows[np.argsort(rows[:, 1])].tolist():
        histories.setdefault(key, []).append((date, number))
    return histories


def _version(history: list[tuple[int, int]], docid: str, date: str) -> int:
    if (moment := read_date(date)) is None:
        raise ValueError(f"{date[:40]!r} is no date")
    if not (at := bisect_right(history, to_stored(moment), key=lambda version: version[0])):
        raise ValueError(f"{docid} has no version as early as {date}")
    return history[at - 1][1]
