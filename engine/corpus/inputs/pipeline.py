"""Input to a corpus: plan the pieces, have workers make parts of them, and assemble those."""

import shutil
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, wait
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from hashlib import sha256
from importlib.metadata import version
from math import ceil
from pathlib import Path

from toolrooms.engine.corpus.inputs import executors, worker
from toolrooms.engine.corpus.inputs.given import CorpusInput, GivenInputs, resolve
from toolrooms.engine.corpus.inputs.options import InputOptions
from toolrooms.engine.corpus.inputs.plan import PIECE_BYTES, plan
from toolrooms.engine.corpus.inputs.reading import InputCounts, Piece
from toolrooms.engine.corpus.inputs.revisits import REVISITS, list_beside, revisited
from toolrooms.engine.corpus.inputs.worker import PART_SECONDS, Checkpoint, PieceJob
from toolrooms.engine.corpus.remote.files import RemoteFile, http_settings
from toolrooms.engine.corpus.report import Reporter
from toolrooms.engine.corpus.segments.build import assemble
from toolrooms.engine.corpus.segments.files import FORMAT, writing
from toolrooms.engine.corpus.segments.index import Index
from toolrooms.engine.corpus.segments.migration import migrated
from toolrooms.engine.corpus.segments.parts import write_part
from toolrooms.engine.failures import SetupError
from toolrooms.engine.settings import Settings
from toolrooms.engine.text import one_line, shorten

SMALL_BYTES = 2**20
PROGRESS_LINES = 100
"""The most progress lines that are printed for remote files, for logs that show no bar."""


@dataclass(frozen=True)
class BuildRequest:
    inputs: Sequence[CorpusInput]
    options: InputOptions = field(default_factory=InputOptions)
    label: str = ""
    replace: bool = False
    append: bool = False
    wait: bool = False
    """Whether to wait for another writer, such as a server's update, rather than fail."""
    workers: int | None = None
    scheduler: str = ""
    piece_bytes: int = PIECE_BYTES
    part_seconds: float = PART_SECONDS
    settings: Settings = field(default_factory=Settings)
    language: str = ""
    work_name: str = "work"
    """The suffix of its work folder. Requests that share one delete each other's parts."""


@dataclass(frozen=True)
class Added:
    """What a build or an addition brought."""

    documents: int = 0
    """New ids."""
    versions: int = 0
    """New versions, including the first of each new id."""
    blank: int = 0
    undated: int = 0
    unreadable_dates: int = 0
    cut_short: int = 0
    vectors_kept: int = 0
    left_out: dict[str, int] = field(default_factory=dict)
    """How many records were left out, by reason."""
    language: str = ""
    embedded: int = 0
    """How many vectors an addition made."""


def ingest(path: Path, request: BuildRequest, report: Reporter) -> Added:
    """Build or add to a corpus, all or nothing. After a failure the next run resumes."""
    work = path.absolute().with_name(f".{path.stem}.{request.work_name}")
    with writing(path, report.warn if request.wait else None):
        if path.exists() and not (request.replace or request.append):
            raise SetupError(
                f"The corpus {path.stem} exists. Add --replace to build it again, or append "
                "with toolrooms corpus add."
            )
        if request.append:
            request = replace(request, language=migrated(path, report).facts.language)
        keep = work.exists()
        work.mkdir(exist_ok=True)
        try:
            given = resolve(request.inputs, request.settings, report, work)
            if request.append and not given.found:
                return Added()
            jobs = _jobs(given, request, report, work)
            keep = not _small(jobs, request)
            parts, lists, tally = _read(jobs, request, report)
            if tally.left_out[REVISITS]:
                corpus = Index.latest(path) if request.append else None
                documents = revisited(lists, parts, corpus, tally)
                if write_part(work / "revisits", documents, "revisits", request.language):
                    parts.append(work / "revisits")
            if not parts:
                report.check()
                raise SetupError(_nothing(given, tally))
            label = one_line(request.label or shorten(given.label, 100))
            built = assemble(path, parts, report, label=label, append=request.append)
            tally.left_out["repeats"] += built.repeats
            keep = False
            return Added(
                built.documents,
                built.versions,
                built.blank,
                built.undated,
                tally.unreadable_dates,
                tally.cut_short,
                built.vectors_kept,
                dict(+tally.left_out),
                built.language,
            )
        finally:
            if not keep:
                shutil.rmtree(work, ignore_errors=True)


