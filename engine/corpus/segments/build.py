"""Making a corpus from parts, or adding parts to one: all of them or none."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

import numpy as np

from toolrooms.engine.bounds import iso
from toolrooms.engine.corpus.documents import Document, from_stored, show_date
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments import files, merging
from toolrooms.engine.corpus.segments.arrays import Array, array_file
from toolrooms.engine.corpus.segments.catalog import Facts, Manifest
from toolrooms.engine.corpus.segments.commit import commit
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.parts import part_documents, write_part
from toolrooms.engine.corpus.segments.segment import NEVER, UNDATED, Segment
from toolrooms.engine.corpus.segments.versions import Histories, Sighting, fit
from toolrooms.engine.corpus.vectors.keeping import keep_vectors
from toolrooms.engine.failures import SetupError, Unreadable

MAX_VERSIONS = 100_000_000
PARTS_AT_ONCE = 128


class Built(NamedTuple):
    """What one build or addition brought."""

    documents: int
    """How many ids are new."""
    versions: int
    blank: int
    undated: int
    repeats: int
    vectors_kept: int = 0
    language: str = ""


def build(
    path: Path, documents: Iterable[Document], source: str, edition: str = "", language: str = ""
) -> None:
    """Build in this process alone, replacing any corpus that is there."""
    with files.writing(path), files.scratch_folder(path) as scratch:
        write_part(scratch / "all", documents, source, language)
        assemble(path, [scratch / "all"], Reporter(), label=source, edition=edition)


def assemble(
    path: Path,
    parts: Sequence[Path],
    report: Reporter,
    *,
    label: str,
    append: bool = False,
    edition: str = "",
) -> Built:
    """Make a corpus from parts, or append them. The caller must hold `files.writing`.

    On any failure it raises SetupError, and leaves the old corpus whole.

    A new corpus takes the language of most of its parts' documents.
    """
    old = Index.latest(path) if append else Index(path, Manifest(Facts(label, edition=edition)))
    manifest, repeats = with_parts(old, parts, report)
    manifest = manifest._replace(facts=manifest.facts._replace(built=iso(datetime.now(UTC))))
    if path.exists() and not append:
        with suppress(Unreadable):
            manifest = manifest._replace(former_digest=files.read_manifest(path)[0].former_digest)
        try:
            manifest = keep_vectors(path, Index(path, manifest))
        except Unreadable as error:
            report.warn(f"No vectors were kept from the old file: {error}.")
    now = commit(path, manifest, report)
    counted = ("documents", "versions", "blank", "undated")
    added = [getattr(now.facts, name) - getattr(old.facts, name) for name in counted]
    kept = 0 if append else sum(vectors.vectors for vectors in now.vector_sets)
    return Built._make([*added, repeats, kept, now.facts.language])


def with_parts(old: Index, paths: Sequence[Path], report: Reporter) -> tuple[Manifest, int]:
    """Write the parts as segments. Returns a manifest that has them, and how many were repeats."""
    with files.scratch_folder(old.path) as scratch:
        language = old.facts.language or _commonest_language(paths)
        paths = [_in_language(path, language, scratch / str(n)) for n, path in enumerate(paths)]
        new, firsts = _sightings(paths, old.count)
        histories = fit(old, new)
        if histories.revived:
            write_part(scratch / "revived", _revived(old, histories), old.path.name, language)
            new, firsts = _sightings(paths := [*paths, scratch / "revived"], old.count)
            histories = fit(old, new)
        for dropped, first in histories.duplicates:
            report.problem(*_duplicate(paths, firsts, dropped, first))
        report.check()
        if not len(new):
            sources = {Segment(path).about["source"] for path in paths}
            raise SetupError(
                f"{sources.pop() if len(sources) == 1 else 'The input'} holds no documents."
            )
        if firsts[-1] - len(histories.dropped) > MAX_VERSIONS:
            raise SetupError(f"A corpus holds at most {MAX_VERSIONS:,} documents and versions.")
        nothing_new = len(histories.dropped) == len(new) and not histories.repeats
        names = [] if nothing_new else list(_write_segments(old, paths, firsts, histories, report))
    manifest = old.manifest._replace(
        facts=old.facts._replace(language=language), segments=(*old.manifest.segments, *names)
    )
    return manifest, len(histories.dropped) - len(histories.duplicates)


def _commonest_language(paths: Sequence[Path]) -> str:
    documents: Counter[str] = Counter()
    for part in map(Segment, paths):
        documents[part.about["language"]] += part.count
    return documents.most_common(1)[0][0]


def _in_language(path: Path, language: str, spare: Path) -> Path:
    """The part itself or, if it was indexed in another language, a new copy at `spare`."""
    if (part := Segment(path)).about["language"] == language:
        return path
    write_part(spare, part_documents(part), part.about["source"], language)
    return spare


def _sightings(paths: Sequence[Path], start: int) -> tuple[Array, list[int]]:
    """The parts' rows for `fit`, and the number at which each part starts and the last ends."""
    firsts = list(accumulate((Segment(path).count for path in paths), initial=start))
    table = np.empty((firsts[-1] - start, len(Sighting._fields)), np.int64)
    table[:, 2] = np.arange(start, firsts[-1])
    for part, first in zip(map(Segment, paths), firsts, strict=False):
        rows = table[first - start :][: part.count]
        rows[part["id_numbers"], 0] = part["id_keys"]
        rows[:, 1], rows[:, 3], rows[:, 4] = part["dates"], part["checksums"], part["skip_repeats"]
    return table, firsts


