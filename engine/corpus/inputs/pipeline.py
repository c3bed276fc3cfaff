"""Input to a corpus: plan the pieces, have workers make parts of them, and assemble those."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from toolrooms.engine.corpus.inputs import executors, worker
from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.corpus.inputs.plan import PIECE_BYTES, plan
from toolrooms.engine.corpus.inputs.reading import InputCounts, Piece
from toolrooms.engine.corpus.inputs.worker import PART_SECONDS, Checkpoint, PieceJob
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments.build import Built, assemble
from toolrooms.engine.corpus.segments.files import FORMAT, writing
from toolrooms.engine.failures import SetupError

SMALL_BYTES = 2**20


@dataclass(frozen=True)
class BuildRequest:
    inputs: Sequence[Path]
    options: InputOptions = field(default_factory=InputOptions)
    label: str = ""
    replace: bool = False
    append: bool = False
    workers: int | None = None
    scheduler: str = ""
    piece_bytes: int = PIECE_BYTES
    part_seconds: float = PART_SECONDS


class Ingested(NamedTuple):
    built: Built
    tally: InputCounts


def ingest(path: Path, request: BuildRequest, report: Reporter) -> Ingested:
    """All or nothing. After a failure, finished parts wait beside the corpus for the next run."""
    work = path.absolute().with_name(f".{path.stem}.work")
    with writing(path):
        if path.exists() and not (request.replace or request.append):
            raise SetupError(
                f"The corpus {path.stem} exists. Add --replace to build it again, or append "
                "with toolrooms corpus add."
            )
        keep = work.exists()
        work.mkdir(exist_ok=True)
        try:
            jobs = _jobs(request, report, work)
            keep = not _small(jobs, request)
            parts, tally = _read(jobs, request, report)
            if not parts:
                report.check()
                raise SetupError(_nothing(request, tally))
            built = assemble(path, parts, report, label=request.label, append=request.append)
            tally.left_out["repeats"] += built.repeats
            keep = False
            return Ingested(built, tally)
        finally:
            if not keep:
                shutil.rmtree(work, ignore_errors=True)


def _nothing(request: BuildRequest, tally: InputCounts) -> str:
    first, *others = request.inputs
    subject = "The input" if others else first
    return f"{subject} holds no documents. {tally.describe_left_out()}".strip()


def _jobs(request: BuildRequest, report: Reporter, work: Path) -> list[PieceJob]:
    """Each with a folder named for all that its result depends on. Other folders are removed."""
    pieces = plan(request.inputs, request.options, report, work, request.piece_bytes)
    settings = (version("toolrooms"), FORMAT, request.options)
    folders = {work / _digest(piece, settings): piece for piece in pieces}
    for stale in set(work.iterdir()) - {*folders, *(piece.path for piece in pieces)}:
        if stale.is_dir():
            shutil.rmtree(stale, ignore_errors=True)
        else:
            stale.unlink()
    for folder in folders:
        folder.mkdir(exist_ok=True)
    return [
        PieceJob(piece, request.options, folder, report.skip_bad, request.part_seconds)
        for folder, piece in folders.items()
    ]


def _digest(piece: Piece, settings: object) -> str:
    stats = [(piece.path / name).stat() for name in piece.files or ("",)]
    state = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
    return sha256(ascii((piece, state, settings)).encode()).hexdigest()[:24]


def _size(job: PieceJob) -> int:
    return job.piece.end - job.piece.start


def _small(jobs: list[PieceJob], request: BuildRequest) -> bool:
    return not (request.workers or request.scheduler) and sum(map(_size, jobs)) < SMALL_BYTES


def _executor(
    jobs: list[PieceJob], request: BuildRequest, report: Reporter
) -> AbstractContextManager[Executor]:
    if request.scheduler:
        return executors.cluster(request.scheduler, report.warn)
    if _small(jobs, request):
        return executors.this_process()
    return executors.processes(request.workers or executors.cores())


def _read(
    jobs: list[PieceJob], request: BuildRequest, report: Reporter
) -> tuple[list[Path], InputCounts]:
    if earlier := sum(done.entries for job in jobs for done in worker.checkpoints(job.folder)):
        report.warn(f"Resuming: {earlier:,} records were read by an earlier run.")
    parts, tally = [], InputCounts()
    with _executor(jobs, request, report) as executor:
        for job, checkpoint in _checkpoints(jobs, executor, report):
            for place, message in checkpoint.problems:
                report.problem(place, message)
            tally.add(checkpoint.tally)
            tally.left_out["bad records"] += checkpoint.bad
            if checkpoint.entries > checkpoint.bad + checkpoint.tally.left_out.total():
                parts.append(job.folder / checkpoint.part)
    for warning in tally.warnings.values():
        report.warn(warning)
    return parts, tally


def _checkpoints(
    jobs: list[PieceJob], executor: Executor, report: Reporter
) -> Iterator[tuple[PieceJob, Checkpoint]]:
    """In the order of the input, whichever worker finishes first."""
    futures = {executor.submit(worker.run, job): job for job in jobs}
    total = sum(map(_size, jobs))
    for future, job in futures.items():
        while not wait([future], timeout=0.5).done:
            read = (
                _size(other) if its.done() else worker.bytes_read(other.folder)
                for its, other in futures.items()
            )
            report.progress("Reading", sum(read), total)
        try:
            checkpoints = future.result()
        except SetupError:
            raise
        except Exception as error:  # A worker or the scheduler died, or the disk is full.
            raise SetupError(
                f"The work on {job.piece.name} stopped: {type(error).__name__}: {error}\n"
                "Run the same command again to resume."
            ) from None
        yield from ((job, checkpoint) for checkpoint in checkpoints)
