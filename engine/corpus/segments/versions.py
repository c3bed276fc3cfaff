"""Fitting new versions into the histories of their ids.

A text that says what the version before it said is no new version, and only its date is kept. That
date counts again if another text later arrives for a time between the two. So the order in which
versions arrive changes nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import NamedTuple

import numpy as np

from toolrooms.engine.corpus.segments.arrays import Array, matching
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.segment import NEVER, UNDATED

_ONLY_A_DATE = NEVER
"""In place of a number, for a stored repeat. It sorts after any version of the same date."""


class Sighting(NamedTuple):
    id_key: int
    date: int
    number: int
    checksum: int
    skip_repeat: int


@dataclass
class Histories:
    """What `fit` decides. New versions are numbered here as if none were dropped."""

    dropped: list[int] = field(default_factory=list)
    ends: dict[int, int] = field(default_factory=dict)
    repeats: dict[tuple[int, int], int] = field(default_factory=dict)
    """The checksum for an id's hash and a date, to be stored."""
    duplicates: list[tuple[Sighting, Sighting]] = field(default_factory=list)
    """Two texts for one id and date: the one that is dropped, and the first."""
    revived: list[tuple[int, int]] = field(default_factory=list)
    """Stored repeats that are versions after all: a number that has the text, and the date."""


def fit(index: Index, new: Array) -> Histories:
    """Decide which new versions are kept, and when each version ends.

    `new` has a row for each Sighting, numbered from the index's `count`.
    """
    keys = np.unique(new[:, 0])
    held, numbers = index.with_keys("id", keys)
    checksums = index.column("checksums")[numbers] if len(numbers) else numbers
    tables = [new, np.column_stack([held, index.dates[numbers], numbers, checksums, 0 * held])]
    for segment in index.segments:
        key, date, checksum = segment["repeats"][matching(segment["repeats"][:, 0], keys)[0]].T
        tables.append(np.column_stack([key, date, 0 * key + _ONLY_A_DATE, checksum, 0 * key]))
    table = np.concatenate(tables)
    distinct, counts = np.unique(table[:, 0], return_counts=True)
    table = table[matching(table[:, 0], distinct[counts > 1])[0]]
    histories = Histories()
    for _, sightings in groupby(_in_order(table), key=lambda sighting: sighting.id_key):
        _follow(sightings, index.count, histories)
    return histories


def _in_order(table: Array) -> Iterator[Sighting]:
    order = np.lexsort(table.T[2::-1])
    for at in range(0, len(order), 10_000):
        yield from map(Sighting._make, table[order[at : at + 10_000]].tolist())


def _follow(sightings: Iterator[Sighting], first_new: int, found: Histories) -> None:
    last: Sighting | None = None
    current: int | None = None
    stored_texts: dict[int, int] = {}
    for sighting in sightings:
        key, date, number, checksum, skip_repeat = sighting
        is_new = first_new <= number < _ONLY_A_DATE
        if number < first_new:
            stored_texts[checksum] = number
        # An undated version is never visible under a bound, so a dated one does not repeat it.
        repeats = last and last.date != UNDATED and last.checksum == checksum
        if last and last.date == date:
            if is_new:
                found.dropped.append(number)
                if not (repeats or skip_repeat):
                    found.duplicates.append((sighting, last))
            elif repeats:
                found.repeats.pop((key, date), None)  # It is stored already.
            continue
        last = sighting
        if repeats and is_new:
            found.dropped.append(number)
            found.repeats[key, date] = checksum
        elif number == _ONLY_A_DATE:
            if not repeats:
                found.revived.append((stored_texts[checksum], date))
        elif repeats:
            found.ends[number] = date
        else:
            if current is not None:
                found.ends[current] = date
            found.ends[current := number] = NEVER
