"""A part: a segment that is numbered from 0 and waits to join a corpus.

Parts know nothing of each other, so any number of processes can write them side by side.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from toolrooms.engine.corpus.documents import Document, hashed, title_key, to_stored, url_key
from toolrooms.engine.corpus.segments.arrays import ArrayWriter, array_file
from toolrooms.engine.corpus.segments.inverting import Inverter
from toolrooms.engine.corpus.segments.language import SAMPLE, detect
from toolrooms.engine.corpus.segments.merging import merge
from toolrooms.engine.corpus.segments.segment import BLANK, KEYS, UNDATED, Segment, write_keys
from toolrooms.engine.corpus.segments.texts import write_texts
from toolrooms.engine.corpus.segments.vocabulary import Vocabulary
from toolrooms.engine.storage.disk import replacing

RUN_WORDS = 3_000_000
"""The most words that are turned into postings at once."""
RUN_CHARS = 2**25


def write_part(
    path: Path,
    documents: Iterable[Document],
    source: str,
    language: str = "",
    run_words: int = RUN_WORDS,
    vocabulary_for: Callable[[str], Vocabulary] = Vocabulary,
) -> int:
    """Index documents into a part, and return their count. The file appears atomically.

    With no language given, that of its first documents is taken.
    """
    rest = iter(documents)
    sample = _sample(rest)
    language = language or detect(sample)
    about = {"first": 0, "source": source, "language": language}
    inverter, runs = Inverter(vocabulary_for(language)), list[Path]()
    with TemporaryDirectory(dir=path.parent) as folder, replacing(path) as side:
        for run in _runs(chain(sample, rest), inverter, run_words):
            runs.append(Path(folder, str(len(runs))))
            with array_file(runs[-1], **about) as out:
                inverter.end_run(out)
                _store(out, run)
        segments = list(map(Segment, runs))
        if len(runs) == 1:
            runs[0].replace(side)
        else:
            with array_file(side, **about) as out:
                merge(out, segments, 0)
                for segment in segments:
                    out.append("lines", segment["lines"])
                    out.append("skip_repeats", segment["skip_repeats"])
    return sum(segment.count for segment in segments)


def part_documents(part: Segment) -> Iterator[Document]:
    """The documents as `write_part` was given them."""
    for start, end in zip(part["block_rows"], part["block_rows"][1:], strict=False):
        for row, document in enumerate(part.documents(np.arange(start, end)), start):
            line, skip = int(part["lines"][row]), bool(part["skip_repeats"][row])
            yield document._replace(line=line, skip_repeat=skip)


def _sample(documents: Iterator[Document]) -> list[Document]:
    sample, chars = [], 0
    for document in documents:
        sample.append(document)
        chars += len(document.text)
        if len(sample) == SAMPLE or chars > RUN_CHARS:
            break
    return sample


def _runs(
    documents: Iterable[Document], inverter: Inverter, words: int
) -> Iterator[list[Document]]:
    run: list[Document] = []
    chars = 0
    for document in documents:
        if inverter.is_full(words) or chars > RUN_CHARS:
            yield run
            run, chars = [], 0
        inverter.add(document.searched, document.url)
        run.append(document)
        chars += len(document.text)
    yield run


def _store(out: ArrayWriter, run: Sequence[Document]) -> None:
    def column(name: str, items: Iterable[int], dtype: str) -> None:
        out.append(name, np.fromiter(items, dtype, len(run)))

    column("dates", (to_stored(d.date) if d.date else UNDATED for d in run), "i8")
    column("checksums", (d.checksum for d in run), "i8")
    column("text_keys", (d.text_key for d in run), "i8")
    column("kinds", (0 if d.title.strip() or d.text.strip() else BLANK for d in run), "u1")
    column("lines", (d.line for d in run), "i8")
    column("skip_repeats", (d.skip_repeat for d in run), "u1")
    ids = [d.docid.encode() for d in run]
    out.append("ids", b"".join(ids))
    out.append_sizes("id_starts", np.array(list(map(len, ids)), np.int64))
    rows = [(hashed(d.docid), url_key(d.url) or 0, title_key(d.title) or 0) for d in run]
    for name, keys in zip(KEYS, np.array(rows, np.int64).reshape(-1, len(KEYS)).T, strict=True):
        write_keys(out, name, keys[keys != 0], np.flatnonzero(keys))
    out.append("changes", np.zeros((0, 2), np.int64))
    out.append("repeats", np.zeros((0, 3), np.int64))
    write_texts(out, ((d.title, d.url, d.text) for d in run))
