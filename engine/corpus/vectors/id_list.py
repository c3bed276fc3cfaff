"""The file that says which version each imported vector is of: `ID`, or `ID<tab>DATE`, a line."""

from bisect import bisect_right
from pathlib import Path

import numpy as np

from toolrooms.engine.corpus.documents import hashed, to_stored
from toolrooms.engine.corpus.inputs.dates import read_date
from toolrooms.engine.corpus.inputs.lists import read_lines
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments.arrays import Array
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.failures import SetupError


def listed_versions(index: Index, path: Path, report: Reporter) -> Array:
    """The number of each line's version."""
    lines = [(line, *text.partition("\t")[::2]) for line, text in read_lines(path, report)]
    keys = [hashed(docid.strip()) for _, docid, _ in lines]
    histories = _histories(index, np.unique(np.array(keys, np.int64)))
    numbers, first_lines = [], dict[tuple[int, str], int]()
    for key, (line, docid, date) in zip(keys, lines, strict=True):
        try:
            if (first := first_lines.setdefault((key, date), line)) != line:
                raise ValueError(f"duplicate id {docid}, first on line {first}")
            numbers.append(_version(histories.get(key, []), docid[:80], date.strip()))
        except ValueError as error:
            report.problem(f"{path}, line {line}", str(error))
    report.check()
    if not numbers:
        raise SetupError(f"{path} holds no ids.")
    return np.array(numbers)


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
    if not history:
        raise ValueError(f"the corpus has no document {docid}")
    if not date:
        # Given to the newest alone, it would show which documents are revised later. Given to
        # all, it would rank an early version by what a later one says.
        if len(history) > 1:
            raise ValueError(
                f"{docid} has {len(history)} versions, and a vector is of one text. Give each "
                "version a line, with its date after the id and a tab"
            )
        return history[0][1]
    if (moment := read_date(date)) is None:
        raise ValueError(f"{date[:40]!r} is no date")
    if not (at := bisect_right(history, to_stored(moment), key=lambda version: version[0])):
        raise ValueError(f"{docid} has no version as early as {date}")
    return history[at - 1][1]
