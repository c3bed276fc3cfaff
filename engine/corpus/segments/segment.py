"""A segment: some versions of documents with their index, in a file that never changes.

Each version has a number, in the order of input, which merging and removal leave as it is. A
segment holds `count` of them from `first`, in these arrays:

- By version: `dates` (microseconds since 1970), `checksums`, `text_keys`, `lengths` in terms,
  `kinds`, `widths` (the bytes that each of its positions takes), `sketches` (MinHash, for finding
  near-copies) and `ids`.
- For looking up an id, address or title: its hash in `NAME_keys`, in order, beside `NAME_numbers`.
- `changes`: rows of a number and the date on which that version ends. They may name a version in
  an earlier segment, and a later row overrules an earlier one.
- `repeats`: rows of an id's hash, a date and a checksum, for each time that a text came again.
- The texts and the postings, which their own modules describe.
"""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from toolrooms.engine.corpus.documents import Document, from_stored
from toolrooms.engine.corpus.segments.arrays import Array, ArrayFile, ArrayWriter, Numbers, spans
from toolrooms.engine.corpus.segments.texts import Stored, read_block

UNDATED = -(2**62)
NEVER = 2**62
"""The end of a version that nothing follows."""
BLANK, REMOVED = 1, 2
"""Kinds of version. A removed one keeps only its number."""
COLUMNS = ("dates", "checksums", "text_keys", "lengths", "kinds", "widths", "sketches")
Key = Literal["id", "url", "title"]
KEYS: tuple[Key, ...] = ("id", "url", "title")


class Segment(ArrayFile):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self.first: int = self.about["first"]
        self.count = len(self["dates"])

    @cached_property
    def letter_sets(self) -> Array:
        """A bit set of each term's letters, for finding terms that are spelled like a word."""
        return letter_sets(self["spellings"], self["spelled"])

    @cached_property
    def dense_rows(self) -> dict[int, int]:
        """For each common term, its row of `dense`."""
        return {term: row for row, term in enumerate(self["dense_terms"].tolist())}

    def with_keys(self, name: Key, keys: Array) -> tuple[Array, Numbers]:
        """The versions that have any of these keys: their keys, and their numbers."""
        stored = self[f"{name}_keys"]
        starts = stored.searchsorted(keys)
        found = spans(starts, stored.searchsorted(keys, "right") - starts)
        return stored[found], self[f"{name}_numbers"][found]

    def docids(self, numbers: Array) -> list[str]:
        rows, starts, ids = numbers - self.first, self["id_starts"], self["ids"].data
        bounds = zip(starts[rows].tolist(), starts[rows + 1].tolist(), strict=True)
        return [str(ids[start:end], "utf-8") for start, end in bounds]

    def documents(self, numbers: Array) -> list[Document]:
        """Read documents by number. Sorted numbers are quickest, as neighbours share a block."""
        rows, documents, read = numbers - self.first, [], -1
        texts: Sequence[Stored] = ()
        blocks = self["block_rows"].searchsorted(rows, "right") - 1
        for docid, row, block in zip(self.docids(numbers), rows, blocks, strict=True):
            if block != read:
                texts, read = read_block(self, block), block
            title, url, text = texts[row - self["block_rows"][block]]
            date = int(self["dates"][row])
            moment = None if date == UNDATED else from_stored(date)
            documents.append(Document(docid, text, title, url, date=moment))
        return documents


def letter_sets(spellings: Array, bounds: Array) -> Array:
    """For each of some words in UTF-8, a bit for each letter that it has."""
    bits: Array = np.left_shift(1, spellings % 32, dtype=np.uint32)
    return np.bitwise_or.reduceat(bits, bounds[:-1]) if len(bits) else bits


def write_keys(out: ArrayWriter, name: Key, keys: Array, numbers: Array) -> None:
    order = np.argsort(keys, kind="stable")
    out.append(f"{name}_keys", keys[order].astype(np.int64))
    out.append(f"{name}_numbers", numbers[order].astype(np.uint32))
