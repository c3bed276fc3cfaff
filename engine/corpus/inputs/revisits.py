"""WARC's revisit records, which say that a page is again as it was at some earlier capture.

That capture may be in any file, or in the corpus already. So each worker lists its captures beside
its parts, and the revisits are given their texts once all the input is read.
"""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toolrooms.engine.corpus.documents import Document, from_stored, hashed
from toolrooms.engine.corpus.inputs.reading import CrawledPage, InputCounts
from toolrooms.engine.corpus.inputs.records import address_id
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.segment import Segment

REVISITS = "revisits of pages that are not in the input"
_SECOND = 1_000_000
_BATCH = 256


class _Original(NamedTuple):
    id_key: int
    second: int
    """A revisit may give the date with less precision than the capture did."""


def list_beside(part: Path) -> Path:
    return part.with_suffix(".captures")


def save_captures(part: Path, captures: Sequence[CrawledPage]) -> None:
    if captures:
        list_beside(part).write_text(json.dumps(captures))


def revisited(
    lists: Sequence[Path], parts: Sequence[Path], corpus: Index | None, tally: InputCounts
) -> Iterator[Document]:
    """Yield a version for each revisit whose original is found, and update the tally."""
    wanted = _wanted(lists)
    found = chain(_in_parts(parts, wanted), _in_corpus(corpus, wanted) if corpus else ())
    for original, document in found:
        for visit in wanted.pop(original, ()):
            tally.left_out[REVISITS] -= 1
            date = from_stored(max(visit.date, original.second * _SECOND))
            docid = address_id(visit.url)
            yield Document(docid, document.text, document.title, visit.url, 0, date, True)


def _captures(lists: Sequence[Path]) -> Iterator[CrawledPage]:
    for path in filter(Path.exists, lists):
        yield from map(CrawledPage._make, json.loads(path.read_bytes()))


def _wanted(lists: Sequence[Path]) -> dict[_Original, list[CrawledPage]]:
    visits = [capture for capture in _captures(lists) if capture.is_revisit]
    names = {name for visit in visits for name in visit.names}
    named: dict[str, tuple[str, int]] = {}
    for capture in _captures(lists):
        for name in () if capture.is_revisit else names.intersection(capture.names):
            if name not in named or capture.date < named[name][1]:
                named[name] = (capture.url, capture.date)
    wanted = defaultdict(list)
    for visit in visits:
        url, date = next(filter(None, map(named.get, visit.names)), visit.refers_to or ("", 0))
        wanted[_Original(hashed(address_id(url)), date // _SECOND)].append(visit)
    return wanted


def _in_parts(
    parts: Sequence[Path], wanted: dict[_Original, list[CrawledPage]]
) -> Iterator[tuple[_Original, Document]]:
    keys = np.unique(np.array([original.id_key for original in wanted], np.int64))
    for part in map(Segment, parts):
        held, rows = part.with_keys("id", keys)
        originals = map(_Original, held.tolist(), (part["dates"][rows] // _SECOND).tolist())
        found = sorted(
            pair for pair in zip(rows.tolist(), originals, strict=True) if pair[1] in wanted
        )
        for at in range(0, len(found), _BATCH):
            numbers, batch = zip(*found[at : at + _BATCH], strict=True)
            yield from zip(batch, part.documents(np.array(numbers)), strict=True)


def _in_corpus(
    corpus: Index, wanted: dict[_Original, list[CrawledPage]]
) -> Iterator[tuple[_Original, Document]]:
    """Find originals in the corpus, by exact capture time: an older text may differ."""
    keys = np.unique(np.array([original.id_key for original in wanted], np.int64))
    held, numbers = corpus.with_keys("id", keys)
    known = [np.column_stack([held, corpus.dates[numbers]])]
    for segment in corpus.segments:
        known.append(segment["repeats"][np.isin(segment["repeats"][:, 0], keys), :2])
    for key, date in np.concatenate(known).tolist():
        original = _Original(key, date // _SECOND)
        if original in wanted and (document := corpus.find_by("id", key, from_stored(date))):
            yield original, document
