"""A corpus, open at one manifest. Its methods block, and any thread may call them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from toolrooms.engine.corpus.documents import Document, hashed, to_stored
from toolrooms.engine.corpus.search.visibility import Timeline
from toolrooms.engine.corpus.segments import digests
from toolrooms.engine.corpus.segments.arrays import Array, Numbers, matching
from toolrooms.engine.corpus.segments.catalog import Manifest, VectorSet
from toolrooms.engine.corpus.segments.files import FORMAT, read_manifest, reading, segments_folder
from toolrooms.engine.corpus.segments.postings import Postings, joined, read_places, stretches
from toolrooms.engine.corpus.segments.segment import BLANK, NEVER, REMOVED, UNDATED, Key, Segment
from toolrooms.engine.corpus.vectors.vector_file import VectorFile
from toolrooms.engine.failures import Unreadable
from toolrooms.engine.tokens import tokeniser

_WORDS_AT_ONCE = 100_000


class FilesGone(Unreadable):
    """A manifest names a file that is not there, as it does once a writer has replaced it."""


class Index:
    """A snapshot of a corpus. Later writes do not affect it, even if they delete its files."""

    def __init__(self, path: Path, manifest: Manifest) -> None:
        self.path, self.manifest, self.facts = path, manifest, manifest.facts
        self.vector_sets = list(manifest.vector_sets)
        self.tokeniser = tokeniser(self.facts.language)
        folder = segments_folder(path)
        try:
            with reading(path):
                self.segments = [Segment(folder / name) for name in manifest.segments]
                self._vectors = [
                    (n, VectorFile(folder / name)) for n, name in manifest.vector_files
                ]
        except FileNotFoundError:
            raise FilesGone(
                f"{path.name} lacks files of its folder {folder.name}: copy or rename both together"
            ) from None
        except OSError as error:
            raise Unreadable(f"{path.name} cannot be read: {error.strerror}") from None
        self.count = sum(segment.count for segment in self.segments)
        """How many version numbers are in use, including those of removed versions."""
        self.size = sum(file.size for file in (*self.segments, *(f for _, f in self._vectors)))
        self._firsts = np.array([segment.first for segment in self.segments], np.int64)
        self._without_vector: dict[int, Numbers] = {}

    @classmethod
    def latest(cls, path: Path) -> "Index":
        """Open a corpus's newest state. For older formats, use `migration.open_index`."""
        while True:
            manifest, found = read_manifest(path)
            if found < FORMAT:
                raise Unreadable(f"{path.name} has format {found}, and is not yet migrated")
            try:
                return cls(path, manifest)
            except FilesGone:
                if read_manifest(path)[0] == manifest:
                    raise

    @property
    def on_disk(self) -> bool:
        """Whether another process could still open it."""
        return all(segment.path.exists() for segment in self.segments)

    def column(self, name: str) -> Array:
        """The array of this name from every segment, concatenated."""
        arrays = [segment[name] for segment in self.segments]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays or [np.zeros(0, np.int64)])

    @cached_property
    def dates(self) -> NDArray[np.int64]:
        """Each version's date, in microseconds since 1970, or UNDATED."""
        return self.column("dates")

    @cached_property
    def ends(self) -> NDArray[np.int64]:
        """When each version is replaced, or NEVER. One that is never visible ends at its date."""
        ends = np.full(self.count, NEVER)
        for segment in self.segments:
            ends[segment["changes"][:, 0]] = segment["changes"][:, 1]
        ends[self.column("kinds") == REMOVED] = UNDATED
        return ends

    @cached_property
    def lengths(self) -> Numbers:
        return self.column("lengths")

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.dates, self.ends, self.lengths)

    @cached_property
    def sorted_dates(self) -> NDArray[np.int64]:
        """The dates of all dated versions, in ascending order."""
        return np.sort(self.dates[(self.ends > self.dates) & (self.dates > UNDATED)])

    @cached_property
    def revisions(self) -> tuple[Array, Array]:
        """The dates and ends of the versions that a later one follows."""
        followed = (self.ends > self.dates) & (self.ends < NEVER)
        return self.dates[followed], self.ends[followed]

    @cached_property
    def id_keys(self) -> NDArray[np.int64]:
        """The hash of each version's document id."""
        keys = np.zeros(self.count, np.int64)
        keys[self.column("id_numbers")] = self.column("id_keys")
        return keys

    @cached_property
    def rough_lengths(self) -> tuple[NDArray[np.uint8], int]:
        """Each length rounded down to fit a byte, and the words that one unit stands for."""
        unit = max(1, int(self.lengths.mean()) // 32)
        return np.minimum(self.lengths // unit, 255).astype(np.uint8), unit

    @property
    def digest(self) -> str:
        """A hash of all the documents, without vectors. Migration does not change it."""
        return self.facts.digest

    def digest_at(self, bound: datetime | None) -> str:
        """A hash of all that is readable up to a date: versions, their vectors, the language."""
        known = self.ends > self.dates
        if bound:
            known &= (self.dates > UNDATED) & (self.dates <= to_stored(bound))
        sets = [(s, self.vector_files(s)) for s in self.vector_sets if not (bound and s.skipped)]
        rows = digests.row_hashes(self.dates, self.column("checksums"), known)
        return digests.visible_digest(rows, known, self.facts.language, sets)

    def postings(self, terms: Sequence[str], reach: int) -> Iterator[tuple[str, Postings]]:
        """For each term that occurs, its postings among the numbers below `reach`."""
        segments = [segment for segment in self.segments if segment.first < reach]
        found = stretches(segments, np.array([hashed(term) for term in terms], np.int64))
        return ((term, joined(its, reach)) for term, its in zip(terms, found, strict=True) if its)

    def places(self, term: str, among: Numbers) -> NDArray[np.int64]:
        """Each use of a term by some versions, as `number << 32 | position`, in order."""
        (found,) = stretches(self.segments, np.array([hashed(term)]))
        return np.concatenate([np.zeros(0, np.int64), *(read_places(its, among) for its in found)])

    def sketches(self, numbers: Sequence[int] | Array) -> Array:
        """Each version's MinHash sketch. The more alike two texts are, the more bytes agree."""
        wanted = np.asarray(numbers, np.int64)
        rows = np.zeros((len(wanted), self.segments[0]["sketches"].shape[1]), np.uint8)
        for segment, some in self._by_segment(wanted):
            own = (wanted >= segment.first) & (wanted < segment.first + segment.count)
            rows[own] = segment["sketches"].take(some - segment.first, axis=0)
        return rows

    def docids(self, numbers: Sequence[int] | Array) -> dict[int, str]:
        found: dict[int, str] = {}
        for segment, some in self._by_segment(numbers):
            found.update(zip(some.tolist(), segment.docids(some), strict=True))
        return found

    def documents(self, numbers: Sequence[int] | Array) -> dict[int, Document]:
        found: dict[int, Document] = {}
        with reading(self.path):
            for segment, some in self._by_segment(np.sort(numbers)):
                found.update(zip(some.tolist(), segment.documents(some), strict=True))
        return found

    def each_document(self, numbers: Array) -> Iterator[tuple[int, Document]]:
        """Yield documents in order of number, reading them in batches of bounded size."""
        numbers = np.sort(numbers)
        batches = np.cumsum(self.lengths.take(numbers) + 100, dtype=np.int64) // _WORDS_AT_ONCE
        for batch in np.split(numbers, np.flatnonzero(np.diff(batches)) + 1):
            yield from sorted(self.documents(batch).items())

    def with_keys(self, name: Key, keys: Array) -> tuple[Array, Array]:
        """The versions that have any of these hashes: their hashes, and their numbers."""
        found = [(keys[:0], keys[:0]), *(s.with_keys(name, keys) for s in self.segments)]
        return np.concatenate([f[0] for f in found]), np.concatenate([f[1] for f in found])

    def versions(self, docid: str, before: datetime | None = None) -> list[int]:
        """The numbers of a document's versions up to a date, oldest first."""
        numbers = self.with_keys("id", np.array([hashed(docid)]))[1]
        dates = self.dates[numbers]
        known = self.ends[numbers] > dates
        if before:
            known &= (dates > UNDATED) & (dates <= to_stored(before))
        return list(numbers[known][np.argsort(dates[known])].tolist())

    def find(self, docid: str, before: datetime | None = None) -> Document | None:
        """The version of a document that exists at a date, or now."""
        return self.find_by("id", hashed(docid), before)

    def find_by(self, name: Key, key: int | None, before: datetime | None) -> Document | None:
        """The newest document with an address or title, in the version that exists at a date."""
        numbers = self.with_keys(name, np.array([] if key is None else [key], np.int64))[1]
        numbers = numbers[self.timeline.exist(numbers, before)]
        if not len(numbers):
            return None
        docids = self.docids(numbers[self.dates[numbers] == self.dates[numbers].max()])
        number = min(docids, key=docids.__getitem__)
        return self.documents([number])[number]

    def vector_files(self, vectors: VectorSet) -> list[VectorFile]:
        """The files of a vector set. No version has a vector in more than one."""
        return [file for its_set, file in self._vectors if its_set == vectors.id]

    def without_vector(self, vectors: VectorSet | None) -> Numbers:
        """The versions that have words and no vector in a set, in order."""
        if (key := vectors.id if vectors else 0) not in self._without_vector:
            lacking = (self.ends > self.dates) & (self.column("kinds") != BLANK)
            for file in self.vector_files(vectors) if vectors else ():
                lacking[file.numbers] = False
            self._without_vector[key] = np.flatnonzero(lacking).astype(np.uint32)
        return self._without_vector[key]

    def skipped_by(self, vectors: VectorSet) -> Numbers:
        """The dated versions that lack a vector in a set, although a later version does not."""
        lacking = self.without_vector(vectors)
        revised = lacking[(self.ends[lacking] < NEVER) & (self.dates[lacking] > UNDATED)]
        if not len(revised):
            return revised
        ids, owners = np.unique(self.id_keys[revised], return_inverse=True)
        found, numbers = self.with_keys("id", ids)
        served = self.ends[numbers] > self.dates[numbers]
        served[matching(numbers.astype(np.uint32), lacking)[0]] = False
        latest = np.full(len(ids), UNDATED)
        np.maximum.at(latest, ids.searchsorted(found[served]), self.dates[numbers[served]])
        return revised[self.dates[revised] < latest[owners]]

    def _by_segment(self, numbers: Sequence[int] | Array) -> Iterator[tuple[Segment, Array]]:
        wanted = np.asarray(numbers, np.int64)
        owners = self._firsts.searchsorted(wanted, "right") - 1
        for owner in set(owners.tolist()):
            yield self.segments[owner], wanted[owners == owner]
