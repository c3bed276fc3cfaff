"""A worker's job: one piece into parts on disk, with a checkpoint after each part."""

import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple
from uuid import uuid4

from toolrooms.engine.corpus.documents import Document
from toolrooms.engine.corpus.inputs.formats import entries
from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.corpus.inputs.reading import InputCounts, InputRecord, LeftOut, Piece, Reading
from toolrooms.engine.corpus.inputs.streams import BadFile
from toolrooms.engine.corpus.report import MAX_PROBLEMS
from toolrooms.engine.corpus.segments.parts import write_part
from toolrooms.engine.failures import SetupError
from toolrooms.engine.workers import Workers

PART_CHARS = 64 * 2**20
PART_SECONDS = 120.0
PARSER_SECONDS = 60.0
MAX_NAMED = 1000
"""Bad records of a part that are named. The rest are counted."""


class PieceJob(NamedTuple):
    piece: Piece
    options: InputOptions
    folder: Path
    """Its own, which the command has made."""
    skip_bad: bool
    part_seconds: float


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
    """Safe to run again, even while an earlier run that was given up for lost goes on."""
    if not (job.folder.is_dir() and job.piece.path.exists()):
        raise SetupError(
            f"A worker cannot see {job.piece.path} or {job.folder}. Every worker needs the input "
            "and the corpus folder at the same paths as here."
        )
    done = checkpoints(job.folder)
    if done and done[-1].last:
        return done
    with closing(Workers(1, PARSER_SECONDS)) as parsers:
        reading = Reading(job.piece, job.options, parsers)
        with closing(entries(reading)) as found:
            passed = sum(checkpoint.entries for checkpoint in done)
            rest = islice(found, passed, None)
            while not (done and done[-1].last):
                done.append(checkpoint := Checkpoint(f"{uuid4().hex}.part"))
                reading.tally = checkpoint.tally
                documents = _documents(rest, reading, checkpoint, job)
                write_part(job.folder / checkpoint.part, documents, job.piece.name)
                if _gives_up(checkpoint, job):
                    break
                _write(job.folder / f"{passed}.json", json.dumps(vars(checkpoint), default=vars))
                passed += checkpoint.entries
    return done


def checkpoints(folder: Path) -> list[Checkpoint]:
    """Each is named for the entries before it, so they form one chain whoever wrote them."""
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


def bytes_read(folder: Path) -> int:
    try:
        return int((folder / "progress").read_text())
    except (OSError, ValueError):
        return 0


def _documents(
    rest: Iterator[InputRecord], reading: Reading, checkpoint: Checkpoint, job: PieceJob
) -> Iterator[Document]:
    """One part's worth."""
    chars, began, shown = 0, 0.0, 0.0
    for entry in rest:
        checkpoint.entries += 1
        try:
            document = entry.read()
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


def _gives_up(checkpoint: Checkpoint, job: PieceJob) -> bool:
    return checkpoint.bad >= MAX_PROBLEMS and not job.skip_bad


def _write(path: Path, text: str) -> None:
    """Whole or not at all, since the command reads it meanwhile."""
    side = path.with_name(uuid4().hex)
    side.write_text(text)
    side.replace(path)