def _revived(old: Index, histories: Histories) -> Iterator[Document]:
    for number, date in histories.revived:
        yield old.documents([number])[number]._replace(date=from_stored(date))


def _write_segments(
    old: Index, paths: Sequence[Path], firsts: list[int], histories: Histories, report: Reporter
) -> Iterator[str]:
    kept = np.ones(firsts[-1], bool)
    kept[histories.dropped] = False
    for start, end in _groups(paths):
        first = int(np.count_nonzero(kept[: firsts[start]]))
        marks = [kept[firsts[n] : firsts[n + 1]] for n in range(start, end)]

        def progress(share: float, start: int = start, end: int = end) -> None:
            report.progress(
                "Indexing", int(100 * (start + share * (end - start))), 100 * len(paths)
            )

        with array_file(file := files.new_file(old.path, "segment"), first=first) as out:
            merging.merge(
                out, list(map(Segment, paths[start:end])), first, marks, progress=progress
            )
            if end == len(paths):
                repeats = [(*key, checksum) for key, checksum in histories.repeats.items()]
                out.append("repeats", np.array(repeats, np.int64).reshape(-1, 3))
                out.append("changes", _changes(old, histories))
        yield file.name


def _groups(paths: Sequence[Path]) -> Iterator[tuple[int, int]]:
    """Divide the parts into ranges, each of which becomes one segment."""
    start = size = 0
    for at, path in enumerate(paths):
        size += path.stat().st_size
        if at > start and (size > merging.MAX_BYTES or at - start == PARTS_AT_ONCE):
            yield start, at
            start, size = at, path.stat().st_size
    yield start, len(paths)


def _changes(old: Index, histories: Histories) -> Array:
    numbers = np.fromiter(histories.ends, np.int64)
    ends = np.fromiter(histories.ends.values(), np.int64)
    were = np.full(len(numbers), NEVER)
    were[numbers < old.count] = old.ends[numbers[numbers < old.count]]
    numbers -= np.sort(histories.dropped).searchsorted(numbers)
    return np.column_stack([numbers, ends]).compress(ends != were, axis=0)


def _duplicate(
    paths: Sequence[Path], firsts: list[int], dropped: Sighting, first: Sighting
) -> tuple[str, str]:
    def locate(number: int) -> tuple[str, str]:
        at = bisect_right(firsts, number) - 1
        part, row = Segment(paths[at]), number - firsts[at]
        source, line = part.about["source"], part["lines"][row]
        return f"{source}, line {line}" if line else source, part.docids(np.array([row]))[0]

    here, docid = locate(dropped.number)
    message = f"duplicate id {docid}"
    if dropped.date != UNDATED and (moment := from_stored(dropped.date)):
        message += f" with the same date ({show_date(moment)}) and another text"
    if not firsts[0] <= first.number < firsts[-1]:
        return here, f"{message}, already in the corpus"
    there = locate(first.number)[0]
    source, _, line = there.rpartition(", line ")
    same_file = source and here.startswith(f"{source}, line ")
    return here, f"{message}, first " + (f"on line {line}" if same_file else f"in {there}")
