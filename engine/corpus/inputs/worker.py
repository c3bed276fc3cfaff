"""A worker's job: one piece into parts on disk, with a checkpoint after each part."""

import asyncio
import atexit
import json
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, nullcontext, suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from uuid import uuid4

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.inputs.formats import entries, kind_of, suffix_of
from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.corpus.inputs.plan import NO_DOCUMENTS, holds_documents
from toolrooms.engine.corpus.inputs.reading import (
    InputCounts,
    InputRecord,
    LeftOut,
    Piece,
    Reading,
    whole,
)
from toolrooms.engine.corpus.inputs.revisits import save_captures
from toolrooms.engine.corpus.inputs.streams import BadFile
from toolrooms.engine.corpus.remote.downloading import download, partial_path
from toolrooms.engine.corpus.remote.files import RemoteFile
from toolrooms.engine.corpus.report import MAX_PROBLEMS
from toolrooms.engine.corpus.segments.parts import write_part
from toolrooms.engine.corpus.segments.vocabulary import Vocabulary
from toolrooms.engine.extras import require_extra
from toolrooms.engine.failures import SetupError
from toolrooms.engine.workers import Workers

PART_CHARS = 64 * 2**20
PART_SECONDS = 120.0
PARSER_SECONDS = 60.0
MAX_NAMED = 1000
"""The most bad records that are named for one part. The rest are only counted."""


class PieceJob(NamedTuple):
    piece: Piece
    options: InputOptions
    folder: Path
    """The job's own work folder, which the command has already made."""
    skip_bad: bool
    part_seconds: float
    remote: RemoteFile | None = None
    """What the worker first fetches to the piece's path."""
    http_settings: Mapping[str, Any] = {}
    language: str = ""
    own_process: bool = False
    """Its process runs one job at a time and ends with the command, so it may keep things."""


@dataclass
class Checkpoint:
    part: str
    """A file in the job's folder."""
    entries: int = 0
    last: bool = False
    bad: int = 0
    problems: list[tuple[str, str]] = field(default_factory=list)
    tally: InputCounts = field(default_factory=InputCounts)


def run(job: PieceJob) -> list[Checkpoint]:
    """Read one piece into parts. It is safe to repeat, even while an earlier run goes on."""
    if not (job.folder.is_dir() and (job.remote or job.piece.path.exists())):
        raise SetupError(
            f"A worker cannot see {job.piece.path} or {job.folder}. Every worker needs local "
            "input and the corpus folder at the same paths as here."
        )
    done = checkpoints(job.folder)
    if not (done and done[-1].last):
        done = _fetch_and_read(job, job.remote, done) if job.remote else _read(job, done)
    if job.remote:
        job.piece.path.unlink(missing_ok=True)
    return done


def _fetch_and_read(job: PieceJob, remote: RemoteFile, done: list[Checkpoint]) -> list[Checkpoint]:
    download(remote, job.piece.path, job.folder.parent, job.http_settings)
    piece, skipped = whole(job.piece.path, remote.name), Checkpoint("", last=True)
    try:
        piece = piece._replace(kind=kind_of(piece))
    except SetupError as error:
        skipped.problems.append((remote.name, str(error)))
        return [skipped]
    if piece.kind == "notes":
        skipped.problems.append((remote.name, "it is one page, which corpus follow captures"))
        return [skipped]
    if piece.kind == "wiki":
        require_extra("wiki", f"Reading {piece.name}")
    may_be_manifest = remote.matched and suffix_of(remote.name) == ".json"
    if may_be_manifest and not holds_documents(piece, job.options):
        skipped.tally.warn(remote.name, NO_DOCUMENTS.format(remote.name))
        return [skipped]
    return _read(job._replace(piece=piece), done)