def _nothing(given: GivenInputs, tally: InputCounts) -> str:
    first, *others = given.names
    subject = "The input" if others else first
    return f"{subject} holds no documents. {tally.describe_left_out()}".strip()


def _jobs(
    given: GivenInputs, request: BuildRequest, report: Reporter, work: Path
) -> list[PieceJob]:
    """Plan a job for each piece, and delete stale work.

    A job's folder is named by a hash of its input and options, so a repeated build resumes.
    """
    pieces = plan(given.found, request.options, report, work, request.piece_bytes)
    settings = (version("toolrooms"), FORMAT, request.options, request.language)
    folders = {work / _digest(piece, settings): piece for piece in pieces}
    local = (piece.path for piece in pieces if isinstance(piece, Piece))
    for stale in set(work.iterdir()) - {*folders, *local}:
        if stale.is_dir():
            shutil.rmtree(stale, ignore_errors=True)
        else:
            stale.unlink()
    jobs, for_http = [], http_settings(request.settings)
    for folder, piece in folders.items():
        remote = None
        if isinstance(piece, RemoteFile):
            remote, piece = piece, Piece("", folder / "download", piece.name, 0, piece.weight)
            if _fetch_again(remote, folder, report):
                shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(exist_ok=True)
        seconds = request.part_seconds
        job = PieceJob(piece, request.options, folder, report.skip_bad, seconds, remote, for_http)
        jobs.append(job._replace(language=request.language))
    return jobs


def _fetch_again(file: RemoteFile, folder: Path, report: Reporter) -> bool:
    """Whether to discard earlier work on a file that may have changed unnoticed."""
    if not (file.size or file.version or file.likely_size):
        return True
    had_faults = any(done.bad for done in worker.checkpoints(folder))
    return had_faults and not (report.skip_bad or file.sha256)


def _digest(piece: Piece | RemoteFile, settings: object) -> str:
    state = []
    if isinstance(piece, Piece):
        stats = [(piece.path / name).stat() for name in piece.files or ("",)]
        state = [(stat.st_size, stat.st_mtime_ns) for stat in stats]
    return sha256(ascii((piece, state, settings)).encode()).hexdigest()[:24]


def _size(job: PieceJob) -> int:
    return job.piece.end - job.piece.start


def _small(jobs: list[PieceJob], request: BuildRequest) -> bool:
    elsewhere = request.workers or request.scheduler or any(job.remote for job in jobs)
    return not elsewhere and sum(map(_size, jobs)) < SMALL_BYTES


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
) -> tuple[list[Path], list[Path], InputCounts]:
    """The parts that hold documents, the lists of captures, and the counts."""
    if earlier := sum(done.entries for job in jobs for done in worker.checkpoints(job.folder)):
        report.warn(f"Resuming: {earlier:,} records were read by an earlier run.")
    parts, lists, tally = [], [], InputCounts()
    with _executor(jobs, request, report) as executor:
        jobs = [job._replace(own_process=isinstance(executor, ProcessPoolExecutor)) for job in jobs]
        for job, checkpoint in _checkpoints(jobs, executor, report):
            for place, message in checkpoint.problems:
                report.problem(place, message)
            tally.add(checkpoint.tally)
            lists.append(list_beside(job.folder / checkpoint.part))
            tally.left_out["bad records"] += checkpoint.bad
            if checkpoint.entries > checkpoint.bad + checkpoint.tally.left_out.total():
                parts.append(job.folder / checkpoint.part)
    for warning in tally.warnings.values():
        report.warn(warning)
    return parts, lists, tally


def _checkpoints(
    jobs: list[PieceJob], executor: Executor, report: Reporter
) -> Iterator[tuple[PieceJob, Checkpoint]]:
    """Run the jobs, and yield their checkpoints in the order of the input."""
    futures = {executor.submit(worker.run, job): job for job in jobs}
    total = sum(map(_size, jobs))
    fetched, to_fetch = 0, sum(bool(job.remote) for job in jobs)
    for future, job in futures.items():
        while not wait([future], timeout=0.5).done:
            read = (
                _size(other) if its.done() else worker.bytes_done(other)
                for its, other in futures.items()
            )
            report.progress("Reading", sum(read), total or None)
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
        if job.remote and to_fetch > 1:
            fetched += 1
            if fetched % ceil(to_fetch / PROGRESS_LINES) == 0:
                report.warn(f"Read {fetched:,} of {to_fetch:,} files.")