def _read(job: PieceJob, done: list[Checkpoint]) -> list[Checkpoint]:
    """The checkpoints of the whole piece, given those that an earlier run left."""
    vocabulary = _kept_vocabulary if job.own_process else Vocabulary
    with asyncio.Runner() as runner, _parsers(job) as parsers:
        reading = Reading(job.piece, job.options, parsers, runner)
        with closing(entries(reading)) as found:
            passed = sum(checkpoint.entries for checkpoint in done)
            rest = islice(found, passed, None)
            while not (done and done[-1].last):
                done.append(checkpoint := Checkpoint(f"{uuid4().hex}.part"))
                reading.tally, reading.captures = checkpoint.tally, []
                documents = _documents(rest, reading, checkpoint, job)
                part = job.folder / checkpoint.part
                write_part(part, documents, job.piece.name, job.language, vocabulary_for=vocabulary)
                save_captures(part, reading.captures)
                if _gives_up(checkpoint, job):
                    break
                _write(job.folder / f"{passed}.json", json.dumps(vars(checkpoint), default=vars))
                passed += checkpoint.entries
    return done


def _parsers(job: PieceJob) -> AbstractContextManager[Workers]:
    return nullcontext(_kept_parsers()) if job.own_process else closing(Workers(1, PARSER_SECONDS))


@cache
def _kept_parsers() -> Workers:
    """Starting a parser's process takes as long as reading fifty pages."""
    parsers = Workers(1, PARSER_SECONDS)
    atexit.register(parsers.close)
    return parsers


@lru_cache(1)
def _kept_vocabulary(language: str) -> Vocabulary:
    """Stemming a piece's words afresh would take a quarter of its time."""
    return Vocabulary(language)


def checkpoints(folder: Path) -> list[Checkpoint]:
    """A job's saved checkpoints, in order.

    Each is named by the count of entries before it, so all runs extend the same chain.
    """
    found: list[Checkpoint] = []
    passed = 0
    with suppress(FileNotFoundError, ValueError):
        while not (found and found[-1].last):
            saved = json.loads((folder / f"{passed}.json").read_bytes())
            tally = InputCounts(
                **saved["tally"] | {"left_out": Counter(saved["tally"]["left_out"])}
            )
            found.append(Checkpoint(**saved | {"tally": tally}))
            passed += found[-1].entries
    return found


def bytes_done(job: PieceJob) -> int:
    """A job's progress in bytes. For a remote file, fetching and reading each count half."""
    read = 0
    with suppress(OSError, ValueError):
        read = int((job.folder / "progress").read_text())
    if not job.remote:
        return read
    for path in (partial_path(job.piece.path), job.piece.path):
        with suppress(OSError):
            return min(job.piece.end, (path.stat().st_size + read) // 2)
    return 0


def _documents(
    rest: Iterator[InputRecord], reading: Reading, checkpoint: Checkpoint, job: PieceJob
) -> Iterator[Document]:
    """Yield the documents of one part, and count what is read in `checkpoint`."""
    chars, began, shown = 0, 0.0, 0.0
    for entry in rest:
        checkpoint.entries += 1
        try:
            document = entry.read()
            _check_period(document, job)
            reading.check_language(document)
        except LeftOut as reason:
            checkpoint.tally.left_out[str(reason)] += 1
        except (ValueError, BadFile) as error:
            checkpoint.bad += 1
            if checkpoint.bad <= MAX_NAMED:
                checkpoint.problems.append((entry.place, str(error)))
            if _gives_up(checkpoint, job):
                return
        else:
            chars += len(document.text) + 100
            yield document
        now = time.monotonic()
        began = began or now
        if now - shown > 0.5 and reading.file:
            shown = now
            _write(job.folder / "progress", str(reading.file.tell() - job.piece.start))
        if chars > PART_CHARS or now - began >= job.part_seconds:
            return
    checkpoint.last = True


def _check_period(document: Document, job: PieceJob) -> None:
    period = job.remote.period if job.remote else None
    if period and document.date and not period[0] <= document.date < period[1]:
        raise LeftOut("from other days")


def _gives_up(checkpoint: Checkpoint, job: PieceJob) -> bool:
    return checkpoint.bad >= MAX_PROBLEMS and not job.skip_bad


def _write(path: Path, text: str) -> None:
    """Write a file atomically, since the command may be reading it."""
    side = path.with_name(uuid4().hex)
    side.write_text(text)
    side.replace(path)
